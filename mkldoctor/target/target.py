"""A machine or an image, as a process started there would find it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from mkldoctor.elf import Binary
from mkldoctor.errors import InputError, reason_of
from mkldoctor.fs import FileSystem, Overlay
from mkldoctor.fs.unreadable import is_unreadable
from mkldoctor.location import Location
from mkldoctor.target.activation import activation
from mkldoctor.target.binaries import Binaries
from mkldoctor.target.cpu import Cpu, host_cpu
from mkldoctor.target.environment import Environment, find_environment, is_environment
from mkldoctor.target.opening import host_files, open_root
from mkldoctor.target.packages import Packages
from mkldoctor.target.project import Project, project_of
from mkldoctor.target.python_path import PythonPath

if TYPE_CHECKING:
    from mkldoctor.image.config import ImageConfig
    from mkldoctor.image.saved import SavedImage

_IMAGE_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"  # a container's default
_MANAGERS = {"debian": "apt", "ubuntu": "apt", "alpine": "apk", "suse": "zypper", "opensuse": "zypper"}
_MANAGERS |= dict.fromkeys(("fedora", "rhel", "centos", "amzn"), "dnf")


class Choice(NamedTuple):
    """An environment or its Python, and why it is the one to look at."""

    path: str
    reason: Literal["named", "active", "caller", "project", "path"]
    project: Project | None = None


@dataclass(frozen=True, eq=False)
class Target:
    fs: FileSystem
    binaries: Binaries
    variables: Mapping[str, str]
    cwd: str
    cpu: Cpu
    python: str | None = None  # as the user named it
    has_environment: bool = True
    default: Choice | None = None  # the environment to take when none is named or active
    before_activation: Mapping[str, str] | None = None  # the variables, where it is mkldoctor that assumes one
    image: SavedImage | None = None  # where the files are the layers of one
    bundle: Environment | None = None  # the Python inside a frozen app, which stands for any other
    nearby: tuple[str, ...] = ()  # folders to look through for a missing library, such as a launcher's own

    @classmethod
    def open(
        cls, *, python: str | None = None, root: str | None = None, variables: Mapping[str, str] | None = None
    ) -> Target:
        """This machine with this shell's variables, or the image at `root` with its own. `variables` go over either.

        An image is a root folder, which has no variables, or a saved one: see `open_root`.
        """
        image, cpu = None, host_cpu()
        if root is None:
            (fs, cwd), inherited = host_files(), dict(os.environ)
        else:
            (fs, image), cwd, inherited = open_root(root), "/", {"PATH": _IMAGE_PATH}
        if image:
            cwd, inherited = image.config.working_folder, _container_variables(fs, image.config)
            cpu = cpu if image.config.is_for_this_machine else Cpu()
        return cls(fs, Binaries(fs), inherited | dict(variables or {}), cwd, cpu, python, image=image)

    @property
    def is_image(self) -> bool:
        return bool(self.fs.root)

    @cached_property
    def choice(self) -> Choice | None:
        if self.python:
            path = self.absolute(self.python)
            is_command = "/" not in self.python and not self.fs.exists(path)
            return Choice((self.which(self.python) if is_command else None) or path, "named")
        if active := self.variables.get("VIRTUAL_ENV") or self.variables.get("CONDA_PREFIX"):
            return Choice(self.absolute(active), "active")
        on_path = self.which("python") or self.which("python3")
        return self.default or (Choice(on_path, "path") if on_path else None)

    @cached_property
    def environment(self) -> Environment | None:
        """Raises InputError if it is broken."""
        if self.bundle:
            return self.bundle
        if not self.has_environment or not self.choice:
            return None
        if self.choice.reason != "path":
            self._require_readable(self.choice.path)
        return find_environment(self.fs, self.variables, self.choice.path, self.cwd)

    @cached_property
    def project(self) -> Project | None:
        """The one that the environment belongs to, however that was chosen."""
        if not self.environment:
            return None
        known = self.default.project if self.default else None
        if known and known.owns(self.fs, self.environment):
            return known
        return project_of(self.fs, self.variables, self.environment, known.folder if known else self.cwd)

    @cached_property
    def packages(self) -> Packages:
        return Packages(self.fs, self.environment)

    @cached_property
    def python_path(self) -> PythonPath:
        return PythonPath(self.fs, self.environment, self.variables.get("PYTHONPATH", ""), self.absolute)

    @cached_property
    def package_manager(self) -> str | None:
        """`apt`, `dnf`, `apk` or `zypper`."""
        text = self.fs.text("/etc/os-release") or self.fs.text("/usr/lib/os-release")
        fields = dict(re.findall(r"""^(ID|ID_LIKE)=["']?([\w. -]*)""", text, re.M))
        names = f"{fields.get('ID', '')} {fields.get('ID_LIKE', '')}".split()
        return next((_MANAGERS[name] for name in names if name in _MANAGERS), None)

    def absolute(self, path: str) -> str:
        joined = posixpath.join(self.cwd, path)
        before, up, after = f"{joined}/".rpartition("/../")
        with suppress(OSError):  # `..` leads out of where a link points, not out of where the link is
            joined = f"{self.fs.realpath(before + up).rstrip('/')}/{after}" if up else joined
            return posixpath.normpath(joined)
        return joined

    def which(self, program: str) -> str | None:
        folders = self.variables.get("PATH", "").split(":")
        return next(filter(self.fs.is_file, (self.absolute(posixpath.join(at, program)) for at in folders)), None)

    def despite_a_broken_environment(self) -> Target:
        """For questions that can do without one."""
        try:
            return self if self.environment else replace(self, has_environment=False)
        except InputError:
            return replace(self, has_environment=False)

    def in_project(self, project: Project | None) -> Target:
        """The same target, in this project's environment, unless another has been chosen."""
        if not project or not project.prefix or self.default:
            return self
        return replace(self, default=Choice(project.prefix, "project", project))

    def activated(self) -> Target:
        """With the variables that the project's tool would set, if the environment was chosen for its project."""
        if not self.choice or not self.choice.project:
            return self
        settings = list(activation(self.fs, self.variables, self.choice.project))
        target = self.with_variables({setting.name: setting.value for setting in settings})
        return replace(target, before_activation=self.variables)

    @property
    def set_by_activation(self) -> dict[str, Location]:
        """The variables that have the value which activating the environment gives them, and where it does."""
        if not self.environment or not self.choice or self.choice.reason not in ("active", "project"):
            return {}
        project = self.project or Project("conda", self.cwd, None, prefix=self.environment.prefix)
        last = {one.name: one for one in activation(self.fs, self.before_activation or self.variables, project)}
        return {name: setting.place for name, setting in last.items() if self.variables.get(name) == setting.value}

    def with_variables(self, changes: Mapping[str, str | None]) -> Target:
        """The same target with these variables set, or unset where None."""
        merged = {**self.variables, **changes}
        return replace(self, variables={name: value for name, value in merged.items() if value is not None})

    def with_files(
        self, files: Mapping[str, str | bytes | None], stand_ins: Mapping[str, Binary] | None = None
    ) -> Target:
        """The same target with `files` laid over it (see `Overlay`), and `stand_ins` read in place of ELF files."""
        fs = Overlay(self.fs, files) if files else self.fs
        return replace(self, fs=fs, binaries=self.binaries.changed(fs, stand_ins or {}))

    def in_environment_of(self, paths: Sequence[str]) -> Target:
        """The same machine, in the environment that holds all these paths. If none does, any will do."""
        folder = posixpath.commonpath([self.absolute(path) for path in paths])
        while folder.strip("/") and not is_environment(self.fs, folder):
            folder = posixpath.dirname(folder)
        home = replace(self, python=folder).despite_a_broken_environment() if folder.strip("/") else None
        return home if home and home.environment else self.despite_a_broken_environment()

    def _require_readable(self, path: str) -> None:
        """An environment that is closed to this user would otherwise be called missing or broken."""
        for part in (path, f"{path}/pyvenv.cfg", f"{path}/bin/python"):
            try:
                self.fs.stat(part)
            except OSError as error:
                if is_unreadable(error):
                    raise InputError(path, f"cannot be read: {reason_of(error)}") from None


def _container_variables(fs: FileSystem, config: ImageConfig) -> dict[str, str]:
    """The image's own, and those that a container engine adds."""
    accounts = (line.split(":") for line in fs.text("/etc/passwd").splitlines())
    homes = (fields[5] for fields in accounts if len(fields) > 5 and config.user in (fields[0], fields[2]))
    return {"PATH": _IMAGE_PATH, "HOME": next(homes, "/root" if config.user == "root" else "/"), **config.variables}

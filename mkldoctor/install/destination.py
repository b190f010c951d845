"""The Python that wheels would be installed for: what it accepts, and where they go. Read from its files."""

from __future__ import annotations

import os
import platform
import posixpath
import re
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import Tag, compatible_tags, cpython_tags

from mkldoctor.elf import Binary, ElfError
from mkldoctor.errors import InputError
from mkldoctor.loader.libc import read_libc
from mkldoctor.target import Target
from mkldoctor.text import version_key

_MACHINES = {"x86-64": "x86_64", "i386": "i686", "arm": "armv7l", "ppc64": "ppc64le", "s390": "s390x"}
_MACHINES |= {"riscv": "riscv64", "loongarch": "loongarch64"}
OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}  # by glibc's minor version
# What cannot be read is taken to be new, so that no wheel is refused on a guess.
_ANY_GLIBC, _ANY_PATCH = (2, 60), 99
_ONLY_WITHOUT_THE_GIL = "_Py_DecRefShared"


class Destination:
    def __init__(self, target: Target) -> None:
        if not (environment := target.environment) or not environment.python:
            raise InputError("Python", "there is none here to install for; name one with --python")
        self.target = target
        self.environment = environment
        self._python = environment.python
        self._binary: Binary | None = target.binaries.get(environment.python)

    @property
    def top(self) -> str:
        """The folder on this machine that holds the target's own code."""
        return self.target.fs.root or self.environment.prefix

    @cached_property
    def machine(self) -> str:
        name = self._binary.architecture.machine if self._binary else platform.machine()
        return _MACHINES.get(name, name)

    @cached_property
    def glibc(self) -> tuple[int, ...] | None:
        """None on musl."""
        if not (self._binary and self._binary.interpreter):
            return None if self.target.fs.glob("/lib", "ld-musl-*") else _ANY_GLIBC
        libc = read_libc(self.target, self._binary.interpreter, self._binary.architecture)
        return None if libc.is_musl else libc.version or _ANY_GLIBC

    @cached_property
    def full_version(self) -> str:
        fs, version, prefix = self.target.fs, self.environment.version, self.environment.prefix
        real = fs.realpath(self._python)
        if self.is_like_this_python:
            return platform.python_version()
        headers = fs.glob(posixpath.dirname(posixpath.dirname(real)), f"include/python{version}*/patchlevel.h")
        hints = "\n".join(map(fs.text, [f"{prefix}/pyvenv.cfg", *headers]))
        stated = re.search(rf'^(?:version\w* *= *|#define PY_VERSION\s+")({re.escape(version)}\.\d+)', hints, re.M)
        return stated[1] if stated else f"{version}.{_ANY_PATCH}"

    @cached_property
    def abi(self) -> str:
        numbers = version_key(self.environment.version)
        tag = f"cp{numbers[0]}{numbers[1]}"
        if numbers < (3,):
            return f"{tag}mu"
        if numbers < (3, 8):
            return f"{tag}m"
        return f"{tag}t" if self.is_free_threaded else tag

    @cached_property
    def is_free_threaded(self) -> bool:
        """By the interpreter, since an ordinary Python and a free-threaded one can share a prefix."""
        names = [self.target.fs.realpath(self._python), *(self._binary.needed if self._binary else ())]
        if any(re.search(r"python3\.\d+td?(\.so[.\d]*)?$", name) for name in names):
            return True
        with suppress(ElfError):
            return bool(self._binary and self._binary.symbols.defines(_ONLY_WITHOUT_THE_GIL))
        return False

    @property
    def is_threaded_like_this_python(self) -> bool:
        """uv takes the choice between `cp314` and `cp314t` from the Python that it runs on, and has no option."""
        return self.is_free_threaded == bool(sysconfig.get_config_var("Py_GIL_DISABLED"))

    @property
    def is_like_this_python(self) -> bool:
        """Whether it takes the very wheels that mkldoctor's own Python takes."""
        return not self.target.is_image and self.target.fs.realpath(self._python) == os.path.realpath(sys.executable)

    @cached_property
    def platforms(self) -> list[str]:
        """Best first, as pip ranks them."""
        if self.glibc is None:
            systems = [f"musllinux_1_{minor}" for minor in (2, 1, 0)]
        else:
            names = ((f"manylinux_2_{minor}", OLD_MANYLINUX.get(minor)) for minor in range(self.glibc[1], 4, -1))
            systems = [name for pair in names for name in pair if name]
        return [f"{system}_{self.machine}" for system in (*systems, "linux")]

    def accepts(self, tags: Iterable[Tag]) -> bool:
        return not self._ranks.keys().isdisjoint(tags)

    def rank(self, tags: Iterable[Tag]) -> int:
        """Of the wheels that it accepts, an installer takes the one with the lowest."""
        return min(self._ranks.get(tag, len(self._ranks)) for tag in tags)

    def applies(self, requirement: Requirement, extras: Iterable[str] = ()) -> bool:
        """Whether its marker holds here."""
        marker = requirement.marker
        return not marker or any(self.holds(marker, extra=extra) for extra in ("", *extras))

    def holds(self, marker: Marker, **chosen: str | frozenset[str]) -> bool:
        """`chosen` are the marker's variables for extras and dependency groups."""
        here = {
            "python_version": self.environment.version,
            "python_full_version": self.full_version,
            "implementation_version": self.full_version,
            "platform_machine": self.machine,
        }
        try:
            return marker.evaluate({**here, **chosen})
        except (ValueError, KeyError):  # it compares what cannot be compared; the installer will say so
            return True

    @cached_property
    def site(self) -> str:
        """The folder that pip would install into."""
        environment, variables = self.environment, self.target.variables
        is_distribution = environment.prefix == "/usr"
        prefix = "/usr/local" if is_distribution else environment.prefix
        if environment.kind != "venv" and (is_set(variables.get("PIP_USER")) or self._is_read_only(prefix)):
            prefix = variables.get("PYTHONUSERBASE") or variables.get("HOME", "/root") + "/.local"
        is_debian = is_distribution and prefix == "/usr/local" and self.target.package_manager == "apt"
        python = f"python{environment.version}{'t' if self.is_free_threaded else ''}"
        usual = f"{prefix}/lib/{python}/{'dist' if is_debian else 'site'}-packages"
        own = (site for site in environment.site_folders if site.startswith(f"{prefix}/lib") and f"/{python}/" in site)
        return next(own, usual)

    def _is_read_only(self, prefix: str) -> bool:
        return not self.target.is_image and os.path.isdir(f"{prefix}/lib") and not os.access(f"{prefix}/lib", os.W_OK)

    @cached_property
    def _ranks(self) -> dict[Tag, int]:
        version = version_key(self.environment.version)
        native = cpython_tags(version, [self.abi], self.platforms)
        tags = dict.fromkeys([*native, *compatible_tags(version, f"cp{version[0]}{version[1]}", self.platforms)])
        return {tag: rank for rank, tag in enumerate(tags)}


def is_set(value: str | None) -> bool:
    """A switch in one of pip's variables."""
    return (value or "").lower() in ("1", "y", "yes", "t", "true", "on")

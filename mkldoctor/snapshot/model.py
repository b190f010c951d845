"""What a snapshot holds. Any of its text may be a stranger's. `docs/snapshot.schema.json` describes the file."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from typing import NamedTuple

from mkldoctor.atlas.layouts import main_site
from mkldoctor.atlas.products import Product
from mkldoctor.finding import Confidence, Severity, Unknown
from mkldoctor.target.cpu import Cpu

FORMAT_VERSION = 1  # raised only by a change that an earlier release would misread
WHOLE_ENVIRONMENT = "the environment"  # the importer of every library in a report, which names none


class RecordedEnvironment(NamedTuple):
    kind: str
    prefix: str
    python: str  # such as 3.11; empty if it has none
    site_folders: tuple[str, ...]


class RecordedInstallers(NamedTuple):
    """The tools by name. One is empty where there is none that this user could install with."""

    pypi: str = ""
    conda: str = ""
    channel: str = ""  # conda's
    project: str = ""
    manifest: str = ""  # the project's
    project_environment: str = ""  # pixi's, unless it is the default one


class RecordedMachine(NamedTuple):
    distribution: str
    libc: str
    cpu: Cpu
    cpus: int | None  # that a process may keep busy; None for an image
    limits: Mapping[str, int | None]  # None is unlimited; an image has none


class RecordedPackage(NamedTuple):
    name: str
    version: str
    build: str = ""
    registry: str = "pypi"  # or conda

    @property
    def release(self) -> str:
        return f"{self.version} {self.build}".strip()

    def __str__(self) -> str:
        return f"{self.name} {self.release}"


class RecordedShadow(NamedTuple):
    """A top-level package that hides the environment's own."""

    name: str
    entry: str  # the folder, as Python's path has it
    found_through: str  # PYTHONPATH, or the user site


class RecordedLibrary(NamedTuple):
    """A math library, one that they rest on, or a file that takes part in a failure."""

    path: str
    product: Product | None
    version: str = ""
    package: str = ""
    size: int | None = None  # None where it is linked into `path`, or only a report tells of it
    build_id: str = ""
    is_altered: bool = False  # its size is not the one that its package recorded
    is_linked_in: bool = False

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def title(self) -> str:
        return self.product.titled(self.version) if self.product else self.name

    @property
    def identity(self) -> tuple[str, int | None, str]:
        """Equal for two copies of one build, wherever they lie."""
        return self.title, self.size, self.build_id

    def __str__(self) -> str:
        if self.is_linked_in:
            return f"{self.title} inside {self.name}"
        return f"{self.name} ({self.title})" if self.product else self.name


class RecordedLoad(NamedTuple):
    """A library that a process asks for."""

    name: str
    path: str = ""  # empty if it is not found
    needed_by: str = ""
    found_through: str = ""  # a value of `loader.outcomes.Step`
    entry: str = ""  # of that variable or run path


class Importer(NamedTuple):
    """A top-level Python package or a program, with all that its processes load."""

    name: str
    package: str
    failures: int  # of its processes, optional ones included
    loads: Mapping[str, RecordedLoad]  # by the stem of the name


class RecordedFinding(NamedTuple):
    rule: str
    key: str  # empty in the reports of the first release
    severity: Severity
    confidence: Confidence
    text: tuple[str, ...]  # its summary and its evidence, to be quoted and nothing else
    paths: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # of the libraries involved
    variables: tuple[str, ...] = ()  # the names of those that a fix would change
    packages: tuple[str, ...] = ()  # likewise


class Snapshot(NamedTuple):
    host: str
    environment: RecordedEnvironment | None
    installers: RecordedInstallers
    machine: RecordedMachine | None  # None if it was made from a report, which has no variables either
    variables: Mapping[str, str]
    packages: Mapping[str, RecordedPackage]  # by name
    libraries: Mapping[str, RecordedLibrary]  # by path, or for one that is linked in, by path and product
    importers: Mapping[str, Importer]  # by name
    findings: tuple[RecordedFinding, ...]
    unknown: tuple[Unknown, ...]
    listed: tuple[RecordedLibrary, ...]  # the math libraries as a report lists them
    shadows: tuple[RecordedShadow, ...] = ()

    @property
    def is_from_a_report(self) -> bool:
        return self.machine is None

    def portable(self, path: str) -> str:
        """The path with a mark in place of what tells one installation from another."""
        for folder, mark in self._own_folders:
            if f"{path}/".startswith(f"{folder}/"):
                return mark + path[len(folder) :]
        return "/".join("$HOSTNAME" if part and part == self.host else part for part in path.split("/"))

    def local(self, portable: str) -> str:
        """The reverse of `portable`."""
        for folder, mark in self._own_folders:
            if f"{portable}/".startswith(f"{mark}/"):
                return folder + portable[len(mark) :]
        return portable.replace("$HOSTNAME", self.host)

    @property
    def _own_folders(self) -> list[tuple[str, str]]:
        if not self.environment:
            return []
        prefix = self.environment.prefix
        site = main_site(prefix, self.environment.site_folders)
        sites = [(site, "$SITE")] if site else []
        return sites if self.environment.kind == "system" else [*sites, (prefix, "$PREFIX")]

"""What pip and uv share: they run on mkldoctor's own Python, and see a copy of the target's package records."""

from __future__ import annotations

import linecache
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mkldoctor.atlas.wheels import KnownWheel, known_wheels
from mkldoctor.child import ChildResult
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.install.dependencies import Distribution, installed, metadata_of
from mkldoctor.install.destination import Destination
from mkldoctor.install.staged_package import StagedPackage
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError, failure, run_tool

# pip names a line of our temporary file, which means nothing to the user.
_OUR_LISTING = re.compile(r"(\(from )?-[rc] (\S*/mkldoctor-\S+) \(line (\d+)\)(?(1)\))")


class Resolver(ABC):
    name: str

    def __init__(self, request: InstallRequest, destination: Destination, scratch: Scratch, keep: str | None) -> None:
        self.request = request
        self.destination = destination
        self.scratch = scratch
        self.keep = keep
        self.sources: list[str] = []  # the packages that turned out to have no wheel

    @property
    def known(self) -> Mapping[str, KnownWheel]:
        """The wheels that need no download, by SHA-256."""
        return {} if self.keep else known_wheels()

    @abstractmethod
    def fetch(self) -> list[StagedPackage]:
        """All that the install would add or replace. Raises ResolutionError."""

    def requirement_options(self) -> list[str]:
        request = self.request
        wanted = [*request.options, *request.included, *(line.text for line in request.wanted)]
        constraints = (line.text for line in request.constraints)
        return ["-r", self.listing("requirements", wanted), "-c", self.listing("constraints", constraints)]

    def listing(self, name: str, lines: Iterable[str]) -> str:
        """A requirements file, and not arguments, which any user of the machine could read the credentials from."""
        path = self.scratch.folder / f"{name}.txt"
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace")
        return str(path)

    def copy_records(self, site: Path) -> None:
        for package in installed(self.destination.target).values():
            _write_record(site, package)

    def run(self, command: Sequence[str], settings: Mapping[str, str]) -> ChildResult:
        variables = {**self.request.variables, **settings}
        return run_tool(self.name, command, variables, self.destination.top, self.scratch)

    def failure(self, result: ChildResult, complaint: str) -> ResolutionError:
        complaint = _OUR_LISTING.sub(
            lambda found: "" if found[1] else linecache.getline(found[2], int(found[3])), complaint
        )
        return failure(self.name, result, complaint)


def replace_record(site: Path, package: Distribution) -> None:
    for other_version in site.glob(f"{package.name.replace('-', '_')}-*.dist-info"):
        shutil.rmtree(other_version)
    _write_record(site, package)


def _write_record(site: Path, package: Distribution) -> None:
    """Enough for an installer to take the package as installed."""
    folder = site / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_bytes(metadata_of(package))
    (folder / "RECORD").write_text(f"{folder.name}/METADATA,,\n{folder.name}/RECORD,,\n", "utf-8", "replace")

"""What pip and uv share: they run on mkldoctor's own Python, and see a copy of the target's package records."""

from __future__ import annotations

import linecache
import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mkldoctor.child import ChildResult, run_child
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.install.dependencies import Distribution, installed
from mkldoctor.install.destination import Destination
from mkldoctor.install.installers import search_path
from mkldoctor.install.staged_package import StagedPackage
from mkldoctor.install.temporary_folder import Scratch

SECONDS_FOR_DOWNLOADS = 6 * 3600.0  # the installer has time-outs of its own for a dead connection
SECONDS_BETWEEN_NEWS = 0.5
_OFFLINE = re.compile(
    r"connection broken|NewConnectionError|error sending request|Failed to fetch|network was disabled", re.I
)
# pip names a line of our temporary file, which means nothing to the user.
_OUR_LISTING = re.compile(r"(\(from )?-[rc] (\S*/mkldoctor-\S+) \(line (\d+)\)(?(1)\))")
_LONGEST_REASON = 500


class ResolutionError(Exception):
    """The installer gave up. The message says why, and holds no credentials."""

    def __init__(self, reason: str, *, needs_a_build: bool = False) -> None:
        super().__init__(redacted(" ".join(reason.split()))[:_LONGEST_REASON])
        self.needs_a_build = needs_a_build


class Resolver(ABC):
    name: str

    def __init__(self, request: InstallRequest, destination: Destination, scratch: Scratch, keep: str | None) -> None:
        self.request = request
        self.destination = destination
        self.scratch = scratch
        self.keep = keep
        self.sources: list[str] = []  # the packages that turned out to have no wheel

    @abstractmethod
    def fetch(self) -> list[StagedPackage]:
        """All that the install would add or replace. Raises Unresolved."""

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
            write_record(site, package)

    def run(self, command: Sequence[str], settings: Mapping[str, str]) -> ChildResult:
        variables = {**self.request.variables, **settings, "TMPDIR": str(self.scratch.subfolder("downloads"))}
        variables["PATH"] = search_path(self.destination)
        cache = variables.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        if not os.path.isdir(f"{cache}/{self.name}"):  # use a cache that is there, but start none in an image
            variables["XDG_CACHE_HOME"] = str(self.scratch.subfolder("cache"))
        done = threading.Event()
        reporter = threading.Thread(target=self._tell_progress, args=[done], daemon=True)
        reporter.start()
        try:
            return run_child(command, variables, SECONDS_FOR_DOWNLOADS)
        finally:
            done.set()
            reporter.join()

    def failure(self, result: ChildResult, complaint: str) -> ResolutionError:
        if "No space left on device" in result.output:
            return ResolutionError("no space left on device; set TMPDIR to a folder with room")
        complaint = _OUR_LISTING.sub(
            lambda found: "" if found[1] else linecache.getline(found[2], int(found[3])), complaint
        )
        offline = "the package index cannot be reached; " if _OFFLINE.search(result.output) else ""
        return ResolutionError(
            offline + (f"{self.name} says: {complaint}" if complaint else f"{self.name} {result.outcome}")
        )

    def _tell_progress(self, done: threading.Event) -> None:
        while not done.wait(SECONDS_BETWEEN_NEWS):
            size = 0
            for folder, _, names in os.walk(self.scratch.folder / "downloads"):
                with suppress(OSError):  # the installer moves files as we count
                    size += sum(os.path.getsize(f"{folder}/{name}") for name in names)
            self.scratch.progress(f"{self.name} is resolving and downloading: {size >> 20:,} MB so far")


def write_record(site: Path, package: Distribution) -> None:
    """Enough for an installer to take the package as installed."""
    folder = site / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    extras = {extra for line in package.requirements for extra in re.findall(r"""extra *== *['"]([\w.-]+)""", line)}
    lines = ["Metadata-Version: 2.1", f"Name: {package.name}", f"Version: {package.version}"]
    lines += [f"Provides-Extra: {extra}" for extra in sorted(extras)]
    lines += [f"Requires-Dist: {line}" for line in package.requirements]
    (folder / "METADATA").write_text("\n".join([*lines, ""]), "utf-8", "replace")
    (folder / "RECORD").write_text(f"{folder.name}/METADATA,,\n{folder.name}/RECORD,,\n", "utf-8", "replace")

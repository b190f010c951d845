"""Have pip choose and download the wheels. `probes/guarded_pip.py` keeps it from building anything."""

from __future__ import annotations

import glob
import json
import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from mkldoctor.atlas.packages import Pin
from mkldoctor.child import ChildResult, probe_source
from mkldoctor.errors import InputError, reason_of
from mkldoctor.install.dependencies import NamedPackage
from mkldoctor.install.destination import Destination
from mkldoctor.install.resolver import ResolutionError, Resolver, write_record
from mkldoctor.install.staged_package import StagedPackage, unpack
from mkldoctor.target.packages import canonical
from mkldoctor.text import version_key

OLDEST_PIP = (22, 2)  # the first with --dry-run and --report
_WANTED_TO_BUILD = 86  # the probe's exit status
_SOURCE_ARCHIVE = re.compile(r"([A-Za-z0-9][\w.-]*)-(\d[\w.+!]*?)\.(?:tar\.\w+|tgz|zip)\b")
_SETTINGS = {"PIP_QUIET": "0", "PIP_VERBOSE": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_PYTHON": ""}
_QUIETLY = ("--no-input", "--disable-pip-version-check", "--no-color", "--progress-bar=off")


class PipResolver(Resolver):
    name = "pip"

    def fetch(self) -> list[StagedPackage]:
        self._lay_out()
        chosen = {
            Pin(canonical(entry["metadata"]["name"]), entry["metadata"]["version"]): entry["download_info"]["url"]
            for entry in self._choose()
        }
        wheels = {pin: address for pin, address in chosen.items() if _file_name(address).endswith(".whl")}
        self.sources += [pin.name for pin in chosen if pin not in wheels]  # pip has a build of these in its cache
        paths = self._download(wheels)
        if self.keep:
            _keep(paths, self.keep)
        return unpack([self.scratch.open_wheel(path) for path in paths], self.name, self.scratch)

    def _choose(self) -> list[dict[str, Any]]:
        """Sources are not hidden from pip, or it would fall back on old releases that the install will not get."""
        report = self.scratch.folder / "report.json"
        arguments = ["install", "--dry-run", f"--report={report}", *self.requirement_options()]
        while (result := self._pip(arguments)).status == _WANTED_TO_BUILD:
            last_step = re.split(r"^(?=Collecting |Processing |Obtaining )", result.output, flags=re.M)[-1]
            archive = _SOURCE_ARCHIVE.search(last_step)
            if not archive or canonical(archive[1]) in self.sources:
                raise ResolutionError("pip would have to build: " + last_step.partition("\n")[0], needs_a_build=True)
            self.sources.append(canonical(archive[1]))
            for record in self._site.glob(f"{self.sources[-1].replace('-', '_')}-*.dist-info"):
                shutil.rmtree(record)
            write_record(self._site, NamedPackage(self.sources[-1], archive[2]))  # so that pip goes on without it
        self._require_success(result)
        chosen: list[dict[str, Any]] = json.loads(report.read_bytes())["install"]
        return chosen

    def _download(self, addresses: Mapping[Pin, str]) -> list[str]:
        """Older pips have already downloaded during the dry run."""
        folder = self.scratch.subfolder("downloads")
        found = {path.name: str(path) for path in folder.glob("*/*.whl")}
        found |= {_file_name(at): unquote(urlsplit(at).path) for at in addresses.values() if at.startswith("file:")}
        # By name, because the report's addresses have lost their credentials.
        if missing := [f"{pin.name}=={pin.version}" for pin, at in addresses.items() if _file_name(at) not in found]:
            listing = self.listing("chosen", [*self.request.options, *missing])
            self._require_success(self._pip(["download", "--no-deps", f"--dest={folder}", "-r", listing]))
        return [found.get(name, str(folder / name)) for name in map(_file_name, addresses.values())]

    def _pip(self, arguments: Sequence[str]) -> ChildResult:
        to = self.destination
        python = [f"--python-version={to.full_version}", "--implementation=cp", f"--abi={to.abi}"]
        prefix = sys.prefix if to.target.is_image else to.environment.prefix
        settings = {"path": self._path, "version": to.full_version, "machine": to.machine, "prefix": prefix}
        probe = [sys.executable, "-I", "-S", "-B", "-u", "-c", probe_source("guarded_pip"), json.dumps(settings)]
        return self.run([*probe, *arguments, *_QUIETLY, *python, *(f"--platform={p}" for p in to.platforms)], _SETTINGS)

    def _lay_out(self) -> None:
        """The child's `sys.path`: pip, but not the packages beside it; and the target's records."""
        if not (pip := find_pip(self.destination)):
            raise ResolutionError("neither uv nor a pip of 22.2 or later is here to resolve it")
        self._site = self.scratch.subfolder("site")
        self.copy_records(self._site)
        self._path = [str(self._site), pip] if pip.endswith(".whl") else [str(self._site)]
        if not pip.endswith(".whl"):
            (self._site / "pip").symlink_to(pip)

    def _require_success(self, result: ChildResult) -> None:
        if result.status != 0:
            lines = result.output.splitlines()
            start = next((at for at, line in enumerate(lines) if re.match(r"(ERROR|error): (?!Ignored|Exc)", line)), -1)
            complaint = " ".join(lines[start:]).partition("To fix this you could")[0]
            raise self.failure(
                result, re.sub(r"ERROR: (Could not find a version.*?\(from versions.*?\))?", "", complaint)
            )


def find_pip(destination: Destination) -> str | None:
    """The folder or wheel of a pip that this Python can run; the target's own first, if that is the same Python."""
    theirs = [] if destination.target.is_image else list(_pips_in(destination.environment.site_folders))
    library = sysconfig.get_path("stdlib")
    ours = [*_pips_in([*sys.path, f"{library}/site-packages", "/usr/lib/python3/dist-packages"])]
    ours += [
        *glob.glob(f"{glob.escape(library)}/ensurepip/_bundled/pip-*.whl"),
        *glob.glob("/usr/share/python-wheels/pip-*.whl"),
    ]
    is_same = version_key(destination.environment.version) == sys.version_info[:2]
    candidates = [*theirs, *ours] if is_same else [*ours, *theirs]
    return next((pip for pip in candidates if _version(pip) >= OLDEST_PIP), None)


def _pips_in(sites: Sequence[str]) -> Iterator[str]:
    return (f"{site}/pip" for site in sites if site.endswith("-packages") and os.path.isfile(f"{site}/pip/__init__.py"))


def _version(pip: str) -> tuple[int, ...]:
    text = os.path.basename(pip) if pip.endswith(".whl") else Path(pip, "__init__.py").read_text("utf-8", "replace")
    stated = re.search(r'(?:^pip-|__version__ = ")([\d.]+)', text)
    return version_key(stated[1]) if stated else ()


def _file_name(address: str) -> str:
    return unquote(urlsplit(address).path).rpartition("/")[2]


def _keep(wheels: Sequence[str], folder: str) -> None:
    for wheel in wheels:
        kept = Path(folder, os.path.basename(wheel))
        partial = kept.with_suffix(".part")  # so that no installer ever meets half a wheel
        try:
            if not (kept.exists() and kept.samefile(wheel)):
                shutil.copyfile(wheel, partial)
                partial.replace(kept)
        except OSError as error:
            raise InputError(folder, reason_of(error)) from None
        finally:
            partial.unlink(missing_ok=True)

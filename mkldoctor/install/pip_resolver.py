"""Have pip choose and download the wheels. `probes/guarded_pip.py` keeps it from building anything."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

from mkldoctor.atlas.packages import Pin
from mkldoctor.atlas.wheels import KnownWheel
from mkldoctor.child import ChildResult, probe_source
from mkldoctor.errors import InputError, reason_of
from mkldoctor.install.dependencies import NamedPackage, metadata_of
from mkldoctor.install.installers import find_pip
from mkldoctor.install.resolver import Resolver, replace_record
from mkldoctor.install.staged_package import StagedPackage, from_atlas, unpack
from mkldoctor.install.tool_runs import ResolutionError
from mkldoctor.target.packages import canonical

_WANTED_TO_BUILD, _PIP_HAS_CHANGED = 86, 87  # the probe's exit statuses
_REPORT_FORMATS = ("0", "1")
_SOURCE_ARCHIVE = re.compile(r"([A-Za-z0-9][\w.-]*)-(\d[\w.+!]*?)\.(?:tar\.\w+|tgz|zip)\b")
_SETTINGS = {"PIP_QUIET": "0", "PIP_VERBOSE": "0", "PIP_REQUIRE_VIRTUALENV": "0", "PIP_USER": "0", "PIP_PYTHON": ""}
# Nothing public overrides `python` in a pip.conf. Should this stop working, the guard stops that Python from starting.
_SETTINGS["_PIP_RUNNING_IN_SUBPROCESS"] = "1"
_QUIETLY = ("--no-input", "--disable-pip-version-check", "--no-color", "--progress-bar=off")


class PipResolver(Resolver):
    name = "pip"

    def fetch(self) -> list[StagedPackage]:
        self._lay_out()
        entries = self._choose()
        known = [self.known[digest] for digest in map(_digest, entries) if digest in self.known]
        chosen = {
            Pin(canonical(entry["metadata"]["name"]), entry["metadata"]["version"]): entry["download_info"]["url"]
            for entry in entries
            if _digest(entry) not in self.known
        }
        wheels = {pin: address for pin, address in chosen.items() if _file_name(address).endswith(".whl")}
        self.sources += [pin.name for pin in chosen if pin not in wheels]  # pip has a build of these in its cache
        paths = self._download(wheels)
        if self.keep:
            _keep(paths, self.keep)
        downloaded = unpack([self.scratch.open_wheel(path) for path in paths], self.name, self.scratch)
        return [*(from_atlas(wheel, self.name) for wheel in known), *downloaded]

    def _choose(self) -> list[dict[str, Any]]:
        """Sources are not hidden from pip, or it would fall back on old releases that the install will not get."""
        report = self.scratch.folder / "report.json"
        arguments = ["install", "--dry-run", f"--report={report}", *self.requirement_options()]
        if self.request.is_locked:
            arguments.append("--no-deps")
        while (result := self._pip(arguments)).status == _WANTED_TO_BUILD:
            last_step = re.split(r"^(?=Collecting |Processing |Obtaining )", result.output, flags=re.M)[-1]
            archive = _SOURCE_ARCHIVE.search(last_step)
            if not archive or canonical(archive[1]) in self.sources:
                raise ResolutionError("pip would have to build: " + last_step.partition("\n")[0], needs_a_build=True)
            self.sources.append(canonical(archive[1]))
            replace_record(self._site, NamedPackage(self.sources[-1], archive[2]))  # so that pip goes on without it
        self._require_success(result)
        return self._read_report(report)

    def _read_report(self, path: Path) -> list[dict[str, Any]]:
        """The report also says for which Python pip evaluated the markers, which must be the target's."""
        try:
            report = json.loads(path.read_bytes())
            format_, markers = report["version"], report["environment"]
            chosen: list[dict[str, Any]] = report["install"]
            resolved_for = markers["python_full_version"], markers["platform_machine"]
        except (OSError, ValueError, LookupError, TypeError):
            raise self._has_changed("its installation report cannot be read") from None
        if format_ not in _REPORT_FORMATS:
            raise self._has_changed(f"its installation report has format {format_}")
        if resolved_for != (self.destination.full_version, self.destination.machine):
            raise self._has_changed("it evaluated markers for Python {} on {}".format(*resolved_for))
        return chosen

    def _has_changed(self, how: str) -> ResolutionError:
        version = ".".join(map(str, self._own_pip.version))
        return ResolutionError(f"pip {version} does not work as mkldoctor expects: {how}; use another pip, or uv")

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
        prefix = sys.prefix if to.target.is_image else to.environment.prefix
        settings = {"path": self._path, "version": to.full_version, "machine": to.machine, "prefix": prefix}
        python = []
        if not to.is_like_this_python:
            python = [f"--python-version={to.full_version}", "--implementation=cp", f"--abi={to.abi}"]
            python += [f"--platform={name}" for name in to.platforms]
        described = json.dumps(
            {**settings, "stand_ins": self._stand_ins, "pip_to_patch": self._own_pip.version if python else None}
        )
        probe = [sys.executable, "-I", "-S", "-B", "-u", "-c", probe_source("guarded_pip"), described]
        return self.run([*probe, *arguments, *_QUIETLY, *python], _SETTINGS)

    def _lay_out(self) -> None:
        """The child's `sys.path`: pip, but not the packages beside it; and the target's records."""
        if not (pip := find_pip()):
            raise ResolutionError(
                f"mkldoctor's own Python, {sys.executable}, has no pip of 22.2 or later, and there is no uv to "
                "resolve it with; the target's own are never run"
            )
        self._own_pip = pip
        self._site = self.scratch.subfolder("site")
        self.copy_records(self._site)
        folder = self.scratch.subfolder("known")
        self._stand_ins = {digest: _metadata_only(wheel, folder) for digest, wheel in self.known.items()}
        self._path = [str(self._site)]
        if pip.path.endswith(".whl"):
            self._path.append(pip.path)
        else:
            (self._site / "pip").symlink_to(pip.path)

    def _require_success(self, result: ChildResult) -> None:
        if result.status == _PIP_HAS_CHANGED:
            raise self._has_changed(result.output)
        if result.status != 0:
            lines = result.output.splitlines()
            start = next((at for at, line in enumerate(lines) if re.match(r"(ERROR|error): (?!Ignored|Exc)", line)), -1)
            complaint = " ".join(lines[start:]).partition("To fix this you could")[0]
            raise self.failure(
                result, re.sub(r"ERROR: (Could not find a version.*?\(from versions.*?\))?", "", complaint)
            )


def _digest(entry: Mapping[str, Any]) -> str:
    """The SHA-256 that pip's report has for a file, if any."""
    archive = entry["download_info"].get("archive_info", {})
    return str(archive.get("hashes", {}).get("sha256") or archive.get("hash", "").removeprefix("sha256="))


def _metadata_only(wheel: KnownWheel, folder: Path) -> str:
    """A wheel that tells pip the same as this one."""
    info = f"{wheel.name}-{wheel.version}.dist-info"
    with ZipFile(path := folder / wheel.file_name, "w") as archive:
        archive.writestr(f"{info}/METADATA", metadata_of(wheel))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
    return str(path)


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

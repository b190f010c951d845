"""Have uv choose the wheels. It cannot just download them, so it unpacks them into a temporary prefix."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from packaging.utils import parse_wheel_filename

from mkldoctor.atlas.wheels import KnownWheel
from mkldoctor.child import ChildResult
from mkldoctor.fs import FileSystem
from mkldoctor.install.installers import find_tool
from mkldoctor.install.resolver import Resolver, replace_record
from mkldoctor.install.staged_package import StagedPackage, from_atlas
from mkldoctor.install.tool_runs import ResolutionError, complaint_in
from mkldoctor.target.packages import WheelPackage, canonical

_NO_WHEEL = re.compile(
    r"([\w.-]+)(?:[=<>!~][^\s]*)? ha(?:s|ve) no usable wheels|Wheels are required for `([\w.-]+)`"
    r"|Distribution `([\w.-]+)[^`]*` can't be installed because it is marked as `--no-build`"
)
_PREAMBLE = re.compile(r"^(Using C?Python|Resolved \d).*", re.M)
_KNOWN_GLIBCS = (17, 28, *range(31, 41))  # the minor versions that --python-platform has a name for


class UvResolver(Resolver):
    name = "uv"

    def fetch(self) -> list[StagedPackage]:
        if not (uv := find_tool("uv", self.destination.top)):
            raise ResolutionError("uv's index is set, and no uv is on PATH; the target's own is never run")
        if not self.destination.is_threaded_like_this_python:
            raise ResolutionError(
                f"uv cannot be told to choose {self.destination.abi} wheels; run mkldoctor on the target's Python"
            )
        prefix = self.scratch.subfolder("downloads/prefix")
        python = "python{}.{}".format(*sys.version_info) + ("t" if self.destination.is_free_threaded else "")
        site = prefix / sys.platlibdir / python / "site-packages"
        self.copy_records(site)
        known = self._known_choices(uv, prefix) if self.known and not self.request.is_locked else []
        for wheel in known:
            replace_record(site, wheel)  # so that uv takes it as installed
        self._install_wheels(uv, prefix, "--quiet")
        marks = sorted(prefix.glob("lib*/*/site-packages/*.dist-info/INSTALLER"))
        packages = [*(from_atlas(wheel, self.name) for wheel in known), *(_staged(mark.parent) for mark in marks)]
        return list({package.name: package for package in packages}.values())

    def _known_choices(self, uv: str, prefix: Path) -> list[KnownWheel]:
        """uv's dry run has only names and versions, so the index is then asked for their hashes."""
        chosen = re.findall(r"^ \+ (\S+==\S+)$", self._install_wheels(uv, prefix, "--dry-run").output, re.M)
        return [
            wheel
            for digest, wheel in self.known.items()
            if f"{wheel.name}=={wheel.version}" in chosen and self._would_get(uv, wheel, digest)
        ]

    def _would_get(self, uv: str, wheel: KnownWheel, digest: str) -> bool:
        lines = (line for line in self.request.wanted if canonical(line.requirement.name) == wheel.name)
        is_allowed = all(digest in line.digests for line in lines if "--hash" in line.text)
        if not (is_allowed and self.destination.accepts(parse_wheel_filename(wheel.file_name)[3])):
            return False
        listing = self.listing("known", [*self.request.options, f"{wheel.name}=={wheel.version}"])
        command = [uv, "pip", "compile", "--no-build", "--no-deps", "--generate-hashes", f"--python={sys.executable}"]
        return f"sha256:{digest}" in self.run([*command, listing], {}).output

    def _install_wheels(self, uv: str, prefix: Path, mode: str) -> ChildResult:
        """Tried again without each package that turns out to have none."""
        while (result := self._install(uv, prefix, mode)).status != 0:
            complaint = complaint_in(_PREAMBLE.sub("", result.output))
            source = next((canonical("".join(names)) for names in _NO_WHEEL.findall(complaint)), None)
            if source is None or source in self.sources:
                if source or "Building source distributions" in complaint:
                    raise ResolutionError(f"uv would have to build: {complaint}", needs_a_build=True)
                raise self.failure(result, complaint)
            self.sources.append(source)
        return result

    def _install(self, uv: str, prefix: Path, mode: str) -> ChildResult:
        to = self.destination
        command = [uv, "pip", "install", mode, "--color=never", "--no-build"]
        command += [f"--prefix={prefix}", f"--python={sys.executable}", f"--python-version={to.full_version}"]
        if self.sources:  # an override that never applies takes a package out of the resolution
            command += ["--overrides", self.listing("sources", (f"{s}; os_name == 'none'" for s in self.sources))]
        if self.request.is_locked:
            command.append("--no-deps")
        if to.target.is_image:
            command.append(f"--python-platform={to.machine}-{_system(to.glibc)}")
        if self.keep:
            command.append(f"--cache-dir={self.keep}")
        return self.run([*command, *self.requirement_options()], {"UV_COMPILE_BYTECODE": "0"})


def _system(glibc: tuple[int, ...] | None) -> str:
    if glibc is None:
        return "unknown-linux-musl"
    return f"manylinux_2_{max((minor for minor in _KNOWN_GLIBCS if minor <= glibc[1]), default=_KNOWN_GLIBCS[0])}"


def _staged(record: Path) -> StagedPackage:
    package = WheelPackage(FileSystem(), str(record))
    files = {os.path.relpath(path, record.parent): path for path in package.files}
    return StagedPackage(package.name, package.version, package.requirements, files)

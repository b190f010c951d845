"""Have uv choose the wheels. It cannot just download them, so it unpacks them into a temporary prefix."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

from mkldoctor.child import ChildResult
from mkldoctor.fs import FileSystem
from mkldoctor.install.installers import find_tool
from mkldoctor.install.resolver import Resolver
from mkldoctor.install.staged_package import StagedPackage
from mkldoctor.install.tool_runs import ResolutionError, complaint_in
from mkldoctor.target.packages import WheelPackage, canonical

_NO_WHEEL = re.compile(
    r"([\w.-]+)(?:[=<>!~][^\s]*)? ha(?:s|ve) no usable wheels|Wheels are required for `([\w.-]+)`"
    r"|Distribution `([\w.-]+)[^`]*` can't be installed because it is marked as `--no-build`"
)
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
        while (result := self._install(uv, prefix)).status != 0:
            complaint = complaint_in(result.output)
            source = next((canonical("".join(names)) for names in _NO_WHEEL.findall(complaint)), None)
            if source is None or source in self.sources:
                if source or "Building source distributions" in complaint:
                    raise ResolutionError(f"uv would have to build: {complaint}", needs_a_build=True)
                raise self.failure(result, complaint)
            self.sources.append(source)
        return [_staged(mark.parent) for mark in sorted(prefix.glob("lib*/*/site-packages/*.dist-info/INSTALLER"))]

    def _install(self, uv: str, prefix: Path) -> ChildResult:
        to = self.destination
        command = [uv, "pip", "install", "--quiet", "--color=never", "--no-build"]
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

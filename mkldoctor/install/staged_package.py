"""A package's files, ready to be laid over a target."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from mkldoctor.atlas.wheels import KnownFile, KnownWheel
from mkldoctor.formats.wheel import Wheel, WheelMember
from mkldoctor.install.dependencies import metadata_of
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.target.packages import is_library_name

_MAX_THREADS = 4


StagedFile = str | bytes | WheelMember | KnownFile  # a string is a file on the host


class StagedPackage(NamedTuple):
    name: str
    version: str
    requirements: Sequence[str]
    files: Mapping[str, StagedFile]  # relative to site-packages


def unpack(wheels: Sequence[Wheel], installer: str, scratch: Scratch) -> list[StagedPackage]:
    """Only libraries are written out, since the model jumps about in them. The rest is read from the wheel."""
    folder = scratch.subfolder("libraries")
    packages = []
    jobs: list[tuple[WheelMember, Path]] = []
    for wheel in wheels:
        members = wheel.members()
        files: dict[str, StagedFile] = {**members, **_records(wheel.info_folder, members, wheel.digests(), installer)}
        for place in filter(is_library_name, members):
            jobs.append((members[place], folder / str(len(jobs))))
            files[place] = str(jobs[-1][1])
        packages.append(StagedPackage(wheel.name, wheel.version, wheel.requirements, files))
    if jobs:
        scratch.progress(f"unpacking {sum(member.entry.file_size for member, _ in jobs) / 1e6:,.1f} MB of libraries")
        _write_all(sorted(jobs, key=lambda job: -job[0].entry.file_size))
    return packages


def from_atlas(wheel: KnownWheel, installer: str) -> StagedPackage:
    members, folder = wheel.files(), f"{wheel.name}-{wheel.version}.dist-info"
    records = _records(folder, members, {place: file.digest for place, file in members.items()}, installer)
    files: dict[str, StagedFile] = {**members, **records, f"{folder}/METADATA": metadata_of(wheel)}
    return StagedPackage(wheel.name, wheel.version, wheel.requirements, files)


def _records(
    folder: str, members: Mapping[str, WheelMember | KnownFile], digests: Mapping[str, str], installer: str
) -> dict[str, bytes]:
    """What the installer would leave, so that each file has its owner."""
    rows = (f"{place},{digests.get(place, '')},{member.size}\n" for place, member in members.items())
    return {
        f"{folder}/RECORD": "".join(rows).encode(errors="replace"),
        f"{folder}/INSTALLER": installer.encode(),
    }


def _write_all(jobs: Sequence[tuple[WheelMember, Path]]) -> None:
    """In threads, because zlib lets go of the interpreter's lock."""
    abandoned = threading.Event()

    def write(job: tuple[WheelMember, Path]) -> None:
        member, path = job
        with path.open("wb") as file:
            for chunk in member.chunks():
                if abandoned.is_set():
                    return
                file.write(chunk)

    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as threads:
        try:
            list(threads.map(write, jobs))
        finally:
            abandoned.set()

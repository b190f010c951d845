"""What a running process has mapped."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from mkldoctor.atlas.products import is_math_library
from mkldoctor.errors import InputError, reason_of
from mkldoctor.fact import Fact
from mkldoctor.formats.proc import parse_environ, parse_maps
from mkldoctor.fs import FileSystem
from mkldoctor.load.facts import StaleMapping
from mkldoctor.load.mapped_process import MappedProcess
from mkldoctor.load.roots import Root
from mkldoctor.target import Binaries, Target
from mkldoctor.target.cpu import host_cpu


class RunningProcess:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        folder = Path(f"/proc/{pid}")
        try:
            self.mapped = parse_maps(os.fsdecode((folder / "maps").read_bytes()))
            variables = parse_environ((folder / "environ").read_bytes())
            started_as = os.fsdecode((folder / "cmdline").read_bytes().partition(b"\0")[0])
            cwd, program = os.readlink(folder / "cwd"), os.readlink(folder / "exe")
            fs = FileSystem("" if os.path.samefile(folder / "root", "/") else f"{folder}/root")
        except FileNotFoundError:
            raise InputError(f"process {pid}", "not running") from None
        except OSError as error:
            raise InputError(f"process {pid}", f"cannot be read: {reason_of(error)}") from None
        self.target = target_of_process(fs, started_as, variables, cwd)
        self._process = MappedProcess(self.target, Root(f"process {pid}", program, program, named=True), self.mapped)
        self.describer = self._process.describer

    def facts(self) -> Iterator[Fact]:
        if stale := [file.path for file in self.mapped if file.deleted and is_math_library(file.path)]:
            replaced = tuple(filter(self.target.fs.exists, stale))
            yield StaleMapping(self.pid, tuple(path for path in stale if path not in replaced), replaced)
        yield from self._process.modelled
        yield from self._process.only_mapped


def target_of_process(fs: FileSystem, started_as: str, variables: Mapping[str, str], cwd: str) -> Target:
    """The machine as one process sees it."""
    python = started_as if "python" in os.path.basename(started_as) else None
    return Target(fs, Binaries(fs), variables, cwd, host_cpu(), python).despite_a_broken_environment()

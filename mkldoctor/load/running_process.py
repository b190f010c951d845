"""What a running process has mapped."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import KMP_RUNTIMES, is_math_library
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.facts import Library, LoadedLibrary
from mkldoctor.errors import InputError, reason_of
from mkldoctor.fact import Fact
from mkldoctor.formats.proc import parse_environ, parse_maps
from mkldoctor.fs import FileSystem
from mkldoctor.load.facts import (
    AffectedProcesses,
    FortranClash,
    InterfaceClash,
    MixedMkl,
    SeveralOpenMp,
    StaleMapping,
    ThreadingClash,
)
from mkldoctor.load.roots import Root
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.target import Binaries, Target
from mkldoctor.target.cpu import host_cpu

_CLASHES = (FortranClash, InterfaceClash, MixedMkl, SeveralOpenMp, ThreadingClash)


class RunningProcess:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        folder = Path(f"/proc/{pid}")
        try:
            self.mapped = parse_maps(os.fsdecode((folder / "maps").read_bytes()))
            variables = parse_environ((folder / "environ").read_bytes())
            started_as = os.fsdecode((folder / "cmdline").read_bytes().partition(b"\0")[0])
            cwd, self._program = os.readlink(folder / "cwd"), os.readlink(folder / "exe")
            fs = FileSystem("" if os.path.samefile(folder / "root", "/") else f"{folder}/root")
        except FileNotFoundError:
            raise InputError(f"process {pid}", "not running") from None
        except OSError as error:
            raise InputError(f"process {pid}", f"cannot be read: {reason_of(error)}") from None
        python = started_as if "python" in os.path.basename(started_as) else None
        self.target = Target(fs, Binaries(fs), variables, cwd, host_cpu(), python).despite_a_broken_environment()
        self.describer = Describer(self.target)
        self._starts_with: set[str] = set()

    def facts(self) -> Iterator[Fact]:
        math = [file for file in self.mapped if is_math_library(file.path)]
        if stale := [file.path for file in math if file.deleted]:
            replaced = tuple(filter(self.target.fs.exists, stale))
            yield StaleMapping(self.pid, tuple(path for path in stale if path not in replaced), replaced)
        modelled = [] if stale else self._modelled()
        yield from modelled
        known = {type(fact) for fact in modelled}
        members = [LoadedLibrary(self.describer.library(file.path)) for file in math if not file.deleted]
        yield from (fact for fact in self._from_maps(members) if type(fact) not in known)

    def _modelled(self) -> list[Fact]:
        """Maps do not show who answers a symbol, so put the program through the loader model too."""
        root = Root(f"process {self.pid}", self._program, self._program, named=True)
        scan = Scan(self.target, ScanRequest(roots=[root]))
        self._starts_with = set(map(self.describer.real, scan.loaded_paths))
        return [fact for fact in scan.facts() if isinstance(fact, _CLASHES)]

    def _from_maps(self, members: list[LoadedLibrary]) -> Iterator[Fact]:
        def of(*products: str) -> tuple[tuple[Library, ...], tuple[LoadedLibrary, ...]]:
            found = [member for member in members if member.library.product and member.library.product.key in products]
            return tuple(member.library for member in found), tuple(found)

        common = AffectedProcesses((f"process {self.pid}",), named=True), self.describer.setup
        runtimes, layers = of(*KMP_RUNTIMES), of("mkl")
        if len(runtimes[0]) > 1:
            one_is_global = any(runtime.real_path in self._starts_with for runtime in runtimes[0])
            yield SeveralOpenMp(*common, *runtimes, several_start=not one_is_global)
        if len({layer.version for layer in layers[0]} - {None}) > 1:
            yield MixedMkl(*common, *layers)
        is_wide = mkl.is_ilp64(mkl.interface_asked_for(self.target.variables))
        if wide := tuple(layer for layer in layers[0] if is_wide and mkl.is_ilp64(layer.path)):
            yield InterfaceClash(*common, wide, certain=any("/numpy/" in file.path for file in self.mapped))

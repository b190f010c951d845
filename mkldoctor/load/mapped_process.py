"""The libraries that clash in a real process, which is known by the files that it has mapped."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from functools import cached_property

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import KMP_RUNTIMES, is_math_library, product_of
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.facts import Library, LoadedLibrary
from mkldoctor.elf import ElfError
from mkldoctor.fact import Collected, Fact
from mkldoctor.finding import Finding, Report
from mkldoctor.formats.proc import MappedFile
from mkldoctor.load.facts import (
    AffectedProcesses,
    FortranClash,
    InterfaceClash,
    MixedMkl,
    SeveralOpenMp,
    ThreadingClash,
)
from mkldoctor.load.roots import Opening, Planner, Root
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.pipeline import Diagnose, judge
from mkldoctor.target import Target

_CLASHES = (FortranClash, InterfaceClash, MixedMkl, SeveralOpenMp, ThreadingClash)


class MappedProcess:
    def __init__(self, target: Target, root: Root, files: Sequence[MappedFile]) -> None:
        self.describer = Describer(target)
        self.affected = AffectedProcesses((root.label,), named=True)
        self._files = files
        self._math = [file for file in files if is_math_library(file.path)]
        is_stale = any(file.deleted for file in self._math)  # the model would load other files
        self._scan = Scan(target, ScanRequest(roots=[] if is_stale else [root]))

    @cached_property
    def modelled(self) -> list[Fact]:
        """Maps do not show who answers a symbol, so the program goes through the loader model too."""
        return [fact for fact in self._scan.facts() if isinstance(fact, _CLASHES)]

    @property
    def only_mapped(self) -> list[Fact]:
        """What the maps show and the model does not."""
        known = {type(fact) for fact in self.modelled}
        return [fact for fact in self._from_maps() if type(fact) not in known]

    def judge_modelled(self) -> Report:
        """With each fix tried in the model."""
        from mkldoctor.verify.model import try_in_model

        def try_fixes(findings: list[Finding], diagnose: Diagnose) -> list[Finding]:
            def findings_in(changed: Target) -> list[Finding]:
                return diagnose(Collected(list(self._scan.again(changed).facts())))

            try:
                return try_in_model(findings, self._scan.target, findings_in, lambda fix: False)
            except ElfError:
                return findings

        return judge(Collected(self.modelled), try_fixes)

    def _from_maps(self) -> Iterator[Fact]:
        members = [LoadedLibrary(self.describer.library(file.path)) for file in self._math if not file.deleted]

        def of(*products: str) -> tuple[tuple[Library, ...], tuple[LoadedLibrary, ...]]:
            found = [member for member in members if member.library.product and member.library.product.key in products]
            return tuple(member.library for member in found), tuple(found)

        common = self.affected, self.describer.setup
        runtimes, layers = of(*KMP_RUNTIMES), of("mkl")
        if len(runtimes[0]) > 1:
            in_the_model = set(map(self.describer.real, self._scan.loaded_paths))
            one_is_global = any(runtime.real_path in in_the_model for runtime in runtimes[0])
            yield SeveralOpenMp(*common, *runtimes, several_start=not one_is_global)
        if len({layer.version for layer in layers[0]} - {None}) > 1:
            yield MixedMkl(*common, *layers)
        is_wide = mkl.is_ilp64(mkl.interface_asked_for(self.describer.target.variables))
        if wide := tuple(layer for layer in layers[0] if is_wide and mkl.is_ilp64(layer.path)):
            yield InterfaceClash(*common, wide, certain=any("/numpy/" in file.path for file in self._files))


def likely_openings(target: Target, program: str, files: Sequence[MappedFile]) -> tuple[Opening, ...]:
    """What a process must have opened itself: the files that no other needs, and that MKL does not open."""
    binaries = {file.path: binary for file in files if not file.deleted and (binary := target.binaries.get(file.path))}
    needed = {posixpath.basename(name) for binary in binaries.values() for name in binary.needed}
    planner = Planner(target)
    used = [name for name, (_, at) in planner.frameworks.items() if any(p.startswith(f"{at}/") for p in binaries)]
    known = {opening.path: opening for module in used for opening in planner.openings_of(module)}
    openings = []
    for path, binary in binaries.items():
        product = product_of(path)
        is_opened_for_it = mkl.is_behind_rt(path) or (product and product.family in ("openmp", "runtime"))
        if path != program and not is_opened_for_it and needed.isdisjoint([binary.soname, posixpath.basename(path)]):
            openings.append(known.get(path, Opening(path, lazy=True))._replace(proven=True))
    return tuple(openings)

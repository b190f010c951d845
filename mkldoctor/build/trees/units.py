"""What each object of a build tree wants of math libraries: by its symbols, or by its source until it is compiled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.build.link_facts import SymbolNeed
from mkldoctor.build.model import Build, Link, LinkInput
from mkldoctor.build.settings import SWITCH, hint
from mkldoctor.build.source_scan import SourceScanner
from mkldoctor.build.symbol_needs import MATH_NAME, foreseen_openmp, in_source
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.steps import BuildSteps, CompileStep
from mkldoctor.elf import ElfError
from mkldoctor.elf.object_files import ObjectFile
from mkldoctor.fs import FileSystem

_MAX_SOURCES = 1000  # of one link, that are searched for these signs
# A complex dot product, a parallel region, a routine with pivots, and a common one without.
_SIGNS = tuple(map(re.compile, (r"dot[cu]_?\s*\(", r"omp\s+parallel", r"(?:getrf|gesv)_?\s*\(", r"gem[mv]_?\s*\(")))


class ObjectUnit(NamedTuple):
    """An object, whether or not it has been compiled."""

    name: str
    step: CompileStep | None = None
    file: ObjectFile | None = None
    wants: Sequence[str] = ()
    # Only a source shows these, as in SourceScan.
    headers: Mapping[str, str] = {}
    undecided: Sequence[str] = ()
    definitions: frozenset[str] = frozenset()

    def defines(self, symbol: str) -> bool:
        return self.file.defines(symbol.encode()) if self.file else in_source(symbol) in self.definitions


class TreeUnits:
    def __init__(self, toolchain: Toolchain, steps: BuildSteps, build: Callable[[str, str], Build]) -> None:
        self._toolchain, self._steps, self._build = toolchain, steps, build
        self._fs, self._sources = toolchain.target.fs, SourceScanner(toolchain)
        self._suspects: dict[tuple[str, ...], bool] = {}
        self._members: dict[str, list[ObjectUnit]] = {}
        self._signs: dict[str, list[re.Pattern[str]]] = {}
        self._units = {path: self._read(path, step) for path, step in steps.compiles.items()}

    def __iter__(self) -> Iterator[ObjectUnit]:
        return iter(self._units.values())

    def at(self, path: str) -> ObjectUnit:
        if path not in self._units:
            self._units[path] = self._read(path, None)
        return self._units[path]

    def members_of(self, archive: LinkInput, path: str) -> list[ObjectUnit]:
        if path in self._steps.archives:
            return [self.at(member) for member in self._steps.archives[path]]
        if not archive.path or archive.is_system or archive.family not in (None, "onednn"):
            return []
        if archive.path not in self._members:
            members = self._members[archive.path] = []
            with suppress(ElfError, OSError):
                if found := self._toolchain.archive(archive.path):
                    members += (ObjectUnit(archive.path, None, member, _wants(member)) for member in found.members())
        return self._members[archive.path]

    def most_telling(self, units: list[ObjectUnit]) -> list[ObjectUnit]:
        """Those whose sources may show how MKL is called, led by one for each sign."""
        signs = [(unit, self._signs_in(unit.step.source)) for unit in units[:_MAX_SOURCES] if unit.step]
        firsts = [next((unit for unit, found in signs if sign in found), None) for sign in _SIGNS]
        callers = [unit for unit in units if unit.wants or unit.headers]
        others = [unit for unit, found in signs if found]
        return list({unit.name: unit for unit in (*callers[:1], *firsts, *callers, *others) if unit}.values())

    def foreseen_openmp(self, link: Link, units: Sequence[ObjectUnit]) -> list[SymbolNeed]:
        sources = ((unit.name, unit.step.line) for unit in units if unit.step and not unit.file)
        return foreseen_openmp(self._toolchain, self._sources, link, sources)

    def builds_module(self, header: str) -> bool:
        return self._sources.builds_module(header, (step.source for step in self._steps.compiles.values()))

    def _signs_in(self, source: str) -> list[re.Pattern[str]]:
        if source not in self._signs:
            text = self._toolchain.source_text(source).lower()
            self._signs[source] = [sign for sign in _SIGNS if sign.search(text)]
        return self._signs[source]

    def _read(self, path: str, step: CompileStep | None) -> ObjectUnit:
        name = step.source if step else path
        file = self._toolchain.object(path)
        wants = _wants(file) if file else []
        if not step or (file and not self._is_stale(path, step, wants)):
            return ObjectUnit(name, step, file, wants)
        scan = self._sources.scan(step.source, step.line, follow=self._is_suspect(step))
        return ObjectUnit(name, step, None, scan.calls, scan.headers, scan.undecided, scan.definitions)

    def _is_stale(self, path: str, step: CompileStep, wants: list[str]) -> bool:
        """It was compiled with MKL's calls on, and will be compiled again with them off; or its source has changed."""
        if not wants:
            return False
        may_be_mkl = any(not name.startswith(("omp_", "GOMP_", "__kmpc_", "dnnl_", "mkldnn_")) for name in wants)
        is_off_now = may_be_mkl and SWITCH not in step.line.macros and not is_newer(self._fs, path, [step.recipe])
        is_switched = is_off_now and self._sources.heeds_switch(step.source, step.line)
        return is_switched or not is_newer(self._fs, path, [step.source])

    def _is_suspect(self, step: CompileStep) -> bool:
        """Whether it is compiled with MKL's switch or a wrong MKL folder, so that its headers are worth reading."""
        if SWITCH in step.line.macros:
            return True
        if (folders := step.line.include_folders) not in self._suspects:
            aimed = hint(self._fs, self._build(step.language, step.language), folders)
            self._suspects[folders] = bool(aimed and not self._toolchain.header_folder(step.line, "mkl_cblas.h"))
        return self._suspects[folders]


def is_newer(fs: FileSystem, path: str, others: Sequence[str]) -> bool:
    try:
        return fs.stat(path).st_mtime >= max((fs.stat(other).st_mtime for other in others), default=0)
    except OSError:
        return False


def _wants(file: ObjectFile) -> list[str]:
    return [name.decode() for name in file.undefined(MATH_NAME)]

"""How a link's own code calls MKL: the width of its integers, and how it takes a complex result.

Neither shows in a symbol's name, so the linker accepts any mismatch. This reads the sources, or else the objects.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.signatures import Role, parameters_of
from mkldoctor.build.model import Callers, ComplexCall, F2cCall, IntegerWidth, Link
from mkldoctor.build.mpi_wrappers import compiler_of
from mkldoctor.build.sdks import family_of_header
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.elf import ElfError
from mkldoctor.elf.image import Image
from mkldoctor.formats.c_source import read_source
from mkldoctor.formats.flags import CommandLine
from mkldoctor.formats.fortran_source import INCLUDE, PARALLEL_REGION, FortranCall, is_fortran, read_fortran
from mkldoctor.load.gfortran_code import takes_results_as_gfortran

_WIDE_MACRO = re.compile(r"-DMKL_ILP64(=.*)?|-DMKL_INT=.*(long|int64_t|size_t).*")
_WIDE_FORTRAN = re.compile(r"-i8|-f(default-integer-8|integer-4-integer-8)|-integer-size=64")
# Code that mentions these chooses a width itself.
_OWN_WIDTH = re.compile(r"(?i)define\s+MKL_(ILP64|INT)\b|set_interface_layer|_64_?\s*\(")
_PROTOTYPE = re.compile(r"\b(void|double|float|_?[cC]omplex\w*)\s+([a-z]\w{2,12})_\s*\(([^()]{1,2000})\)\s*;")
_INTEGER_POINTER = re.compile(r"\b(long|int64_t|int32_t|int)\b(?:\s+(?:long|int|const))*\s*\*")
_PARALLEL_PRAGMA = re.compile(r"#\s*pragma\s+omp\s+parallel")
_COMPLEX_RESULT = re.compile(b"(?:" + b"|".join(sorted(mkl.COMPLEX_RESULTS)) + b")(?=\0)")
_UNLESS_RENAMED = "no macro, module or included file gives that call another meaning"
_MAX_OBJECTS, _MAX_INCLUDES, _LARGEST_INCLUDE = 500, 20, 1 << 15


class Compilation(NamedTuple):
    line: CommandLine
    sources: list[str]


class CallerReader:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._known: dict[tuple[tuple[str, ...], str], Callers] = {}

    def callers(self, link: Link, compilations: Sequence[Compilation]) -> Callers:
        """Files that disagree on the width show nothing: one of them may call another library."""
        files = [self._of_source(line, source) for line, sources in compilations for source in sources]
        widths = [file.width for file in files if file.width]
        if not files:
            widths = list(filter(None, (_width_by_flag_alone(line) for line, _ in compilations)))
        agreed = sorted(widths, key=lambda width: bool(width.condition)) if len({w.bits for w in widths}) == 1 else []
        complex_call = next((file.complex_call for file in files if file.complex_call), None)
        return Callers(
            next(iter(agreed), None),
            complex_call or next(self._complex_calls_of_objects(link), None),
            any(file.uses_openmp for file in files),
            next((file.f2c_call for file in files if file.f2c_call), None),
        )

    def _of_source(self, line: CommandLine, source: str) -> Callers:
        if (key := (line.argv, source)) not in self._known:
            text = self._toolchain.source_text(source)
            read = self._of_fortran if is_fortran(source) else self._of_c
            callers = Callers() if source in self._toolchain.unread else read(line, source, text)
            if _OWN_WIDTH.search(text) or line.has("-include"):
                callers = callers._replace(width=None)
            region = PARALLEL_REGION if is_fortran(source) else _PARALLEL_PRAGMA
            self._known[key] = callers._replace(uses_openmp=bool(line.openmp_flag and region.search(text)))
        return self._known[key]

    def _of_fortran(self, line: CommandLine, source: str, text: str) -> Callers:
        fortran = read_fortran(source, INCLUDE.sub(partial(self._included, line, source), text, _MAX_INCLUDES))
        calls = [call for call in fortran.calls if parameters_of(call.name)]
        condition = None if fortran.is_self_contained else _UNLESS_RENAMED
        callers = Callers(_fortran_width(line, source, calls, condition))
        real = next((call for call in fortran.calls if call.is_function and mkl.REAL_RESULT.fullmatch(call.name)), None)
        if real and line.has("-ff2c"):
            callers = callers._replace(f2c_call=F2cCall(real.name, source, condition))
        dot = next((call for call in calls if f"{call.name}_".encode() in mkl.COMPLEX_RESULTS), None)
        compiler = compiler_of(self._toolchain.target, line)
        if not dot or (dot.is_function and compiler not in ("gnu", "intel")):
            return callers
        in_registers = dot.is_function and compiler == "gnu" and not line.has("-ff2c")
        return callers._replace(complex_call=ComplexCall(f"{dot.name}_", source, in_registers, condition))

    def _included(self, line: CommandLine, source: str, statement: re.Match[str]) -> str:
        """A statement that stays tells the reader that a file is unseen."""
        folder = self._toolchain.header_folder(line, statement[1], source)
        text = self._toolchain.source_text(f"{folder}/{statement[1]}") if folder else ""
        return text if 0 < len(text) <= _LARGEST_INCLUDE else statement[0]

    def _of_c(self, line: CommandLine, source: str, text: str) -> Callers:
        reading = read_source(text, line.macros)
        prototypes = [found for found in _PROTOTYPE.finditer(reading.code) if parameters_of(found[2])]
        dot = next((found for found in prototypes if f"{found[2]}_".encode() in mkl.COMPLEX_RESULTS), None)
        complex_call = ComplexCall(f"{dot[2]}_", source, in_registers=dot[1] != "void") if dot else None
        parameters = (re.sub(r"\w+", lambda word: line.macros.get(word[0], word[0]), found[3]) for found in prototypes)
        types = {name for listing in parameters for name in _INTEGER_POINTER.findall(listing)}
        if types and types <= {"int", "int32_t"}:
            return Callers(IntegerWidth(32, None, source, f"{prototypes[0][2]}_"), complex_call)
        if types:
            return Callers(None, complex_call)
        if flag := _wide_macro(line):
            return Callers(IntegerWidth(64, flag, source), complex_call)
        includes = reading.includes
        is_plain = all(family_of_header(header) or not self._is_own(header, source, line) for header in includes)
        uses_mkl_int = is_plain and "mkl" in map(family_of_header, includes)
        return Callers(IntegerWidth(32, None, source) if uses_mkl_int else None, complex_call)

    def _is_own(self, header: str, file: str, line: CommandLine) -> bool:
        return not (self._toolchain.header_folder(line, header, file) or "/usr/").startswith("/usr/")

    def _complex_calls_of_objects(self, link: Link) -> Iterator[ComplexCall]:
        fs = self._toolchain.target.fs
        for path in [item.path for item in link.inputs if item.path and not item.stem][:_MAX_OBJECTS]:
            file = self._toolchain.object(path)
            if not (file and (symbols := file.undefined(_COMPLEX_RESULT))):
                continue
            with suppress(ElfError, OSError):
                confidence = takes_results_as_gfortran(Image(fs.reader(path), fs.stat(path).st_size))
                if confidence in ("certain", "likely"):
                    condition = "it was compiled without -ff2c" if confidence == "likely" else None
                    yield ComplexCall(symbols[0].decode(), path, True, condition)


@lru_cache(maxsize=1)
def reader_for(toolchain: Toolchain) -> CallerReader:
    """The links of a build share one, so that their sources are read once."""
    return CallerReader(toolchain)


def _wide_macro(line: CommandLine) -> str | None:
    flags = filter(_WIDE_MACRO.fullmatch, line.argv)
    return next((flag for flag in flags if flag[2:].partition("=")[0] in line.macros), None)


def _wide_fortran_flag(line: CommandLine) -> str | None:
    if ("-integer-size", "64") in pairwise(line.argv):
        return "-integer-size 64"
    return next(filter(_WIDE_FORTRAN.fullmatch, line.argv), None)


def _width_by_flag_alone(line: CommandLine) -> IntegerWidth | None:
    flag = _wide_macro(line) or _wide_fortran_flag(line)
    return IntegerWidth(64, flag) if flag else None


def _fortran_width(
    line: CommandLine, source: str, calls: Sequence[FortranCall], condition: str | None
) -> IntegerWidth | None:
    """By the integers that its calls pass. A missing flag alone shows nothing, since `integer(8)` needs none."""
    flag = _wide_fortran_flag(line)
    bits = {"default": 64 if flag else 32, "32": 64 if flag == "-finteger-4-integer-8" else 32, "64": 64}
    passed = {bits[kind]: call for call in reversed(calls) for kind in call.integers}
    if not passed and calls and flag:
        return IntegerWidth(64, flag, source, calls[0].name, "its integers are of the default kind")
    if len(passed) != 1:
        return None
    ((width, call),) = passed.items()
    takes_pivots = any(parameter.role is Role.PIVOTS for call in calls for parameter in parameters_of(call.name))
    if width == 64 and not (flag or takes_pivots):  # the lower half of a single number reads the same
        condition = condition or "MKL writes one of those integers, or reads an array of them"
    return IntegerWidth(width, flag if width == 64 else None, source, call.name, condition, takes_pivots)

"""What a source file will ask of math libraries, before it is compiled."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.atlas.signatures import parameters_of
from mkldoctor.build.headers import HeaderReader
from mkldoctor.build.sdks import family_of_header
from mkldoctor.build.settings import SWITCH
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.finding import Unknown
from mkldoctor.formats import c_calls, fortran_source
from mkldoctor.formats.c_source import Piece, Preprocessor, Unseen, unread
from mkldoctor.formats.flags import CommandLine
from mkldoctor.formats.fortran_source import is_fortran, read_fortran
from mkldoctor.text import listed

_TRIES = 10  # sources that are read whole for the sake of one header, which their conditions may never reach
_PATIENCE = 50_000  # directives, after which each header gets one try
_SAMPLES = 2
_SWITCH = re.compile(rf"\b{SWITCH}\b")
_INCLUDES_BLAS = re.compile(r"""include[ \t]*[<"](?:[^>"\n]*/)?(?:mkl[._]|cblas\.|lapacke\.)""")
_INCLUDES_ONEDNN = re.compile(r"""include[ \t]*[<"](?:[^>"\n]*/)?(?:dnnl|mkldnn)\w*\.h""")
_ON_DEMAND = re.compile(r"\b(\w*inline\w*|static|template|class|struct|namespace|constexpr)\b", re.I)
_REGION = re.compile(r"omp\s+parallel\b")
_FORTRAN_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(if|define|include)")
_MKL_FILE = re.compile(r"(?i)mkl[._][\w.]+")
_FORTRAN_USE = re.compile(r"(?im)^[ \t]*use[ \t]+(mkl_(?:dfti|service|vsl|spblas|pardiso|dss|df|cdft))\b")
_FORTRAN_PROCEDURE = re.compile(r"(?i)\b(?:subroutine|function|entry)[ \t]+(\w+)")


class SourceScan(NamedTuple):
    headers: Mapping[str, str] = {}  # each math header that is included for certain, and a file that includes it
    calls: tuple[str, ...] = ()
    undecided: tuple[str, ...] = ()  # calls behind a condition that cannot be evaluated, or in a header's code
    definitions: frozenset[str] = frozenset()  # math functions of its own


class SourceScanner:
    def __init__(self, toolchain: Toolchain) -> None:
        self._read = toolchain.source_text
        self._headers = HeaderReader(toolchain)
        self._included: dict[str, tuple[str, list[str]]] = {}
        self._tries: Counter[tuple[str, str | None]] = Counter()
        self._directives = 0
        self._samples: Counter[tuple[str, ...]] = Counter()
        self._seen: set[tuple[str, str | None]] = set()

    def scan(self, source: str, line: CommandLine, *, follow: bool = False, is_complete: bool = True) -> SourceScan:
        """A file that names no math library is passed over, unless `follow` finds one in a header that is new."""
        text = self._read(source)
        if is_fortran(source):
            return _of_fortran(source, text)
        wanted = list(self._new_math_headers(source, line)) if follow else []
        if not (wanted or _uses_math(text) or self._is_a_sample_of_onednn(text, line)):
            return SourceScan()
        preprocessor = self._headers.preprocessed(source, line, is_complete=is_complete)
        self._directives += preprocessor.directives
        for header in wanted:
            key = header, line.macros.get(SWITCH)
            self._tries[key] += 1
            if not preprocessor.entered.get(header) and self._tries[key] < self._most_tries:
                self._seen.clear()
        scan = _of_c(source, preprocessor)
        return _as_cxx(scan, text, preprocessor) if line.reads_as_cxx(source) and not line.has("-include") else scan

    def starts_threads(self, source: str, line: CommandLine) -> bool:
        """Whether it is compiled with OpenMP, and for certain has a parallel region."""
        text = self._read(source) if line.openmp_flag else ""
        if is_fortran(source):
            return bool(fortran_source.PARALLEL_REGION.search(text)) and not _FORTRAN_DIRECTIVE.search(text)
        if "pragma" not in text:
            return False
        pragmas = self._headers.preprocessed(source, line).pragmas
        return any(pragma.is_certain and pragma.file == source and _REGION.match(pragma.text) for pragma in pragmas)

    def heeds_switch(self, source: str, line: CommandLine) -> bool:
        """Whether the file, or a header of the project that it names, tests USE_MKL."""
        return any(SWITCH in signs for _, signs in self._reached(source, line, set()))

    def builds_module(self, header: str, sources: Iterable[str]) -> bool:
        """Whether `header` is a Fortran module that one of these sources holds or includes, or may once it is made."""
        if not header.endswith(".mod"):
            return False
        name, file = header.removesuffix(".mod"), mkl.source_of_module(header)
        holds = re.compile(rf"(?im)^[ \t]*(module[ \t]+{name}\b|#?[ \t]*include\b.*{file})")
        texts = map(self._read, filter(is_fortran, sources))
        return any(not text or holds.search(text) for text in texts)

    @property
    def _most_tries(self) -> int:
        return _TRIES if self._directives < _PATIENCE else 1

    def _is_a_sample_of_onednn(self, text: str, line: CommandLine) -> bool:
        """A few files for each set of folders show enough: which headers are used, and that it is called."""
        if not _INCLUDES_ONEDNN.search(text):
            return False
        self._samples[line.include_folders] += 1
        return self._samples[line.include_folders] <= _SAMPLES

    def _new_math_headers(self, source: str, line: CommandLine) -> Iterator[str]:
        for file, signs in self._reached(source, line, self._seen):
            if signs and file != source and self._tries[file, line.macros.get(SWITCH)] < self._most_tries:
                yield file

    def _reached(self, source: str, line: CommandLine, seen: set[tuple[str, str | None]]) -> Iterator[tuple[str, str]]:
        """Each file with the signs of math in it, but for the headers in `seen`, to which it adds."""
        files, switch = [source], line.macros.get(SWITCH)
        for file in files:
            if file not in self._included:
                text = self._read(file)
                signs = SWITCH if SWITCH in text and _SWITCH.search(text) else "math" if _uses_math(text) else ""
                self._included[file] = signs, self._headers.own_headers(file, text, line)
            signs, headers = self._included[file]
            yield file, signs
            files += [header for header in headers if (header, switch) not in seen]
            seen.update((header, switch) for header in headers)


def _uses_math(text: str) -> bool:
    """Preprocessing is slow, and most files of a large project only mention MKL, or names that look like its own."""
    if not c_calls.may_call_math(text):
        return False
    return bool(_INCLUDES_BLAS.search(text)) or any(map(libraries_with_symbol, set(c_calls.names_in_macro(text))))


def _of_c(source: str, preprocessor: Preprocessor) -> SourceScan:
    headers: dict[str, str] = {}
    for header in preprocessor.includes:
        if header.is_certain and family_of_header(header.text) and not family_of_header(header.file.rpartition("/")[2]):
            headers.setdefault(header.text, header.file)
    own = [piece for piece in preprocessor.code if not family_of_header(piece.file.rpartition("/")[2])]
    own = [piece for piece in own if piece.file == source or c_calls.may_call_math(piece.text)]
    defined = frozenset(name for piece in own for name in c_calls.definitions_in(piece.text))
    # A header's inline function or template is compiled only if something uses it.
    lazy = {piece.file for piece in preprocessor.code if piece.file != source and _ON_DEMAND.search(piece.text)}
    certain = [piece for piece in own if piece.is_certain and piece.file not in lazy]
    calls = _library_functions(_calls_of(certain, preprocessor), defined)
    if "onednn" in map(family_of_header, headers):
        named = (name for piece in certain for name in c_calls.onednn_calls_in(piece.text))
        calls += _library_functions((name for name in named if name not in preprocessor.macros), defined)
    possible = _library_functions([*_calls_of(own, preprocessor), *_named_by_macros(own, preprocessor)], defined)
    return SourceScan(headers, calls, tuple(name for name in possible if name not in calls), defined)


def _as_cxx(scan: SourceScan, text: str, preprocessor: Preprocessor) -> SourceScan:
    """C++ mangles a function that the source declares itself, unless a header has given it C linkage before."""
    if any(unread(header.text) != Unseen.STANDARD_HEADERS for header in preprocessor.includes):
        return scan
    calls = (f"{name}(...)" if c_calls.is_declared_plainly(name, text) else name for name in scan.calls)
    return scan._replace(calls=tuple(calls))


def _calls_of(pieces: Iterable[Piece], preprocessor: Preprocessor) -> Iterator[str]:
    """A macro stands for the function that it names, and only then for one."""
    aliases = {
        name: macro.body for name, macro in preprocessor.macros.items() if macro.body and macro.body.isidentifier()
    }
    for piece in pieces:
        yield from (name for name in c_calls.calls_in(piece.text) if name not in preprocessor.macros)
        called = re.findall(r"\b(\w+) ?\(", piece.text) if aliases else ()
        yield from (name for alias in called if alias in aliases for name in c_calls.names_in_macro(aliases[alias]))


def _named_by_macros(pieces: list[Piece], preprocessor: Preprocessor) -> Iterator[str]:
    """Other macros are not expanded, so a function that a used one names may or may not be called."""
    macros = preprocessor.macros
    used = [
        name for name in dict.fromkeys(re.findall(r"\w+", " ".join(piece.text for piece in pieces))) if name in macros
    ]
    seen = set(used)
    for name in used:
        body = macros[name].body or ""
        yield from c_calls.names_in_macro(body)
        used += (inner for inner in dict.fromkeys(re.findall(r"\w+", body)) if inner in macros and inner not in seen)
        seen.update(used[len(seen) :])


def _library_functions(names: Iterable[str], defined: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in dict.fromkeys(names) if name not in defined and libraries_with_symbol(name))


def _of_fortran(source: str, text: str) -> SourceScan:
    defined = frozenset(f"{name.lower()}_" for name in _FORTRAN_PROCEDURE.findall(text))
    called = dict.fromkeys(call.name for call in read_fortran(source, text).calls)
    calls = _library_functions((f"{name}_" for name in called if parameters_of(name)), frozenset())
    is_preprocessed = bool(_FORTRAN_DIRECTIVE.search(text))
    own = defined.difference(calls)  # the others stand in an interface block
    if is_preprocessed:
        return SourceScan({}, (), calls, own)
    included = filter(_MKL_FILE.fullmatch, fortran_source.INCLUDE.findall(text))
    headers = [*included, *(f"{name.lower()}.mod" for name in _FORTRAN_USE.findall(text))]
    return SourceScan(dict.fromkeys(headers, source), calls, (), own)


def undecided_calls(source: str, calls: Sequence[str], output: str) -> Unknown:
    """For calls that may or may not be compiled, and that the link of `output` would lack."""
    reason = f"it may call {listed(calls[:3])}, which nothing linked into {output} has; only compiling it can tell"
    return Unknown(source, reason)

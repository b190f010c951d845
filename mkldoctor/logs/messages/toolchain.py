"""The words of GNU ld, gold, lld, mold, the compilers, CMake, Meson, pkg-config and configure scripts."""

from __future__ import annotations

import posixpath
import re
from re import Match

from mkldoctor.atlas.products import is_math_library
from mkldoctor.atlas.symbols import family_of
from mkldoctor.logs.load_messages import SymbolNotFound
from mkldoctor.logs.message import (
    HeaderNotFound,
    LinkLibrariesNotFound,
    Message,
    PackageNotFound,
    UndeclaredNames,
    UndefinedReferences,
)
from mkldoctor.logs.messages.loader import missing_version
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()
_QUOTED = r"""[`'"] ?([^`'"]{1,2000}?) ?['"`]"""
_OBJECT = re.compile(r"(.+?\.(?:o|a|lo|obj|rlib|so(?:\.\d+)*))(?:\(.*\))?")
_SOURCE = re.compile(r"([^\s:(]+)[:(]\d+")
_MATH_HEADER = re.compile(r"(.*/)?((mkl|dnnl|ideep|cblas|lapack|openblas|omp(?=[._]))[\w.]*)|(.*/)?(mkl|dnnl)/.*")
_PACKAGE = r"(?:Intel(?:\(R\))? ?)?(?:one)?(MKL-?DNN|MKLML|MKL|DNNL|(?<=one)DNN|C?BLAS|LAPACKE?|OpenMP)"
_PACKAGE_NAMES = {"MKLDNN": "DNNL", "MKL-DNN": "DNNL", "DNN": "DNNL", "MKLML": "MKL", "OPENMP": "OpenMP"}
_PACKAGE_NAMES |= {"CBLAS": "BLAS", "LAPACKE": "LAPACK"}
_MACRO_FAMILIES = {"Cblas": "blas", "CBLAS_": "blas", "DFTI_": "mkl", "DNNL_": "onednn", "MKLDNN_": "onednn"}


@patterns.reads(": in function", r"(?i)in function ")
def _function_header(match: Match[str], state: ReaderState) -> None:
    state.referrer = _object_before(match)


@patterns.reads(
    "undefined reference to", rf"undefined reference to (?:symbol )?(?:{_QUOTED}|([A-Za-z_][\w@.]{{2,2000}}))"
)
def _undefined_reference(match: Match[str], state: ReaderState) -> Message | None:
    if match[2] and "_" not in match[2] and not match.string.startswith("'", match.end()):  # prose
        return None
    return _reference(match[1] or match[2].rstrip("."), _object_before(match) or state.referrer)


@patterns.reads("error: undefined", r"error: undefined (?:hidden )?(?:symbol|reference[^:]{0,50}): (.{1,2000})")
def _undefined_for_lld(match: Match[str], state: ReaderState) -> Message | None:
    if not re.search(r"(\b(ld|lld|mold)[\w.-]{0,10}: |^)$", match.string[max(match.start() - 30, 0) : match.start()]):
        return None
    state.symbol = match[1]
    return _reference(match[1], None)


@patterns.reads(">>> ", rf">>> +(?:referenced by +)?({FILE})(?:.{{0,2000}} in archive ({FILE}))?")
def _referrer_for_lld(match: Match[str], state: ReaderState) -> Message | None:
    found = _OBJECT.fullmatch(match[2] or match[1])
    return _reference(state.symbol, found[1]) if state.symbol and found else None


def _reference(spelled: str, referrer: str | None) -> Message:
    symbol, _, version = spelled.replace("@@", "@").partition("@")
    if symbol.startswith("iJIT_"):  # no link line cures that: the installed MKL has lost it
        return SymbolNotFound(referrer, (symbol,), "mkl")
    is_shared = ".so" in (referrer or "")
    too_old = missing_version(referrer, version) if is_shared else None
    return too_old or UndefinedReferences((symbol,), family_of(symbol), referrer)


def _object_before(match: Match[str]) -> str | None:
    """`libx.a` in `ld: libx.a(y.o):y.c:function f: error: <match>`."""
    fields = match.string[max(match.start() - 2000, 0) : match.start()].split(":")
    words = (field.strip().rpartition(" ")[2] for field in fields)
    return next((found[1] for word in words if (found := _OBJECT.fullmatch(word))), None)


@patterns.reads("cannot find -l", r"cannot find -l:?([\w.+-]{1,100})")
@patterns.reads("unable to find library", r"unable to find library -l:?([\w.+-]{1,100})")
@patterns.reads("library not found", r"library not found(?: for -l|: )([\w.+-]{1,100})")
def _link_library(match: Match[str], state: ReaderState) -> Message:
    name = match[1].rstrip(".")
    return LinkLibrariesNotFound((name,), is_math_library(name if name.startswith("lib") else f"lib{name}.so"))


@patterns.reads("cannot find ", rf"cannot find ({FILE}\.(?:a|so[.\d]*))\b")
@patterns.reads("cannot open ", rf"error: cannot open ({FILE}\.(?:a|so[.\d]*))\b")
@patterns.reads("no such file", rf"error: ({FILE}\.(?:a|so[.\d]*)): (?:linker input file not found: )?No such file")
@patterns.reads("no such file", rf"no such file or directory: '({FILE}\.(?:a|so[.\d]*))'")
@patterns.reads("no rule to make", rf"No rule to make target [`']({FILE})'")
@patterns.reads("missing and no known rule", rf"error: '({FILE})', needed by")
def _link_file(match: Match[str], state: ReaderState) -> Message | None:
    return LinkLibrariesNotFound((match[1],)) if is_math_library(match[1]) else None


@patterns.reads("no such file", r"(?<![\w./+-])([\w./+-]{1,200}): No such file")
@patterns.reads("file not found", rf"error: '({FILE})' file not found")
@patterns.reads("open source file", rf"(?:cannot|could not) open source file \"({FILE})\"")
@patterns.reads("open include|open module", rf"(?:Can't|Cannot) open (?:included?|module) file '({FILE})'")
@patterns.reads("compiled module file", r"opening the compiled module file.{1,40}\[(\w{1,60})\]")
def _header(match: Match[str], state: ReaderState) -> Message | None:
    header = match[1] if "." in match[1] else f"{match[1].lower()}.mod"
    is_header = posixpath.splitext(header)[1] in (".h", ".hpp", ".fi", ".f90", ".mod")
    return HeaderNotFound(header, _source(match)) if is_header and _MATH_HEADER.fullmatch(header) else None


@patterns.reads("is not a member of", r"(?P<name>)' is not a member of '(?P<scope>[^']{1,300})'")
@patterns.reads("has no member", r"(?P<scope>)['\"]}? has no member (?:named )?['\"](?P<name>\w{1,200})")
@patterns.reads(
    "named '", r"no (?:member|type|template) named '(?P<name>\w{1,200})' in [a-z ]{0,12}'(?P<scope>[^']{1,300})'"
)
@patterns.reads(
    "does not name a", r"'(?P<name>\w{1,200})' in [a-z ]{0,12}'(?P<scope>[^']{1,300})'.{0,300} does not name a"
)
def _no_member(match: Match[str], state: ReaderState) -> Message | None:
    scope = (match["scope"] or _quoted_before(match)).rpartition(" ")[2]
    return _undeclared(match, f"{scope}::{match['name'] or _quoted_before(match)}")


@patterns.reads(
    "not declared|undeclared|not been declared|does not name a|is undefined",
    r"()['\"] (?:was not declared|undeclared|has not been declared|does not name a|is undefined)",
)
@patterns.reads(
    "undeclared|unknown type name|implicit declaration|no matching",
    r"(?:undeclared (?:identifier|function)|unknown type name|implicit declaration of function"
    r"|no matching (?:function for call to|constructor for initialization of)) '([\w:]{1,300})",
)
def _not_declared(match: Match[str], state: ReaderState) -> Message | None:
    return _undeclared(match, match[1] or _quoted_before(match))


def _undeclared(match: Match[str], name: str) -> Message | None:
    family = next((family for start, family in _MACRO_FAMILIES.items() if name.startswith(start)), None)
    family = family or family_of(name)
    is_warning = "warning" in match.string[: match.start()][-1000:]
    return UndeclaredNames((name,), family, _source(match)) if family and not is_warning else None


def _quoted_before(match: Match[str]) -> str:
    return re.split("['\"]", match.string[max(match.start() - 300, 0) : match.start()])[-1]


def _source(match: Match[str]) -> str | None:
    found = _SOURCE.match(match.string[:1000])
    return found[1] if found else None


@patterns.reads("cmake error|cmake warning", r"CMake (Error|Warning)")
def _cmake_heading(match: Match[str], state: ReaderState) -> None:
    state.cmake = match[1]


@patterns.reads("file provided by", rf"(?i)configuration file provided by \"{_PACKAGE}\"")
@patterns.reads("by not providing", rf"(?i)By not providing \"Find{_PACKAGE}\.cmake\"")
def _no_cmake_config(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "cmake", wants_config=True, is_fatal=state.cmake != "Warning")


@patterns.reads("dependency ", rf"(?i)ERROR: Dependency \"{_PACKAGE}[\w-]{{0,40}}\" not found")
def _not_found_by_meson(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "meson")


@patterns.reads("package ", rf"(?i)Package '?{_PACKAGE}[\w-]{{0,40}}'?(?: was not found in the pkg|, required by)")
@patterns.reads("no package ", rf"(?i)No package '{_PACKAGE}[\w-]{{0,40}}' found")
def _not_found_by_pkg_config(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "pkg-config")


@patterns.reads(
    "not find |unable to find|can't find|failed to find",
    rf"(?i)(?:(?:could ?|can ?|did )not|unable to|can't|failed to) find (?:the |a )?"
    rf"{_PACKAGE}(?:_(?:C|CXX|Fortran))?\b(?![.-]\w)",
)
@patterns.reads(
    "not found|not be found|not seem to be installed|mkl is not installed",
    rf"(?i)(?<![\w./-]){_PACKAGE}"
    r"(?: (?:librar\w{1,3}|headers?|include|directory|installation|API|runtime|libi?omp5?)){0,3}"
    r" (?:(?:was |is |were )?not found|could not be found|does not seem to be installed|is not installed)",
)
@patterns.reads("-notfound", rf"\b{_PACKAGE}_\w{{1,40}}-NOTFOUND")
def _package_not_found(match: Match[str], state: ReaderState) -> Message:
    line = match.string
    is_status = bool(re.search(r"(?i)(^|\] )(--|checking)|\b(warning|info|skip\w*)\b", line[:200]))
    by_cmake = state.cmake or is_status or "NOT" in match[0] or "CMake" in line
    tool = "cmake" if by_cmake and "configure" not in line[:200] else "configure"
    return PackageNotFound(_package(match), tool, is_fatal=not is_status and state.cmake != "Warning")


@patterns.reads("set to notfound", r"they are set to NOTFOUND")
def _unset_heading(match: Match[str], state: ReaderState) -> None:
    state.listing = "variables"


@patterns.reads("_library|_libraries|_include_dir", rf"^{_PACKAGE}_\w{{1,60}}(?: \(ADVANCED\))?$")
def _unset_variable(match: Match[str], state: ReaderState) -> Message | None:
    return PackageNotFound(_package(match), "cmake") if state.listing == "variables" else None


def _package(match: Match[str]) -> str:
    return _PACKAGE_NAMES.get(match[1].upper(), match[1].upper())

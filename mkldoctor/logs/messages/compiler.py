"""Errors of C, C++ and Fortran compilers that miss a math library's header or names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable
from re import Match

from mkldoctor.atlas.packages import product_for_development
from mkldoctor.atlas.symbols import family_of
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()
_SOURCE = re.compile(r"([^\s:(]+)[:(]\d+")
_MATH_HEADER = re.compile(r"(.*/)?((mkl|dnnl|ideep|cblas|lapack|openblas|omp(?=[._]))[\w.]*)|(.*/)?(mkl|dnnl)/.*")
_MACRO_FAMILIES = {"Cblas": "blas", "CBLAS_": "blas", "DFTI_": "mkl", "DNNL_": "onednn", "MKLDNN_": "onednn"}


@frozen
class HeaderNotFound(Message):
    """Only a header of MKL, oneDNN, BLAS or OpenMP makes this fact."""

    live_topic = "build"

    header: str  # as included: `mkl.h`, `oneapi/dnnl/dnnl.hpp`
    source: str | None = None

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (self.header,)

    @property
    def variant(self) -> Hashable:
        return product_for_development(self.header)


@patterns.reads(
    "no such file",
    r"(?<![\w./+-])([\w./+-]{1,200})['\">]? ?: ?[Nn]o such file",
    "main.c:1:10: fatal error: mkl.h: No such file or directory",
)
@patterns.reads(
    "file not found", rf"[`'\"<]({FILE})['\">] file not found", "main.c:1:10: fatal error: 'dnnl.hpp' file not found"
)
@patterns.reads(
    "open source file",
    rf"(?:[Cc]annot|[Cc]ould not) open source file:? ['\"]?({FILE})",
    'main.c(1): catastrophic error: cannot open source file "mkl.h"',
)
@patterns.reads(
    "open include|open module",
    rf"(?:Can't|Cannot) open (?:included?|module) file:? [`'\"]({FILE})['\"]",
    "Fatal Error: Cannot open module file 'mkl_dfti.mod' for reading at (1)",
)
@patterns.reads(
    "compiled module file",
    r"opening the compiled module file.{1,40}\[(\w{1,60})\]",
    "fft.f90(3): error #7002: Error in opening the compiled module file.  Check INCLUDE paths.   [MKL_DFTI]",
)
def _header(match: Match[str], state: ReaderState) -> Message | None:
    is_module = "compiled module" in match[0]  # Intel's compiler gives only its name
    header = f"{match[1].lower()}.mod" if is_module else match[1]
    is_header = posixpath.splitext(header)[1] in (".h", ".hpp", ".fi", ".f90", ".mod")
    return HeaderNotFound(header, _source(match)) if is_header and _MATH_HEADER.fullmatch(header) else None


@frozen
class UndeclaredNames(Message):
    """The compiler misses names of a math library: `has no member named`, `was not declared in this scope`."""

    live_topic = "build"

    names: tuple[str, ...]  # `mkldnn::memory::primitive_desc`, `dnnl_memory_desc_init_by_tag`
    family: str  # mkl, onednn, blas or openmp
    source: str | None = None

    @property
    def variant(self) -> Hashable:
        return self.family

    @property
    def names_involved(self) -> tuple[str, ...]:
        return self.names


@patterns.reads(
    "is not a member of",
    r"(?P<name>)' is not a member of '(?P<scope>[^']{1,300})'",
    "net.cc:9:21: error: 'primitive_desc' is not a member of 'mkldnn::memory'",
)
@patterns.reads(
    "has no member",
    r"(?P<scope>)['\"]}? has no member (?:named )?['\"](?P<name>\w{1,200})",
    "net.cc:9:5: error: 'struct dnnl::memory' has no member named 'get_primitive_desc'",
)
@patterns.reads(
    "named '",
    r"no (?:member|type|template) named '(?P<name>\w{1,200})' in [a-z ]{0,12}'(?P<scope>[^']{1,300})'",
    "net.cc:9:33: error: no member named 'desc' in 'dnnl::convolution_forward'",
)
@patterns.reads(
    "does not name a",
    r"'(?P<name>\w{1,200})' in [a-z ]{0,12}'(?P<scope>[^']{1,300})'.{0,300} does not name a",
    "net.cc:9:30: error: 'desc' in 'struct dnnl::convolution_forward' does not name a type",
)
def _no_member(match: Match[str], state: ReaderState) -> Message | None:
    scope = (match["scope"] or _quoted_before(match)).rpartition(" ")[2]
    return _undeclared(match, f"{scope}::{match['name'] or _quoted_before(match)}")


@patterns.reads(
    "not declared|undeclared|not been declared|does not name a|is undefined",
    r"()['\"] (?:was not declared|undeclared|has not been declared|does not name a|is undefined)",
    "gemm.cc:12:3: error: 'cblas_gemm_s8u8s32' was not declared in this scope",
)
@patterns.reads(
    "undeclared|unknown type name|implicit declaration|no matching",
    r"(?:undeclared (?:identifier|function)|unknown type name|implicit declaration of function"
    r"|no matching (?:function for call to|constructor for initialization of)) '([\w:]{1,300})",
    "gemm.c:12:3: error: use of undeclared identifier 'cblas_gemm_s8u8s32'",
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

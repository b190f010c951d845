"""Errors of GNU ld, gold, lld and mold, and of the build tools that miss a file to link."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable
from re import Match

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library, product_of, stem
from mkldoctor.atlas.symbols import family_of
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound, missing_version
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()
_QUOTED = r"""\\?[`'"]{1,2} ?([^`'"]{1,2000}?) ?\\?['"`]"""  # Markdown doubles or escapes the quotes
_OBJECT = re.compile(r"(.+?\.(?:o|a|lo|obj|rlib|so(?:\.\d+)*))(?:\(.*\))?")


@frozen
class UndefinedReferences(Message):
    """From ld, gold, lld or mold: one fact for each family of symbols and kind of referrer."""

    live_topic = "build"

    symbols: tuple[str, ...]  # as printed, so often demangled
    family: str | None  # mkl, onednn, blas or openmp; None for `dlsym`, `sqrt` or another project's
    referrer: str | None = None  # the object, archive or shared library that wants them, without `(member.o)`

    @property
    def referrer_name(self) -> str:
        return posixpath.basename(self.referrer or "")

    @property
    def variant(self) -> Hashable:
        from_math = is_math_library(self.referrer_name)
        return self.family, from_math, from_math and self.referrer_name.endswith(".a")

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.symbols, stem(self.referrer_name)) if self.is_inside_mkl else self.symbols

    @property
    def is_inside_mkl(self) -> bool:
        return mkl.is_part(self.referrer_name)

    @property
    def is_inside_mkl_or_mklml(self) -> bool:
        product = product_of(self.referrer_name)
        return product is not None and product.family == "mkl"


@patterns.reads(": in function", r"(?i)in function ", "/usr/bin/ld: gemm.o: in function `main':")
def _function_header(match: Match[str], state: ReaderState) -> None:
    state.referrer = _object_before(match)


@patterns.reads(
    "undefined reference to",
    rf"[Uu]ndefined reference to:? {{0,3}}(?:symbol ?)?(?:{_QUOTED}|[`']?([A-Za-z_][\w@.]{{2,2000}}))",
    "main.c:(.text+0x5): undefined reference to `cblas_gemm_s8u8s32'",
)
def _undefined_reference(match: Match[str], state: ReaderState) -> Message | None:
    if match[2] and "_" not in match[2] and not match.string.startswith("'", match.end()):  # prose
        return None
    return _reference(match[1] or match[2].rstrip("."), _object_before(match) or state.referrer)


@patterns.reads(
    "error: undefined",
    r"error: undefined (?:hidden )?(?:symbol|reference[^:]{0,50}): (.{1,2000})",
    "ld.lld: error: undefined symbol: cblas_dgemm",
)
def _undefined_for_lld(match: Match[str], state: ReaderState) -> Message | None:
    if not re.search(r"(\b(ld|lld|mold)[\w.-]{0,10}: |^)$", match.string[max(match.start() - 30, 0) : match.start()]):
        return None
    state.symbol = match[1]
    return _reference(match[1], None)


@patterns.reads(
    ">>> ",
    rf">>> +(?:referenced by +)?({FILE})(?:.{{0,2000}} in archive ({FILE}))?",
    "ld.lld: error: undefined symbol: cblas_dgemm\n>>> referenced by main.o:(main)",
)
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


@frozen
class LinkLibrariesNotFound(Message):
    """`cannot find -lmkl_core`. Math libraries and others come in separate facts."""

    live_topic = "build"

    names: tuple[str, ...]  # `mkl_core`; or, where the line names a file, its path

    @property
    def stems(self) -> list[str]:
        return [stem(name) if "/" in name or name.startswith("lib") else f"lib{name}" for name in self.names]

    @property
    def is_math(self) -> bool:
        return is_math_library(self.stems[0])

    @property
    def variant(self) -> Hashable:
        return self.is_math

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.stems, *self.names)


@patterns.reads(
    "cannot find -l",
    r"[Cc]annot find -l:? ?([\w.+-]{1,100})",
    "/usr/bin/ld: cannot find -lmkl_rt: No such file or directory",
)
@patterns.reads(
    "unable to find library",
    r"unable to find library -l:?([\w.+-]{1,100})",
    "ld.lld: error: unable to find library -lmkl_core",
)
@patterns.reads(
    "library not found", r"library not found(?: for -l|: )([\w.+-]{1,100})", "mold: fatal: library not found: mkl_rt"
)
def _link_library(match: Match[str], state: ReaderState) -> Message:
    return LinkLibrariesNotFound((match[1].rstrip("."),))


@patterns.reads(
    "cannot find ",
    rf"cannot find ({FILE}\.(?:a|so[.\d]*))\b",
    "/usr/bin/ld: cannot find /opt/intel/lib/libmkl_core.a: No such file or directory",
)
@patterns.reads(
    "cannot open ",
    rf"error: cannot open ({FILE}\.(?:a|so[.\d]*))\b",
    "ld.lld: error: cannot open /opt/intel/lib/libmkl_core.a: No such file or directory",
)
@patterns.reads(
    "no such file",
    rf"error: ({FILE}\.(?:a|so[.\d]*)): (?:linker input file not found: )?No such file",
    "gcc: error: /opt/intel/mkl/lib/intel64/libmkl_core.a: No such file or directory",
)
@patterns.reads(
    "no such file",
    rf"no such file or directory: '({FILE}\.(?:a|so[.\d]*))'",
    "clang: error: no such file or directory: '/opt/intel/lib/libmkl_core.a'",
)
@patterns.reads(
    "file not found:",
    rf"File not found: +'({FILE}\.(?:a|so[.\d]*))'",
    "ifort: error #10236: File not found:  '/opt/intel/mkl/lib/intel64/libmkl_core.a'",
)
@patterns.reads(
    "no rule to make",
    rf"No rule to make target [`'\"]?({FILE})['\",]",
    "make[2]: *** No rule to make target '/opt/intel/lib/libmkl_rt.so', needed by 'app'.  Stop.",
)
@patterns.reads(
    "missing and no known rule",
    rf"error: '({FILE})', needed by",
    "ninja: error: '/opt/intel/lib/libmkl_rt.so', needed by 'app', missing and no known rule to make it",
)
def _link_file(match: Match[str], state: ReaderState) -> Message | None:
    return LinkLibrariesNotFound((match[1],)) if is_math_library(match[1]) else None

"""Which math functions a stretch of C or C++ calls, and which it defines."""

from __future__ import annotations

import re
from collections.abc import Iterator

_NAME = r"(?:cblas|LAPACKE|mkl|MKL)_\w+|Dfti\w+|v(?:sl|[sdcz])[A-Z]\w+|i?[sdcz][a-z\d]{2,6}_"
_USE = re.compile(rf"(?<![\w.>])({_NAME})\s{{0,80}}\(")
_ONEDNN_USE = re.compile(r"(?<![\w.>])(dnnl_\w+)\s{0,80}\(")
_ONEDNN_ENGINE = re.compile(r"\bengine(?:\s{1,80}\w+)?\s{0,80}[({]\s{0,80}(?:dnnl::)?engine::kind::")
_IN_A_MACRO = re.compile(rf"\b(?:{_NAME})\b|\b(?:cblas|LAPACKE|mkl)_\w*(?=\s?##)")
_AFTER_A_TYPE = re.compile(r"(?:\b(\w+)\s+|\b(?:void|char|int|float|double)\s*\*+\s*)\Z")
_BEFORE_A_BODY = re.compile(r"[^;{}]{0,2000}\)\s{0,80}\{")
_STATEMENT_WORDS = ("return", "else", "do", "throw", "co_return", "not", "and", "or")


def may_call_math(text: str) -> bool:
    """A quick test, for a whole file."""
    return any(sign in text for sign in ("mkl", "MKL", "cblas", "LAPACKE", "lapacke", "_(", "_ ("))


def calls_in(code: str) -> Iterator[str]:
    return (use[1] for use in _USE.finditer(code) if not _is_declared(use))


def onednn_calls_in(code: str) -> Iterator[str]:
    """Its C++ interface is inline code over the C functions, of which making an engine is the one that all need."""
    yield from (use[1] for use in _ONEDNN_USE.finditer(code) if not _is_declared(use))
    if _ONEDNN_ENGINE.search(code):
        yield "dnnl_engine_create"


def definitions_in(code: str) -> Iterator[str]:
    return (use[1] for use in _USE.finditer(code) if _is_declared(use) and _BEFORE_A_BODY.match(code, use.end()))


def is_declared_plainly(name: str, text: str) -> bool:
    """With no `extern "C"` in the file, and no macro before it that could stand for one."""
    prototype = rf"(?:\A|[;}}]|^#.*$)\s*(?:extern\s+)?(?:void|int|float|double)\s+{re.escape(name)}\s*\("
    return '"C"' not in text and bool(re.search(prototype, text, re.M))


def names_in_macro(body: str) -> list[str]:
    """With the starts of those that it pastes together, such as `cblas_`."""
    return _IN_A_MACRO.findall(body)


def _is_declared(use: re.Match[str]) -> bool:
    before = _AFTER_A_TYPE.search(use.string[max(use.start() - 80, 0) : use.start()])
    return bool(before and before[1] not in _STATEMENT_WORDS)

"""Logs as people save and paste them, turned into plain lines in constant memory."""

from __future__ import annotations

import codecs
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import IO

from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.translations import in_english

BLOCK = 1 << 20
LONGEST_LINE = 1 << 16
_OVERLAP = 2000  # a longer line is cut into pieces, and no message may fall between two

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh9": "bz2", b"\xfd7zXZ": "lzma"}
_BYTE_ORDER_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
# With the escape character as it is, or as web pages, JSON and `cat -v` spell it.
_COLOUR = re.compile(
    r"(?:[\x1b\u241b\ufffd]|\^\[|\\u001b|\\x1b|\\033)\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
)
_TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019\u201a\u2032", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2013\u2212", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u3000", " "),
    **dict.fromkeys("\ufeff\u200b\u200e\u00ad\0", ""),
    "\uff1a": ":",
    "\r\n": "\n",
    "\r": "\n",
}
_ENTITIES = {"&#39;": "'", "&#x27;": "'", "&quot;": '"', "&lt;": "<", "&gt;": ">"}
_PREFIXES = re.compile(
    r"""(?:\s{0,80}(?:
        >(?!>>)                                                     # Markdown, e-mail; >>> is lld's own
      | \[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?:?   # a time stamp
      | [A-Z][a-z]{2}\ [ \d]\d\ \d\d:\d\d:\d\d\ \S{1,64}\ \S{1,64}:  # syslog
      | \#\d{1,4}\ \d{1,6}\.\d{1,3}(?=\s) | \d{1,6}\.\d{1,3}(?=\s)  # BuildKit
      | [\w.-]{1,64}\ {1,40}\|(?=\s)                                # Docker Compose
      | \[\d{1,6},\d{1,6}\]<std(?:out|err)>: | \[(?:rank)?\d{1,6}\]:? | \d{1,6}:(?=\s)   # MPI, torchrun, Slurm
      | \(\w{1,40}\ pid=\d{1,8}\) | E(?=\ {3}) | \#\#\[\w{1,10}\]   # Ray, pytest, GitHub Actions
    )){1,8}""",
    re.VERBOSE,
)


class NotTextError(ValueError):
    """Says what the bytes are instead."""


def decoded(stream: IO[bytes]) -> Iterator[str]:
    """Blocks of text, whatever the compression and the encoding."""
    head = stream.read(BLOCK)
    blocks: Iterator[bytes] = chain([head], iter(partial(stream.read, BLOCK), b""))
    if module := next((name for magic, name in _COMPRESSIONS.items() if head.startswith(magic)), None):
        unpacked = _unpacked(module, blocks)
        head = next(unpacked, b"")
        blocks = chain([head], unpacked)
    encoding = _encoding(head[:4096])
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape" if encoding == "utf-8" else "replace")
    yield from map(decoder.decode, blocks)


def lines_of(blocks: Iterable[str], skimmer: LogSkimmer) -> Iterator[str]:
    """Clean lines that are not empty: all of the first block, and what the skimmer keeps of the rest."""
    for number, block in enumerate(map(_plain, _ending_with_lines(blocks))):
        for line in (skimmer.kept(block) if number else block).split("\n"):
            for start in range(0, max(len(line) - _OVERLAP, 1), LONGEST_LINE - _OVERLAP):
                if cleaned := _without_prefixes(line[start : start + LONGEST_LINE]):
                    yield cleaned


def _encoding(head: bytes) -> str:
    if marked := next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None):
        return marked
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 3 and min(even, odd) < len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    if head.startswith(b"\x7fELF"):
        raise NotTextError("a program or library, not text; give it to `mkldoctor check`")
    if head.startswith((b"PK\3\4", b"\x28\xb5\x2f\xfd")):
        raise NotTextError("an archive; unpack the log first")
    if head.startswith((b"\x89PNG", b"\xff\xd8\xff")) or even + odd > len(head) / 4:
        raise NotTextError("not text")
    return "utf-8"


class _Blocks(io.RawIOBase):
    """A stream over blocks, because a pipe cannot be wound back once its first bytes were looked at."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not (data := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return data or self._block.read(size)


def _unpacked(module: str, blocks: Iterator[bytes]) -> Iterator[bytes]:
    unpacker = import_module(module)
    is_empty = True
    try:
        with unpacker.open(_Blocks(blocks)) as stream:
            while block := stream.read1(BLOCK):
                is_empty = False
                yield block
    except (EOFError, OSError, zlib.error, getattr(unpacker, "LZMAError", EOFError)) as error:
        if is_empty or not isinstance(error, EOFError):  # a job that was killed leaves its log cut short
            raise NotTextError(f"damaged {module} data") from None


def _ending_with_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Blocks of about one size, whatever came in, that end where a line does unless it is longer than one."""
    text = ""
    for piece in (block[at : at + BLOCK] for block in blocks for at in range(0, len(block), BLOCK)):
        text += piece
        if len(text) > BLOCK:
            end = max(text.rfind("\n"), text.rfind("\r")) + 1
            is_endless = len(text) - end > BLOCK / 2
            yield text if is_endless else text[:end]
            text = text[-_OVERLAP:] if is_endless else text[end:]
    yield text


def _plain(block: str) -> str:
    if any(sign in block for sign in ("\x1b", "\u241b", "\ufffd", "^[", "\\")):
        block = _COLOUR.sub("", block)
    if "\\n" in block:  # a log inside JSON, or a repr
        block = block.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")
    for fancy, plain in (_TYPOGRAPHY | _ENTITIES if "&" in block else _TYPOGRAPHY).items():
        block = block.replace(fancy, plain)
    return in_english(block)


def _without_prefixes(line: str) -> str:
    prefixes = _PREFIXES.match(line)
    return (line[prefixes.end() :] if prefixes else line).strip()

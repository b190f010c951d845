"""Logs as people save and paste them, turned into plain lines in constant memory."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mkldoctor.formats.escapes import unescaped
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.translations import in_english
from mkldoctor.formats.wrapping import WrappedLine, grouped

BLOCK = 1 << 20
LONGEST_LINE = 1 << 16
_OVERLAP = 2000  # a longer line is cut into pieces, and no message may fall between two

# With the escape character as it is, or as web pages, `cat -v` and shells spell it.
_COLOUR = re.compile(
    r"(?:[\x1b\u241b\ufffd]|\^\[|\\033)\[[0-9;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)"
)
# \udcXX is the byte XX of a log in Latin-1 or Windows-1252.
_TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019\u201a\u2032\udc91\udc92", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb\udc93\udc94\udcab\udcbb", '"'),
    **dict.fromkeys("\u2010\u2011\u2013\u2212\udc96", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\u3000\udca0", " "),
    **dict.fromkeys("\ufeff\u200b\u200e\u00ad\0", ""),
    "\uff1a": ":",
    "\r\n": "\n",
    "\r": "\n",
}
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


def lines_of(blocks: Iterable[str], skimmer: LogSkimmer) -> Iterator[str]:
    """Clean lines that are not empty: all of the first block, and what the skimmer keeps of the rest."""
    for number, block in enumerate(map(_plain, _ending_with_lines(blocks))):
        if number:
            yield from (piece for line in skimmer.kept(block).split("\n") for piece in _pieces(line))
            continue
        for first, *more in grouped(block.split("\n"), _PREFIXES):
            if more:
                yield WrappedLine([*_pieces(first), *map(str.strip, more)])
            else:
                yield from _pieces(first)


def _pieces(line: str) -> Iterator[str]:
    for start in range(0, max(len(line) - _OVERLAP, 1), LONGEST_LINE - _OVERLAP):
        if cleaned := _without_prefixes(line[start : start + LONGEST_LINE]):
            yield cleaned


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
    block = unescaped(block)
    if any(sign in block for sign in ("\x1b", "\u241b", "\ufffd", "^[", "\\")):
        block = _COLOUR.sub("", block)
    for fancy, plain in _TYPOGRAPHY.items():
        block = block.replace(fancy, plain)
    return in_english(block)


def _without_prefixes(line: str) -> str:
    prefixes = _PREFIXES.match(line)
    return (line[prefixes.end() :] if prefixes else line).strip()

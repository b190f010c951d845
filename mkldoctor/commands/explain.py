"""`explain`: tell whether the argument is a name, a text or a file, and explain it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO, TYPE_CHECKING

from mkldoctor.errors import InputError, reason_of
from mkldoctor.finding import Report, Unknown

if TYPE_CHECKING:
    from mkldoctor.runtime.kernel_stats import KernelStats

_LONGEST_NAME = 2000
_LONGEST_PASTE = 50_000  # characters. A shorter text may be wrapped, which only its whole lines show
_LIBRARY = re.compile(r".*\.(so(\.\d+)*|a)")
_MEANT_AS_FILE = re.compile(r"\S*/\S*|\S+\.(log|txt|out|err|gz|bz2|xz)")


def explain(what: str | os.PathLike[str]) -> Report:
    """What is this symbol, library or rule, or the error in this text or file?

    `details["answered"]` is False if nothing is recognised. Raises InputError for a file that cannot be read.
    """
    if not isinstance(what, str):
        return _explain_file(os.fspath(what))
    given = what.strip()
    is_word = len(given) <= _LONGEST_NAME and len(given.split()) == 1
    if not _LIBRARY.fullmatch(given[-_LONGEST_NAME:]) and os.path.exists(what) and not os.path.isdir(what):
        return _explain_file(what)
    if is_word and not given.endswith("/") and (report := _explain_name(given)):
        return report
    if is_word and _MEANT_AS_FILE.fullmatch(given) and ":" not in given:
        return _explain_file(given)
    return _explain_blocks([what])


def explain_stream(stream: IO[bytes], name: str) -> Report:
    from mkldoctor.formats.log_stream import decoded

    cuts: list[str] = []
    try:
        report = _explain_blocks(decoded(stream, name, cuts.append))
    except OSError as error:
        raise InputError(name, reason_of(error)) from None
    if cuts and not report.details["answered"]:
        raise InputError(name, cuts[0])
    return replace(report, unknown=(*report.unknown, *(Unknown(name, reason) for reason in cuts)))


def _explain_file(path: str) -> Report:
    from mkldoctor.explanations.configure_log import explain_by_its_tree

    try:
        with open(path, "rb") as stream:
            return explain_by_its_tree(path) or explain_stream(stream, path)
    except OSError as error:
        raise InputError(path, reason_of(error)) from None
    except ValueError:
        raise InputError(path, "not a possible file name") from None


def _explain_blocks(blocks: Iterable[str]) -> Report:
    blocks = iter(blocks)
    start = list(islice(blocks, 1))
    report = _explain_text(chain(start, blocks))
    # A name may come through a pipe, in quotes, or with spaces in it, as a C++ signature does.
    name = "".join(start).strip().strip("\ufeff`'\"\u2018\u2019\u201c\u201d")
    if report.details["answered"] or not 0 < len(name) <= _LONGEST_NAME or "\n" in name:
        return report
    is_name = " " not in name.partition("(")[0]
    if not is_name:
        return report if "leads" in report.details else replace(report, details={"answered": False, "suggestions": []})
    from mkldoctor.explanations.names import suggestions

    return _explain_name(name) or replace(report, details={"answered": False, "suggestions": suggestions(name)})


def _explain_name(name: str) -> Report | None:
    from mkldoctor.explanations.names import explain_name

    return explain_name(name)


class _VerboseLines:
    """Loads the parser of verbose lines only once a log has one."""

    stats: KernelStats | None = None

    def without_whole_calls(self, blocks: Iterable[str]) -> Iterator[str]:
        blocks = iter(blocks)
        for block in blocks:
            if len(block) > _LONGEST_PASTE and (stats := self._stats_for(block)):
                yield from stats.without_whole_calls(chain([block], blocks))
            else:
                yield block

    def feed(self, line: str) -> None:
        if stats := self._stats_for(line):
            stats.feed(line)

    def _stats_for(self, text: str) -> KernelStats | None:
        if not self.stats and ("_verbose," in text or "MKL_VERBOSE " in text):
            from mkldoctor.runtime.kernel_stats import KernelStats

            self.stats = KernelStats()
        return self.stats


def _explain_text(blocks: Iterable[str]) -> Report:
    from mkldoctor.explanations.log import explain_log

    verbose_lines = _VerboseLines()
    report = explain_log(verbose_lines.without_whole_calls(blocks), verbose_lines.feed)
    if not (usage := verbose_lines.stats and verbose_lines.stats.usage()):
        return report
    from mkldoctor.runtime.check_log import judge_verbose_log

    activity = judge_verbose_log(usage)
    return Report((*report.findings, *activity.findings), report.unknown, {"answered": True, "usage": usage})

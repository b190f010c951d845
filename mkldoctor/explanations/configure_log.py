"""The logs that configure, Meson and CMake keep for themselves. Nearly all the errors in them are meant to happen."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from mkldoctor import limits
from mkldoctor.finding import Report
from mkldoctor.sections import Details

_IN_A_TREE = re.compile(r"/(config\.log|meson-logs/meson-log\.txt|CMakeFiles/CMake(Error\.log|ConfigureLog\.yaml))$")
_START = re.compile(
    r"(?P<autoconf>This file contains any messages produced by compilers)"
    r"|(?P<meson>Build started at .*\nMain binary: )"
    r"|(?P<cmake>\s*---\nevents:\n|(Determining if|Performing \w+ SOURCE FILE Test) .* failed with the following )"
)


def explain_by_its_tree(path: str) -> Report | None:
    """None unless the file is such a log, and its tree has a problem."""
    path = os.path.abspath(path)
    if not (name := _IN_A_TREE.search(path)):
        return None
    from mkldoctor.explanations.build_log import problems_of_tree
    from mkldoctor.report.redaction import without_secrets

    problems = problems_of_tree(path[: name.start()])
    return without_secrets(Report(tuple(problems), details=Details(answered=True))) if problems else None


def without_probes(blocks: Iterable[str]) -> Iterator[str]:
    """Of such a log, only the error that ended the run and the test behind it. Any other text is left as it is."""
    blocks = iter(blocks)
    first = "".join(islice(blocks, 1))
    if not (start := _START.match(first)):
        return chain([first], blocks)
    size, kept = limits.Budget(limits.GENERATED_FILE), [first]
    for block in blocks:
        size.spend(len(block), "the log")
        kept.append(block)
    return iter(["\n".join(_decisive_lines(start.lastgroup, "".join(kept))) + "\n"])


def _decisive_lines(tool: str | None, text: str) -> Iterator[str]:
    from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS, decisive_test
    from mkldoctor.formats.configure_logs import autoconf, cmake, meson

    if tool == "autoconf":
        log = autoconf.parse_config_log(text)
        is_about_blas = not log.error or NAMES_A_BLAS.search(log.error)
        given = [argument.partition("=")[2] for argument in log.command] if is_about_blas else []
        test = decisive_test(log.tests, given, has_stopped=bool(log.error))
        last_words = [f"configure: error: {log.error}"] if log.error else []
    elif tool == "meson":
        ended = meson.parse_meson_log(text)
        test, last_words = None, [f"Build dir: {ended.build_folder}", f"ERROR: {ended.error}"] if ended.error else []
    else:
        tests = list(cmake.logged_tests(text))
        test, last_words = decisive_test(tests, [test.command for test in tests], has_stopped=False), []
    if test:
        yield from (test.command, *test.output)
    yield from last_words

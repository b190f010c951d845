"""Tell the test program that decided against a BLAS from those that are meant to fail."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence

from mkldoctor.formats.configure_logs import ConfigureTest
from mkldoctor.formats.flags import lenient_words

# A BLAS, as a library, a package or a word of a message. The GPU libraries and oneDNN's old name only look like one.
NAMES_A_BLAS = re.compile(r"(?i)(?<!cu)(?<!hip)(?<!roc)(?<!cl)blas(?!t)|(?<!sca)lapack|mkl(?![-_]?dnn)|gemm")
_HEADER = re.compile(r"\b(mkl\w*|cblas|lapacke)\.h\b")


def decisive_test(tests: Sequence[ConfigureTest], given: Iterable[str], *, has_stopped: bool) -> ConfigureTest | None:
    """The first to fail with the libraries that the settings `given` name; or the very last, if it missed a header.

    A failure does not count if those libraries linked later, since scripts try several spellings and companions.
    """
    if has_stopped and (unstarted := _linked_and_not_started(tests)):
        return unstarted
    libraries = {word for value in given for word in _libraries_in(value)}
    with_given = [test for test in tests if libraries.intersection(lenient_words(test.command))]
    has_linked = any(test.has_passed and " -c " not in test.command for test in with_given)
    failed = [] if has_linked else [test for test in with_given if not test.has_passed]
    if has_stopped and tests and not tests[-1].has_passed:
        last = tests[-1]
        failed += [last] if last in with_given or any(map(_HEADER.search, last.output)) else []
    return next(iter(failed), None)


def _linked_and_not_started(tests: Sequence[ConfigureTest]) -> ConfigureTest | None:
    """autoconf logs the run of a test program as a command of its own. This is the link, with the run's outcome."""
    if len(tests) < 2 or tests[-1].has_passed or not tests[-1].command.startswith("./"):
        return None
    link, run = tests[-2:]
    return run._replace(command=link.command) if any(map(NAMES_A_BLAS.search, run.output)) else None


def _libraries_in(value: str) -> list[str]:
    """As they stand on a link line."""
    words = (word for word in lenient_words(value.replace(";", " ")) if not word.startswith(("-L", "-I", "-Wl,", "-D")))
    names = [word for word in words if NAMES_A_BLAS.search(posixpath.basename(word))]
    return [name if name.startswith("-") or "/" in name else f"-l{name}" for name in names]

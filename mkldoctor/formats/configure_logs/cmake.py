"""CMakeError.log, and from CMake 3.26 CMakeConfigureLog.yaml."""

from __future__ import annotations

import re
from collections.abc import Iterator

from mkldoctor.formats.configure_logs import MAX_OUTPUT_LINES, ConfigureTest

_TEST_START = re.compile(r"Run Build Command\(s\):")
_COMMAND = re.compile(
    r"^[ \t]*(?:\[\d+/\d+\] )?(?:: && )?(\S.* -o (?:CMakeFiles/)?cmTC_\S+(?: .*?)?)(?: && :)?[ \t]*$", re.M
)
_FAILURE = re.compile(r"FAILED: |\*\*\* ")  # as Ninja and make say it


def logged_tests(text: str) -> Iterator[ConfigureTest]:
    """Each with the last command that it came to. The log grows with each run, so it holds earlier runs too."""
    for record in _TEST_START.split(text)[1:]:
        if commands := list(_COMMAND.finditer(record)):
            output = record[commands[-1].end() :].split("\n", MAX_OUTPUT_LINES)[1:-1]
            yield ConfigureTest(commands[-1][1], not _FAILURE.search(record), tuple(line.strip() for line in output))

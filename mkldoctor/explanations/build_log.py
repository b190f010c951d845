"""Join the compile line, the link line and the error of a saved Make, Ninja, CMake or pip log."""

from __future__ import annotations

import os
import re
import sys
from collections import deque
from collections.abc import Sequence

from mkldoctor.fact import Fact
from mkldoctor.finding import Evidence, Finding
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.compiler import HeaderNotFound
from mkldoctor.logs.messages.configure import PackageNotFound
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound, UndefinedReferences
from mkldoctor.pipeline import judge_facts

# Lines that `feed` needs, however far they are from an error that is known.
CUES = ("-duse_mkl", "build files have been written", "build dir: ", "ninja: entering directory", "configure: error: ")
_SETTLES = (UndefinedReferences, LinkLibrariesNotFound, HeaderNotFound)  # the errors of a build's own commands

_TREE = re.compile(
    r"Build files have been written to: (/.*)|^Build dir: (/.*)|^ninja: Entering directory [`'](.*)'"
    r"""|See also "(/.*)/CMakeFiles/|full log can be found at (/.*)/meson-logs/|configure: error: in [`'](/.*)':"""
)
_STOPPED = re.compile(r"configure: error: (?!in [`'])(.*)|ERROR: (?:Problem encountered: )?(.*)|Configuring incomplete")
_ERROR = re.compile(r"undefined (reference|symbol)|cannot find -l|fatal error: ")
_NEARBY = (".", "build", "builddir")
_MARKS_OF_A_TREE = ("CMakeCache.txt", "build.ninja", "config.log")
_KEPT_COMMANDS, _KEPT_SWITCHED, _LONGEST_LINE = 32, 4, 1 << 18


class BuildLog:
    def __init__(self) -> None:
        self._commands: deque[str] = deque(maxlen=_KEPT_COMMANDS)
        self._switched: deque[str] = deque(maxlen=_KEPT_SWITCHED)  # these may come an hour before the link
        self._tree: str | None = None
        self._has_failed = False
        self._last_words: re.Match[str] | None = None  # of a configuring that stopped

    def feed(self, line: str) -> None:
        """What follows the first error is left aside, since that is the one to explain."""
        self._last_words = _STOPPED.search(line) or self._last_words
        if self._has_failed:
            return
        if " -o " in line and len(line) < _LONGEST_LINE:
            self._commands.append(line)
            if "USE_MKL" in line and re.search(r"-D ?USE_MKL\b", line):
                self._switched.append(line)
        elif _ERROR.search(line):
            self._has_failed = bool(self._commands)
        elif named := _TREE.search(line):
            self._tree = named[named.lastindex or 0]

    def findings(self, facts: Sequence[Fact]) -> list[Finding]:
        """The cause of the build errors among `facts`; none unless the log's commands or its build tree settle it."""
        if of_configuring := self._of_failed_configuring(facts):
            return of_configuring
        errors: list[Message] = [fact for fact in facts if isinstance(fact, _SETTLES)]
        if not errors or not _is_for_linux(errors[0]):
            return []
        trees = [self._tree] if self._tree else [at for at in _NEARBY if _has_a_file(at, *_MARKS_OF_A_TREE)]
        if not (self._commands or trees):
            return []
        from mkldoctor.build.logged_commands import facts_in_log
        from mkldoctor.target import Target

        # A tree that is here, and still fails as the log says, tells more: which setting holds a flag.
        findings = [finding for tree in trees for finding in problems_of_tree(tree) if _is_about(finding, errors)]
        if not findings:
            facts = list(facts_in_log(Target.open(), [*self._switched, *self._commands], errors))
            findings = list(judge_facts(facts).findings)
        return [
            finding.with_evidence(Evidence.quote(errors[0].line)) for finding in findings if finding.severity == "error"
        ]

    def _of_failed_configuring(self, facts: Sequence[Fact]) -> list[Finding]:
        """Where the log does not name its tree, one nearby counts if it stopped with the same words."""
        if not self._last_words or not sys.platform.startswith("linux"):
            return []
        from mkldoctor.build.check import recorded_error
        from mkldoctor.target import Target

        words, target = self._last_words[1] or self._last_words[2], Target.open()
        for folder in map(target.absolute, [self._tree] if self._tree else _NEARBY):
            if words:
                is_its_tree = recorded_error(target, folder) == words
            else:  # CMake records none
                is_its_tree = bool(self._tree) or any(isinstance(fact, PackageNotFound) for fact in facts)
            if is_its_tree and (errors := [found for found in problems_of_tree(folder) if found.severity == "error"]):
                return errors
        return []


def _has_a_file(folder: str, *names: str) -> bool:
    """Cheaper than asking the tree's reader, which most answers need not load."""
    return any(os.path.isfile(f"{folder}/{name}") for name in names)


def problems_of_tree(folder: str | None) -> list[Finding]:
    """A fix repeats what a tree has recorded, so a log leads only to one of this user's own."""
    if not folder or not sys.platform.startswith("linux"):
        return []
    from mkldoctor.build.check import check_build_tree, is_build_tree
    from mkldoctor.target import Target

    target = Target.open()
    folder = target.absolute(folder)
    if not is_build_tree(target, folder) or target.fs.stat(folder).st_uid != os.getuid():
        return []
    return [finding for finding in check_build_tree(target, folder).findings if finding.severity != "info"]


def settled_by(findings: Sequence[Finding], messages: Sequence[Message]) -> list[Message]:
    """The first build error and its like, any other that a finding is about, and what a configuring said of it."""
    errors = [message for message in messages if isinstance(message, _SETTLES)]
    alike = [
        error
        for error in errors
        if type(error) is type(errors[0]) or any(_is_about(finding, [error]) for finding in findings)
    ]
    return [*alike, *(message for message in messages if _STOPPED.search(message.line) or _is_a_search(message))]


def _is_a_search(message: Message) -> bool:
    return isinstance(message, PackageNotFound) and message.package in ("MKL", "BLAS", "LAPACK")


def _is_for_linux(error: Message) -> bool:
    """Judging a command takes a Linux toolchain, there and here."""
    return error.clues.platform == "linux" and sys.platform.startswith("linux")


def _is_about(finding: Finding, errors: Sequence[Message]) -> bool:
    return any(name in finding.names for error in errors for name in error.names_involved)

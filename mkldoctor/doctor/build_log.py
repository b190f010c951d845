"""Join the compile line, the link line and the error of a saved Make, Ninja, CMake or pip log."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.facts.base import Fact
from mkldoctor.facts.messages import UndefinedReferences
from mkldoctor.finding import Finding

CUES = (" -o ", "build files have been written")  # the lines that `feed` needs, besides the errors
_TREE = re.compile(r"Build files have been written to: (/.*)")
_LINK_ERROR = re.compile(r"undefined (reference|symbol)")
_KEPT_LINKS, _KEPT_COMPILES, _LONGEST_LINE = 8, 50, 1 << 18


class BuildLog:
    def __init__(self) -> None:
        self._links: deque[str] = deque(maxlen=_KEPT_LINKS)
        self._compiles: deque[str] = deque(maxlen=_KEPT_COMPILES)
        self._tree: str | None = None
        self._has_failed = False

    def feed(self, line: str) -> None:
        """What follows the first link error is left aside, since that one is the one to explain."""
        if self._has_failed:
            return
        if " -o " in line and len(line) < _LONGEST_LINE:
            if " -c " not in line:
                self._links.append(line)
            elif "USE_MKL" in line or "dnn" in line or not self._compiles:
                self._compiles.append(line)
        elif _LINK_ERROR.search(line):
            self._has_failed = bool(self._links)
        elif written := _TREE.search(line):
            self._tree = written[1]

    def findings(self, facts: Sequence[Fact]) -> list[Finding]:
        """The cause of the link errors among `facts`; none unless the log's commands, or its build tree, settle it."""
        errors = [fact for fact in facts if isinstance(fact, UndefinedReferences)]
        if not errors or not (self._links or self._tree):
            return []
        from mkldoctor.doctor.building import judged
        from mkldoctor.gather.build.log import facts_in_log

        findings = self._in_the_tree(errors) or judged(facts_in_log(self._links, self._compiles, errors))
        said = f"the message: {errors[0].line}"
        return [replace(one, evidence=(*one.evidence, said)) for one in findings if one.severity == "error"]

    def _in_the_tree(self, errors: Sequence[UndefinedReferences]) -> list[Finding]:
        """If it is on this machine and still fails as the log says, it tells more: which setting holds a flag."""
        from mkldoctor.doctor.building import check_build_tree, is_build_tree
        from mkldoctor.target import Target

        target = Target.open()
        if not (self._tree and is_build_tree(target, self._tree)):
            return []
        symbols = [symbol for error in errors for symbol in error.symbols]
        findings = check_build_tree(target, self._tree).findings
        return [one for one in findings if any(symbol in line for symbol in symbols for line in one.evidence)]

"""One case: configure, ask `check`, let the build judge, and paste the first fixes."""

from __future__ import annotations

import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tools.projects.recipe import ProjectCase, Recipe
from tools.projects.workshop import Workshop
from tools.wild.toolbox import Done, tail

_CHECK = shlex.join([sys.executable, "-m", "mkldoctor", "check", "--format", "json", "."])
# The cases share their environments, so a fix that would change one is not pasted.
_CHANGES_ONLY_THE_TREE = re.compile(r"(cmake|export|unset|\(cd) |.*meson(\.py)? setup ")


class CaseResult(NamedTuple):
    outcome: Literal["quiet", "false alarm", "cured", "not cured", "not found", "invalid"]
    details: list[str]


def try_case(workshop: Workshop, recipe: Recipe, source: Path, case: ProjectCase) -> CaseResult:
    folder = workshop.cache / "builds" / recipe.name  # one for all its cases, so that ccache serves them
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    def run(*lines: str) -> Done:
        return workshop.run("\n".join(lines), folder, source, case.shell)

    configured = run(f"{recipe.configure.strip()} {case.options}")
    checked = run(_CHECK)
    judged = configured if configured.returncode else run(recipe.judge)
    if bool(judged.returncode) != bool(case.culprit):
        return CaseResult("invalid", [f"the judge says {judged.returncode}: {tail(judged)}"])
    if not case.culprit:
        complaints = _complaints(checked) or [f"once built: {line}" for line in _complaints(run(_CHECK))]
        return CaseResult("false alarm" if complaints else "quiet", complaints)
    problems = _problems(checked)
    details = [f"the judge: {tail(judged)[-150:]}", *_complaints(checked)]
    if not any(re.search(case.culprit, " ".join([found["summary"], *found["evidence"]])) for found in problems):
        return CaseResult("not found", details)
    commands = [line for found in problems for fix in found["fixes"][:1] for line in fix["commands"]]
    if not commands or not all(map(_CHANGES_ONLY_THE_TREE.match, commands)):
        return CaseResult("not cured", [*details, *commands, "nothing was pasted"])
    cured = run("{", *commands, recipe.judge, "} >&2", _CHECK)
    left = _complaints(cured) if cured.stdout else [tail(cured)]
    return CaseResult("not cured" if left else "cured", [*details, *commands, *(f"then: {line}" for line in left)])


def _problems(checked: Done) -> list[dict[str, Any]]:
    findings = json.loads(checked.stdout)["findings"] if checked.stdout else []
    return [finding for finding in findings if finding["severity"] != "info"]


def _complaints(checked: Done) -> list[str]:
    if problems := _problems(checked):
        return [f"{found['severity']}[{found['rule']}]: {found['summary']}" for found in problems]
    return [f"check says {checked.returncode}: {tail(checked)}"] if checked.returncode else []

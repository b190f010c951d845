"""What a project adds to a report: that its environment was not the one checked, and where its variables are set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mkldoctor.finding import Fix, Report
from mkldoctor.load.project_facts import UncheckedProject
from mkldoctor.location import Location
from mkldoctor.pipeline import judge_facts
from mkldoctor.target import Target
from mkldoctor.target.project import Project
from mkldoctor.text import quote


def about_mismatch(target: Target, project: Project | None) -> Report:
    if not project or (target.project and target.project.folder == project.folder):
        return Report()
    if project.tool == "plain" and not project.prefix:
        return Report()
    return judge_facts([UncheckedProject(project.tool, project.title, project.manifest, project.prefix)])


def as_activated(report: Report, target: Target) -> Report:
    """The report, in which a variable that the next activation would set again is changed there too."""
    if not any(finding.fixes for finding in report.findings):
        return report
    places = target.despite_a_broken_environment().set_by_activation
    findings = [
        replace(finding, fixes=tuple(_in_its_file(fix, places) for fix in finding.fixes)) for finding in report.findings
    ]
    return replace(report, findings=tuple(findings))


def _in_its_file(fix: Fix, places: Mapping[str, Location]) -> Fix:
    from mkldoctor.actions.files import ReplaceLine
    from mkldoctor.actions.variables import SetVariable

    for action in fix.actions:
        if isinstance(action, SetVariable) and (place := places.get(action.name)):
            words = f", here and in {place.path}, which sets {action.name} on activation"
            if not place.line:
                return fix.proven_by(None).extended(f"{words} (edit that file by hand)")
            line = None if action.value is None else _setting(place.path, action.name, action.value)
            # The model did not try what an earlier script may then leave in the variable.
            fix = fix.proven_by(None if line is None else fix.tried).extended(words, ReplaceLine(place, line))
    return fix


def _setting(file: str, name: str, value: str) -> str:
    import json

    return (
        f"{name} = {json.dumps(value, ensure_ascii=False)}"
        if file.endswith(".toml")
        else f"export {name}={quote(value)}"
    )

"""What a project adds to a report: that its environment was not the one checked, and where its variables are set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mkldoctor.actions.computed_variables import ComputeVariable, RemoveFromPath
from mkldoctor.actions.variables import SetVariable
from mkldoctor.finding import Finding, Fix, Report
from mkldoctor.load.project_facts import UncheckedProject
from mkldoctor.pipeline import judge_facts
from mkldoctor.target import Target
from mkldoctor.target.project import Project


def about_mismatch(target: Target, project: Project | None) -> Report:
    if not project or (target.project and target.project.folder == project.folder):
        return Report()
    if project.tool == "plain" and not project.prefix:
        return Report()
    return judge_facts([UncheckedProject(project.tool, project.title, project.manifest, project.prefix)])


def as_activated(report: Report, target: Target) -> Report:
    """The report, without the lines that change a variable which the next activation would set again."""
    files = target.choice.set_by_activation if target.choice else {}
    return replace(report, findings=tuple(_as_activated(finding, files) for finding in report.findings))


def _as_activated(finding: Finding, files: Mapping[str, str]) -> Finding:
    return replace(finding, fixes=tuple(_in_its_file(fix, files) for fix in finding.fixes))


def _in_its_file(fix: Fix, files: Mapping[str, str]) -> Fix:
    for action in fix.actions:
        if isinstance(action, SetVariable | ComputeVariable | RemoveFromPath) and action.name in files:
            where = f"{files[action.name]}, which sets {action.name} on activation"
            by_hand = fix._replace(actions=()).proven_by(None)
            return by_hand.extended(f": make the change in {where} ({'; '.join(fix.commands)})")
    return fix

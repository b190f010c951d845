"""Stage a project's environment, judge it as `check` would, and make its fixes changes to the manifest."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.build.check import check_shell
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, Unknown, merged, side_by_side, unanswered
from mkldoctor.install.manifest_lines import with_its_line
from mkldoctor.install.projects.manifest_fixes import ManifestFixes
from mkldoctor.install.projects.recognize import source_named
from mkldoctor.install.projects.source import InstallSource, Invocation
from mkldoctor.install.projects.verdict import verdict_on
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError
from mkldoctor.sections import Checked, Details


def check_projects(arguments: Sequence[str], invocation: Invocation, scratch: Scratch) -> Report | None:
    """Each apart from the others. None unless they are one project's folder, or all manifests and lock files."""
    if any(map(os.path.isdir, arguments)):
        return _check_folder(arguments[0], invocation, scratch) if len(arguments) == 1 else None
    sources = [source_named(argument, invocation) for argument in arguments]
    return side_by_side([check_source(source, scratch) for source in sources if source]) if all(sources) else None


def _check_folder(folder: str, invocation: Invocation, scratch: Scratch) -> Report | None:
    """A folder that cannot be resolved may still be built, so it is unknown but fails no job."""
    try:
        if not (source := source_named(folder, invocation)):
            return None
        report = check_source(source, scratch)
    except InputError as error:
        report = unanswered(error)
    if "environment" not in report.details:
        report = merged([report, check_shell(invocation.host.despite_a_broken_environment())])
    return replace(report, unknown=tuple(gap._replace(named=False) for gap in report.unknown))


def check_source(source: InstallSource, scratch: Scratch) -> Report:
    try:
        staged = source.stage(scratch.apart())
    except InputError as error:
        return unanswered(error)
    except ResolutionError as error:
        return Report(unknown=(Unknown(source.path, str(error), named=not error.needs_a_build),))
    if not (environment := staged.after.environment):
        raise InputError(source.path, "it makes no environment")
    checked = [Checked("environments", 1, environment.prefix, source.description)]
    header = Report(details=Details(environment=environment, install=list(staged.packages), checked=checked))
    report = verdict_on(staged)
    fixes = ManifestFixes(source, staged, report, scratch)
    files = [path for path in (source.manifest, source.path) if path and os.path.isfile(path)]
    findings = [with_its_line(fixes.adapted(finding), files, staged.after) for finding in report.findings]
    reports = [header, replace(report, findings=tuple(findings))]
    if staged.plan.builds:
        reports.append(check_shell(staged.after))
    return merged(reports)

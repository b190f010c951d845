"""Stage a project's environment, judge it as `check` would, and make its fixes changes to the manifest."""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.build.check import check_shell
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.install.projects.manifest_fixes import ManifestFixes
from mkldoctor.install.projects.manifest_lines import with_manifest_line
from mkldoctor.install.projects.source import InstallSource
from mkldoctor.install.projects.verdict import verdict_on
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError
from mkldoctor.sections import Checked, Details


def check_source(source: InstallSource, scratch: Scratch) -> Report:
    try:
        staged = source.stage(scratch.apart())
    except ResolutionError as error:
        return Report(unknown=(Unknown(source.path, str(error), named=not error.needs_a_build),))
    if not (environment := staged.after.environment):
        raise InputError(source.path, "it makes no environment")
    checked = [Checked("environments", 1, environment.prefix, source.description)]
    header = Report(details=Details(environment=environment, install=list(staged.packages), checked=checked))
    report = verdict_on(staged)
    fixes = ManifestFixes(source, staged, report, scratch)
    files = [path for path in (source.manifest, source.path) if path]
    findings = [with_manifest_line(fixes.adapted(finding), files, staged.after) for finding in report.findings]
    reports = [header, replace(report, findings=tuple(findings))]
    if staged.plan.builds:
        reports.append(check_shell(staged.after))
    return merged(reports)

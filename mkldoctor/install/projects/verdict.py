"""What `check` would say of a staged environment."""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.finding import Report
from mkldoctor.install.check import with_install_facts
from mkldoctor.install.projects.source import StagedEnvironment
from mkldoctor.load.check import check_environment


def verdict_on(staged: StagedEnvironment) -> Report:
    report = check_environment(staged.after)
    if staged.destination:
        return with_install_facts(report, staged.plan, staged.destination, staged.after)
    return replace(report, unknown=(*staged.plan.unknown, *report.unknown))

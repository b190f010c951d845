"""What ran, according to a saved log. It may come from anywhere, so this machine is not consulted."""

from __future__ import annotations

from mkldoctor.finding import Report
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.runtime.run_context import RunContext
from mkldoctor.sections import Usage


def judge_verbose_log(usage: list[Usage]) -> Report:
    return judge_facts(LibraryActivity(library, RunContext()) for library in usage)

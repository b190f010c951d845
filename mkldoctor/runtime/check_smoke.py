"""Does a small network really compute here?"""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.atlas.framework_switches import SWITCHES
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, merged
from mkldoctor.load.check_import import check_import
from mkldoctor.load.roots import Planner
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.check_failure import judge_failure
from mkldoctor.runtime.check_usage import how_well, is_met, why_not
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.facts import OptedIn, WrongResult
from mkldoctor.runtime.observer import RunObserver
from mkldoctor.runtime.smoke_probe import MODULES, SmokeResult, smoke
from mkldoctor.sections import Checked, SmokeTest
from mkldoctor.target import Target
from mkldoctor.text import listed

_ONEDNN = Expectation("onednn")


def check_smoke(target: Target, seconds: float) -> Report:
    """`seconds` is for each framework."""
    python = target.environment.python if target.environment else None
    if not python:
        raise InputError("--smoke", "there is no Python to run it with; name one with --python")
    installed = Planner(target).frameworks
    if not (modules := [module for module in MODULES if module in installed]):
        titles = [FRAMEWORKS[module].title for module in MODULES]
        raise InputError("--smoke", f"{python} has none of {listed(titles, limit=len(titles))}")
    return merged([_check(target, python, module, seconds) for module in modules]).covering(
        Checked("smoke tests", len(modules))
    )


def _opted_in(target: Target, module: str) -> Target:
    """Ask for oneDNN where it must be asked for, unless the user has had their say."""
    switch = SWITCHES.get(module)
    if not switch or switch.on_by_default or any(target.variables.get(name) for name in switch.names):
        return target
    return target.with_variables({switch.names[0]: "1"})


def _check(target: Target, python: str, module: str, seconds: float) -> Report:
    smoked = smoke(python, module, _opted_in(target, module).variables, seconds)
    observer = RunObserver(target, [smoked.snapshot])
    title, usage = FRAMEWORKS[module].title, tuple(smoked.usage)
    if smoked.mismatch:
        fact = WrongResult(module, *smoked.mismatch, observer.context, is_met(_ONEDNN, observer, usage))
        test, verdict = SmokeTest(title, "wrong", usage), judge_facts([fact])
    elif smoked.has_finished:
        test, verdict = SmokeTest(title, "right", usage), _onednn_verdict(module, observer, smoked)
    else:
        test, verdict = SmokeTest(title, "failed", usage), _why_it_failed(target, module, smoked, seconds)
    # So small a network says nothing about where a real one spends its time.
    return merged(
        [Report(details={"smoke": [test]}), verdict, how_well(observer, usage).without(["reference-kernels"])]
    )


def _onednn_verdict(module: str, observer: RunObserver, smoked: SmokeResult) -> Report:
    """A build without oneDNN is a choice. One that has it and is kept from using it fails the test."""
    if module not in SWITCHES:
        return Report()
    if is_met(_ONEDNN, observer, smoked.usage):
        is_users_choice = any(setting.inherited for setting in observer.context.among(*SWITCHES[module].names))
        by_default = [] if is_users_choice else observer.context._replace(settings={}).switched_off
        return judge_facts([OptedIn(off.switch, observer.context) for off in by_default])
    verdict = why_not(_ONEDNN, observer, smoked.usage, demanded=False)
    findings = [
        replace(finding, severity="error") if finding.rule == "switched-off" else finding
        for finding in verdict.findings
    ]
    return replace(verdict, findings=tuple(findings))


def _why_it_failed(target: Target, module: str, smoked: SmokeResult, seconds: float) -> Report:
    if not smoked.was_imported and smoked.result.status is not None:
        imported = check_import(target, [module], seconds)
        if imported.count("error"):
            return Report(imported.findings)
    return judge_failure(f"the smoke test of {FRAMEWORKS[module].title}", smoked.result, module)

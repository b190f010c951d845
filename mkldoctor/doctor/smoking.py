"""Does a small network really compute here?"""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.switches import SWITCHES
from mkldoctor.doctor.failures import judge_failure
from mkldoctor.doctor.loading import examine_import
from mkldoctor.doctor.using import how_well, is_met, why_not
from mkldoctor.errors import InputError
from mkldoctor.facts.run import OptedIn, SmokeTest, WrongResult
from mkldoctor.facts.usage import Expectation
from mkldoctor.finding import Report, merged
from mkldoctor.gather.load.roots import Planner
from mkldoctor.gather.run.smoke import MODULES, Smoked, smoke
from mkldoctor.gather.run.witness import Witness
from mkldoctor.rules import diagnose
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
        raise InputError("--smoke", f"{python} has none of {listed(titles, most=len(titles))}")
    return merged([_check(target, python, module, seconds) for module in modules])


def _opted_in(target: Target, module: str) -> Target:
    """Ask for oneDNN where it must be asked for, unless the user has had their say."""
    switch = SWITCHES.get(module)
    if not switch or switch.on_by_default or any(target.variables.get(name) for name in switch.names):
        return target
    return target.with_variables({switch.names[0]: "1"})


def _check(target: Target, python: str, module: str, seconds: float) -> Report:
    smoked = smoke(python, module, _opted_in(target, module).variables, seconds)
    witness = Witness(target, [smoked.sighting])
    title, usage = FRAMEWORKS[module].title, tuple(smoked.usage)
    if smoked.mismatch:
        fact = WrongResult(module, *smoked.mismatch, witness.scene, is_met(_ONEDNN, witness, usage))
        test, verdict = SmokeTest(title, "wrong", usage), Report(tuple(diagnose([fact], "run")))
    elif smoked.has_finished:
        test, verdict = SmokeTest(title, "right", usage), _onednn_verdict(module, witness, smoked)
    else:
        test, verdict = SmokeTest(title, "failed", usage), _why_it_failed(target, module, smoked, seconds)
    # So small a network says nothing about where a real one spends its time.
    return merged([Report(details={"smoke": [test]}), verdict, how_well(witness, usage).without(["reference-kernels"])])


def _onednn_verdict(module: str, witness: Witness, smoked: Smoked) -> Report:
    """A build without oneDNN is a choice. One that has it and is kept from using it fails the test."""
    if module not in SWITCHES:
        return Report()
    if is_met(_ONEDNN, witness, smoked.usage):
        is_users_choice = any(one.inherited for one in witness.scene.among(*SWITCHES[module].names))
        by_default = [] if is_users_choice else witness.scene._replace(settings={}).switched_off
        return Report(tuple(diagnose([OptedIn(off.switch, witness.scene) for off in by_default], "run")))
    verdict = why_not(_ONEDNN, witness, smoked.usage, demanded=False)
    findings = [replace(one, severity="error") if one.rule == "switched-off" else one for one in verdict.findings]
    return replace(verdict, findings=tuple(findings))


def _why_it_failed(target: Target, module: str, smoked: Smoked, seconds: float) -> Report:
    if not smoked.was_imported and smoked.ended.status is not None:
        imported = examine_import(target, [module], seconds)
        if imported.count("error"):
            return Report(imported.findings)
    return judge_failure(f"the smoke test of {FRAMEWORKS[module].title}", smoked.ended)

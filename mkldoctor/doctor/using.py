"""Was oneDNN or MKL really used, and how well? `run`, `trace()` and `--smoke` all ask it here."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.facts.run import Activity
from mkldoctor.facts.usage import LIBRARIES, Expectation, Usage
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.gather.run.witness import Witness
from mkldoctor.rules import diagnose


def judge_usage(witness: Witness, usage: Sequence[Usage], expected: Sequence[Expectation]) -> Report:
    unmet = [wanted for wanted in expected if not is_met(wanted, witness, usage)]
    # Where a library did nothing at all, one cause stands for all of its kernels.
    causes = {(one.library, one.kernel if _did_work(one, witness, usage) else None): one for one in reversed(unmet)}
    reports = [why_not(wanted, witness, usage, demanded=True) for wanted in reversed(causes.values())]
    if not expected:
        reports += _unasked(witness, usage)
    return merged([*reports, how_well(witness, usage)])


def how_well(witness: Witness, usage: Sequence[Usage]) -> Report:
    return Report(tuple(diagnose([Activity(one, witness.scene) for one in usage if one.calls], "run")))


def is_met(wanted: Expectation, witness: Witness, usage: Sequence[Usage]) -> bool:
    kernels = [kernel for one in usage for kernel in one.kernels]
    if not wanted.kernel and witness.scene.switched_off:
        kernels = [kernel for kernel in kernels if not kernel.is_incidental]
    return wanted.is_met_by(kernels)


def why_not(wanted: Expectation, witness: Witness, usage: Sequence[Usage], *, demanded: bool) -> Report:
    fact = witness.idle(wanted, demanded, next((one for one in usage if one.library == wanted.library), None))
    if findings := diagnose([fact], "run"):
        return Report(tuple(findings))
    return Report(unknown=(Unknown(f"could not see whether {wanted.title} ran", fact.blind_spot or "", demanded),))


def _did_work(wanted: Expectation, witness: Witness, usage: Sequence[Usage]) -> bool:
    return is_met(Expectation(wanted.library), witness, usage)


def _unasked(witness: Witness, usage: Sequence[Usage]) -> list[Report]:
    """Say why a table is empty, and why oneDNN is missing from it where it is switched off."""
    idle = [wanted for wanted in map(Expectation, LIBRARIES) if not is_met(wanted, witness, usage)]
    if len(idle) < len(LIBRARIES):
        idle = [wanted for wanted in idle if wanted.library == "onednn" and witness.scene.switched_off]
    return [why_not(wanted, witness, usage, demanded=False) for wanted in idle]

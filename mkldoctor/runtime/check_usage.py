"""Was oneDNN or MKL really used, and how well? `run`, `trace()` and `--smoke` all ask it here."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.child import ChildResult
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.capture_gaps import LOG_CUT_SHORT, output_is_diverted
from mkldoctor.runtime.expectation import LIBRARIES, Expectation
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.runtime.observer import RunObserver
from mkldoctor.sections import Usage


def judge_usage(observer: RunObserver, usage: Sequence[Usage], expected: Sequence[Expectation]) -> Report:
    unmet = [wanted for wanted in expected if not is_met(wanted, observer, usage)]
    # Where a library did nothing at all, one cause stands for all of its kernels.
    causes = {
        (wanted.library, wanted.kernel if _did_work(wanted, observer, usage) else None): wanted
        for wanted in reversed(unmet)
    }
    reports = [why_not(wanted, observer, usage, demanded=True) for wanted in reversed(causes.values())]
    if not expected:
        reports += _unasked(observer, usage)
    if (host := observer.diverted_onednn) and not any(report.unknown for report in reports) and observer.has("onednn"):
        reports.append(Report(unknown=(Unknown("oneDNN's calls may be missing", output_is_diverted(host)),)))
    if observer.is_log_cut_short and is_met(Expectation("mkl"), observer, usage):
        reports.append(Report(unknown=(Unknown("some of MKL's calls are missing", LOG_CUT_SHORT),)))
    return merged([*reports, how_well(observer, usage)])


def how_well(observer: RunObserver, usage: Sequence[Usage]) -> Report:
    return judge_facts(
        [LibraryActivity(library_usage, observer.context) for library_usage in usage if library_usage.calls]
    )


def is_met(wanted: Expectation, observer: RunObserver, usage: Sequence[Usage]) -> bool:
    kernels = [kernel for library_usage in usage for kernel in library_usage.kernels]
    if not wanted.kernel and observer.context.switched_off:
        kernels = [kernel for kernel in kernels if not kernel.is_incidental]
    return wanted.is_met_by(kernels)


def why_not(wanted: Expectation, observer: RunObserver, usage: Sequence[Usage], *, demanded: bool) -> Report:
    fact = observer.idle(
        wanted,
        demanded,
        next((library_usage for library_usage in usage if library_usage.library == wanted.library), None),
    )
    if (report := judge_facts([fact])).findings:
        return report
    return Report(unknown=(Unknown(f"could not see whether {wanted.title} ran", fact.capture_gap or "", demanded),))


def without_false_blame(report: Report, observer: RunObserver, result: ChildResult) -> Report:
    """A job that reads its own output may have failed over the lines that oneDNN was made to print there."""
    has_failed = result.status is not None and result.status > 0
    if not (has_failed and observer.may_have_diverted_onednn):
        return report
    reason = (
        f"it {result.outcome}, perhaps because oneDNN's verbose lines were in output that it captures or redirects; "
        "try it with --no-kernels"
    )
    return merged([report.without(["command-failed"]), Report(unknown=(Unknown("the command", reason, named=True),))])


def _did_work(wanted: Expectation, observer: RunObserver, usage: Sequence[Usage]) -> bool:
    return is_met(Expectation(wanted.library), observer, usage)


def _unasked(observer: RunObserver, usage: Sequence[Usage]) -> list[Report]:
    """Say why a table is empty, and why oneDNN is missing from it where it is switched off."""
    idle = [wanted for wanted in map(Expectation, LIBRARIES) if not is_met(wanted, observer, usage)]
    if len(idle) < len(LIBRARIES):
        idle = [wanted for wanted in idle if wanted.library == "onednn" and observer.context.switched_off]
    worth_a_word = [wanted for wanted in idle if wanted.library == "mkl" or observer.has("onednn")]
    return [why_not(wanted, observer, usage, demanded=False) for wanted in worth_a_word]

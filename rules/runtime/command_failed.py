"""A command under `run`, or a smoke test, failed with no message that points to MKL, oneDNN or OpenMP.

The output of a child that fails goes through `explain`. This finding remains when nothing in it is recognised, so the
cause most likely lies in the program itself. After `--timeout` it says whether the job was still computing.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import FailedCommand
from mkldoctor.runtime.hangs.facts import Unfinished
from mkldoctor.text import counted, listed

rule = Rule(__name__)


@rule.on(FailedCommand)
def unexplained(fact: FailedCommand) -> Finding:
    return rule.finding(
        fact,
        f"{fact.what} {fact.outcome}",
        evidence=[*fact.last_lines, "Nothing in its output is a known error of MKL, oneDNN or OpenMP."],
        fixes=[fix("give it more time with --timeout, if it is merely slow") if fact.timed_out else None],
    )


@rule.on(Unfinished)
def out_of_time(fact: Unfinished) -> Finding:
    if fact.computing:
        state = f"{counted(len(fact.computing), 'thread')} still computed, so it may be merely slow"
        places = f"running in {listed(list(dict.fromkeys(fact.computing)))}"
    else:
        state = "no thread was computing"
        places = f"waiting in {listed(list(dict.fromkeys(fact.waiting)))}" if fact.waiting else ""
    return rule.finding(
        fact,
        f"{fact.what} did not finish in time: {state}",
        evidence=[places, "No known hang of MKL, oneDNN or OpenMP was seen."],
        fixes=[
            None if fact.computing else fix("see what it waits for: input, another process, a timer or the network"),
            fix("give it more time with --timeout, if it is merely slow"),
        ],
    )

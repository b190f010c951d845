"""Build `probes/numbers.c` or its Fortran twin with the user's compiler and libraries, and run it in a child."""

from __future__ import annotations

import pkgutil
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mkldoctor.build.facts import FailedProbe
from mkldoctor.build.link_loading import is_an_error, loading_facts, scan_as
from mkldoctor.build.model import Build
from mkldoctor.child import ChildResult, run_child
from mkldoctor.cleanup import temporary_folder
from mkldoctor.errors import InputError
from mkldoctor.fact import Fact
from mkldoctor.formats.flags import parse_line
from mkldoctor.sections import Probe, ProbeStep
from mkldoctor.target import Target

SECONDS = 60.0
NOT_ASKED_FOR = Probe("not run", reason="--no-probe was given")

_SAID = re.compile(r"^probe (\w+) (started|right|wrong)$", re.M)
_RANK = re.compile(r"\[[\w.-]+:\d+\] ")  # Open MPI starts a line with the host and the process
_TELLING = re.compile(r"(?i)error(?! message)|undefined|cannot|signal:? (?!code|\*)")
_MAX_LINES = 4
# Several threads on any machine, since one thread hides a clash of runtimes; and MPI on this machine alone.
_SETTINGS = {
    "OMP_NUM_THREADS": "4",
    "MKL_NUM_THREADS": "4",
    "MKL_DYNAMIC": "FALSE",
    "OMP_WAIT_POLICY": "passive",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "I_MPI_FABRICS": "shm",
    "UCX_TLS": "self,sm",
}
_JOINS_A_JOB = ("SLURM_", "PBS_", "LSB_", "PE_HOSTFILE", "PMI_", "PMIX_", "OMPI_COMM_")
_TWO_RANKS = ("-host", "localhost:2", "-n", "2")


class ProbePlan(NamedTuple):
    compiler: tuple[str, ...]
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    steps: tuple[ProbeStep, ...]
    macros: tuple[str, ...] = ()  # those that the sources name, such as HIDDEN_RESULT
    launcher: str | None = None  # MPI's, for the step `blacs`
    calls_pdgemm: bool | None = None  # whether the user's code is seen to; None where there is no code to look at


class Probed(NamedTuple):
    probe: Probe
    cause: Fact | None = None  # of its failure: what the loader model finds wrong with it, or else the bare failure


def run_probe(plan: ProbePlan, target: Target) -> Probed:
    with temporary_folder() as scratch:
        variables = {**target.variables, "LC_ALL": "C", "TMPDIR": scratch}
        built, program = _build(plan, variables, scratch), f"{scratch}/probe"
        if built.status != 0:
            probe = Probe("not built", reason=f"{plan.compiler[0]} {built.outcome}", said=_last_words(built))
            return Probed(probe, FailedProbe(Build(), probe))
        kept = {name: value for name, value in variables.items() if not name.startswith(_JOINS_A_JOB)}
        try:
            probe = _run(plan, program, kept | _SETTINGS)
        except InputError as error:  # made by a cross compiler, or in a folder that forbids programs
            return Probed(Probe("not run", reason=f"it {error.reason}"))
        if probe.outcome in ("right", "not run"):
            return Probed(probe)
        errors = filter(is_an_error, loading_facts(scan_as(target, program, "mkldoctor-probe")))
        return Probed(probe, next(errors, FailedProbe(Build(), probe, plan.calls_pdgemm)))


def _build(plan: ProbePlan, variables: Mapping[str, str], scratch: str) -> ChildResult:
    """In two steps, so that the OpenMP flag of the first links no runtime that the line does not."""
    line = parse_line(plan.compiler)
    name = "numbers.F90" if line.is_fortran_driver else "numbers.c"
    source = Path(scratch, "numbers.cpp" if line.is_cxx_driver else name)
    source.write_bytes(pkgutil.get_data("mkldoctor.probes", name) or b"")
    macros = [f"-D{macro}" for macro in (*plan.macros, *(f"STEP_{step.upper()}" for step in plan.steps))]
    openmp = ["-fopenmp"] if "openmp" in plan.steps else []
    unit = f"{scratch}/numbers.o"
    command = [*plan.compiler, *plan.compile_flags, *openmp, *macros, "-c", str(source), "-o", unit]
    compiled = run_child(command, variables, SECONDS)
    if compiled.status != 0:
        return compiled
    return run_child([*plan.compiler, unit, "-o", f"{scratch}/probe", *plan.link_flags], variables, SECONDS)


def _run(plan: ProbePlan, program: str, variables: Mapping[str, str]) -> Probe:
    """Alone, and then on two ranks, where some mismatches of MPI first show."""
    alone = _verdict(plan, run_child([program], variables, SECONDS))
    if "blacs" not in plan.steps or alone.outcome not in ("right", "not run"):
        return alone
    if plan.launcher:
        launched = _verdict(plan, run_child([plan.launcher, *_TWO_RANKS, program], variables, SECONDS))
        if launched.outcome == "right" or launched.failed in ("blacs", "pdgemm"):
            return launched
    return alone._replace(reason=alone.reason or "on one rank only, since no MPI launcher started two")


def _verdict(plan: ProbePlan, result: ChildResult) -> Probe:
    states = _states(result.output)
    passed = tuple(step for step in plan.steps if states.get(step) == "right")
    failed = next((step for step in plan.steps if states.get(step) in ("started", "wrong")), None)
    said = _last_words(result)
    if result.status is None:
        return Probe("not run", passed, reason=f"it did not finish in {SECONDS:g} seconds")
    if failed:
        reason = "computed wrong numbers" if states[failed] == "wrong" else result.outcome
        return Probe("wrong", passed, failed, reason, said)
    if states.get("mpi", "right") != "right":
        return Probe("not run", passed, reason="MPI does not start here", said=said)
    if passed != plan.steps or result.status != 0:
        if not states:
            return Probe("not started", reason=f"it {result.outcome}", said=said)
        return Probe("wrong", passed, reason=result.outcome, said=said)
    return Probe("right", passed)


def _states(output: str) -> dict[str, str]:
    """Of each step that was reached: `right` only if it was so on every rank that started it."""
    counts = Counter(_SAID.findall(output))
    states = {}
    for step, _ in counts:
        has_ended = counts[step, "right"] == counts[step, "started"]
        states[step] = "wrong" if counts[step, "wrong"] else "right" if has_ended else "started"
    return states


def _last_words(result: ChildResult) -> tuple[str, ...]:
    lines = [line.strip() for line in _RANK.sub("", _SAID.sub("", result.output)).splitlines() if line.strip()]
    errors = [line for line in lines if _TELLING.search(line) and "collect2" not in line]
    return tuple(dict.fromkeys(errors or lines))[:_MAX_LINES]

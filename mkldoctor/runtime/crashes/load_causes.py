"""Judge a process that has crashed by the load rules, with its own variables and libraries."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library
from mkldoctor.fact import Fact
from mkldoctor.finding import Finding
from mkldoctor.formats.proc import MappedFile
from mkldoctor.load.facts import FortranClash, InterfaceClash
from mkldoctor.load.mapped_process import MappedProcess, likely_openings
from mkldoctor.load.roots import Root
from mkldoctor.load.running_process import target_of_process
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.crashes.facts import Crash
from mkldoctor.runtime.process_tree import ProcessSnapshot
from mkldoctor.runtime.stacks.process_state import ProcessState
from mkldoctor.target import Target


def may_come_from_loading(crash: Crash) -> bool:
    """Libraries that clash fault in their own code, or damage memory, which faults elsewhere later."""
    if crash.sender or crash.overflow or crash.is_of_mapped_file or crash.signal == "SIGILL":
        return False
    is_wild = crash.signal == "SIGSEGV" and crash.address is not None and not crash.is_null_pointer
    return bool(crash.culprit.family) or crash.has_damaged_memory or is_wild


def load_causes(crash: Crash, state: ProcessState, target: Target) -> list[Finding]:
    """The errors among them. One that is not certain says so."""
    process = _modelled(target, state.program, state.files)
    return _errors(process) or _as_likely(judge_facts(_suspects(crash, process)).findings)


def causes_without_trace(target: Target, command: str, snapshots: Sequence[ProcessSnapshot]) -> list[Finding]:
    """Where only the signal is known: what clashes in the process that was last seen computing, or in the command."""
    if seen := next((seen for seen in reversed(snapshots) if any(map(is_math_library, seen.mapped))), None):
        target = target_of_process(target.fs, seen.arguments[0], seen.variables, seen.cwd)
        return _as_likely(_errors(_modelled(target, seen.program, [MappedFile(path, False) for path in seen.mapped])))
    program = target.absolute(command) if "/" in command else target.which(command)
    return _as_likely(_errors(_modelled(target.despite_a_broken_environment(), program, []))) if program else []


def _modelled(target: Target, program: str, files: Sequence[MappedFile]) -> MappedProcess:
    openings = likely_openings(target, program, files)
    return MappedProcess(target, Root(posixpath.basename(program), program, program, openings, named=True), files)


def _errors(process: MappedProcess) -> list[Finding]:
    findings = (*process.judge_modelled().findings, *judge_facts(process.only_mapped).findings)
    return [finding for finding in findings if finding.severity == "error"]


def _as_likely(findings: Sequence[Finding]) -> list[Finding]:
    return [replace(finding, confidence="likely") for finding in findings]


def _suspects(crash: Crash, process: MappedProcess) -> Iterator[Fact]:
    """What the files alone leave open, and a crash inside MKL or damaged memory speaks for."""
    call, describer = crash.math_call, process.describer
    if not (crash.culprit.family == "mkl" or crash.has_damaged_memory):
        return
    caller = describer.library(call.caller.path) if call and call.caller.path else None
    is_gfortran = caller and any(name.startswith("libgfortran") for name in caller.needed)
    layer = next(filter(mkl.is_for_intel_fortran, crash.loaded), None)
    if caller and is_gfortran and layer and crash.returns_complex_number:
        is_chosen = not any(map(mkl.is_for_intel_fortran, caller.needed))
        yield FortranClash(process.affected, describer.setup, (caller,), describer.library(layer), is_chosen)
    elif not crash.is_near_null:
        facts = (*process.modelled, *process.only_mapped)
        yield from (replace(fact, certain=True) for fact in facts if isinstance(fact, InterfaceClash))

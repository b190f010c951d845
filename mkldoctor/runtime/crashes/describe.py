"""Turn the tracer's records into facts: one for each place where processes crashed."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence

from mkldoctor.discovery.describe import Describer
from mkldoctor.finding import Severity
from mkldoctor.runtime.crashes.capture import CrashRecord
from mkldoctor.runtime.crashes.facts import CRASH_SIGNALS, Crash, MathCall
from mkldoctor.runtime.stacks.frames import Frame, culprit_of
from mkldoctor.runtime.stacks.naming import FrameNamer
from mkldoctor.text import counted

_SHELLS = ("sh", "bash", "dash", "ash", "zsh", "ksh", "tcsh", "csh", "fish", "busybox")


def by_place(records: Sequence[CrashRecord]) -> list[list[CrashRecord]]:
    """Without the launchers, such as `timeout`, that end by raising the signal which their child died of."""
    places: dict[object, list[CrashRecord]] = {}
    echoes = {(record.process.parent, record.info.number) for record in records}
    for record in records:
        if not (record.info.is_sent and not record.sender and (record.process.pid, record.info.number) in echoes):
            place = record.process.program, record.info.number, culprit_of(record.stack)
            places.setdefault(place, []).append(record)
    return list(places.values())


def describe_crash(records: Sequence[CrashRecord], describer: Describer, *, job_succeeded: bool) -> Crash:
    record = records[0]
    process, target = record.process, describer.target
    namer = FrameNamer(target.binaries, process.stale_files)
    stack = namer.named(record.stack)
    culprit = culprit_of(stack)
    math_call = None
    if culprit.family:
        math_call = next(filter(None, map(_math_call, (stack, *map(namer.named, record.other_stacks)))), None)
    return Crash(
        who=process.name,
        signal=CRASH_SIGNALS[record.info.number],
        code=record.info.code,
        address=record.info.address,
        sender=record.sender,
        stack=stack,
        math_call=math_call,
        library=describer.library(culprit.path) if culprit.path and culprit.path.startswith("/") else None,
        loaded=tuple(file.path for file in process.files),
        instruction=record.instruction,
        is_wild_jump=record.is_wild_jump,
        is_below_all_memory=record.info.address is not None and record.info.address < record.lowest_address,
        region=record.region,
        overflow=record.overflow,
        setup=describer.setup,
        cpu=target.cpu,
        circumstances=tuple(_circumstances(records, job_succeeded)),
        weight=_weight_in_a_success(record, culprit) if job_succeeded else "error",
    )


def _math_call(stack: tuple[Frame, ...]) -> MathCall | None:
    caller = next((frame for frame in stack if frame.path and frame.is_application), None)
    inside = [frame for frame in stack[: stack.index(caller)] if frame.computes] if caller else []
    if not (caller and inside):
        return None
    return MathCall(next((frame for frame in reversed(inside) if frame.function), inside[-1]), caller, stack)


def _circumstances(records: Sequence[CrashRecord], job_succeeded: bool) -> Iterator[str]:
    if (status := records[0].handler_status) is not None:
        yield f"its own handler of the signal then ended it with status {status}"
    if len(records) > 1:
        yield f"{counted(len(records), 'process', 'processes')} died there"
    if job_succeeded:
        yield f"the command ended with status 0 all the same: {records[0].parent_program} went on without this process"


def _weight_in_a_success(record: CrashRecord, culprit: Frame) -> Severity:
    """A shell drops a status unawares. Any other parent may have expected it, as a test or a probe of the CPU does."""
    if record.sender:
        return "info"
    if record.parent_program in _SHELLS or culprit.family:
        return "error"
    is_probe = record.info.number == signal.SIGILL and record.process.is_fork
    return "info" if record.info.is_sent or is_probe else "warning"

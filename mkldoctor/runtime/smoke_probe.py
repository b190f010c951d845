"""Run the smoke probe in one framework, and compare its numbers with the reference."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from mkldoctor.child import ChildResult, probe_source, run_child
from mkldoctor.cleanup import temporary_file
from mkldoctor.formats.verbose import VERBOSE_VARIABLES
from mkldoctor.runtime import smoke_reference
from mkldoctor.runtime.kernel_stats import KernelStats
from mkldoctor.runtime.process_tree import ProcessSnapshot, mapped_paths
from mkldoctor.runtime.verbose_filter import VerboseFilter
from mkldoctor.runtime.verbose_variables import MKL_OUTPUT_FILE, verbose_switches
from mkldoctor.sections import Usage

MODULES = ("mxnet", "paddle", "torch", "tensorflow", "numpy")
ROUNDS = 2  # the second has other inputs, and meets what the first left in the caches
TOLERANCE = 0.02  # of the largest value: loose enough for bfloat16 arithmetic, and a broken kernel is far off


class Mismatch(NamedTuple):
    quantity: str
    got: float
    expected: float


class SmokeResult(NamedTuple):
    result: ChildResult
    was_imported: bool
    has_finished: bool
    mismatch: Mismatch | None
    usage: list[Usage]
    snapshot: ProcessSnapshot


def smoke(python: str, module: str, variables: Mapping[str, str], seconds: float) -> SmokeResult:
    rounds = [smoke_reference.inputs(seed) for seed in range(ROUNDS)]
    quiet = {name: value for name, value in variables.items() if name not in (*VERBOSE_VARIABLES, MKL_OUTPUT_FILE)}
    variables = quiet | verbose_switches(quiet) | {"CUDA_VISIBLE_DEVICES": ""}
    with temporary_file() as log:
        command = [python, "-B", "-c", probe_source("smoke"), str(log.fileno()), module, json.dumps(rounds)]
        result = run_child(command, variables, seconds, keep=[log.fileno()])
        log.seek(0)
        events = list(_events(log.read()))
    stats = KernelStats()
    verbose_filter = VerboseFilter(stats)
    own_output = (verbose_filter.filter(result.output.encode()) + verbose_filter.release()).decode(errors="replace")
    computed = [event[1] for event in events if event[0] == "computed"]
    answer = smoke_reference.matrix_products if module == "numpy" else smoke_reference.network
    mismatches = (_mismatch(got, answer(given)) for got, given in zip(computed, rounds, strict=False))
    maps = next((event[1] for event in events if event[0] == "mapped"), "")
    return SmokeResult(
        result=result._replace(output=own_output),
        was_imported=["imported"] in events,
        has_finished=result.status == 0 and len(computed) == ROUNDS,
        mismatch=next(filter(None, mismatches), None),
        usage=stats.usage(),
        snapshot=ProcessSnapshot(python, mapped_paths(maps.encode("latin-1")), variables),
    )


def _events(log: bytes) -> Iterator[list[Any]]:
    for line in log.splitlines():
        with suppress(ValueError):  # the child died in the middle of it
            yield json.loads(line)


def _mismatch(results: list[list[float]], right: smoke_reference.Results) -> Mismatch | None:
    for values, (quantity, expected) in zip(results, right.items(), strict=True):
        if len(values) != len(expected):
            return Mismatch(f"the size of {quantity}", len(values), len(expected))
        allowed = TOLERANCE * max(map(abs, expected))
        for got, wanted in zip(values, expected, strict=True):
            if not abs(got - wanted) <= allowed:  # true of NaN as well
                return Mismatch(quantity, got, wanted)
    return None

"""Name the back end that each call really uses, in a child of its own: verbose mode would spoil the times."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.bench.backends import Backend
from mkldoctor.bench.facts import Operation
from mkldoctor.bench.worker import Worker, WorkerError
from mkldoctor.formats.verbose import VERBOSE_VARIABLES, Banner, Call, VerboseParser
from mkldoctor.sections import OWN_CODE, Problem

Task = tuple[Operation, Problem]
LibraryAt = Callable[[str], tuple[str, str] | None]  # the family and the title of a math library, by its path
_IDLE_THREADS_SLEEP = {"OPENBLAS_THREAD_TIMEOUT": "4"}  # or an OpenBLAS that is merely loaded would seem to run


class DetectedBackend(NamedTuple):
    back_ends: dict[Task, str]
    threads: int | None


def detect_backends(
    library_at: LibraryAt, backend: Backend, variables: Mapping[str, str], tasks: Iterable[Task], seconds: float
) -> DetectedBackend:
    back_ends: dict[Task, str] = {}
    threads: list[int] = []
    parser = VerboseParser()
    verbose = {**variables, **VERBOSE_VARIABLES, **_IDLE_THREADS_SLEEP}
    with suppress(WorkerError), Worker(backend, verbose, seconds) as worker:

        def new_records() -> list[Call | Banner]:
            records = [record for line in worker.new_output().splitlines() for record in parser.parse(line)]
            threads.extend(record.threads for record in records if record.threads)
            return records

        worker.start()
        for operation, problem in tasks:
            worker.ask("prepare", operation, *problem.sizes)
            new_records()
            ran = worker.ask("trace_call", operation)
            files = [os.fsdecode(path.encode("latin-1")) for path in ran or ()]
            calls = [record for record in new_records() if isinstance(record, Call)]
            if name := _back_end(library_at, calls, files) or (ran is not None and OWN_CODE):
                back_ends[operation, problem] = name
    return DetectedBackend(back_ends, max(threads, default=None))


def _back_end(library_at: LibraryAt, calls: Sequence[Call], files: Sequence[str]) -> str:
    """Verbose lines show oneDNN and MKL even where they are linked in. Only the code that ran shows the rest."""
    kernels = [call for call in calls if call.library == "onednn" and call.name != "reorder"]
    names = [f"oneDNN {call.implementation or call.name}" for call in kernels]
    # A framework enters oneDNN for other things than multiplying, and oneDNN's own sgemm needs no naming.
    names += [title for family, title in filter(None, map(library_at, files)) if family in ("mkl", "blas")]
    if any(call.library == "mkl" for call in calls) and not any(name.startswith("MKL") for name in names):
        names.append("MKL (linked in)")
    return " + ".join(dict.fromkeys(names))

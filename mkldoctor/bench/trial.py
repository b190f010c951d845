"""One back end under one set of variables, from its start to its last sample or its failure."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.bench.backend_detection import DetectedBackend, LibraryAt, Task, detect_backends
from mkldoctor.bench.backends import Backend
from mkldoctor.bench.facts import BackendCrash, BackendFailure, Sample, WrongProduct
from mkldoctor.bench.worker import Worker, WorkerError
from mkldoctor.errors import InputError
from mkldoctor.formats.verbose import VERBOSE_VARIABLES
from mkldoctor.sections import Contestant, Problem
from mkldoctor.target import Target
from mkldoctor.text import quote

_OVERRIDE_OMP_NUM_THREADS = ("MKL_NUM_THREADS", "MKL_DOMAIN_NUM_THREADS", "OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS")
_IGNORED_PRELOAD = re.compile(r"object '(.*)' from LD_PRELOAD cannot be preloaded \((.*)\)")


def for_timing(target: Target, threads: int | None) -> Target:
    """The target with verbose mode off, its GPUs hidden, and every library held to `threads`."""
    changes: dict[str, str | None] = dict.fromkeys([*VERBOSE_VARIABLES, "MKL_VERBOSE_OUTPUT_FILE"])
    changes["CUDA_VISIBLE_DEVICES"] = ""
    if threads:
        changes |= dict.fromkeys(_OVERRIDE_OMP_NUM_THREADS)
        changes |= dict.fromkeys(("OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), str(threads))
    return target.with_variables(changes)


def with_companions(target: Target, backend: Backend) -> Target:
    if not backend.companions:
        return target
    folders = filter(None, (target.variables.get("LD_LIBRARY_PATH"), backend.companions))
    return target.with_variables({"LD_LIBRARY_PATH": ":".join(folders)})


class Trial:
    def __init__(self, backend: Backend, target: Target, compared: Mapping[str, str], seconds: float) -> None:
        self.backend = backend
        self.target = with_companions(target.with_variables(compared), backend)
        self.worker = Worker(backend, self.target.variables, seconds)
        self.contestant = Contestant(self._titled(backend.version), backend.kind, backend.path, compared)
        self.samples: dict[Task, list[Sample]] = {}
        self.detected = DetectedBackend({}, None)
        self.failure: BackendFailure | None = None
        self.is_unsupported = False
        self._seconds = seconds

    @property
    def assignments(self) -> list[str]:
        return [f"{name}={quote(value)}" for name, value in self.contestant.variables.items()]

    def start(self) -> None:
        with self._watching(None):
            said = self.worker.start()
            ignored = _IGNORED_PRELOAD.search(self.worker.new_output())
            if ignored and ignored[1] in self.contestant.variables.get("LD_PRELOAD", ""):
                raise InputError(ignored[1], f"cannot be preloaded ({ignored[2]}), so there is nothing to compare")
            self.contestant = self.contestant._replace(
                name=self._titled(self.backend.version or said["version"]),
                threads=said["threads"],
                calling_seconds=self.worker.ask("calling_cost"),
            )

    def tasks(self, problem: Problem) -> list[Task]:
        operations = () if self.failure else self.backend.calls
        return [(operation, problem) for operation in operations if (operation == "batched") == problem.batched]

    def prepare(self, problem: Problem) -> None:
        """Make the operands, warm up, and check each product."""
        for task in self.tasks(problem):
            with self._watching(task):
                self.worker.ask("prepare", task[0], *problem.sizes)
                if mistake := self.worker.ask("warm_up", task[0]):
                    self._drop(WrongProduct(*self._about(task), mistake), "computed a wrong product")
            if self.failure:
                return

    def sample(self, task: Task) -> None:
        if not self.failure:
            with self._watching(task):
                sample = Sample(*self.worker.ask("sample", task[0]))
                self.samples.setdefault(task, []).append(sample)

    def finish(self, library_at: LibraryAt) -> None:
        self.worker.close()
        if self.samples:
            self.detected = detect_backends(
                library_at, self.backend, self.target.variables, self.samples, self._seconds
            )
            self.contestant = self.contestant._replace(threads=self.detected.threads or self.contestant.threads)

    @contextmanager
    def _watching(self, task: Task | None) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            self.is_unsupported = error.unsupported
            self._drop(
                BackendCrash(*self._about(task), error.outcome, error.last_lines, error.timed_out), error.outcome
            )

    def _drop(self, failure: BackendFailure, outcome: str) -> None:
        """Its earlier times go too: they cannot be trusted now."""
        self.failure = failure
        self.contestant = self.contestant._replace(outcome=outcome)
        self.samples.clear()
        self.worker.close()

    def _about(self, task: Task | None) -> tuple[str, str | None, Diagnostic]:
        who = " ".join([self.contestant.name, *(["with", *self.assignments] if self.assignments else [])])
        doing = f"{self.backend.calls[task[0]]} at {task[1]}" if task else None
        return who, doing, Diagnostic(self.backend.check_argv, tuple(self.contestant.variables.items()))

    def _titled(self, version: str | None) -> str:
        return f"{self.backend.title} {version or ''}".strip()

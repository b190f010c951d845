"""One contestant under one set of variables, from its start to its finish or its dropping out."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from mkldoctor.errors import InputError
from mkldoctor.facts.bench import Breakdown, Contestant, Dropout, Problem, Sample, WrongProduct
from mkldoctor.formats.verbose import VERBOSE_VARIABLES
from mkldoctor.gather.bench.entrants import Entrant
from mkldoctor.gather.bench.witness import LibraryAt, Task, Testimony, witness
from mkldoctor.gather.bench.worker import Worker, WorkerError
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


def with_companions(target: Target, entrant: Entrant) -> Target:
    if not entrant.companions:
        return target
    folders = filter(None, (target.variables.get("LD_LIBRARY_PATH"), entrant.companions))
    return target.with_variables({"LD_LIBRARY_PATH": ":".join(folders)})


class Lane:
    def __init__(self, entrant: Entrant, target: Target, compared: Mapping[str, str], seconds: float) -> None:
        self.entrant = entrant
        self.target = with_companions(target.with_variables(compared), entrant)
        self.worker = Worker(entrant, self.target.variables, seconds)
        self.contestant = Contestant(self._titled(entrant.version), entrant.kind, entrant.path, compared)
        self.samples: dict[Task, list[Sample]] = {}
        self.testimony = Testimony({}, None)
        self.dropout: Dropout | None = None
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
                name=self._titled(self.entrant.version or said["version"]),
                threads=said["threads"],
                calling_seconds=self.worker.ask("calling_cost"),
            )

    def tasks(self, problem: Problem) -> list[Task]:
        operations = () if self.dropout else self.entrant.calls
        return [(operation, problem) for operation in operations if (operation == "batched") == problem.batched]

    def prepare(self, problem: Problem) -> None:
        """Make the operands, warm up, and check each product."""
        for task in self.tasks(problem):
            with self._watching(task):
                self.worker.ask("prepare", task[0], *problem.sizes)
                if mistake := self.worker.ask("warm_up", task[0]):
                    self._drop(WrongProduct(*self._about(task), mistake), "computed a wrong product")
            if self.dropout:
                return

    def sample(self, task: Task) -> None:
        if not self.dropout:
            with self._watching(task):
                sample = Sample(*self.worker.ask("sample", task[0]))
                self.samples.setdefault(task, []).append(sample)

    def finish(self, library_at: LibraryAt) -> None:
        self.worker.close()
        if self.samples:
            self.testimony = witness(library_at, self.entrant, self.target.variables, self.samples, self._seconds)
            self.contestant = self.contestant._replace(threads=self.testimony.threads or self.contestant.threads)

    @contextmanager
    def _watching(self, task: Task | None) -> Iterator[None]:
        try:
            yield
        except WorkerError as error:
            self.is_unsupported = error.unsupported
            self._drop(Breakdown(*self._about(task), error.outcome, error.last_lines, error.timed_out), error.outcome)

    def _drop(self, dropout: Dropout, outcome: str) -> None:
        """Its earlier times go too: they cannot be trusted now."""
        self.dropout = dropout
        self.contestant = self.contestant._replace(outcome=outcome)
        self.samples.clear()
        self.worker.close()

    def _about(self, task: Task | None) -> tuple[str, str | None, str]:
        who = " ".join([self.contestant.name, *(["with", *self.assignments] if self.assignments else [])])
        doing = f"{self.entrant.calls[task[0]]} at {task[1]}" if task else None
        return who, doing, " ".join([*self.assignments, self.entrant.check_command])

    def _titled(self, version: str | None) -> str:
        return f"{self.entrant.title} {version or ''}".strip()

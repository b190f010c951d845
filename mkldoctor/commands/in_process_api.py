"""`loaded()` and `trace()`: what this very process has, and what it uses."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from mkldoctor.errors import InputError, require_linux
from mkldoctor.finding import Report, merged
from mkldoctor.formats.verbose import VERBOSE_VARIABLES, LibraryKey
from mkldoctor.report.assertion import assertion_message
from mkldoctor.report.redaction import without_secrets
from mkldoctor.runtime.captured_children import CapturedChildren
from mkldoctor.runtime.check_usage import is_met, judge_usage, why_not
from mkldoctor.runtime.current_process import CurrentProcess, mapped_here
from mkldoctor.runtime.expectation import LIBRARIES, Expectation
from mkldoctor.runtime.kernel_stats import KernelStats
from mkldoctor.runtime.mkl_log import MklLog, file_size_limit, lasting_file
from mkldoctor.runtime.stdout_capture import StdoutCapture
from mkldoctor.runtime.verbose_filter import VerboseFilter
from mkldoctor.runtime.verbose_setters import send_mkl_lines_to, setters
from mkldoctor.runtime.verbose_variables import MKL_OUTPUT_FILE, asked_for, users_level, verbose_switches
from mkldoctor.sections import Component, Kernel

_LEAST_ROOM = 1 << 20
# Files that started up during a trace and were heard. One that has no setter stays verbose for good.
_started_verbose: set[str] = set()


def loaded() -> list[Component]:
    """The frameworks and the MKL, oneDNN, BLAS and OpenMP libraries in this process, linked-in copies included."""
    require_linux()
    return CurrentProcess().components


def trace() -> Trace:
    """Record the oneDNN and MKL calls of a `with` block, in every thread and in the processes that it starts."""
    return Trace()


class Trace:
    """Ask it inside the block or after it. Standard output is held back until then."""

    def __init__(self) -> None:
        self._stats = KernelStats()
        self._early: set[str] = set()
        self._capture: StdoutCapture | None = None
        self._mkl_log: MklLog | None = None
        self._children: CapturedChildren | None = None
        self._at_the_end: CurrentProcess | None = None
        self._undo = ExitStack()

    def __enter__(self) -> Trace:
        require_linux()
        if self._capture or self._at_the_end:
            raise RuntimeError("a trace can be entered only once")
        if (limit := file_size_limit()) is not None and limit < _LEAST_ROOM:
            raise InputError("the file size limit (ulimit -f)", "too low for a trace, which holds output in a file")
        before, mapped = dict(os.environ), mapped_here()
        self._early = set(mapped) - _started_verbose
        with ExitStack() as undo:
            self._capture = StdoutCapture(VerboseFilter(self._stats, kept=asked_for(before)))
            undo.callback(self._capture.close)
            undo.callback(_restore_verbosity, before)
            os.environ.update(verbose_switches(before))
            self._mkl_log = undo.enter_context(_mkl_logging(before, self._stats))
            if "onednn" not in asked_for(before):
                self._children = undo.enter_context(closing(CapturedChildren(before)))
            for library in LIBRARIES:
                for setter in setters(mapped, library).values():
                    setter(1)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._undo:
            self._at_the_end = self._observer()
            self._capture = None
        if any(usage.library == "onednn" for usage in self._stats.usage()):
            mapped = set(mapped_here())
            _started_verbose.update(mapped - self._early if setters(mapped, "onednn") else mapped)

    @property
    def kernels(self) -> list[Kernel]:
        """What ran, slowest first. Warns if a library could not be heard, since the list then proves nothing."""
        observer, usage = self._observer(), self._stats.usage()
        for library in set(LIBRARIES) - {library_usage.library for library_usage in usage}:
            if reason := observer.idle(Expectation(library), demanded=False, usage=None).capture_gap:
                warnings.warn(f"could not see every kernel: {reason}", RuntimeWarning, stacklevel=2)
        return sorted(
            (kernel for library_usage in usage for kernel in library_usage.kernels),
            key=lambda kernel: -kernel.milliseconds,
        )

    def report(self) -> Report:
        """What `mkldoctor run` would say."""
        observer, usage = self._observer(), self._stats.usage()
        return without_secrets(merged([Report(details={"usage": usage}), judge_usage(observer, usage, [])]))

    def expect(self, what: str) -> None:
        """Raise an AssertionError that gives the reason, unless `onednn`, `mkl` or such as `onednn:eltwise` ran."""
        __tracebackhide__ = True  # pytest then points at the caller
        wanted, observer, usage = Expectation.parse(what), self._observer(), self._stats.usage()
        if not is_met(wanted, observer, usage):
            raise AssertionError(assertion_message(without_secrets(why_not(wanted, observer, usage, demanded=True))))

    def _observer(self) -> CurrentProcess:
        if self._at_the_end:
            return self._at_the_end
        if not self._capture:
            raise RuntimeError("this trace has not started: use `with mkldoctor.trace() as t:`")
        self._capture.drain()
        if self._mkl_log:
            self._mkl_log.read_all()
        on_stdout: tuple[LibraryKey, ...] = ("onednn",) if self._mkl_log else LIBRARIES
        displaced = on_stdout if self._capture.was_displaced else ()
        return CurrentProcess(self._early, displaced, bool(self._children and self._children.were_started))


@contextmanager
def _mkl_logging(before: Mapping[str, str], stats: KernelStats) -> Iterator[MklLog | None]:
    """Send MKL's lines to a file, unless the user or an outer trace has asked for them."""
    users_file = before.get(MKL_OUTPUT_FILE)
    if "mkl" in asked_for(before):
        yield MklLog(users_file, stats) if users_file else None
        return
    path = os.environ[MKL_OUTPUT_FILE] = lasting_file(os.getpid())
    os.truncate(path, 0)
    send_mkl_lines_to(path, mapped_here())
    try:
        yield MklLog(path, stats)
    finally:
        send_mkl_lines_to(users_file or "/dev/stdout", mapped_here())


def _restore_verbosity(before: Mapping[str, str]) -> None:
    for name in (*VERBOSE_VARIABLES, MKL_OUTPUT_FILE):
        if name in before:
            os.environ[name] = before[name]
        else:
            os.environ.pop(name, None)
    for library in LIBRARIES:
        for setter in setters(mapped_here(), library).values():
            setter(_verbosity(before, library))


def _verbosity(variables: Mapping[str, str], library: LibraryKey) -> int:
    level = users_level(variables, library)
    if level == "2":
        return 2
    return 1 if level else 0

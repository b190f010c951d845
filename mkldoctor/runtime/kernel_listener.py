"""Hear the kernels of a job, with as little as possible of that showing in its output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from mkldoctor.formats.verbose import LibraryKey
from mkldoctor.runtime.expectation import LIBRARIES
from mkldoctor.runtime.kernel_stats import KernelStats
from mkldoctor.runtime.mkl_log import MklLog, scratch_log
from mkldoctor.runtime.script_settings import Script
from mkldoctor.runtime.verbose_filter import VerboseFilter
from mkldoctor.runtime.verbose_variables import MKL_OUTPUT_FILE, asked_for, asked_for_by, verbose_switches


class KernelListener(NamedTuple):
    stats: KernelStats
    switches: Mapping[str, str]  # the variables that the job gets on top of the user's
    mkl_log: MklLog | None
    adds_onednn_lines: bool  # to standard output, for which it has no other channel
    mutes_onednn: bool  # in processes whose output the job captures or redirects

    def new_filter(self) -> VerboseFilter:
        """For one stream. What MKL prints there, the job has asked for."""
        kept: tuple[LibraryKey, ...] = ("mkl",) if self.adds_onednn_lines else LIBRARIES
        return VerboseFilter(self.stats, kept)


@contextmanager
def listening(variables: Mapping[str, str], scripts: Iterable[Script], needs_onednn: bool) -> Iterator[KernelListener]:
    """Lines that the user or the job's own scripts ask for go where they would without us."""
    stats = KernelStats()
    left_to_the_job = asked_for_by(scripts)
    wanted = asked_for(variables) | left_to_the_job
    switches = verbose_switches(variables, [library for library in LIBRARIES if library not in left_to_the_job])
    with ExitStack() as stack:
        mkl_log = None
        if "mkl" not in wanted:
            mkl_log = stack.enter_context(scratch_log(stats))
            switches[MKL_OUTPUT_FILE] = mkl_log.path
        elif users_file := variables.get(MKL_OUTPUT_FILE):
            mkl_log = MklLog(users_file, stats)
        adds_lines = "onednn" not in wanted
        yield KernelListener(stats, switches, mkl_log, adds_lines, mutes_onednn=adds_lines and not needs_onednn)

"""Why is a process that runs already stuck, or crowded?"""

from __future__ import annotations

import os

from mkldoctor.finding import Report, merged
from mkldoctor.runtime.hangs.check import ThreadExaminer
from mkldoctor.runtime.hangs.sampling import sample_processes
from mkldoctor.runtime.proc_files import family_of
from mkldoctor.runtime.thread_budget.check import check_thread_budget


def check_running(pid: int) -> Report:
    """With its descendants, since the process that the user knows of often just waits for one of them."""
    family = [member for member in family_of(pid) if member != os.getpid()]  # no process can pause its own threads
    hangs = ThreadExaminer(sample_processes(family)).judge()
    # Threads that only spin want CPUs too, but fewer of them would be no cure.
    return hangs if hangs.findings else merged([hangs, check_thread_budget(pid)])

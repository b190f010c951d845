"""Keep oneDNN's verbose lines out of output that the job captures or redirects.

oneDNN prints to standard output only. It reads its variable at its first primitive, so until then the 1 that we set can
be turned into a 0 in the memory of a process whose output does not come to us.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from mkldoctor.atlas.framework_switches import SWITCHES
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.formats.verbose import VARIABLES_OF
from mkldoctor.runtime.proc_files import proc_file, process_stat
from mkldoctor.runtime.process_tree import LiveProcess, ProcessSnapshot

_SWITCHED_ON = re.compile(rf"(?:^|\0)(?:{'|'.join(VARIABLES_OF['onednn'])})=(1)(?=\0)".encode())
_ENGINES = {engine for switch in SWITCHES.values() for engine in switch.engines}


def mute_onednn(pid: int) -> None:
    """Not for a process between its fork and its exec, which may share its parent's memory."""
    with suppress(OSError):
        switches = list(_SWITCHED_ON.finditer(proc_file(pid, "environ")))
        if switches and (stat := process_stat(pid)) and stat.variables_address:
            with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
                for switch in switches:
                    os.pwrite(memory.fileno(), b"0", stat.variables_address + switch.start(1))


def mute_diverted(processes: Iterable[LiveProcess]) -> None:
    """For those that redirect their own output, as pytest does. A shell does so for a moment, and is left alone."""
    for process in processes:
        if process.snapshot.diverted_to and may_have_onednn(process.snapshot):
            mute_onednn(process.pid)


def may_have_onednn(snapshot: ProcessSnapshot) -> bool:
    return any(stem(path) in _ENGINES or _is_onednn(path) for path in snapshot.mapped)


def _is_onednn(path: str) -> bool:
    product = product_of(path)
    return product is not None and product.key == "onednn"

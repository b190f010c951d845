import os
import sys

import pytest

# A thread spins on the caller's CPU. Both are then set free, and would stay together until the kernel balances them.
HUDDLE = """
import ctypes, os, sys, threading, time
from mkldoctor.probes import bench_process

allowed = os.sched_getaffinity(0)
os.sched_setaffinity(0, {min(allowed)})
spinner = threading.Thread(target=ctypes.CDLL(sys.argv[1]).spin, daemon=True)
spinner.start()
time.sleep(0.05)
threads = os.getpid(), spinner.native_id

def cpus():
    return {fields[36] for _, fields in bench_process.of_each_thread("stat")}

bench_process.spread_threads()
assert len(cpus()) == 1, "threads that the user has pinned stay where they are"
for thread in threads:
    os.sched_setaffinity(thread, allowed)
assert bench_process.move(spinner.native_id, avoiding=allowed - {max(allowed)}) == max(allowed)
bench_process.spread_threads()
assert all(os.sched_getaffinity(thread) == allowed for thread in threads), "nobody is left pinned"
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_spreading_threads_respects_and_restores_their_affinity(sandbox):
    library = sandbox.library("libspin.so", source="void spin(void) { for (;;); }")
    done = sandbox.run(sys.executable, "-c", HUDDLE, library)
    assert done.returncode == 0, done.stderr

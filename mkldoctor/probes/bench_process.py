"""What `bench.py` asks of the kernel about its own process: where its threads run, and which code does."""

import ctypes
import os
import re
from mmap import PAGESIZE

MADV_DONTNEED = 4
MAX_CPUS = 1024
PRESENT_FILE_PAGES = re.compile(b"[\xa0-\xbf]+")  # by the top byte of their entries in /proc/self/pagemap

libc = ctypes.CDLL(None)
CpuSet = ctypes.c_ubyte * (MAX_CPUS // 8)


def of_each_thread(name):
    for thread in os.listdir("/proc/self/task"):
        try:
            with open("/proc/self/task/%s/%s" % (thread, name), "rb") as file:
                fields = file.read().rpartition(b")")[2].split()
        except (IOError, OSError):  # it has ended, or the kernel keeps no such count
            continue
        if fields:
            yield int(thread), fields


def seconds_kept_waiting():
    """How long our threads have been ready to run with no CPU free."""
    return sum(int(fields[1]) for _, fields in of_each_thread("schedstat")) / 1e9


def spread_threads():
    """Threads that wake together often land on one CPU, where they spin against each other until the kernel notices.

    That outlasts a turn and makes a call tens of times slower, so move them apart. They stay free to move again.
    """
    running = [(thread, int(fields[36])) for thread, fields in of_each_thread("stat") if fields[0] == b"R"]
    taken, seen = {cpu for _, cpu in running}, set()
    for thread, cpu in running:
        if cpu in seen:
            taken.add(move(thread, avoiding=taken))
        seen.add(cpu)


def move(thread, avoiding):
    allowed, chosen = CpuSet(), CpuSet()
    libc.sched_getaffinity(thread, len(allowed), allowed)
    for cpu in range(MAX_CPUS):
        if allowed[cpu // 8] >> cpu % 8 & 1 and cpu not in avoiding:
            chosen[cpu // 8] = 1 << cpu % 8
            libc.sched_setaffinity(thread, len(chosen), chosen)
            libc.sched_setaffinity(thread, len(allowed), allowed)
            return cpu
    return None


def resident_code():
    """The path, address and size of each run of code that is in memory just as its file has it."""
    with open("/proc/self/maps", "rb") as maps, open("/proc/self/pagemap", "rb", 0) as pagemap:
        for fields in [line.decode("latin-1").rstrip("\n").split(None, 5) for line in maps]:
            if "x" in fields[1] and fields[-1].startswith("/"):
                start, end = (int(address, 16) // PAGESIZE for address in fields[0].split("-"))
                pagemap.seek(8 * start)
                for run in PRESENT_FILE_PAGES.finditer(pagemap.read(8 * (end - start))[7::8]):
                    yield fields[-1], (start + run.start()) * PAGESIZE, len(run.group()) * PAGESIZE


def files_run_by(call):
    """Drop all code from memory, and see which comes back. Pages that were patched stay, or they would be lost."""
    for _, address, size in list(resident_code()):
        libc.madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), MADV_DONTNEED)
    before = set(resident_code())
    call()
    return sorted({path for path, _, _ in set(resident_code()) - before})

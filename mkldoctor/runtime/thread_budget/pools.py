"""Which library's pool a thread of another process belongs to. The process is not stopped."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from mkldoctor.atlas.products import product_of
from mkldoctor.atlas.thread_pools import POOL_VARIABLES
from mkldoctor.runtime.proc_files import proc_file

_GET_ROBUST_LIST = {"x86_64": 274, "aarch64": 100}
_REST_OF_DESCRIPTOR = 1024  # bytes of glibc's `struct pthread` after that list, among them the start routine
_CODE = re.compile(rb"^(\w+)-(\w+) ..x. \w+ \S+ \d+ +(/.*)", re.M)


@lru_cache(maxsize=256)
def pool_libraries(mapped: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in mapped if (product := product_of(path)) and product.key in POOL_VARIABLES)


def starters_of(pid: int, threads: Iterable[int]) -> dict[int, str]:
    """The file that holds each thread's start routine. Raises OSError where the process's memory is closed to us.

    The kernel knows the address of a thread's list of robust mutexes, which glibc keeps in the thread's descriptor.
    The first pointer to code after it is the function that was given to `pthread_create`.
    """
    code = [(int(start, 16), int(end, 16), path) for start, end, path in _CODE.findall(proc_file(pid, "maps"))]
    starters = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for thread in threads:
            if address := _robust_list(thread):
                data = os.pread(memory.fileno(), _REST_OF_DESCRIPTOR, address)
                words = filter(None, memoryview(data[: len(data) // 8 * 8]).cast("Q"))
                if path := next((path for word in words for start, end, path in code if start <= word < end), None):
                    starters[thread] = os.fsdecode(path).removesuffix(" (deleted)")
    return starters


def _robust_list(thread: int) -> int:
    """0 for a thread that has just started or ended."""
    import ctypes

    address, size = ctypes.c_void_p(), ctypes.c_size_t()
    call = _GET_ROBUST_LIST.get(os.uname().machine, -1)
    if ctypes.CDLL(None, use_errno=True).syscall(call, thread, ctypes.byref(address), ctypes.byref(size)):
        error = OSError(ctypes.get_errno(), "get_robust_list")
        if not isinstance(error, ProcessLookupError):
            raise error
    return address.value or 0

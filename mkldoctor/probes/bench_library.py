"""A library's `sgemm` as a contestant for `bench.py`."""

import ctypes
import mmap
from ctypes import byref, c_char, c_float, c_int64
from functools import partial

ROW_MAJOR, AS_IT_IS, TRANSPOSED = 101, 111, 112

# Sizes are always passed as 64 bits. A library with 32-bit integers reads the low half, so one call suits both.


def cblas_arguments(m, n, k, a, b, c):
    return ROW_MAJOR, AS_IT_IS, TRANSPOSED, m, n, k, c_float(1), a, k, b, k, c_float(0), c, n


def onednn_arguments(m, n, k, a, b, c):
    return c_char(b"N"), c_char(b"T"), m, n, k, c_float(1), a, k, b, k, c_float(0), c, n


def fortran_arguments(m, n, k, a, b, c):
    """By reference and column-major, so the operands change places."""
    m, n, k, value, zero = map(byref, (m, n, k, c_float(1), c_float(0)))
    return b"T", b"N", n, m, k, value, b, k, a, k, zero, c, n


ARGUMENTS = {"cblas": cblas_arguments, "onednn": onednn_arguments, "fortran": fortran_arguments}


def aligned(size, content=b""):
    memory = (c_char * size).from_buffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE))
    ctypes.memmove(memory, content, len(content))
    return memory


class LibraryBackend(object):
    version = None

    def __init__(self, path, function, convention):
        self.handle = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        self.sgemm = getattr(self.handle, function)
        self.arguments_of = ARGUMENTS[convention]
        if convention == "onednn":  # the others have no status
            call, _ = self.prepare("matmul", b"\0" * 4, b"\0" * 4, 1, 1, 1, 1)
            status = call()
            if status:
                raise NotImplementedError("this build has no sgemm for the CPU (status %d)" % status)

    def library(self):
        return self.handle

    def prepare(self, operation, a, b, batch, m, k, n):
        c = aligned(4 * m * n)
        operands = aligned(len(a), a), aligned(len(b), b), c
        self.arguments = self.arguments_of(c_int64(m), c_int64(n), c_int64(k), *operands)
        return partial(self.sgemm, *self.arguments), lambda _: c.raw

    def idle_call(self):
        """The same arguments, to a function that does next to nothing."""
        return partial(ctypes.CDLL(None).labs, *self.arguments)


enter = LibraryBackend

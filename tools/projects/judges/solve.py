"""Open an extension module as Python does, and solve a system with the LAPACK that it was linked to."""

import ctypes
import sys

module = ctypes.CDLL(sys.argv[1])
matrix, solution = (ctypes.c_double * 4)(0, 2, 1, 0), (ctypes.c_double * 2)(2, 2)
two, one, status = ((ctypes.c_int64 * 1)(number) for number in (2, 1, 0))  # these read the same as 32-bit integers
module.dgesv_(two, one, matrix, two, (ctypes.c_int64 * 2)(), solution, two, status)
if status[0] or list(solution) != [1, 2]:
    sys.exit("wrong result")

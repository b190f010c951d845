"""Operands for `bench.py`, and the check of their product. Matrices are bytes: float32, row by row."""

import ctypes
from array import array

# Row r of an operand repeats its pattern, starting r places in. Small whole numbers keep every sum exact in any order,
# and with so few different rows the whole product is known without multiplying it out.
PATTERN_A = (3, -1, 2, -4, 1, 4, -2, 1, -3, 2, -1, 3, -4)
PATTERN_B = (1, 4, -3, -2, 2, -1, 3, -4, 1, -2, 4, 2, -3)
PERIOD = len(PATTERN_A)


def floats(pattern, start, count):
    rotated = array("f", pattern[start % PERIOD :] + pattern[: start % PERIOD])
    whole = (rotated * (count // PERIOD + 1))[:count]
    return ctypes.string_at(whole.buffer_info()[0], 4 * count)


def operands(batch, m, k, n):
    return operand(PATTERN_A, batch * m, k), operand(PATTERN_B, batch * n, k)


def operand(pattern, rows, k):
    distinct = [floats(pattern, start, k) for start in range(PERIOD)]
    return b"".join(distinct[row % PERIOD] for row in range(rows))


def entry(row, column, k):
    terms = [PATTERN_A[(row + at) % PERIOD] * PATTERN_B[(column + at) % PERIOD] for at in range(PERIOD)]
    return k // PERIOD * sum(terms) + sum(terms[: k % PERIOD])


def first_mistake(product, batch, m, k, n):
    if len(product) != 4 * batch * m * n:
        return "the product has %d entries, not %d" % (len(product) // 4, batch * m * n)
    entries = [[entry(row, column, k) for column in range(PERIOD)] for row in range(PERIOD)]
    for matrix in range(batch):
        distinct = [floats(pattern, matrix * n, n) for pattern in entries]
        for row in range(matrix * m, (matrix + 1) * m):
            found, expected = product[4 * n * row : 4 * n * (row + 1)], distinct[row % PERIOD]
            pairs = zip(array("f", found), array("f", expected)) if found != expected else ()  # noqa: B905
            for column, (value, right) in enumerate(pairs):
                if not abs(value - right) <= 0.01 * max(1, abs(right)):  # room for bfloat16; NaN fails
                    return "row %d, column %d is %g, and should be %g" % (row, column, value, right)
    return None

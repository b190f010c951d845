"""Make one contestant's operands, check its products and time it. Arguments: DESCRIPTOR

Each line of standard input is a JSON list: the name of a method of `Referee`, then its arguments. Each is answered on
DESCRIPTOR. Every product is A (m by k) times the transpose of B (n by k), in float32.
"""
# mypy: ignore-errors

import ctypes
import json
import os
import re
import signal
import sys
import traceback
from array import array
from glob import glob
from itertools import repeat
from mmap import PAGESIZE
from timeit import default_timer as clock

SAMPLE_SECONDS = 0.005
WARM_UP_SECONDS = 0.02
PR_SET_PDEATHSIG, MADV_DONTNEED = 1, 4
PRESENT_FILE_PAGES = re.compile(b"[\xa0-\xbf]+")  # by the top byte of their entries in /proc/self/pagemap

# Row r of an operand repeats its pattern, starting r places in. Small whole numbers keep every sum exact in any order,
# and with so few different rows the whole product is known without multiplying it out.
PATTERN_A = (3, -1, 2, -4, 1, 4, -2, 1, -3, 2, -1, 3, -4)
PATTERN_B = (1, 4, -3, -2, 2, -1, 3, -4, 1, -2, 4, 2, -3)
PERIOD = len(PATTERN_A)

libc = ctypes.CDLL(None)


def floats(pattern, start, count):
    rotated = array("f", pattern[start % PERIOD :] + pattern[: start % PERIOD])
    whole = (rotated * (count // PERIOD + 1))[:count]
    return ctypes.string_at(whole.buffer_info()[0], 4 * count)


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


def seconds_each(call, calls):
    started = clock()
    for _ in repeat(None, calls):
        call()
    return (clock() - started) / calls


def seconds_kept_waiting():
    """How long our threads have been ready to run with no CPU free, where the kernel counts that."""
    nanoseconds = 0
    for path in glob("/proc/self/task/*/schedstat"):
        try:
            with open(path) as counts:
                nanoseconds += int(counts.read().split()[1])
        except (IOError, OSError, IndexError):  # the thread has ended
            continue
    return nanoseconds / 1e9


def openblas_function(library, name):
    names = (prefix + "openblas_" + name + suffix for prefix in ("", "scipy_") for suffix in ("", "64_"))
    return next((getattr(library, name) for name in names if hasattr(library, name)), None)


def threads_of(library):
    others = (getattr(library, name, None) for name in ("MKL_Get_Max_Threads", "omp_get_max_threads"))
    ask = openblas_function(library, "get_num_threads") or next((one for one in others if one), None)
    return ask() if ask else None


def openblas_version(library):
    """Its file name seldom says."""
    configuration = openblas_function(library, "get_config")
    if not configuration:
        return None
    configuration.restype = ctypes.c_char_p
    found = re.match(r"OpenBLAS (\d+\.\d+\.\d+)", configuration().decode("latin-1"))
    return found and found.group(1)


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


class Referee(object):
    def start(self, source, *arguments):
        """`source` is another probe, whose `enter` loads the contestant."""
        namespace = {"__name__": "contestant"}
        exec(source, namespace)
        self.contestant = namespace["enter"](*arguments)
        self.calls, self.readers, self.sizes, self.repeats = {}, {}, {}, {}  # each by operation
        self.prepare("matmul", 1, 1, 1, 1)
        self.calls["matmul"]()
        library = self.contestant.library()
        return {"version": self.contestant.version or openblas_version(library), "threads": threads_of(library)}

    def calling_cost(self):
        idle = self.contestant.idle_call() or self.calls["matmul"]
        return min(seconds_each(idle, 20) for _ in range(10))

    def prepare(self, operation, batch, m, k, n):
        a, b = operand(PATTERN_A, batch * m, k), operand(PATTERN_B, batch * n, k)
        self.calls[operation], self.readers[operation] = self.contestant.prepare(operation, a, b, batch, m, k, n)
        self.sizes[operation] = batch, m, k, n
        libc.fflush(None)  # so that no verbose line of this step is taken for one of the next

    def warm_up(self, operation):
        """Also works out how many calls make a sample, and answers with the first mistake in the product."""
        call = self.calls[operation]
        call()
        started = clock()
        product = call()
        quickest = clock() - started
        while clock() - started < WARM_UP_SECONDS:
            quickest = min(quickest, seconds_each(call, 1))
        self.repeats[operation] = int(SAMPLE_SECONDS / max(quickest, 1e-6)) + 1
        return first_mistake(self.readers[operation](product), *self.sizes[operation])

    def sample(self, operation):
        """The seconds that a call takes, and the share of them for which a thread was kept waiting."""
        call, repeats = self.calls[operation], self.repeats[operation]
        if repeats > 1:  # another contestant has had the caches, and our threads were stopped
            seconds_each(call, repeats // 4 + 1)
        waited = seconds_kept_waiting()
        seconds = seconds_each(call, repeats)
        return seconds, (seconds_kept_waiting() - waited) / (seconds * repeats)

    def witness(self, operation):
        """Call once, for the verbose lines, and answer with the files whose code ran."""
        call = self.calls[operation]
        try:
            return files_run_by(call)
        except (IOError, OSError):  # some sandboxes have no pagemap
            call()
            return None
        finally:
            libc.fflush(None)


def serve(answers):
    referee = Referee()
    for line in iter(sys.stdin.readline, ""):
        request = json.loads(line)
        try:
            answer = ["ok", getattr(referee, request[0])(*request[1:])]
        except NotImplementedError as error:
            answer = ["unsupported", str(error)]
        except Exception as error:
            traceback.print_exc()
            sys.stderr.flush()
            answer = ["raised", type(error).__name__]
        os.write(answers, (json.dumps(answer) + "\n").encode())
    os._exit(0)


if __name__ == "__main__":
    libc.prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))  # a stopped process would never notice that it is an orphan
    sys.path[:] = filter(None, sys.path)  # not the working folder, which may be a framework's checkout
    serve(int(sys.argv.pop()))

"""Make one contestant's operands, check its products and time it. Arguments: DESCRIPTOR

Each line of standard input is a JSON list: the name of a method of `Harness`, then its arguments. Each is answered on
DESCRIPTOR. Every product is A (m by k) times the transpose of B (n by k), in float32.
"""

import ctypes
import json
import os
import re
import signal
import sys
import traceback
from itertools import repeat
from timeit import default_timer as clock
from types import ModuleType

SAMPLE_SECONDS = 0.005
WARM_UP_SECONDS = 0.02
SECONDS_BETWEEN_CLOCKS = 0.00005
LONG_CALL_SECONDS = 0.05  # cold caches and sleeping threads no longer show
PR_SET_PDEATHSIG = 1

libc = ctypes.CDLL(None)


def module_from(source):
    module = ModuleType("probe")
    exec(source, vars(module))
    return module


def seconds_each(call, calls):
    started = clock()
    for _ in repeat(None, calls):
        call()
    return (clock() - started) / calls


def seconds_each_during(call, seconds, quickest):
    """By the clock, not by a count, which could take minutes once a busy machine slows each call down."""
    calls, times, started = int(SECONDS_BETWEEN_CLOCKS / max(quickest, 1e-6)) + 1, [], clock()
    while not times or clock() - started < seconds:
        times.append(seconds_each(call, calls))
    return sum(times) / len(times)


def openblas_function(library, name):
    names = (prefix + "openblas_" + name + suffix for prefix in ("", "scipy_") for suffix in ("", "64_"))
    return next((getattr(library, name) for name in names if hasattr(library, name)), None)


def threads_of(library):
    others = (getattr(library, name, None) for name in ("MKL_Get_Max_Threads", "omp_get_max_threads"))
    ask = openblas_function(library, "get_num_threads") or next((source for source in others if source), None)
    return ask() if ask else None


def openblas_version(library):
    """Its file name seldom says."""
    configuration = openblas_function(library, "get_config")
    if not configuration:
        return None
    configuration.restype = ctypes.c_char_p
    found = re.match(r"OpenBLAS (\d+\.\d+\.\d+)", configuration().decode("latin-1"))
    return found and found.group(1)


class Harness(object):
    def start(self, sources, *arguments):
        """The other probes come as text, since the target's Python cannot import them."""
        self.products, self.process, self.backend = map(module_from, sources)
        self.contestant = self.backend.enter(*arguments)
        self.calls, self.readers, self.sizes, self.quickest = {}, {}, {}, {}  # each by operation
        self.prepare("matmul", 1, 1, 1, 1)
        self.calls["matmul"]()
        library = self.contestant.library()
        return {"version": self.contestant.version or openblas_version(library), "threads": threads_of(library)}

    def calling_cost(self):
        idle = self.contestant.idle_call() or self.calls["matmul"]
        return min(seconds_each(idle, 20) for _ in range(10))

    def prepare(self, operation, batch, m, k, n):
        a, b = self.products.operands(batch, m, k, n)
        self.calls[operation], self.readers[operation] = self.contestant.prepare(operation, a, b, batch, m, k, n)
        self.sizes[operation] = batch, m, k, n
        libc.fflush(None)  # so that no verbose line of this step is taken for one of the next

    def warm_up(self, operation):
        """Also finds out how long a call takes, and answers with the first mistake in the product."""
        call = self.calls[operation]
        call()
        self.process.spread_threads()
        started = clock()
        product = call()
        self.quickest[operation] = clock() - started
        while clock() - started < WARM_UP_SECONDS:
            self.quickest[operation] = min(self.quickest[operation], seconds_each(call, 1))
        return self.products.first_mistake(self.readers[operation](product), *self.sizes[operation])

    def sample(self, operation):
        """The seconds that a call takes, and the share of them for which a thread was kept waiting."""
        call, quickest = self.calls[operation], self.quickest[operation]
        needs_warming = quickest < LONG_CALL_SECONDS  # another contestant has had the caches
        self.process.spread_threads()
        if needs_warming:
            call()  # wakes the threads that were asleep
            self.process.spread_threads()
        waited, started = self.process.seconds_kept_waiting(), clock()
        if needs_warming:
            seconds_each_during(call, SAMPLE_SECONDS / 4, quickest)
        seconds, elapsed = seconds_each_during(call, SAMPLE_SECONDS, quickest), clock() - started
        return seconds, (self.process.seconds_kept_waiting() - waited) / elapsed

    def trace_call(self, operation):
        """Call once, for the verbose lines, and answer with the files whose code ran."""
        call = self.calls[operation]
        try:
            return self.process.files_run_by(call)
        except (IOError, OSError):  # some sandboxes have no pagemap
            call()
            return None
        finally:
            libc.fflush(None)


def serve(answers):
    harness = Harness()
    for line in iter(sys.stdin.readline, ""):
        request = json.loads(line)
        try:
            answer = ["ok", getattr(harness, request[0])(*request[1:])]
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

"""A process under `run` crashed in code that is not MKL's, oneDNN's, a BLAS's or OpenMP's.

The finding names the file and function that faulted, and their callers. A math library that is merely loaded has no
part in it, and no variable or other release of one will cure it.

Mend that code, or report it to its authors. Where the heap was damaged, the function that noticed need not be the one
at fault: AddressSanitizer or Valgrind finds the write that did it.
"""

from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.rules.evidence.crash_evidence import source_line, what_happened
from mkldoctor.runtime.crashes.facts import Crash

rule = Rule(__name__)
_SANITIZE = "rebuild with -g -fsanitize=address, or run it under valgrind, to find the first wrong access"


@rule.on(Crash)
def sent_from_outside(fact: Crash) -> Finding | None:
    if not fact.sender:
        return None
    return rule.finding(
        fact,
        f"{fact.who} did not fault: it was sent {fact.signal} by {fact.sender}",
        fixes=[fix("find out why that signal was sent; a watchdog or a time limit often does it")],
        likelihood=Likelihood.HIGH,
    )


@rule.on(Crash)
def mapped_file_too_short(fact: Crash) -> Finding | None:
    if not (fact.is_of_mapped_file and fact.region):
        return None
    path = fact.region.path
    if path.startswith(("/dev/shm/", "/memfd:", "/SYSV", "/dev/zero")):
        advice = "give shared memory more room, as with `docker run --shm-size`, or size the file before mapping it"
    else:
        advice = "keep the file whole while it is mapped: replace it by renaming, and see that its disk has room"
    return rule.finding(
        fact,
        f"{fact.who} crashed: the mapped file {path} is shorter than its mapping, or its file system is full",
        fixes=[fix(advice)],
        likelihood=Likelihood.HIGH,
    )


@rule.on(Crash)
def damaged_heap(fact: Crash) -> Finding | None:
    if not fact.is_in_allocator:
        return None
    return rule.finding(
        fact,
        f"{fact.who} crashed: memory was overwritten or freed twice, which showed in a call from {fact.culprit}",
        evidence=[
            "The damage may have been done earlier, by other code or by a call with a buffer that is too small.",
            "MKL's ilp64 layer is loaded: it overruns any array of 32-bit integers that it is given, such as pivots."
            if any(map(mkl.is_ilp64, fact.loaded))
            else None,
        ],
        fixes=[fix(_SANITIZE)],
    )


@rule.on(Crash)
def own_code(fact: Crash) -> Finding | None:
    culprit = fact.culprit
    if culprit.family:
        return None
    is_hardware_fault = fact.address is not None
    verdict = "That is the program's own code or what it was given, and no math library." if is_hardware_fault else None
    return rule.finding(
        fact,
        f"{fact.who} crashed in {culprit}: {what_happened(fact)}",
        evidence=[Evidence.wrong(str(fact.library)) if fact.library else None, verdict, source_line(fact, culprit)],
        fixes=[_mend(fact), fix(_SANITIZE) if fact.signal == "SIGSEGV" and is_hardware_fault else None],
        likelihood=Likelihood.LOW,
    )


def _mend(fact: Crash) -> Fix:
    if fact.is_uncaught_exception and any(frame.family == "openmp" for frame in fact.stack):
        return fix("catch it inside the parallel region, since no exception may leave one")
    if fact.library and fact.library.owner:
        advice = f"check what the program passes to {fact.library.owner}; if that is right, report it to its authors"
    else:
        advice = f"look for the bug in {fact.culprit} and its callers"
    return fix(advice + ("; `python -X faulthandler` shows the line of Python" if "python" in fact.who else ""))

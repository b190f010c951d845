"""What a command reports beside its findings. These values are in the Python API, so their fields keep their names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, cast

from mkldoctor.atlas.products import PRODUCTS

if TYPE_CHECKING:
    from mkldoctor.formats.verbose import LibraryKey
    from mkldoctor.target.environment import Environment


class Checked(NamedTuple):
    """What was examined, and how much of it."""

    what: str  # a plural, such as `extension modules`
    count: int  # type: ignore[assignment]  # hides tuple.count
    which: str | None = None
    why: str | None = None  # that one was chosen


class Component(NamedTuple):
    """A framework or math library that is there, whether or not anything is wrong with it."""

    name: str
    version: str | None
    kind: Literal["framework", "shared", "linked in"]
    path: str
    package: str | None

    def is_of(self, *product_keys: str) -> bool:
        """Whether it is one of these products of `atlas/products.py`, under any name that the product has had."""
        return any(self.name in PRODUCTS[key].titles for key in product_keys)


class Node(NamedTuple):
    """One file in the tree of what loads what."""

    name: str
    path: str | None  # None if it was not found
    found_through: str
    loads: tuple[Node, ...] = ()


class LinkedBlas(NamedTuple):
    """A BLAS as some links of a build take it. Only MKL has an interface, a threading layer and a width to show."""

    name: str
    version: str | None
    folder: str | None  # None if the linker will not find it
    interface: str | None
    threading: str | None
    openmp: tuple[str, ...]  # the runtimes on the line, in their order
    integer_bits: int | None
    outputs: tuple[str, ...] = ()


class TreeLibraries(NamedTuple):
    """What a build tree will link."""

    folder: str
    tool: str
    blas: tuple[LinkedBlas, ...]


class ShellMkl(NamedTuple):
    """The MKL that the shell offers to builds."""

    version: str | None
    lib: str
    include: str | None
    named_by: str  # MKLROOT, or a module


class PlannedPackage(NamedTuple):
    """A package that an install would add or replace."""

    name: str
    version: str
    replaces: str | None  # the version that is installed now


class Page(NamedTuple):
    """A rule's documentation."""

    rule: str
    text: str


class Record(NamedTuple):
    """What is known about a symbol or a library."""

    kind: Literal["symbol", "library"]
    name: str
    description: str
    found_in: tuple[str, ...]
    not_in: tuple[str, ...]
    successors: tuple[str, ...]
    on_this_machine: tuple[str, ...]
    why: tuple[str, ...]
    what_to_do: tuple[str, ...]


_REFERENCE = re.compile(r"(?:^|[:+])ref(?:[:_+]|$)")


# These are called `ref` even on their fast path, because they hand the work to other kernels.
_DELEGATING = ("rnn", "concat", "sum", "reorder")


class Kernel(NamedTuple):
    """All calls of one oneDNN primitive in one implementation, or of one MKL function."""

    library: LibraryKey
    name: str
    implementation: str
    calls: int
    milliseconds: float

    @property
    def is_reference(self) -> bool:
        return bool(_REFERENCE.search(self.implementation)) and self.name not in _DELEGATING

    @property
    def is_incidental(self) -> bool:
        """A framework reaches these even with its oneDNN operators switched off."""
        return self.name in ("gemm_api", "reorder")


class Usage(NamedTuple):
    """What one library did. Whatever its output did not say is None."""

    library: LibraryKey
    version: str | None
    isa: str | None
    threading: str | None
    threads: int | None
    calls: int
    untimed_calls: int  # their lines were torn
    milliseconds: float
    reorder_share: float  # of the time, from 0 to 1
    reference_share: float
    kernels: tuple[Kernel, ...]  # slowest first

    @property
    def title(self) -> str:
        return PRODUCTS[self.library].titled(self.version)


ThreadState = Literal["running", "spinning", "waiting", "stopped"]


class ThreadGroup(NamedTuple):
    """The threads of one process that sit in the same place."""

    pid: int
    process: str
    tids: tuple[int, ...]
    state: ThreadState
    stack: tuple[str, ...]  # the telling frames, innermost first


class SmokeTest(NamedTuple):
    """How one framework fared."""

    framework: str
    outcome: Literal["right", "wrong", "failed"]
    usage: tuple[Usage, ...]


OWN_CODE = "its own code"  # the back end of a call that logged nothing and entered no BLAS


class Problem(NamedTuple):
    """The shape of a matrix product that is timed."""

    shape: tuple[int, int, int]
    batched: bool = False

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """batch, m, k and n. The batched product multiplies matrices of (rows, columns) by the transposes of others."""
        first, second, third = self.shape
        return (first, second, third, second) if self.batched else (1, first, second, third)

    @property
    def flops(self) -> int:
        batch, m, k, n = self.sizes
        return 2 * batch * m * k * n

    @property
    def memory(self) -> int:
        """The bytes of both operands and the product."""
        batch, m, k, n = self.sizes
        return 4 * batch * (m * k + n * k + m * n)

    def __str__(self) -> str:
        return f"{self.shape} as {'(batch, rows, columns)' if self.batched else '(m, k, n)'}"


class Contestant(NamedTuple):
    """A library or framework in a benchmark."""

    name: str  # unique in a report, but for `variables`
    kind: Literal["library", "framework"]
    path: str
    variables: Mapping[str, str]  # those of --compare, for the second of a pair
    threads: int | None = None
    calling_seconds: float | None = None  # the part of every time that is the call from Python
    outcome: str | None = None  # why it dropped out


class Timing(NamedTuple):
    """The time of one contestant's call at one shape."""

    contestant: str
    call: str  # sgemm, or the framework's name for the operation
    compared: bool  # it ran with the variables of --compare
    back_end: str | None
    seconds: float  # the median of `samples`
    spread: float  # half their interquartile range, as a share of the median
    samples: tuple[float, ...]
    disturbed: bool = False  # other programs kept it waiting for a CPU, so it may be faster than it looks
    ratio: float | None = None  # of a compared time to the plain one
    ratio_is_noise: bool | None = None
    leads: bool = False  # it is the fastest, or within the noise of it

    @property
    def label(self) -> str:
        return f"{self.contestant} {self.call}{' (compared)' if self.compared else ''}"


class Race(NamedTuple):
    """The timings of all contestants at one shape."""

    shape: tuple[int, int, int]
    batched: bool
    timings: tuple[Timing, ...]  # fastest first
    winner: str | None


class Lead(NamedTuple):
    """A message with no known cause."""

    message: str
    printed_by: str
    known: str
    next: tuple[str, ...]  # commands that show more


class Difference(NamedTuple):
    """One respect in which two snapshots differ. A value is None on the side that lacks the thing."""

    kind: str  # package, library, variable or machine
    name: str
    good: str | None
    bad: str | None


class ComparedGroup(NamedTuple):
    """One of the things that `diff` compared, or several that are identical."""

    name: str  # as it was given, or a range of hosts
    role: Literal["good", "bad"]
    members: tuple[str, ...]
    differences: tuple[Difference, ...]  # from the good one


class Flags(NamedTuple):
    """What a compiler needs to build against one MKL."""

    compile: tuple[str, ...]
    link: tuple[str, ...]
    compiler: tuple[str, ...]
    is_fortran: bool
    version: str | None
    folder: str
    why: str  # that MKL was taken
    tried: Literal["run", "link"] | None = None


ProbeStep = Literal["openmp", "product", "pivots", "complex", "fftw", "fortran95", "onednn", "blacs", "pdgemm"]
PROBE_STEPS: dict[ProbeStep, str] = {
    "openmp": "an OpenMP region",
    "product": "a matrix product",
    "pivots": "the pivots of a solver",
    "complex": "a complex dot product",
    "fftw": "an FFTW transform",
    "fortran95": "a Fortran 95 solver",
    "onednn": "a oneDNN primitive",
    "blacs": "a BLACS grid",
    "pdgemm": "a distributed product (pdgemm)",
}


class Probe(NamedTuple):
    """How our own test program fared on a line's libraries."""

    outcome: Literal["right", "wrong", "not built", "not started", "not run"]
    passed: tuple[ProbeStep, ...] = ()
    failed: ProbeStep | None = None
    reason: str | None = None  # unless it was right
    said: tuple[str, ...] = ()  # the errors that it or the compiler printed


class Details(TypedDict, total=False):
    """The sections of a report, under their JSON keys."""

    environment: Environment
    environments: list[Details]  # where there are several: the sections of each
    checked: list[Checked]
    install: list[PlannedPackage]
    libraries: list[Component]
    shell_mkl: ShellMkl
    builds: list[TreeLibraries]
    tree: list[Node]
    smoke: list[SmokeTest]
    usage: list[Usage]
    threads: list[ThreadGroup]
    contestants: list[Contestant]
    races: list[Race]
    groups: list[ComparedGroup]
    flags: Flags
    probe: Probe
    answered: bool  # only `explain` has it
    leads: list[Lead]
    page: Page
    record: Record
    suggestions: list[str]
    path: str  # of the library that `find` found, or of the file that `snapshot` wrote


def merged_details(earlier: Details, later: Details) -> Details:
    """Lists are joined, and counts are added. Of any other section, the later one stays."""
    sections = dict(earlier)
    for key, section in later.items():
        old = sections.get(key)
        if isinstance(old, list) and isinstance(section, list):
            section = old + [item for item in section if item not in old]
        sections[key] = section
    if "checked" in sections:
        sections["checked"] = _summed([*earlier.get("checked", ()), *later.get("checked", ())])
    return cast(Details, sections)


def _summed(entries: Iterable[Checked]) -> list[Checked]:
    counts: Counter[Checked] = Counter()
    for entry in entries:
        counts[entry._replace(count=0)] += entry.count
    return [entry._replace(count=count) for entry, count in counts.items()]

"""How BAD differs from GOOD."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mkldoctor.discovery.facts import Owner, Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence, Fix, Severity
from mkldoctor.frozen import frozen
from mkldoctor.sections import Difference
from mkldoctor.snapshot.causes import Cause, ChangedPackage, ChangedVariable, LibraryChange
from mkldoctor.snapshot.model import RecordedFinding, RecordedShadow, Snapshot
from mkldoctor.target.cpu import Cpu


class Side(NamedTuple):
    """GOOD or BAD: one snapshot, or many that are alike."""

    name: str  # as the user gave it, or a range of hosts
    snapshot: Snapshot
    setup: Setup  # not `is_seen`, unless it is an environment or an image that was looked at just now
    owner: Callable[[str], Owner | None]  # of one of its packages, by name
    own_fixes: Mapping[str, tuple[Fix, ...]] = {}  # where it is seen: those of `check`, by the finding's key


@frozen
class Contrast(Fact):
    good: Side
    bad: Side

    @property
    def severity(self) -> Severity:
        return "warning"


@frozen
class NewFindings(Contrast):
    """What `check` finds in BAD and not in GOOD, and what one difference explains."""

    findings: tuple[RecordedFinding, ...]
    causes: tuple[Cause, ...]  # likeliest first
    is_traced: bool  # the first cause takes part in the failure; otherwise it is only what else has changed

    @property
    def subject(self) -> str:
        return self.findings[0].key or self.findings[0].rule

    @property
    def severity(self) -> Severity:
        return self.findings[0].severity

    @property
    def confidence(self) -> Confidence:
        if self.causes and not self.is_traced:
            return "possible"
        is_certain = self.findings[0].confidence == "certain"
        return "likely" if is_certain and len(self.causes) > 1 else self.findings[0].confidence


@frozen
class FailingReference(Contrast):
    """GOOD has an error itself."""

    finding: RecordedFinding
    is_shared: bool

    @property
    def subject(self) -> str:
        return self.finding.key or self.finding.rule


@frozen
class ChangedChoice(Contrast):
    """The same importers load other libraries for one job."""

    importers: tuple[str, ...]
    in_good: tuple[str, ...]
    in_bad: tuple[str, ...]
    causes: tuple[Cause, ...]

    @property
    def subject(self) -> str:
        return f"{'+'.join(self.in_good)}>{'+'.join(self.in_bad)}"


@frozen
class ChangedBlas(ChangedChoice):
    """The choices are the titles of products."""


@frozen
class ChangedThreading(ChangedChoice):
    """The choices are the stems of MKL's threading and interface layers, and the titles of OpenMP runtimes."""


@frozen
class ChangedKernel(ChangedChoice):
    """The choices are the stems of MKL's kernels."""


@frozen
class ChangedLibrary(Contrast):
    """Another release or build of a math library, or none."""

    library: LibraryChange  # the first of those that have this cause
    importers: tuple[str, ...]
    cause: Cause

    @property
    def subject(self) -> str:
        library = self.library.good or self.library.bad
        return f"{library.package}/{library.name}".lstrip("/") if library else ""


@frozen
class MissingImporter(Contrast):
    """A package of GOOD that uses a math library is not in BAD."""

    importer: str
    cause: ChangedPackage

    @property
    def subject(self) -> str:
        return self.importer


@frozen
class ShadowedImporters(Contrast):
    """Packages that use a math library come from the environment in GOOD, and from one other folder in BAD."""

    shadows: tuple[RecordedShadow, ...]

    @property
    def subject(self) -> str:
        return self.shadows[0].name


@frozen
class ChangedCpu(Contrast):
    in_good: Cpu
    in_bad: Cpu


@frozen
class ChangedThreadCount(Contrast):
    in_good: int | None  # None for all the CPUs of an image, which has none yet
    in_bad: int | None
    variables: tuple[ChangedVariable, ...]  # none if it is the number of CPUs that differs

    @property
    def subject(self) -> str:
        return ",".join(variable.name for variable in self.variables)


@frozen
class ChangedTuning(Contrast):
    variable: ChangedVariable

    @property
    def subject(self) -> str:
        return self.variable.name


@frozen
class LowerLimit(Contrast):
    name: str
    in_good: int | None  # None is unlimited
    in_bad: int

    @property
    def subject(self) -> str:
        return self.name


@frozen
class OtherDifferences(Contrast):
    """All that no other fact accounts for."""

    differences: tuple[Difference, ...]

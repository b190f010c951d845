"""What a frozen app that loads here will miss on other machines."""

from __future__ import annotations

from mkldoctor.discovery.facts import Library
from mkldoctor.fact import Fact
from mkldoctor.finding import Severity
from mkldoctor.frozen import frozen
from mkldoctor.location import Location


@frozen
class BundleGap(Fact):
    app: str
    names: tuple[str, ...]  # of the libraries that it does not hold

    @property
    def severity(self) -> Severity:
        return "warning"

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.app),)

    @property
    def names_involved(self) -> tuple[str, ...]:
        return self.names


@frozen
class KernelsLeftOut(BundleGap):
    """It holds MKL, without the kernels that MKL picks on some processors."""

    core: Library
    fails_on: tuple[str, ...]
    slow_on: tuple[str, ...]

    @property
    def subject(self) -> str:
        return "other processors"


@frozen
class BorrowedLibraries(BundleGap):
    """It loads math libraries from outside itself."""

    libraries: tuple[Library, ...]

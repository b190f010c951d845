"""What is wrong with an install before anything is loaded."""

from __future__ import annotations

import posixpath
from typing import Literal

from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.facts import Owner
from mkldoctor.fact import Fact
from mkldoctor.frozen import frozen
from mkldoctor.location import Location


@frozen
class IncompatibleWheel(Fact):
    """A wheel that the installer would refuse."""

    path: str
    pin: Pin
    differs_in: Literal["system", "processor", "libc", "glibc", "python"]
    made_for: str
    here: str
    stated_by: str  # its tag or its Requires-Python
    installer: Installer | None
    fitting: str | None = None  # a wheel of the same package beside it that does fit

    @property
    def subject(self) -> str:
        return posixpath.basename(self.path)

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.path),)


@frozen
class OverwrittenFiles(Fact):
    paths: tuple[str, ...]
    newcomer: Pin
    owner: Owner
    is_math: bool  # one of them is linked to MKL, oneDNN, BLAS or OpenMP

    @property
    def subject(self) -> str:
        return f"{self.newcomer.name},{self.owner.pin.name}"

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.paths[0]),)

    @property
    def severity(self) -> Literal["error", "warning", "info"]:
        return "warning" if self.is_math else "info"

"""What is known of the project that the user is in."""

from __future__ import annotations

from mkldoctor.fact import Fact
from mkldoctor.frozen import frozen
from mkldoctor.location import Location


@frozen
class UncheckedProject(Fact):
    """The user is in a project, and another environment than its own was checked, or none."""

    tool: str
    title: str
    manifest: str | None
    prefix: str | None  # of its own environment

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.manifest),) if self.manifest else ()

"""What was seen while code ran."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.framework_switches import ISA_CAPS, FrameworkSwitch
from mkldoctor.atlas.isa import AVX512, SSE2, Isa, is_named_by, isa_of_banner, isa_of_cpu
from mkldoctor.discovery.facts import Library, Owner
from mkldoctor.fact import Fact
from mkldoctor.frozen import frozen
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.run_context import RunContext, RunSetting
from mkldoctor.sections import Component, Usage


class IsaCap(NamedTuple):
    used: Isa
    best: Isa
    settings: list[RunSetting]  # none if the program or the library's build is behind it


@frozen
class LibraryActivity(Fact):
    """What a library did."""

    max_causes = None

    usage: Usage
    context: RunContext

    @property
    def subject(self) -> str:
        return self.usage.library

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"

    @property
    def cap(self) -> IsaCap | None:
        """What keeps the library below the CPU's instruction set, if anything does."""
        named = self.context.among(*ISA_CAPS[self.usage.library])
        settings = [
            setting for setting in named if not setting.value.upper().startswith(("ALL", "DEFAULT", "AUTO", "OFF"))
        ]
        branch = mkl.branch_asked_for({setting.name: setting.value for setting in settings})
        is_compatible = branch == "COMPATIBLE"  # MKL's banner does not say
        used, best = SSE2 if is_compatible else isa_of_banner(self.usage.isa or ""), isa_of_cpu(self.context.cpu.flags)
        if not (used and best):
            return None
        # An old release is merely ignorant of what came after AVX-512, whatever the variable allows.
        is_asked_for = any(is_named_by(used, setting.value) for setting in settings)
        return IsaCap(used, best, settings) if used < (best if is_asked_for else min(best, AVX512)) else None


class OtherBlas(NamedTuple):
    library: Library
    callers: tuple[Library, ...]  # the files that are linked to it
    chosen_by: Owner | None  # the conda package whose build says which BLAS the environment has


@frozen
class UnmetExpectation(Fact):
    """No call met an expectation."""

    wanted: Expectation
    demanded: bool  # the user asked for it; otherwise it only explains an empty table
    context: RunContext
    usage: Usage | None  # what the library did instead
    components: tuple[Component, ...]  # all that was loaded
    copies: tuple[Component, ...]  # those of them that are the wanted library
    capture_gap: str | None = None  # why calls may have gone unseen
    other_blas: tuple[OtherBlas, ...] = ()
    spare_mkl: Library | None = None  # an installed libmkl_rt

    @property
    def subject(self) -> str:
        return ":".join(filter(None, self.wanted))

    @property
    def severity(self) -> Literal["error", "info"]:
        return "error" if self.demanded else "info"

    @property
    def is_loaded(self) -> bool:
        return bool(self.copies or self.usage)

    @property
    def where_loaded(self) -> list[str]:
        """Evidence that the library is there."""
        verbs = {"shared": "is there, as", "linked in": "is linked into"}
        return [
            " ".join(filter(None, (component.name, component.version, verbs[component.kind], component.path)))
            for component in self.copies
        ]


@frozen
class OptedIn(Fact):
    """The smoke test set a switch that the user's own programs would find off."""

    switch: FrameworkSwitch
    context: RunContext

    @property
    def subject(self) -> str:
        return self.switch.module


@frozen
class FailedCommand(Fact):
    what: str  # the command, or words for it
    outcome: str  # completes the sentence
    last_lines: tuple[str, ...]
    timed_out: bool = False
    framework: str = ""  # whose smoke test it was

    @property
    def subject(self) -> str:
        return self.framework


@frozen
class WrongResult(Fact):
    module: str
    quantity: str
    got: float
    expected: float
    context: RunContext
    used_onednn: bool

    @property
    def subject(self) -> str:
        return self.module

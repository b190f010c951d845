"""Observe this very process, whose frameworks can be asked for their flags."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mkldoctor.atlas.framework_switches import SWITCHES, TORCH_FLAG, means_off
from mkldoctor.formats.verbose import VARIABLES_OF, LibraryKey
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.observer import RunObserver
from mkldoctor.runtime.process_tree import ProcessSnapshot, mapped_paths, variables_at_start
from mkldoctor.runtime.run_context import RunContext, RunSetting
from mkldoctor.runtime.verbose_setters import setters
from mkldoctor.sections import Component, Usage
from mkldoctor.target import Target


def mapped_here() -> tuple[str, ...]:
    return mapped_paths(Path("/proc/self/maps").read_bytes())


class CurrentProcess(RunObserver):
    """Notes the state at once, and thinks later. `early` are the files that were loaded before verbose mode was on."""

    def __init__(
        self, early: Set[str] = frozenset(), displaced: Collection[LibraryKey] = (), has_captured_children: bool = False
    ) -> None:
        self._early = early
        self._displaced = displaced  # those that log to a standard output that something else has taken over
        self._has_captured_children = has_captured_children
        self._flags = list(_framework_flags())
        self._is_eager = _is_paddle_eager()
        snapshot = ProcessSnapshot(os.path.realpath(sys.executable), mapped_here(), dict(os.environ))
        super().__init__(Target.open(python=sys.executable or None), [snapshot])

    @cached_property
    def context(self) -> RunContext:
        context = super().context
        settings = {**context.settings, **{flag.name: flag for flag in self._flags}}
        return context._replace(settings=settings, is_eager=self._is_eager)

    def capture_gap(self, wanted: Expectation, copies: Sequence[Component], usage: Usage | None) -> str | None:
        if wanted.library in self._displaced:
            return "something else took over standard output, where the verbose lines go"
        if wanted.library == "onednn" and self._has_captured_children and copies and not usage:
            return "it did not run in this process, and a child whose output is captured cannot be heard"
        names = VARIABLES_OF[wanted.library]
        if (usage and len(copies) == 1) or any(variables_at_start().get(name) in ("1", "2") for name in names):
            return None
        for copy in copies:
            path = self.describer.real(copy.path)
            # libmkl_rt stands for a core that either has a setter or has not been loaded yet.
            is_reachable = (copy.is_of("mkl") and copy.kind == "shared") or setters([path], wanted.library)
            if path in self._early and not is_reachable:
                return (
                    f"verbose mode can no longer be switched on in {path}, which reads its variable only once; "
                    f"start Python with {names[0]}=1"
                )
        return None


def _framework_flags() -> Iterator[RunSetting]:
    if (torch := sys.modules.get("torch")) and hasattr(torch, "backends"):
        yield RunSetting(TORCH_FLAG, str(torch.backends.mkldnn.enabled), inherited=False)
    if (paddle := sys.modules.get("paddle")) and hasattr(paddle, "get_flags"):
        for name in SWITCHES["paddle"].names:
            with suppress(ValueError):  # this release knows only the other name
                is_on = bool(paddle.get_flags(name)[name])
                if is_on or not means_off(os.environ.get(name, "0")):
                    yield RunSetting(name, str(is_on), inherited=False)


def _is_paddle_eager() -> bool:
    paddle = sys.modules.get("paddle")
    return bool(paddle and hasattr(paddle, "in_dynamic_mode") and paddle.in_dynamic_mode())

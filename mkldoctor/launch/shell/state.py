"""What a shell remembers, and how two possible states become one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Literal

from mkldoctor.formats.shell.syntax import Command
from mkldoctor.formats.unknown_text import result_of
from mkldoctor.launch.model import LauncherFile, Setting

BLANKS = " \t\n"
Status = bool | None  # whether a command succeeds; None if only running it would tell
Jump = Literal["exit", "return", "break", "continue"]


@dataclass
class State:
    cwd: str
    variables: dict[str, str]
    exported: set[str]
    name: str = "sh"  # $0
    arguments: list[str] = field(default_factory=list)
    arrays: dict[str, list[str]] = field(default_factory=dict)
    functions: dict[str, tuple[Command, LauncherFile]] = field(default_factory=dict)
    settings: dict[str, Setting] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # of pushd
    shadowed: dict[str, str | None] = field(default_factory=dict)  # by the running function's `local`
    exports_all: bool = False
    unseen: str = ""  # a placeholder for a command that may have set any variable
    output: str = ""
    status: Status = True
    jump: Jump | None = None

    @classmethod
    def starting(cls, cwd: str, variables: Mapping[str, str]) -> State:
        return cls(cwd, {**variables, "PWD": cwd, "IFS": BLANKS}, set(variables))

    @property
    def environment(self) -> dict[str, str]:
        return {name: value for name, value in self.variables.items() if name in self.exported}

    def copy(self) -> State:
        return State(**{name: copy(value) for name, value in vars(self).items()})

    def child(self) -> State:
        """A new process, which inherits only what is exported."""
        child = State.starting(self.cwd, self.environment)
        child.settings = {name: setting for name, setting in self.settings.items() if name in self.exported}
        child.unseen = self.unseen
        return child

    def unset(self, name: str) -> None:
        self.variables.pop(name, None)
        self.arrays.pop(name, None)
        self.exported.discard(name)

    def lose_track(self, command: str) -> None:
        """After a command such as `module load`, which may put anything on the search paths."""
        self.unseen = result_of(command)
        for name in ("PATH", "LD_LIBRARY_PATH"):
            self.variables[name] = ":".join(filter(None, (self.unseen, self.variables.get(name))))
            self.exported.add(name)


def joined(states: Sequence[State], reason: str) -> State:
    """What holds whichever of them is the real one. `reason` is what decides between them."""
    state, unknown = states[0], result_of(reason)
    for other in states[1:]:
        for name in state.variables.keys() | other.variables.keys():
            if state.variables.get(name) != other.variables.get(name):
                state.variables[name] = unknown
        for name in state.arrays.keys() | other.arrays.keys():
            if state.arrays.get(name) != other.arrays.get(name):
                state.arrays[name] = [unknown]
        state.exported |= other.exported
        state.functions = other.functions | state.functions
        state.settings = other.settings | state.settings
        state.unseen = state.unseen or other.unseen
        state.cwd = state.cwd if state.cwd == other.cwd else unknown
        state.output = state.output if state.output == other.output else unknown
        state.arguments = state.arguments if state.arguments == other.arguments else [unknown]
        state.status = state.status if state.status == other.status else None
    return state

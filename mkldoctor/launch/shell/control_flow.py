"""Branches and loops. Where a condition cannot be evaluated, both ways are followed and their states are joined."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from mkldoctor import limits
from mkldoctor.formats.shell import syntax
from mkldoctor.formats.shell.syntax import Block, Command
from mkldoctor.formats.unknown_text import is_known, result_of
from mkldoctor.fs import FileSystem
from mkldoctor.launch.model import LauncherFile, Span
from mkldoctor.launch.shell.conditions import Condition, any_of, matches, negated
from mkldoctor.launch.shell.expansion import WordExpander
from mkldoctor.launch.shell.state import Jump, State, Status, joined

_MAX_ROUNDS = 100  # a loop that goes on for longer waits for something, or restarts its program


class ControlFlow(ABC):
    def __init__(self, fs: FileSystem, state: State, subject: str) -> None:
        self.fs = fs
        self.state = state
        self.subject = subject
        self.source = LauncherFile("", "")
        self.last_command = Span(self.source, 0, 0)
        self.is_certain = True
        self.is_captured = False  # inside $(...)
        self._jumped: list[State] = []  # the ways that left a function or a loop, while another went on
        self._depth = 0
        self._steps = limits.Budget(limits.SHELL_STEPS)
        self._text = limits.Budget(limits.EXPANDED_TEXT)

    @abstractmethod
    def run_simple(self, command: syntax.Simple) -> None: ...

    @property
    def expand(self) -> WordExpander:
        return WordExpander(self.fs, self.state, self._output_of, lambda size: self._text.spend(size, self.subject))

    def run_all(self, commands: Iterable[Command]) -> None:
        for command in commands:
            self.run(command)
            if self.state.jump:
                break

    def run(self, command: Command) -> None:
        if self.state.jump:
            return
        self._steps.spend(1, self.subject)
        match command:
            case syntax.Simple():
                self.run_simple(command)
            case syntax.ShellFunction(name, body):
                self.state.functions[name] = body, self.source
            case syntax.Conditional(words):
                self.last_command = Span(self.source, words[0].start, words[-1].end) if words else self.last_command
                self.state.status = self._holds(words)
            case syntax.Arithmetic(written):
                for name in filter(written.__contains__, self.state.settings):
                    if self.state.variables.get(name, "").isdecimal():
                        self.state.variables[name] = result_of(written)
                self.state.status = None
            case _:
                with self.nested():
                    self._run_compound(command)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        limits.SHELL_DEPTH.enforce(self._depth, self.subject)
        yield
        self._depth -= 1

    @contextmanager
    def process(self, state: State) -> Iterator[None]:
        """A subshell or a child, of which only the output and the status come back."""
        outer, jumped = self.state, self._jumped
        self.state, self._jumped, state.output = state, [], outer.output
        yield
        outer.output, outer.status = self.state.output, self.state.status
        self.state, self._jumped = outer, jumped

    @contextmanager
    def catching(self, *jumps: Jump) -> Iterator[None]:
        """A function's or a loop's body, at whose end these jumps arrive."""
        earlier = len(self._jumped)
        yield
        ways = [self.state, *self._jumped[earlier:]]
        if arrived := [way for way in ways if way.jump in (None, *jumps)]:
            self._jumped[earlier:] = [way for way in ways if way.jump not in (None, *jumps)]
            self.state = joined(arrived, self.last_command.written)
            self.state.jump = None

    def _run_compound(self, command: Command) -> None:
        match command:
            case Block(commands, is_subshell=True):
                with self.process(self.state.copy()):
                    self.run_all(commands)
            case Block(commands):
                self.state.status = True
                self.run_all(commands)
            case syntax.Pipeline(commands, is_negated):
                self._pipeline(commands)
                self.state.status = negated(self.state.status) if is_negated else self.state.status
            case syntax.AndOr():
                self._and_or(command)
            case syntax.If(condition, then, otherwise):
                self.run(condition)
                self._branch(self.state.status, partial(self.run, then), partial(self.run, otherwise))
            case syntax.CaseClause(word, branches):
                self.last_command = Span(self.source, word.start, word.end)
                self._case(self.expand.text(word.parts), branches)
            case syntax.For() | syntax.While():
                with self.catching("break"):
                    self._for(command) if isinstance(command, syntax.For) else self._while(command)

    def _branch(self, status: Status, then: Callable[[], None], otherwise: Callable[[], None] = lambda: None) -> None:
        if status is None:
            self._any_way([(then, True), (otherwise, False)])
        else:
            (then if status else otherwise)()

    def _any_way(self, choices: list[tuple[Callable[[], None], Status]]) -> None:
        """Follow each, from the status that leads to it."""
        reason, before, was_certain = self.last_command.written, self.state, self.is_certain
        ways, self.is_certain = [], was_certain and len(choices) == 1
        for follow, status in choices:
            self.state = before.copy()
            self.state.status = status
            follow()
            ways.append(self.state)
        self.is_certain = was_certain
        going_on = [way for way in ways if not way.jump]
        self.state = joined(going_on, reason) if going_on else ways.pop()
        self._jumped += [way for way in ways if way.jump and way.jump != "exit"]

    def _and_or(self, last: syntax.AndOr) -> None:
        chain = [last]
        while isinstance(chain[-1].left, syntax.AndOr):
            chain.append(chain[-1].left)
        self.run(chain[-1].left)
        for _, operator, right in reversed(chain):
            if self.state.jump:
                break
            if operator == "&&":
                self._branch(self.state.status, partial(self.run, right))
            else:
                self._branch(self.state.status, lambda: None, partial(self.run, right))

    def _pipeline(self, commands: list[Command]) -> None:
        if len(commands) == 1:
            self.run(commands[0])
            return
        before = self.state.output
        for command in commands:
            self.state.output = before  # what a command prints goes to the next
            with self.process(self.state.copy()):
                self.run(command)

    def _case(self, text: str, branches: list[tuple[list[syntax.Word], Block]]) -> None:
        bodies = []
        for patterns, body in branches:
            status = any_of(matches(text, self.expand.pattern(pattern.parts)) for pattern in patterns)
            if status is not False:
                bodies.append(body)
            if status:
                break
        else:
            bodies.append(Block([]))
        self._any_way([(partial(self.run, body), True) for body in bodies])

    def _for(self, loop: syntax.For) -> None:
        for value in list(self.state.arguments) if loop.words is None else self.expand.fields(loop.words):
            self.state.variables[loop.name] = value
            self._round(loop.body)
            if self.state.jump:
                break

    def _while(self, loop: syntax.While) -> None:
        for _ in range(_MAX_ROUNDS):
            self.run(loop.condition)
            status, before = self.state.status, self.state.copy()
            self._branch(status, partial(self._round, loop.body))
            is_stuck = (before.variables, before.arguments) == (self.state.variables, self.state.arguments)
            if not status or self.state.jump or is_stuck:
                break

    def _round(self, body: Block) -> None:
        with self.catching("continue"):
            self.run(body)

    def _holds(self, words: list[syntax.Word]) -> Status:
        texts: list[str] = []
        for word in words:
            is_pattern = texts[-1:] in (["="], ["=="], ["!="])
            texts.append((self.expand.pattern if is_pattern else self.expand.text)(word.parts))
        return Condition(self.fs, self.state, has_patterns=True).holds(texts)

    def _output_of(self, body: Block) -> str:
        outer = self.state.output, self.is_captured, self.last_command
        self.state.output, self.is_captured = "", True
        with self.process(self.state.copy()):
            self.run(body)
        output = self.state.output
        self.state.output, self.is_captured, self.last_command = outer
        reads_a_file = any(
            isinstance(one, syntax.Simple) and not (one.words or one.assignments) for one in body.commands
        )
        return result_of("$(< file)") if reads_a_file and is_known(output) else output

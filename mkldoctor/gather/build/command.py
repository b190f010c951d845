"""Run a compiler or linker line for real, with all that it writes sent to a temporary folder."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mkldoctor.atlas.products import stem
from mkldoctor.atlas.symbols import family_of
from mkldoctor.elf import Binary
from mkldoctor.errors import InputError
from mkldoctor.facts.base import Fact
from mkldoctor.facts.build import Build, FailedCommand, Input, Link
from mkldoctor.facts.messages import Message
from mkldoctor.formats.flags import Line, driver_of
from mkldoctor.gather.build.enquiry import Compilation, Enquiry, Lacks
from mkldoctor.gather.build.errors import lacks_in
from mkldoctor.gather.build.kits import Kits
from mkldoctor.gather.build.needs import MATH_NAME, is_supplied, needs_by_family
from mkldoctor.gather.build.settings import shell_settings
from mkldoctor.gather.build.toolchain import Toolchain
from mkldoctor.gather.child import Ended, run_child
from mkldoctor.gather.messages.reader import Reader
from mkldoctor.target import Target

_NAMES_AN_OUTPUT = {"-o", "-MF", "-J", "-Wl,-Map", "-Map", "--output"}
_HOLDS_AN_OUTPUT = re.compile(r"(-o(?!penmp)|-MF|-J|--output=|-Wl,-o,|-Wp,-MM?D,|.*-(?:Map|dependency-file)[=,])[^,]+")
_MOST_ERROR_LINES = 4


class Attempt(NamedTuple):
    output: str
    facts: list[Fact]
    messages: list[Message]
    failure: FailedCommand | None


def attempt(target: Target, command: Sequence[str], seconds: float) -> Attempt:
    toolchain, kits = Toolchain(target), Kits(target)
    line = toolchain.parse(command, target.cwd)
    if not (driver_of(command) or (line.output and line.operands)):
        raise InputError(command[0], "not a compiler or linker; give a build's saved output to `mkldoctor explain`")
    link = toolchain.link(line if line.links else line._replace(operands=()))
    build = Build(kits.describer.setup, tuple(shell_settings(target.variables)), line.words)
    enquiry = Enquiry(toolchain, kits, build, link, [Compilation(line, line.sources)])
    with tempfile.TemporaryDirectory(prefix="mkldoctor-") as scratch:
        ended = run_child(_writing_to(scratch, line), {**target.variables, "LC_ALL": "C"}, seconds)
        if ended.status is None:
            raise InputError(command[0], f"did not finish in {seconds:g} seconds")
        if ended.status == 0:
            made = target.binaries.get(f"{scratch}/output") if line.links else None
            lacks = Lacks(needs=needs_by_family(_left_open(toolchain, link, made), link.name, line))
            facts = enquiry.facts(lacks, succeeded=True, dropped=_dropped(target, link, made))
            return Attempt(ended.output, list(facts), [], None)
    reader = Reader()
    for said in ended.output.splitlines():
        reader.feed(said)
    messages = reader.messages()
    facts = enquiry.facts(lacks_in(messages, link, line))
    return Attempt(ended.output, list(facts), messages, _failure(build, ended, messages))


def _writing_to(scratch: str, line: Line) -> list[str]:
    words = list(line.words[:1])
    for before, word in zip(line.words, line.words[1:], strict=False):
        joined = _HOLDS_AN_OUTPUT.match(word)
        option = before if before in _NAMES_AN_OUTPUT else joined[1] if joined else None
        if option is None:
            words.append(word)
            continue
        place = (
            scratch if option == "-J" else f"{scratch}/{'output' if re.search(r'-o(utput)?.?$', option) else 'aside'}"
        )
        if option == before:
            words.append(f"-Wl,{place}" if before.startswith("-Wl,") else place)
        elif joined:
            words.append(option + place + word[joined.end() :])
    if "fortran" in line.driver and line.sources and not any(word.startswith("-J") for word in words):
        words.append(f"-J{scratch}")
    if not any(f"{scratch}/output" in word for word in words):
        words += ["-o", f"{scratch}/output"] if line.links or len(line.sources) < 2 else ["-fsyntax-only"]
    return words


def _left_open(toolchain: Toolchain, link: Link, made: Binary | None) -> Iterator[str]:
    """A shared library links even with functions missing, and then fails when it is loaded."""
    if not made:
        return
    dropped = _dropped(toolchain.target, link, made)
    kept = link._replace(inputs=tuple(one for one in link.inputs if one not in dropped and not one.is_archive))
    for name in filter(MATH_NAME.match, made.symbols.imports):
        symbol = name.decode(errors="replace")
        if family_of(symbol) and not is_supplied(toolchain, kept, symbol):
            yield symbol


def _dropped(target: Target, link: Link, made: Binary | None) -> list[Input]:
    if not made:
        return []
    needed = set(map(stem, made.needed))
    shared = {one: target.binaries.get(one.path) for one in link.inputs if one.path and one.family}
    return [one for one, binary in shared.items() if binary and stem(binary.soname or one.stem) not in needed]


def _failure(build: Build, ended: Ended, messages: Sequence[Message]) -> FailedCommand:
    lines = ended.output.strip().splitlines()
    errors = [line for line in lines if re.search("error|undefined|cannot", line) and not line.startswith("collect2")]
    concerns_math = any(getattr(one, "family", None) or getattr(one, "is_math", False) for one in messages)
    return FailedCommand(build, ended.outcome, tuple((errors or lines)[:_MOST_ERROR_LINES]), concerns_math)

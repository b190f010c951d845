"""Run a compiler or linker line for real, with all that it writes sent to a temporary folder."""

from __future__ import annotations

import posixpath
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.errors import InputError
from mkldoctor.facts.base import Fact
from mkldoctor.facts.build import Build, FailedCommand, Link
from mkldoctor.facts.messages import Message
from mkldoctor.formats.flags import Line, driver_of
from mkldoctor.gather.build.enquiry import Compilation, Enquiry, Lacks, Outcome
from mkldoctor.gather.build.errors import lacks_in
from mkldoctor.gather.build.kits import Kits
from mkldoctor.gather.build.needs import dropped_by, left_open, needs_by_family
from mkldoctor.gather.build.settings import shell_settings
from mkldoctor.gather.build.toolchain import Toolchain
from mkldoctor.gather.child import Ended, run_child
from mkldoctor.gather.load.inspection import Inspection, Question
from mkldoctor.gather.messages.reader import Reader
from mkldoctor.loader import NotFound
from mkldoctor.target import Binaries, Target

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
        output = f"{scratch}/output"
        ended = run_child(_writing_to(scratch, line), {**target.variables, "LC_ALL": "C"}, seconds)
        if ended.status is None:
            raise InputError(command[0], f"did not finish in {seconds:g} seconds")
        if ended.status == 0:
            made = Binaries(target.fs).get(output) if line.links else None  # anew, since temporary files reuse inodes
            lacks = Lacks(needs=needs_by_family(left_open(toolchain, link, made), link.name, line))
            unreachable = _unreachable(target, link, output) if made and made.is_program else ()
            facts = enquiry.facts(lacks, Outcome(True, tuple(dropped_by(toolchain, link, made)), tuple(unreachable)))
            return Attempt(ended.output, list(facts), [], None)
    reader = Reader()
    for said in ended.output.splitlines():
        reader.feed(said)
    messages = reader.messages()
    lacks = lacks_in(messages, link, line)
    return Attempt(ended.output, list(enquiry.facts(lacks)), messages, _failure(build, ended, lacks))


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


def _unreachable(target: Target, link: Link, program: str) -> Iterator[str]:
    if not any(one.family for one in link.inputs) or any("ORIGIN" in folder for folder in link.line.run_folders):
        return  # $ORIGIN would stand for the temporary folder
    inspection = Inspection(replace(target, binaries=Binaries(target.fs)), Question(named=[program]))
    names = [one.name for run in inspection.runs for one in run.failures if isinstance(one, NotFound)]
    folders = dict.fromkeys(posixpath.dirname(one.path) for one in link.inputs if one.path and one.family)
    yield from filter(target.fs.is_file, (f"{folder}/{name}" for name in names for folder in folders))


def _failure(build: Build, ended: Ended, lacks: Lacks) -> FailedCommand:
    lines = ended.output.strip().splitlines()
    errors = [line for line in lines if re.search("error|undefined|cannot", line) and not line.startswith("collect2")]
    concerns_math = bool(lacks.headers or lacks.libraries or any(need.family for need in lacks.needs))
    return FailedCommand(build, ended.outcome, tuple((errors or lines)[:_MOST_ERROR_LINES]), concerns_math)

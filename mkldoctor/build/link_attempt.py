"""Run a compiler or linker line for real, with all that it writes sent to a temporary folder."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.build.facts import FailedLink, MathLink
from mkldoctor.build.link_facts import Compilation, LinkFacts, LinkProblems, LinkResult
from mkldoctor.build.link_loading import loading_facts, scan_as
from mkldoctor.build.link_probe import Doubt, doubts_about, plan_for
from mkldoctor.build.model import Build, Link, Vendor
from mkldoctor.build.probe import ProbePlan
from mkldoctor.build.run_paths import unreachable
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.settings import shell_settings
from mkldoctor.build.symbol_needs import dropped_by, left_open, needs_by_family
from mkldoctor.build.tool_errors import problems_in
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.child import ChildResult, run_child
from mkldoctor.cleanup import temporary_folder
from mkldoctor.errors import InputError
from mkldoctor.fact import Fact
from mkldoctor.formats.flags import CommandLine, driver_of
from mkldoctor.formats.fortran_source import is_fortran
from mkldoctor.load.scan import Scan
from mkldoctor.logs.message import Message
from mkldoctor.logs.reader import LogReader
from mkldoctor.sections import Probe
from mkldoctor.target import Binaries, Target

_NAMES_AN_OUTPUT = {"-o", "-MF", "-J", "-Wl,-Map", "-Map", "--output"}
_HOLDS_AN_OUTPUT = re.compile(r"(-o(?!penmp)|-MF|-J|--output=|-Wl,-o,|-Wp,-MM?D,|.*-(?:Map|dependency-file)[=,])[^,]+")
_MAX_ERROR_LINES = 4


class LinkAttempt(NamedTuple):
    output: str
    facts: list[Fact]
    messages: Sequence[Message] = ()
    failure: FailedLink | None = None
    loading: Sequence[Fact] = ()  # what the loader model says of the program that it made
    doubts: Sequence[Doubt] = ()
    plan: ProbePlan | Probe | None = None  # or the outcome, where it is known that no probe can run


def attempt(target: Target, command: Sequence[str], seconds: float) -> LinkAttempt:
    toolchain, sdks = Toolchain(target), SdkFinder(target)
    line = toolchain.parse(command, target.cwd)
    if not (driver_of(command) or (line.output and line.operands)):
        raise InputError(command[0], "not a compiler or linker; give a build's saved output to `mkldoctor explain`")
    link = toolchain.link(line if line.links else line._replace(operands=()))
    build = Build(sdks.describer.setup, tuple(shell_settings(target.variables)), line.argv)
    link_facts = LinkFacts(toolchain, sdks, build, link, [Compilation(line, line.sources)])
    with temporary_folder() as scratch:
        argv = _writing_to(scratch, line, link.compiler)
        result = run_child(argv, {**target.variables, "LC_ALL": "C", "TMPDIR": scratch}, seconds)
        if result.status is None:
            raise InputError(command[0], f"did not finish in {seconds:g} seconds")
        if result.status == 0:
            return _succeeded(link_facts, result.output, f"{scratch}/output")
    reader = LogReader(with_catalogue=False)
    for said in result.output.splitlines():
        reader.feed(said)
    messages = reader.messages()
    problems = replace(problems_in(messages, link, line), errors=result.output)
    return LinkAttempt(result.output, list(link_facts.facts(problems)), messages, _failure(build, result, problems))


def _succeeded(link_facts: LinkFacts, said: str, output: str) -> LinkAttempt:
    toolchain, link, target = link_facts.toolchain, link_facts.link, link_facts.toolchain.target
    made = Binaries(target.fs).get(output) if link.line.links else None  # anew, since temporary files reuse inodes
    problems = LinkProblems(needs=needs_by_family(left_open(toolchain, link, made), link.name, link.line))
    scan = _loaded(target, link, output) if made and made.is_program else None
    outcome = LinkResult(True, tuple(dropped_by(toolchain, link, made)), tuple(unreachable(scan, link) if scan else ()))
    facts: list[Fact] = list(link_facts.facts(problems, outcome))
    linking = next((fact for fact in facts if isinstance(fact, MathLink)), None)
    if not (made and linking):
        return LinkAttempt(said, facts)
    loading = loading_facts(scan) if scan else []
    doubts = list(doubts_about(linking, target.fs.read_bytes(output)))
    return LinkAttempt(said, facts, loading=loading, doubts=doubts, plan=plan_for(toolchain, linking, made))


def _writing_to(scratch: str, line: CommandLine, compiler: Vendor | None) -> list[str]:
    argv = list(line.argv[:1])
    for before, word in zip(line.argv, line.argv[1:], strict=False):
        joined = _HOLDS_AN_OUTPUT.match(word)
        option = joined[1] if joined else None
        if before in _NAMES_AN_OUTPUT:
            option = before
        if option is None:
            argv.append(word)
            continue
        place = (
            scratch if option == "-J" else f"{scratch}/{'output' if re.search(r'-o(utput)?.?$', option) else 'aside'}"
        )
        if option == before:
            argv.append(f"-Wl,{place}" if before.startswith("-Wl,") else place)
        elif joined:
            argv.append(option + place + word[joined.end() :])
    if any(map(is_fortran, line.sources)) and not any(word.startswith(("-J", "-module")) for word in argv):
        takes_module = compiler == "intel" or line.driver.startswith(("nv", "pg"))
        argv += ["-module", scratch] if takes_module else [f"-J{scratch}"]  # where .mod files go
    if not any(f"{scratch}/output" in word for word in argv):
        argv += ["-o", f"{scratch}/output"] if line.links or len(line.sources) < 2 else ["-fsyntax-only"]
    return argv


def _loaded(target: Target, link: Link, program: str) -> Scan | None:
    """The program in the loader model, as if it lay where the line would put it."""
    is_for_another_folder = any("ORIGIN" in folder for folder in link.line.run_folders)  # perhaps once installed
    if is_for_another_folder or not any(library.family for library in link.inputs):
        return None
    return scan_as(target, program, link.line.output or "a.out")


def _failure(build: Build, result: ChildResult, problems: LinkProblems) -> FailedLink:
    lines = result.output.strip().splitlines()
    errors = [line for line in lines if re.search("error|undefined|cannot", line) and not line.startswith("collect2")]
    concerns_math = bool(problems.headers or problems.libraries or any(need.family for need in problems.needs))
    return FailedLink(build, result.outcome, tuple((errors or lines)[:_MAX_ERROR_LINES]), concerns_math)

"""Find the commands behind the errors of a saved build log."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from mkldoctor.build.facts import BuildFact
from mkldoctor.build.link_facts import Compilation, LinkFacts
from mkldoctor.build.model import Build, LoggedCommand
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.settings import SWITCH, shell_settings
from mkldoctor.build.tool_errors import problems_in
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.formats.flags import CommandLine, driver_of, lenient_words, names_a_response_file
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.compiler import HeaderNotFound
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.target import Target

_PROGRESS = re.compile(r"^(\[[\d/ %]+\]|libtool: \w+:|\+|\$) *")
_ELSEWHERE = "/nonexistent"  # for the relative paths of a log that was not made here


def facts_in_log(target: Target, logged: Iterable[str], errors: Sequence[Message]) -> Iterator[BuildFact]:
    """`logged` are the commands before the first error, the nearest last."""
    toolchain, sdks = Toolchain(target), SdkFinder(target)
    lines = [line for text in logged for line in _commands(toolchain, text) if line.operands]
    if not (line := _failed(lines, errors)):
        return
    is_local = _is_here(toolchain, line)
    if not is_local:  # only the files themselves can say why one is not found
        errors = [error for error in errors if isinstance(error, UndefinedReferences)]
    if errors:
        culprit = line if line.sources else _compiled_by(lines, errors) or line
        settings = tuple(shell_settings(target.variables)) if is_local else ()
        build = Build(sdks.describer.setup if is_local else errors[0].setup, settings, LoggedCommand(line.argv))
        link = toolchain.link(line if line.links else line._replace(operands=()))
        link_facts = LinkFacts(toolchain, sdks, build, link, [Compilation(culprit, [])], is_local)
        yield from link_facts.facts(problems_in(errors, link, culprit))


def _commands(toolchain: Toolchain, text: str) -> Iterator[CommandLine]:
    cwd = toolchain.target.cwd
    for part in _PROGRESS.sub("", text).split(" && "):
        argv = lenient_words(part)
        if argv[:1] == ["cd"] and len(argv) == 2:
            cwd = toolchain.target.absolute(argv[1])
        elif driver_of(argv) and not any(map(names_a_response_file, argv)):
            line = toolchain.parse(argv, cwd)
            yield line if _is_here(toolchain, line) else toolchain.parse(argv, _ELSEWHERE)


def _is_here(toolchain: Toolchain, line: CommandLine) -> bool:
    own = (operand.name for operand in line.operands if not re.search(r"^-l|\.(a|so[.\d]*)$", operand.name))
    return any(map(toolchain.target.fs.is_file, own))


def _failed(lines: Sequence[CommandLine], errors: Sequence[Message]) -> CommandLine | None:
    """The last line that has a file which an error names, since a parallel build prints others in between."""
    if isinstance(errors[0], HeaderNotFound):
        candidates, names = [line for line in lines if line.sources], [errors[0].source or ""]
    else:
        candidates = [line for line in lines if line.links]
        names = [error.referrer_name for error in errors if isinstance(error, UndefinedReferences)]
    stems = [stem for name in names if (stem := posixpath.basename(name).partition(".")[0].removeprefix("lib"))]
    named = [line for line in candidates if any(stem in operand.word for stem in stems for operand in line.operands)]
    return next(reversed(named or candidates), None)


def _compiled_by(lines: Sequence[CommandLine], errors: Sequence[Message]) -> CommandLine | None:
    """The line that compiled the object which an error names; or else, one with MKL's switch."""
    compiles = [line for line in lines if not line.links]
    named = (
        line for line in compiles if any(posixpath.basename(line.output or "\0") in error.line for error in errors)
    )
    return next(named, None) or next((line for line in compiles if SWITCH in line.macros), None)

"""Find the commands behind the errors of a saved build log."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from mkldoctor.facts.base import Fact
from mkldoctor.facts.build import Build, BuildFact
from mkldoctor.facts.messages import UndefinedReferences
from mkldoctor.formats.flags import Line, driver_of, lenient_words
from mkldoctor.gather.build.enquiry import Compilation, Enquiry
from mkldoctor.gather.build.errors import lacks_in
from mkldoctor.gather.build.kits import Kits
from mkldoctor.gather.build.toolchain import Toolchain
from mkldoctor.target import Target

_PROGRESS = re.compile(r"^(\[[\d/ %]+\]|libtool: \w+:|\+|\$) *")


def facts_in_log(links: Sequence[str], compiles: Sequence[str], messages: Sequence[Fact]) -> Iterator[BuildFact]:
    """`links` are the lines before the first error, the nearest last. The log may be from another machine."""
    errors = [one for one in messages if isinstance(one, UndefinedReferences)]
    target = Target.open()
    target = target.with_variables(dict.fromkeys(("CPATH", "LIBRARY_PATH")))
    toolchain = Toolchain(target)
    commands = [line for text in links for line in _commands(toolchain, text) if line.links and line.operands]
    if not (errors and commands):
        return
    line = next((line for line in reversed(commands) if any(_uses(line, error) for error in errors)), commands[-1])
    compiled = [one for text in compiles for one in _commands(toolchain, text)]
    culprit = line if line.sources else _compiled_by(compiled, errors) or line
    build = Build(errors[0].setup, (), line.words)
    link = toolchain.link(line)
    enquiry = Enquiry(toolchain, Kits(target), build, link, [Compilation(culprit, [])], is_local=False)
    yield from enquiry.facts(lacks_in(errors, link, culprit))


def _commands(toolchain: Toolchain, text: str) -> Iterator[Line]:
    cwd = "/nonexistent"  # relative paths are not this folder's
    for part in _PROGRESS.sub("", text).split(" && "):
        words = lenient_words(part)
        if words[:1] == ["cd"] and len(words) == 2:
            cwd = words[1]
        elif driver_of(words):
            yield toolchain.parse(words, cwd)


def _uses(line: Line, error: UndefinedReferences) -> bool:
    name = error.referrer_name.partition(".")[0].removeprefix("lib")
    return bool(name) and any(name in operand.word for operand in line.operands)


def _compiled_by(lines: Sequence[Line], errors: Sequence[UndefinedReferences]) -> Line | None:
    """The line that compiled the object which an error names; or for an archive's member, one with MKL's switch."""
    named = (line for line in lines if any(posixpath.basename(line.output or "?") in error.line for error in errors))
    return next(named, None) or next((line for line in lines if "USE_MKL" in line.macros), None)

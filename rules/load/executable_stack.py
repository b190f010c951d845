"""A library asks for an executable stack, which glibc 2.41 and later refuse to `dlopen`.

The loader says `cannot enable executable stack as shared object requires: Invalid argument`, typically after an
unpinned base image moved on. The mark is nearly always an accident of assembly code with no `.note.GNU-stack`.

Clear the mark with patchelf 0.18 or later, or upgrade the package to a release without it.
"""

from mkldoctor.actions import EditElf, Run
from mkldoctor.facts.load import ExecutableStackRefused
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import advice, paths, pins
from mkldoctor.text import command_line

rule = Rule(__name__)


@rule.on(ExecutableStackRefused)
def refused(fact: ExecutableStackRefused) -> Finding:
    owner = fact.needed_by[0].owner
    edits = [EditElf(file.real_path, clear_executable_stack=True) for file in fact.needed_by]
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.needed_by[0].name} asks for an executable stack, which {fact.libc} refuses",
        evidence=[f"{file.path} is marked as needing one" for file in fact.needed_by],
        fixes=[
            paths.patch(fact.setup, "clear the mark", edits),
            owner
            and fix(f"upgrade {owner.pin.name}", Run(command_line(pins.upgrade(owner.installer, owner.pin.name)))),
        ],
        cautions=[advice.NO_NEW_GLIBC],
    )

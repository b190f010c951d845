"""A library asks for an executable stack, which glibc 2.41 and later refuse to `dlopen`.

The loader says `cannot enable executable stack as shared object requires: Invalid argument`, typically after an
unpinned base image moved on. The mark is nearly always an accident of assembly code with no `.note.GNU-stack`.

Clear the mark with patchelf 0.18 or later, or upgrade the package to a release without it.
"""

import posixpath

from mkldoctor.actions import EditElf, Install, Pin, Run
from mkldoctor.facts.load import ExecutableStackRefused
from mkldoctor.facts.load_messages import StackRefused
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import advice, paths, pins, unseen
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


@rule.on(StackRefused)
def said_to_be_refused(fact: StackRefused) -> Finding:
    name, path = fact.name or "a library", posixpath.normpath(fact.file or "")
    get_tool = [Install(installer, (Pin("patchelf"),)) for installer in unseen.installers(fact.clues)[:1]]
    clear = 'cp -p "$found" "$found.new" && patchelf --clear-execstack "$found.new" && mv -f "$found.new" "$found"'
    edit = EditElf(path, clear_executable_stack=True) if "/" in path else unseen.with_found(fact, name, clear)
    return rule.finding(
        fact,
        f"{name} asks for an executable stack, which "
        f"{'SELinux refuses' if fact.by_policy else 'glibc 2.41 and later refuse'}",
        evidence=[
            unseen.tell("ausearch -m avc -ts recent", "shows an execstack denial")
            if fact.by_policy
            else unseen.tell("ldd --version", "shows 2.41 or later, as when an unpinned base image moved to Debian 13"),
            "The mark is nearly always an accident of the build, so clearing it is safe.",
        ],
        fixes=[
            fix("clear the mark", *get_tool, edit) if fact.file else None,
            unseen.upgrade(fact.clues, unseen.package_of(fact), "to a release without the mark")
            or fix(f"upgrade the package that {name} came with"),
        ],
        cautions=["Do not turn SELinux off for one file." if fact.by_policy else advice.NO_NEW_GLIBC],
    )

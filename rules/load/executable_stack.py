"""A library asks for an executable stack, which glibc 2.41 and later refuse to `dlopen`.

The loader says `cannot enable executable stack as shared object requires: Invalid argument`, typically after an
unpinned base image moved on. The mark is nearly always an accident of assembly code with no `.note.GNU-stack`.

Clear the mark with patchelf 0.18 or later, or upgrade the package to a release without it.
"""

import posixpath

from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.packages import Install
from mkldoctor.atlas.packages import PATCHELF, Pin
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import ExecutableStackRefused
from mkldoctor.logs.messages.unusable_library import StackRefused
from mkldoctor.rules import cautions
from mkldoctor.rules.fixes import installs, search_path, variables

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
            search_path.patch(fact.setup, "clear the mark", edits),
            installs.upgrade(owner),
        ],
        cautions=[cautions.NO_NEW_GLIBC],
    )


@rule.on(StackRefused)
def said_to_be_refused(fact: StackRefused) -> Finding:
    name, path = fact.name or "a library", posixpath.normpath(fact.file or "")
    get_tool = Install(fact.setup.installers()[0], (Pin(PATCHELF),), within=search_path.RECENT_PATCHELF)
    edit = EditElf(path, clear_executable_stack=True, lookup=None if "/" in path else variables.nearest(fact, name))
    return rule.finding(
        fact,
        f"{name} asks for an executable stack, which "
        f"{'SELinux refuses' if fact.by_policy else 'glibc 2.41 and later refuse'}",
        evidence=[
            Evidence.check_by("ausearch -m avc -ts recent", "shows an execstack denial")
            if fact.by_policy
            else Evidence.check_by(
                "ldd --version", "shows 2.41 or later, as when an unpinned base image moved to Debian 13"
            ),
            "The mark is nearly always an accident of the build, so clearing it is safe.",
        ],
        fixes=[
            fix("clear the mark", get_tool, edit) if fact.file else None,
            installs.upgrade(installs.owner_of_module(fact.setup, fact.package), "to a release without the mark")
            or fix(f"upgrade the package that {name} came with"),
        ],
        cautions=["Do not turn SELinux off for one file." if fact.by_policy else cautions.NO_NEW_GLIBC],
    )

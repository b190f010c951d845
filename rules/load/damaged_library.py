"""A library is empty, cut short, or not the file that its package installed.

A full disk or a broken download leaves such files. The loader says `file too short` or `invalid ELF header`; when only
the end is missing, the program dies of a bus error with no message at all. A damaged file ends the search, even if a
sound copy comes later.

Check the free space, and reinstall the package by force.
"""

from mkldoctor.actions import Run
from mkldoctor.facts.load import DamagedLibrary, WrongCopy
from mkldoctor.finding import Finding, fix
from mkldoctor.loader import Step
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import paths, pins, wording
from mkldoctor.text import command_line

rule = Rule(__name__)


@rule.on(DamagedLibrary)
def unloadable(fact: DamagedLibrary) -> Finding:
    library, setup = fact.library, fact.setup
    on_library_path = fact.route.step == Step.LIBRARY_PATH
    return rule.finding(
        fact,
        f"{fact.headline}: {library.path} is {fact.reason}",
        evidence=[
            f"{fact.requesters_need} it, and the loader finds it through {fact.route}"
            if fact.needed_by[0].path != library.path
            else None,
            f"it belongs to {library.owner}" if library.owner else None,
            *(f"✓ {copy} is sound" for copy in fact.intact),
        ],
        fixes=[
            pins.reinstall(library.owner),
            fix(
                f"take {fact.route.entry} off the library path",
                paths.take_out(setup, "LD_LIBRARY_PATH", [fact.route.entry]),
            )
            if on_library_path
            else None,
            *(one for copy in fact.intact for one in paths.reach(setup, fact.needed_by, copy.folder)),
            fix("set the damaged file aside", Run(command_line(["mv", library.path, f"{library.path}.damaged"])))
            if fact.intact and not library.owner
            else None,
            None if library.owner else fix(f"copy or build {library.name} again"),
        ],
    )


@rule.on(WrongCopy)
def overwritten(fact: WrongCopy) -> Finding | None:
    if not (fact.loaded and fact.loaded.altered):
        return None
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.loaded.path} is not the file that {fact.loaded.owner} installed",
        evidence=[
            fact.need,
            wording.winner(fact),
            "its size differs from the package's record",
        ],
        fixes=[pins.reinstall(fact.loaded.owner)],
        likelihood=75,
    )

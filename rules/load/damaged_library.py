"""A library is empty, cut short, or not the file that its package installed.

A full disk or a broken download leaves such files. The loader says `file too short` or `invalid ELF header`; when only
the end is missing, the program dies of a bus error with no message at all. A damaged file ends the search, even if a
sound copy comes later.

Check the free space, and reinstall the package by force.
"""

import posixpath

from mkldoctor.actions.files import Command
from mkldoctor.atlas import mkl
from mkldoctor.atlas.packages import MKL
from mkldoctor.atlas.products import is_math_library
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import DamagedLibrary, WrongCopy
from mkldoctor.loader.outcomes import Step
from mkldoctor.logs.messages.unusable_library import NotALibrary
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs, search_path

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
            f"it is a link to {library.real_path}" if posixpath.basename(library.real_path) != library.name else None,
            f"it belongs to {library.owner}" if library.owner else None,
            *(Evidence.right(f"{copy} is sound") for copy in fact.intact),
        ],
        fixes=[
            installs.reinstall(library.owner),
            fix(
                f"take {fact.route.entry} off the library path",
                search_path.take_out(setup, "LD_LIBRARY_PATH", [fact.route.entry]),
            )
            if on_library_path
            else None,
            *(option for copy in fact.intact for option in search_path.reach(setup, fact.needed_by, copy.folder)),
            fix("set the damaged file aside", Command(("mv", library.path, f"{library.path}.damaged")))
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
            load_evidence.winner(fact),
            "its size differs from the package's record",
        ],
        fixes=[installs.reinstall(fact.loaded.owner)],
    )


@rule.on(NotALibrary)
def said_to_be_unloadable(fact: NotALibrary) -> Finding:
    owner = None
    if "-packages/" in posixpath.normpath(fact.file or ""):
        owner = installs.owner_of_module(fact.setup, fact.package)
    elif mkl.is_part(fact.name) and fact.setup.prefix:
        owner = installs.guessed_owner(fact.setup, MKL)
    path = checks.path_of(fact)
    return rule.finding(
        fact,
        f"{fact.file} is damaged or cut short, or is no Linux library",
        evidence=[
            path
            and Evidence.check_by(f"file -L {path}; df -h {path}", "shows what it is, and whether the disk is full"),
            None if is_math_library(fact.name) else "This has nothing to do with MKL, oneDNN, BLAS or OpenMP.",
        ],
        fixes=[
            installs.reinstall(owner),
            fix(f"get {fact.name} again; a copy through Windows, zip or Git without LFS turns links into small files"),
        ],
    )

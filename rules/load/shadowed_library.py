"""Several copies of a library share a name, and the wrong one wins.

The loader takes the first that it meets: one that is already loaded, then `LD_PRELOAD`, RPATH, `LD_LIBRARY_PATH`,
RUNPATH, `ld.so.cache` and the default folders. If that copy is older or newer than the one the program was built with,
the load ends in `undefined symbol` or `version ... not found`.

Let the matching copy come first. An RPATH outranks `LD_LIBRARY_PATH`, so there only editing the file helps. Installing
the newest release system-wide just adds one more copy.
"""

from collections.abc import Iterator

from mkldoctor.actions import EditElf
from mkldoctor.facts.base import Library
from mkldoctor.facts.load import MissingSymbols, WrongCopy
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.loader import Route, Step
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import paths, wording

rule = Rule(__name__)


@rule.on(WrongCopy)
def better_copy_loses(fact: WrongCopy) -> Finding | None:
    if not (fact.loaded and fact.route and fact.better):
        return None
    return rule.finding(
        fact,
        f"{fact.headline}: it gets the wrong {fact.loaded.name}, from {fact.loaded.folder}",
        evidence=[
            fact.need,
            wording.winner(fact),
            *(f"✓ {copy} lacks nothing" for copy in fact.better),
            wording.history(fact) if isinstance(fact, MissingSymbols) else None,
        ],
        fixes=[one for copy in fact.better for one in _let_win(fact, fact.route, copy)],
        likelihood=80 if not fact.loaded.altered else 60,
    )


def _let_win(fact: WrongCopy, route: Route, copy: Library) -> Iterator[Fix | None]:
    setup = fact.setup
    if route.step == Step.PRELOAD:
        yield fix("stop preloading the other copy", paths.take_out(setup, "LD_PRELOAD", [route.entry]))
    if route.step == Step.LIBRARY_PATH:
        reorder = fix(f"let the copy in {copy.folder} win", paths.put_first(setup, copy.folder))
        drop = fix(f"take {route.entry} off the library path", paths.take_out(setup, "LD_LIBRARY_PATH", [route.entry]))
        is_private = copy.folder in paths.library_path(setup) or "-packages/" in copy.folder
        yield from (reorder, drop) if is_private else (drop,)
    if route.holder and (holder := fact.holder):
        yield paths.patch(
            setup, f"make {holder.name} look in {copy.folder} first", [paths.searching_first(holder, copy.folder)]
        )
    yield from paths.reach(setup, fact.needed_by, copy.folder)
    edits: list[EditElf] = [paths.searching_first(file, copy.folder, as_rpath=True) for file in fact.needed_by]
    yield paths.patch(setup, f"give {fact.needed_by[0].name} an RPATH, which outranks the library path", edits)
    yield fix(f"load {copy.path} before anything else", setup.export("LD_PRELOAD", copy.path), last_resort=True)

"""The processes in which a package opens a math library by name."""

from __future__ import annotations

from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.elf import ElfError
from mkldoctor.load.by_name.attempts import Attempts
from mkldoctor.load.by_name.expressions import RaisedError, UndecidedError
from mkldoctor.load.by_name.modules import Modules
from mkldoctor.load.by_name.statements import ImportFollower
from mkldoctor.load.library_names import any_of, plain
from mkldoctor.load.roots import Planner, Root
from mkldoctor.load.simulate import Simulator
from mkldoctor.target import Target


def root_of_import(top: str, target: Target, planner: Planner, simulator: Simulator) -> Root | None:
    """`import` of a top-level package or module, with the libraries that it surely opens. None if there are none."""
    modules = Modules(target.fs, top)
    root = planner.with_ctypes(top).importing(modules.name)
    if not (modules.is_small and root.program):
        return None
    try:
        attempts = Attempts(simulator.run(root).process)
    except (OSError, ElfError):
        return None
    failing = []
    try:
        ImportFollower(modules, attempts, target.variables).module(modules.name)
    except (UndecidedError, RecursionError):
        pass
    except RaisedError:
        # Earlier attempts at another library may have been optional.
        last = [stem(plain(opening.path)) for opening in attempts.refused[-1:]]
        if refused := [opening for opening in attempts.refused if stem(plain(opening.path)) in last]:
            failing = [any_of(refused)]
    openings = (*attempts.opened, *failing)
    uses_math = any(is_math_library(opening.path) for opening in openings)
    return root._replace(openings=(*root.openings, *openings)) if uses_math else None

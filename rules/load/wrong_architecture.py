"""The only copy on the search path is for another machine: 32-bit instead of 64-bit, or x86-64 instead of Arm.

The loader passes over such a file. It then says `wrong ELF class`, or, for another processor, that there is no such
file.

Point the search path at the right copy; old MKL installations have `lib/ia32` beside `lib/intel64`. MKL exists only for
x86, so on other processors use OpenBLAS builds.
"""

import posixpath

from mkldoctor.facts.load import MissingLibrary
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.loader import Route, Step
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import paths, pins, wording

rule = Rule(__name__)


@rule.on(MissingLibrary)
def for_another_machine(fact: MissingLibrary) -> Finding | None:
    # The cache lists the 32-bit libraries of a multilib system by design.
    foreign = [entry for entry in fact.foreign if entry[2].step not in (Step.CACHE, Step.DEFAULT)]
    if not foreign or not fact.architecture:
        return None
    path, architecture, route = foreign[0]
    is_x86_64 = fact.architecture.machine == "x86-64"
    candidates = pins.sufficient("mkl", fact.names, fact.symbols) if is_x86_64 else []
    return rule.finding(
        fact,
        f"{fact.headline}: {path} is {architecture}, and the process is {fact.architecture}",
        evidence=[
            wording.wants(fact),
            f"✗ {path} is found through {route}, and passed over",
            *(f"✓ {copy} is {fact.architecture}" for copy in fact.elsewhere),
        ],
        fixes=[
            *(_swap(fact, route, copy.folder) for copy in fact.elsewhere),
            *(one for copy in fact.elsewhere for one in paths.reach(fact.setup, fact.needed_by, copy.folder)),
            *pins.install_and_reach(fact.setup, candidates, fact.needed_by),
            fix(f"get a build of {posixpath.basename(path)} for {fact.architecture}"),
        ],
        likelihood=80,
    )


def _swap(fact: MissingLibrary, route: Route, folder: str) -> Fix | None:
    if route.step != Step.LIBRARY_PATH:
        return None
    entries = [folder if entry == route.entry else entry for entry in paths.library_path(fact.setup)]
    return fix(f"name the {fact.architecture} folder instead", fact.setup.export("LD_LIBRARY_PATH", ":".join(entries)))

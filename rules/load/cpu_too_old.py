"""A file is built for a newer x86-64 level than this CPU has.

A compiler can mark a file as needing x86-64-v2, v3 (AVX2) or v4 (AVX-512). From 2.33, glibc checks the mark and stops
with `CPU ISA level is lower than required`. The file is sound, so reinstalling it changes nothing. A virtual machine
may hide instructions that its host has.

Use a build for a lower level, or a CPU that has this one.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import DamagedLibrary
from mkldoctor.loader.outcomes import IsaLevelTooHigh, Step
from mkldoctor.rules.fixes import search_path

rule = Rule(__name__)


@rule.on(DamagedLibrary)
def marked_too_high(fact: DamagedLibrary) -> Finding | None:
    if not isinstance(reason := fact.reason, IsaLevelTooHigh):
        return None
    library, route = fact.library, fact.route
    reached = f"x86-64-v{reason.reached}" if reason.reached > 1 else "x86-64"
    variable = route.step.value if route.step in (Step.LIBRARY_PATH, Step.PRELOAD) else None
    return rule.finding(
        fact,
        f"{fact.headline}: {library.path} is built for x86-64-v{reason.needed}, and this CPU reaches only {reached}",
        evidence=[
            "glibc refuses it with: CPU ISA level is lower than required",
            f"{fact.requesters_need} it, and the loader finds it through {route}"
            if fact.needed_by[0].path != library.path
            else None,
            f"it belongs to {library.owner}" if library.owner else None,
        ],
        fixes=[
            fix(f"take {route.entry} out of {variable}", search_path.take_out(fact.setup, variable, [route.entry]))
            if variable
            else None,
            *(option for copy in fact.intact for option in search_path.reach(fact.setup, fact.needed_by, copy.folder)),
            fix(f"get or make a build of {library.name} for -march={reached}"),
            fix("in a virtual machine, pass the host's CPU model through"),
        ],
    )

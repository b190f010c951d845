"""The library is on the machine, but not where the loader looks.

pip puts MKL in the environment's `lib` folder, oneAPI needs its `setvars.sh`, and a source build leaves its libraries
in the build tree. The loader searches none of these unless the program records the folder (an RPATH or RUNPATH) or
`LD_LIBRARY_PATH` names it.

Put the folder on `LD_LIBRARY_PATH`, or link with `-Wl,-rpath,FOLDER` so that no variable is needed. A conda
environment's `lib` does not belong on `LD_LIBRARY_PATH`: it would replace the libraries of every other program.
"""

from mkldoctor.facts.load import MissingLibrary
from mkldoctor.finding import Finding
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import advice, paths, wording

rule = Rule(__name__)


@rule.on(MissingLibrary)
def elsewhere(fact: MissingLibrary) -> Finding | None:
    if not fact.elsewhere:
        return None
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.names[0]} is in {fact.elsewhere[0].folder}, where the loader does not look",
        evidence=[wording.wants(fact), wording.looked_in(fact), *(f"✓ {copy} is there" for copy in fact.elsewhere)],
        fixes=[fix for copy in fact.elsewhere for fix in paths.reach(fact.setup, fact.needed_by, copy.folder)],
        cautions=[advice.NO_SYSTEM_COPY],
        likelihood=60,
    )

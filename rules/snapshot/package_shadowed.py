"""In BAD, Python takes a package that uses a math library from another folder than the environment.

`PYTHONPATH` comes before an environment's own packages, and so does `~/.local` unless it is a virtualenv. The copy
there may be another release, or be built for another Python, and installing into the environment changes nothing.

Take that folder off Python's path.
"""

from mkldoctor.actions.computed_variables import RemoveFromPath
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.snapshot.facts import ShadowedImporters
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ShadowedImporters)
def from_another_folder(fact: ShadowedImporters) -> Finding:
    first = fact.shadows[0]
    if first.found_through == "PYTHONPATH":
        cure = fix(f"take {first.entry} off PYTHONPATH", RemoveFromPath("PYTHONPATH", first.entry))
    else:
        cure = fix("have Python leave the user site out", fact.bad.setup.export("PYTHONNOUSERSITE", "1"))
    return rule.finding(
        fact,
        f"{fact.bad.name} imports {listed([shadow.name for shadow in fact.shadows])} from {first.entry} "
        f"({first.found_through}), and {fact.good.name} from its environment",
        fixes=[cure],
    )

"""`PYTHONPATH` brings a NumPy, SciPy or PyTorch that was built for another release of Python.

`PYTHONPATH` comes before an environment's own packages, and an environment module or a script often sets it. Python
passes over extension modules that carry another release's tag, so the import reports one of them as missing.

Take that folder off `PYTHONPATH`. Reinstalling the package into the environment changes nothing.
"""

from mkldoctor.actions.computed_variables import RemoveFromPath
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import ForeignPackages
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ForeignPackages)
def on_the_python_path(fact: ForeignPackages) -> Finding:
    summary = f"take {fact.entry} off PYTHONPATH"
    if fact.not_installed:
        cure = fix(f"use Python {fact.built_for}; or {summary}, and install {listed(fact.not_installed)} here")
    else:
        cure = fix(summary, RemoveFromPath("PYTHONPATH", fact.entry))
    return rule.finding(
        fact,
        f"import {fact.modules[0]} will fail: PYTHONPATH brings a copy for Python {fact.built_for}, "
        f"and this is Python {fact.python}",
        evidence=[
            Evidence.wrong(f"{fact.file} is for Python {fact.built_for}"),
            f"the same goes for {listed(fact.modules[1:])}" if fact.modules[1:] else None,
        ],
        fixes=[cure],
    )

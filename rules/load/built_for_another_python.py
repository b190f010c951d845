"""`PYTHONPATH` brings a numerical package that was built for another release of Python.

`PYTHONPATH` comes before an environment's own packages, and an environment module or a script often sets it. Python
passes over extension modules that carry another release's tag, so the import reports one of them as missing. NumPy,
SciPy, scikit-learn, PyTorch, Numba, numexpr, mkl-service, mkl_fft and mkl_random are looked at; another package may
work without its extensions.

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
    first, entries = fact.copies[0], list(dict.fromkeys(copy.entry for copy in fact.copies))
    summary = f"take {listed([entry or 'the empty entry' for entry in entries])} off PYTHONPATH"
    if fact.not_installed:
        cure = fix(f"use Python {first.built_for}; or {summary}, and install {listed(fact.not_installed)} here")
    else:
        cure = fix(summary, *(RemoveFromPath("PYTHONPATH", entry) for entry in entries))
    return rule.finding(
        fact,
        f"import {first.module} will fail: PYTHONPATH brings a copy for Python {first.built_for}, "
        f"and this is Python {fact.python}",
        evidence=[Evidence.wrong(f"{copy.file} is for Python {copy.built_for}") for copy in fact.copies],
        fixes=[cure],
    )

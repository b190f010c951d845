"""Python finds a copy of a numerical package that was built for another release of Python.

`PYTHONPATH` comes before an environment's own packages, and an environment module or a script often sets it. A `.pth`
file, or folders that were copied from another environment, do the same. Python passes over extension modules that carry
another release's tag, so the import reports one of them as missing. NumPy, SciPy, scikit-learn, PyTorch, Numba,
numexpr, mkl-service, mkl_fft and mkl_random are looked at; another package may work without its extensions.

Take that folder off `PYTHONPATH`, or else install the package with this Python.
"""

from functools import reduce

from mkldoctor.actions.computed_variables import RemoveFromPath
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.load.facts import ForeignPackages
from mkldoctor.rules.fixes import installs
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ForeignPackages)
def passed_over(fact: ForeignPackages) -> Finding:
    first = fact.copies[0]
    source = "Python finds" if first.entry is None else "PYTHONPATH brings"
    return rule.finding(
        fact,
        f"import {first.module} will fail: {source} a copy for Python {first.built_for}, "
        f"and this is Python {fact.python}",
        evidence=[Evidence.wrong(f"{copy.file.path} is for Python {copy.built_for}") for copy in fact.copies],
        fixes=[_cure(fact)],
    )


def _cure(fact: ForeignPackages) -> Fix:
    entries = list(dict.fromkeys(copy.entry for copy in fact.copies if copy.entry is not None))
    taking_off = f"take {listed([entry or 'the empty entry' for entry in entries])} off PYTHONPATH"
    removal = [fix(taking_off, *(RemoveFromPath("PYTHONPATH", entry) for entry in entries))] if entries else []

    installed = [copy for copy in fact.copies if copy.entry is None]
    reinstalls = [step for copy in installed if (step := installs.reinstall(copy.file.owner))]
    leaves_a_sound_copy = set(fact.without_a_sound_copy) <= {copy.module for copy in installed}
    if len(reinstalls) == len(installed) and leaves_a_sound_copy:
        return reduce(Fix.then, [*removal, *reinstalls])

    modules = listed(fact.without_a_sound_copy or [installed[0].module])
    installing = f"install {modules} with this Python{', by force' if installed else ''}"
    by_hand = f"{taking_off}, and {installing}" if entries else installing
    return fix(f"use Python {fact.copies[0].built_for}; or {by_hand}")

"""`import mkl` fails, or Anaconda's NumPy warns that `mkl-service package failed to import`.

The Python module `mkl` comes from the package `mkl-service`; the package `mkl` holds only libraries. Where it is
installed and still fails, the environment was not activated, or MKL's libraries do not load.

Install `mkl-service`, or run `python -c 'import mkl'` to see the real error.
"""

from mkldoctor.actions import Run
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.run_messages import MklServiceMissing
from mkldoctor.rules.fixes import from_log

rule = Rule(__name__)


@rule.on(MklServiceMissing)
def not_importable(fact: MklServiceMissing) -> Finding:
    probe = f"{from_log.python(fact.clues)} -c 'import mkl' 2>&1 | mkldoctor explain -"
    is_warning = "mkl-service" in fact.line
    return rule.finding(
        fact,
        "the Python module mkl, which comes from the package mkl-service, cannot be imported",
        fixes=[
            *from_log.install(fact.clues, {"pypi": "mkl-service", "conda": "mkl-service"}),
            fix("if it is installed, see why it fails", Run(probe)) if is_warning else None,
        ],
        severity="warning" if is_warning else "error",
    )

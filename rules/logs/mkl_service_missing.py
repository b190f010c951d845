"""`import mkl` fails, or Anaconda's NumPy warns that `mkl-service package failed to import`.

The Python module `mkl` comes from the package `mkl-service`; the package `mkl` holds only libraries. Where it is
installed and still fails, the environment was not activated, or MKL's libraries do not load.

Install `mkl-service`, or run `python -c 'import mkl'` to see the real error.
"""

from dataclasses import dataclass

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.atlas.packages import MKL_SERVICE
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable
from mkldoctor.rules.fixes import installs

rule = Rule(__name__)
patterns = PatternTable()


@dataclass(frozen=True)
class MklServiceMissing(Message):
    """The Python module `mkl` did not import."""

    has_one_cause = True

    is_warning: bool  # NumPy goes on without it

    @property
    def is_aside(self) -> bool:
        return True


patterns.means(
    MklServiceMissing(is_warning=True),
    "mkl-service",
    r"mkl-service (?:package )?failed to import",
    "UserWarning: mkl-service package failed to import, therefore Intel(R) MKL initialization is not assured",
)
patterns.means(
    MklServiceMissing(is_warning=False),
    "module named",
    r"module named '?mkl'?$",
    "ModuleNotFoundError: No module named 'mkl'",
)


@rule.on(MklServiceMissing)
def not_importable(fact: MklServiceMissing) -> Finding:
    probe = Diagnostic(("mkldoctor", "check", "--python", fact.setup.python, "--import", "mkl"))
    return rule.finding(
        fact,
        "the Python module mkl, which comes from the package mkl-service, cannot be imported",
        fixes=[
            *installs.install(fact.setup, MKL_SERVICE),
            fix("if it is installed, see why it fails", probe) if fact.is_warning else None,
        ],
        severity="warning" if fact.is_warning else "error",
    )

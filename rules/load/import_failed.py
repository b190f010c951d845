"""A real import raised an error, crashed or hung, and no library explains it.

`check --import` imports in a child process. When that fails although every library resolves, the cause lies in code
that runs during the import, and the child's last words are the best lead.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import FailedImport

rule = Rule(__name__)


@rule.on(FailedImport)
def unexplained(fact: FailedImport) -> Finding:
    return rule.finding(
        fact,
        f"import {fact.module} {fact.outcome}",
        evidence=[*fact.last_lines, "mkldoctor could not trace this to an MKL, oneDNN, BLAS or OpenMP library."],
        fixes=[
            fix("give it more time with --timeout, if it is merely slow") if fact.timed_out else None,
            fix("see where it stops", fact.command),
        ],
    )

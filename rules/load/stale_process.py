"""A running process holds a library that has since been deleted or replaced on disk.

It goes on with the old copy. What it opens later, such as one of MKL's CPU kernels, comes from the new release or is
not there at all. A notebook kernel that was running during an upgrade is the usual case.

Restart the process.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import StaleMapping

rule = Rule(__name__)


@rule.on(StaleMapping)
def changed_on_disk(fact: StaleMapping) -> Finding:
    return rule.finding(
        fact,
        f"process {fact.pid} runs on a copy of {(fact.replaced + fact.deleted)[0]} that is no longer on disk",
        evidence=[
            *(f"{path} was replaced" for path in fact.replaced),
            *(f"{path} was deleted" for path in fact.deleted),
        ],
        fixes=[fix(f"restart process {fact.pid}")],
        severity="warning",
    )

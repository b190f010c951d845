"""A library or framework raised an error, crashed or hung while `bench` ran it.

Each contestant runs in a child process of its own, so the others were still timed. Its own times are left out. An
illegal instruction means that it was built for a newer CPU, and signal 9 that memory ran out. If it fails only under
`--compare`, that variable is the cause.

`mkldoctor check` says whether the libraries that it loads belong together.
"""

from mkldoctor.bench.facts import BackendCrash
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix

rule = Rule(__name__)


@rule.on(BackendCrash)
def broke_down(fact: BackendCrash) -> Finding:
    return rule.finding(
        fact,
        fact.description,
        evidence=fact.last_lines,
        fixes=[
            fix("give it more time with --timeout, or a smaller --shape") if fact.timed_out else None,
            fix("see what it loads", fact.check_command),
        ],
    )

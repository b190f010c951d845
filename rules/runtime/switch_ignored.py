"""oneDNN is switched on, but the program runs in a mode that ignores the switch.

Paddle reads `FLAGS_use_mkldnn` when it executes a static program. In eager mode, the default since 2.0, the same layers
run on plain kernels.

Call `paddle.enable_static()` and run the network through an `Executor`.
"""

from mkldoctor.atlas.framework_switches import SWITCHES, means_off
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import UnmetExpectation

rule = Rule(__name__)


@rule.on(UnmetExpectation)
def eager_paddle(fact: UnmetExpectation) -> Finding | None:
    context = fact.context
    flags = [flag for flag in context.among(*SWITCHES["paddle"].names) if not means_off(flag.value)]
    is_idle = fact.wanted.library == "onednn" and fact.copies and not (fact.usage and fact.usage.calls)
    if not (is_idle and flags and "paddle" in context.frameworks and context.is_eager) or fact.capture_gap:
        return None
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: PaddlePaddle's eager (dynamic graph) mode ignores {flags[0]}",
        evidence=[*fact.where_loaded, "The program does not call paddle.enable_static()."],
        fixes=[fix("call paddle.enable_static() first, and run the network through paddle.static.Executor")],
        severity=None if fact.demanded else "warning",
    )

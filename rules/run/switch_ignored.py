"""oneDNN is switched on, but the program runs in a mode that ignores the switch.

Paddle reads `FLAGS_use_mkldnn` when it executes a static program. In eager mode, the default since 2.0, the same layers
run on plain kernels.

Call `paddle.enable_static()` and run the network through an `Executor`.
"""

from mkldoctor.atlas.switches import SWITCHES, means_off
from mkldoctor.facts.run import Idle
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule

rule = Rule(__name__)


@rule.on(Idle)
def eager_paddle(fact: Idle) -> Finding | None:
    scene = fact.scene
    flags = [flag for flag in scene.among(*SWITCHES["paddle"].names) if not means_off(flag.value)]
    is_idle = fact.wanted.library == "onednn" and fact.copies and not (fact.usage and fact.usage.calls)
    if not (is_idle and flags and "paddle" in scene.frameworks and scene.is_eager) or fact.blind_spot:
        return None
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: PaddlePaddle's eager (dynamic graph) mode ignores {flags[0]}",
        evidence=[*fact.sightings, "The program does not call paddle.enable_static()."],
        fixes=[fix("call paddle.enable_static() first, and run the network through paddle.static.Executor")],
        severity=None if fact.demanded else "warning",
        likelihood=80,
    )

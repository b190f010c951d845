"""The framework has oneDNN, but a switch keeps it idle.

MXNet obeys `MXNET_MKLDNN_ENABLED` (from 2.0: `MXNET_ONEDNN_ENABLED`) and PyTorch `torch.backends.mkldnn.enabled`; both
are on unless set. Paddle leaves oneDNN alone until `FLAGS_use_mkldnn` is set. TensorFlow's `TF_ENABLE_ONEDNN_OPTS` is
on by default only from 2.9, and only on a CPU with VNNI, bfloat16 or AMX instructions. Intel's builds of it ignore
that variable, and are on unless `TF_DISABLE_MKL=1`. The library is mapped either way,
so finding it in `/proc/PID/maps` proves nothing.

Switch it on. Nothing needs to be installed.
"""

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.runtime.facts import OptedIn, UnmetExpectation
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(UnmetExpectation)
def off(fact: UnmetExpectation) -> Finding | None:
    if fact.wanted.library != "onednn" or not fact.is_loaded or not fact.context.switched_off:
        return None
    switch, settings = fact.context.switched_off[0]
    title, name = FRAMEWORKS[switch.module].title, switch.names[0]
    is_working = fact.usage and not all(kernel.is_incidental for kernel in fact.usage.kernels)
    if is_working or (fact.capture_gap and not settings):  # something has overruled the switch, or may have
        return None
    if settings:
        cause = f"{listed([str(setting) for setting in settings])} switches it off in {title}"
        cure = change(fact.context, "switch it on", settings, switch.on_value, unset=switch.on_by_default)
    else:
        cause = f"{title} leaves it off here unless {name} is set"
        cure = fix("switch it on", fact.context.setup.export(name, "1"))
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: {cause}",
        evidence=[
            *fact.where_loaded,
            *map(origin, settings),
            "Its matrix products still reach oneDNN's GEMM, which the switch does not cover."
            if fact.usage and fact.usage.calls
            else None,
            "The program also needs paddle.enable_static(): eager mode ignores the flag."
            if switch.module == "paddle" and fact.context.is_eager
            else None,
        ],
        fixes=[cure],
        severity="warning" if settings and not fact.demanded else None,
    )


@rule.on(OptedIn)
def on_only_for_the_test(fact: OptedIn) -> Finding:
    title, name = FRAMEWORKS[fact.switch.module].title, fact.switch.names[0]
    return rule.finding(
        fact,
        f"{title} leaves oneDNN off here unless {name}=1 is set, as it was for this test",
        fixes=[fix("switch it on", fact.context.setup.export(name, "1"))],
        severity="info",
    )

"""`MXNET_MKLDNN_DEBUG` is on, which reports failures that are none.

MXNet then runs every oneDNN operator a second time on its plain path, and stops if the two differ by more than a tight
tolerance. Ordinary rounding is enough to trip it, and the program does its work twice.

Unset it. `mkldoctor check --smoke` compares results with an independent reference.
"""

from mkldoctor.atlas.framework_switches import MXNET_DEBUG, means_off
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.runtime.facts import LibraryActivity

rule = Rule(__name__)


@rule.on(LibraryActivity)
def switched_on(fact: LibraryActivity) -> Finding | None:
    settings = [setting for setting in fact.context.among(*MXNET_DEBUG) if not means_off(setting.value)]
    if not settings or fact.usage.library != "onednn" or "mxnet" not in fact.context.frameworks:
        return None
    return rule.finding(
        fact,
        f"{settings[0]} makes MXNet run each oneDNN operator twice, and report false failures",
        evidence=[*map(origin, settings), "It takes differences in rounding for errors."],
        fixes=[change(fact.context, "switch it off", settings, "0", unset=True)],
    )

"""An entry of `LD_PRELOAD` or `/etc/ld.so.preload` cannot be loaded, so the loader ignores it.

Every program then prints `object ... from LD_PRELOAD cannot be preloaded`, and whatever the entry was meant to cure is
not cured. Recipes for MKL often name `libmkl_core.so`, while releases since 2021 install `libmkl_core.so.2` or the
like.

Remove the entry. If the program then fails, `mkldoctor check` says what it really needs.
"""

from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import IgnoredPreloads
from mkldoctor.loader.outcomes import Step
from mkldoctor.logs.messages.unusable_library import PreloadRefused
from mkldoctor.rules.fixes import search_path
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(IgnoredPreloads)
def ignored(fact: IgnoredPreloads) -> Finding:
    routes = [route for route, _ in fact.entries]
    in_variable = [route.entry for route in routes if route.step == Step.PRELOAD]
    return rule.finding(
        fact,
        f"{routes[0]} names {listed([route.entry for route in routes], limit=2)}, which the loader cannot load and "
        "ignores",
        evidence=[
            *(f"{route.entry}: {reason}" for route, reason in fact.entries),
            f"what is installed is {listed(fact.versioned)}" if fact.versioned else None,
        ],
        fixes=[
            fix("drop what does not load", search_path.take_out(fact.setup, "LD_PRELOAD", in_variable))
            if in_variable
            else fix(f"remove those lines from {Step.PRELOAD_FILE.value}")
        ],
        severity="warning" if fact.affected.is_math else "info",
    )


@rule.on(PreloadRefused)
def said_to_be_ignored(fact: PreloadRefused) -> Finding:
    return rule.finding(
        fact,
        f"{fact.source} names {fact.file}, which the loader cannot load and ignores",
        evidence=[
            "The program goes on without it, so whatever the entry was meant to cure is not cured.",
            "MKL 2021 and later install names such as libmkl_core.so.2." if mkl.is_part(fact.name) else None,
        ],
        fixes=[
            fix("drop that entry", search_path.take_out(fact.setup, "LD_PRELOAD", [fact.file or ""]))
            if fact.source == "LD_PRELOAD"
            else fix(f"remove that line from {fact.source}")
        ],
        severity="warning",
    )

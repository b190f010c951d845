"""A variable is set that MKL ignores.

`MKL_DEBUG_CPU_TYPE=5` used to force the AVX2 kernels on AMD processors and has done nothing since MKL 2020.1. A value
of `MKL_THREADING_LAYER` or `MKL_INTERFACE_LAYER` that MKL does not know silently gives the default.

Unset or correct it. To see whether MKL is the fastest library here, run `mkldoctor bench`.
"""

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import MathVariables
from mkldoctor.logs.messages.unused_backend import SlowPathSign
from mkldoctor.text import listed, version_key

rule = Rule(__name__)


@rule.on(MathVariables)
def debug_cpu_type(fact: MathVariables) -> Finding | None:
    value, versions = fact.value("MKL_DEBUG_CPU_TYPE"), fact.mkl_versions
    if not value or not versions or any(version_key(version) < mkl.IGNORES_CPU_TYPE_FROM for version in versions):
        return None
    return _ignored(fact, "MKL_DEBUG_CPU_TYPE", f"MKL {listed(versions)} ignores it, like every release since 2020.1")


@rule.on(MathVariables)
def threading_layer(fact: MathVariables) -> Finding | None:
    value = fact.value("MKL_THREADING_LAYER").upper()
    if not value or not fact.mkl_versions or value in mkl.THREADING_LAYERS:
        return None
    return _ignored(fact, "MKL_THREADING_LAYER", f"MKL knows only {listed(list(mkl.THREADING_LAYERS), limit=5)}")


@rule.on(MathVariables)
def interface_layer(fact: MathVariables) -> Finding | None:
    value = fact.value("MKL_INTERFACE_LAYER").upper()
    if not fact.mkl_versions or set(value.split(",")) <= {"", "LP64", "ILP64", "GNU"}:
        return None
    return _ignored(fact, "MKL_INTERFACE_LAYER", "MKL knows only LP64 and ILP64, each with or without GNU")


@rule.on(SlowPathSign)
def quoted_recipe(fact: SlowPathSign) -> Finding | None:
    if fact.sign != "cpu type forced":
        return None
    return rule.finding(
        fact,
        "MKL_DEBUG_CPU_TYPE, the old way to speed MKL up on AMD, does nothing since MKL 2020.1",
        evidence=[Evidence.check_by("export MKL_VERBOSE=1", "makes MKL print its release")],
        fixes=[
            fix("unset it", fact.setup.export("MKL_DEBUG_CPU_TYPE", None)),
            fix("measure MKL against OpenBLAS and BLIS on this CPU", Diagnostic(("mkldoctor", "bench"))),
        ],
    )


def _ignored(fact: MathVariables, name: str, why: str) -> Finding:
    return rule.finding(
        fact,
        f"{name}={fact.value(name)} does nothing",
        evidence=[why],
        fixes=[fix("unset it", fact.setup.export(name, None))],
        severity="warning",
        subject=name,
    )

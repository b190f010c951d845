"""The variables that steer MKL and OpenMP."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.discovery.describe import Describer
from mkldoctor.fact import Fact
from mkldoctor.sections import Component

_PREFIXES = ("MKL_", "KMP_")


def variable_facts(describer: Describer, components: Sequence[Component]) -> Iterator[Fact]:
    if not any(name.startswith(_PREFIXES) for name in describer.target.variables):
        return
    from mkldoctor.load.facts import MklVariables

    versions = [component.version for component in components if component.name in ("MKL", "MKLML")]
    has_kmp_runtime = any(component.name in ("Intel OpenMP", "LLVM OpenMP") for component in components)
    yield MklVariables(describer.setup, tuple(dict.fromkeys(filter(None, versions))), has_kmp_runtime)

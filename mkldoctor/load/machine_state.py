"""Facts about the machine that need no loader model. Every check of loading collects them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from mkldoctor.atlas.framework_switches import VARIABLE_PREFIXES
from mkldoctor.atlas.products import KMP_RUNTIMES
from mkldoctor.discovery.describe import Describer
from mkldoctor.fact import Fact
from mkldoctor.sections import Component

# Gets the machine, and the frameworks and math libraries that were found on it.
Collector = Callable[[Describer, Sequence[Component]], Iterator[Fact]]
COLLECTORS: list[Collector] = []


def machine_facts(describer: Describer, components: Sequence[Component]) -> Iterator[Fact]:
    for collect in COLLECTORS:
        yield from collect(describer, components)


def collector(collect: Collector) -> Collector:
    """A collector imports its fact only once it has one to state, so that a healthy machine does not wait for it."""
    COLLECTORS.append(collect)
    return collect


@collector
def math_variables(describer: Describer, components: Sequence[Component]) -> Iterator[Fact]:
    if any(name.startswith(VARIABLE_PREFIXES) for name in describer.target.variables):
        from mkldoctor.load.facts import MathVariables

        versions = [component.version for component in components if component.is_of("mkl", "mklml")]
        has_kmp_runtime = any(component.is_of(*KMP_RUNTIMES) for component in components)
        yield MathVariables(describer.setup, tuple(dict.fromkeys(filter(None, versions))), has_kmp_runtime)

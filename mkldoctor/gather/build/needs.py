"""Which math functions the objects of a link need, and whether its libraries supply them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.atlas.symbols import family_of
from mkldoctor.elf.objects import ObjectFile
from mkldoctor.facts.build import Input, Link
from mkldoctor.formats.flags import Line
from mkldoctor.gather.build.enquiry import Need
from mkldoctor.gather.build.toolchain import Toolchain

# A quick sieve, since the atlas is too slow to ask about every name in thousands of objects.
MATH_NAME = re.compile(
    rb"(?:(?:cblas|LAPACKE|mkl|MKL|dnnl|mkldnn|omp|__kmpc|GOMP)_|Dfti|pardiso|v(?:sl|ml|[sdcz])[A-Z]|[sdcz][a-z2]{3,5}_\b)\w*"
)


def needs_by_family(symbols: Iterable[str], referrer: str, line: Line | None, is_compiled: bool = True) -> list[Need]:
    """Names that no release has are left out: they are the project's own."""
    families: dict[str | None, list[str]] = {}
    for symbol in filter(libraries_with_symbol, symbols):
        families.setdefault(family_of(symbol), []).append(symbol)
    return [Need(tuple(names), family, referrer, line, is_compiled) for family, names in families.items() if family]


def is_supplied(toolchain: Toolchain, link: Link, symbol: str) -> bool:
    """What cannot be read is given the benefit of the doubt."""
    libraries = [one for one in link.inputs if one.stem and not one.is_system]
    libraries += [Input("", name) for name in link.implied - {one.stem for one in libraries}]
    if any(toolchain.defines(library, symbol) for library in libraries):
        return True
    unseen = [one for one in link.inputs if one.stem and not one.is_system and not _is_readable(toolchain, one)]
    family = family_of(symbol)
    return any(one.family in (family, "mkl") or one.path or (not one.family and family != "mkl") for one in unseen)


def pulled_in(objects: Sequence[ObjectFile], members: Sequence[ObjectFile]) -> set[ObjectFile]:
    """The objects, and the archive members that the linker takes for them."""
    homes = {name: member for member in reversed(members) for name in member.defined()}
    for name in (name for one in objects for name in one.defined()):
        homes.pop(name, None)
    taken, waiting = set(objects), list(objects)
    while waiting:
        found = {homes[name] for name in waiting.pop().undefined() if name in homes} - taken
        taken |= found
        waiting += found
    return taken


def _is_readable(toolchain: Toolchain, library: Input) -> bool:
    return bool(library.path and (toolchain.archive(library.path) or toolchain.target.binaries.get(library.path)))

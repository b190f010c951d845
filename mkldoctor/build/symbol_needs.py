"""Which math functions the objects of a link need, and whether its libraries supply them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.atlas.symbols import family_of, lost_c_linkage
from mkldoctor.build.link_facts import SymbolNeed
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.build.source_scan import SourceScanner
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.elf import Binary
from mkldoctor.elf.object_files import ObjectFile
from mkldoctor.formats.flags import CommandLine

# A quick filter, since the atlas is too slow to ask about every name in thousands of objects.
MATH_NAME = re.compile(
    rb"(?:(?:cblas|LAPACKE|mkl|MKL|dnnl|mkldnn|omp|__kmpc|GOMP)_|Dfti|pardiso|v(?:sl|ml|[sdcz])[A-Z]|[sdcz][a-z2]{3,5}_\b"
    rb"|_Z\d\d?(?:cblas_|LAPACKE_|[sdcz][a-z2]{3,5}_[PR]))\w*"  # the last are those that C++ mangled
)


def needs_by_family(
    symbols: Iterable[str], referrer: str, line: CommandLine | None, is_compiled: bool = True
) -> list[SymbolNeed]:
    """Names that no release has are left out: they are the project's own."""
    families: dict[str | None, list[str]] = {}
    for symbol in symbols:
        if libraries_with_symbol(name := in_source(symbol)):
            families.setdefault(family_of(name), []).append(symbol)
    return [
        SymbolNeed(tuple(names), family, referrer, line, is_compiled) for family, names in families.items() if family
    ]


def in_source(symbol: str) -> str:
    """The name as a source spells it."""
    return lost_c_linkage(symbol) or symbol


def foreseen_openmp(
    toolchain: Toolchain, scanner: SourceScanner, link: Link, sources: Iterable[tuple[str, CommandLine]]
) -> list[SymbolNeed]:
    """The runtime that a source will need once it is compiled by its line, if the program's link has none."""
    if link.is_shared or link.flag_runtime or link.of_family("openmp"):
        return []
    for source, line in sources:
        if scanner.starts_threads(source, line):
            symbol = "GOMP_parallel" if toolchain.link(line).flag_runtime == "libgomp" else "__kmpc_fork_call"
            return [] if is_supplied(toolchain, link, symbol) else needs_by_family([symbol], source, line, False)
    return []


def is_supplied(toolchain: Toolchain, link: Link, symbol: str) -> bool:
    """Whether a library on the line defines the symbol, or might and cannot be read."""
    libraries = [item for item in link.inputs if item.stem and not item.is_system]
    libraries += [LinkInput("", name) for name in link.implied - {library.stem for library in libraries}]
    if any(toolchain.defines(library, symbol) for library in libraries):
        return True
    unreadable = [
        item for item in link.inputs if item.stem and not item.is_system and not _is_readable(toolchain, item)
    ]
    family = family_of(symbol)
    return any(
        library.family in (family, "mkl") or library.path or (not library.family and family != "mkl")
        for library in unreadable
    )


def usable(toolchain: Toolchain, link: Link) -> Link:
    """The link without the libraries that come before all its objects, where the linker will pass them over."""

    def is_passed_over(library: LinkInput) -> bool:
        if library.is_archive:
            return not library.grouped or not any(item.grouped for item in link.inputs if not item.stem)
        if library.as_needed is not None:
            return library.as_needed
        is_gcc = not re.search("clang|ic[px]|conda", link.line.driver)
        return is_gcc and toolchain.target.package_manager == "apt"  # Debian's and Ubuntu's add --as-needed

    first = next((at for at, item in enumerate(link.inputs) if not item.stem), 0)
    if link.is_in_any_order or any(operand.whole for operand in link.line.operands[:first]):
        return link
    lost = [item for item in link.inputs[:first] if item.family and is_passed_over(item)]
    early = [item for item in link.inputs[:first] if item not in lost]
    behind_links = {stem(toolchain.target.fs.resolved(item.path)) for item in lost if item.path}
    return link._replace(inputs=(*early, *link.inputs[first:]), implied=link.implied - behind_links)


def left_open(toolchain: Toolchain, link: Link, made: Binary | None) -> Iterator[str]:
    """A shared library links even with functions missing, and then fails when it is loaded."""
    if not made:
        return
    dropped = dropped_by(toolchain, link, made)
    kept = link._replace(inputs=tuple(item for item in link.inputs if item not in dropped and not item.is_archive))
    for name in filter(MATH_NAME.match, made.symbols.imports):
        symbol = name.decode(errors="replace")
        if family_of(symbol) and not is_supplied(toolchain, kept, symbol):
            yield symbol


def dropped_by(toolchain: Toolchain, link: Link, made: Binary | None) -> list[LinkInput]:
    """The shared math libraries on the line that its output does not name."""
    if not made:
        return []
    needed = set(map(stem, made.needed))
    shared = {
        library: toolchain.target.binaries.get(library.path)
        for library in link.inputs
        if library.path and library.family
    }
    return [
        library for library, binary in shared.items() if binary and stem(binary.soname or library.stem) not in needed
    ]


def pulled_in(objects: Sequence[ObjectFile], members: Sequence[ObjectFile]) -> set[ObjectFile]:
    """The objects, and the archive members that the linker takes for them."""
    homes = {name: member for member in reversed(members) for name in member.defined()}
    for name in (name for member in objects for name in member.defined()):
        homes.pop(name, None)
    taken, waiting = set(objects), list(objects)
    while waiting:
        found = {homes[name] for name in waiting.pop().undefined() if name in homes} - taken
        taken |= found
        waiting += found
    return taken


def _is_readable(toolchain: Toolchain, library: LinkInput) -> bool:
    return bool(library.path and (toolchain.archive(library.path) or toolchain.target.binaries.get(library.path)))

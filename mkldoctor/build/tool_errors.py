"""Tie a compiler's or linker's errors to the line that caused them."""

from __future__ import annotations

from collections.abc import Iterable

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.build.link_facts import LinkProblems, SymbolNeed
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.fact import Fact
from mkldoctor.formats.flags import CommandLine
from mkldoctor.logs.messages.compiler import HeaderNotFound, UndeclaredNames
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound, UndefinedReferences
from mkldoctor.logs.messages.missing_library import LibraryNotOpened


def problems_in(messages: Iterable[Fact], link: Link, compiled_by: CommandLine) -> LinkProblems:
    problems = LinkProblems()
    for message in messages:
        if isinstance(message, HeaderNotFound):
            problems.headers.append((message.header, message.source, compiled_by))
        elif isinstance(message, LinkLibrariesNotFound) and (message.is_math or _is_for_mkl(message, link)):
            problems.libraries += [item for item in link.inputs if item.stem in message.stems]
        elif isinstance(message, LibraryNotOpened) and message.linker:
            problems.libraries += [LinkInput(name, stem(name)) for name in message.names if is_math_library(name)]
            problems.wanted_by = message.file
        elif isinstance(message, UndefinedReferences):
            referrer = message.referrer or ""
            if referrer.endswith(".o") and link.line.sources and not any(referrer in word for word in link.line.argv):
                referrer = link.line.sources[0] if len(link.line.sources) == 1 else ""  # the driver's temporary object
            problems.needs.append(SymbolNeed(message.symbols, message.family, referrer, compiled_by))
        elif isinstance(message, UndeclaredNames) and message.family == "onednn":
            problems.needs.append(SymbolNeed(message.names, message.family, message.source or "", compiled_by, False))
    return problems


def not_loaded(messages: Iterable[Fact], link: Link) -> list[str]:
    """The paths of the line's libraries that the loader then did not find."""
    opened = (message for message in messages if isinstance(message, LibraryNotOpened) and not message.linker)
    stems = {stem(name) for message in opened for name in message.names}
    return [library.path for library in link.inputs if library.path and library.stem in stems]


def _is_for_mkl(message: LinkLibrariesNotFound, link: Link) -> bool:
    is_its_tbb = "libtbb" in message.stems and mkl.TBB_THREAD in link.stems
    return is_its_tbb or any(map(mkl.is_retired_library, message.stems))

"""Tie a compiler's or linker's errors to the line that caused them."""

from __future__ import annotations

from collections.abc import Iterable

from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.facts.base import Fact
from mkldoctor.facts.build import Input, Link
from mkldoctor.facts.load_messages import LibraryNotOpened
from mkldoctor.facts.messages import HeaderNotFound, LinkLibrariesNotFound, UndeclaredNames, UndefinedReferences
from mkldoctor.formats.flags import Line
from mkldoctor.gather.build.enquiry import Lacks, Need


def lacks_in(messages: Iterable[Fact], link: Link, compiled_by: Line) -> Lacks:
    lacks = Lacks()
    for message in messages:
        if isinstance(message, HeaderNotFound):
            lacks.headers.append((message.header, message.source, compiled_by))
        elif isinstance(message, LinkLibrariesNotFound) and message.is_math:
            stems = {found for name in message.names for found in (stem(name), f"lib{name}")}
            lacks.libraries += [one for one in link.inputs if one.stem in stems]
        elif isinstance(message, LibraryNotOpened) and message.linker:
            lacks.libraries += [Input(name, stem(name)) for name in message.names if is_math_library(name)]
            lacks.wanted_by = message.file
        elif isinstance(message, UndefinedReferences):
            referrer = message.referrer or ""
            if referrer.endswith(".o") and link.line.sources and not any(referrer in word for word in link.line.words):
                referrer = link.line.sources[0] if len(link.line.sources) == 1 else ""  # the driver's temporary object
            lacks.needs.append(Need(message.symbols, message.family, referrer, compiled_by))
        elif isinstance(message, UndeclaredNames) and message.family == "onednn":
            lacks.needs.append(Need(message.names, message.family, message.source or "", compiled_by, False))
    return lacks

"""One cause prints many lines. Join those that say the same, and drop those that only follow from another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from mkldoctor.atlas.other_projects import other_project_of
from mkldoctor.atlas.products import is_math_library, product_of, stem
from mkldoctor.logs.load_messages import (
    LibraryNotOpened,
    LoadMessage,
    MklCannotLoad,
    NeedsGlibc,
    SymbolNotFound,
    VersionNotFound,
    WrongMachine,
)
from mkldoctor.logs.message import LinkLibrariesNotFound, Message, PackageNotFound, UndefinedReferences
from mkldoctor.logs.run_messages import ForkedWithOpenMp, MklServiceMissing, RuntimesListed, SlowPathSign


def kind_of(message: Message) -> object:
    """Messages of one kind are taken to have one cause."""
    detail: object
    if isinstance(message, UndefinedReferences):
        referrer = message.referrer or ""
        is_math = is_math_library(referrer)
        detail = message.family, is_math and referrer.endswith(".a"), is_math
    elif isinstance(message, SymbolNotFound):
        detail = message.family, message.in_mkl_layer
    elif isinstance(message, LibraryNotOpened):
        detail = message.product or getattr(other_project_of(stem(message.soname)), "title", None), message.severity
    elif isinstance(message, VersionNotFound):
        detail = stem(message.library) if message.is_runtime else product_of(message.library)
    else:
        names = ("family", "is_math", "package", "topic", "sign", "runtime")
        detail = tuple(getattr(message, name, None) for name in names)
    return type(message), detail


def folded(messages: Sequence[Message]) -> list[Message]:
    kinds: dict[object, list[Message]] = {}
    for message in messages:
        if not any(_follows_from(message, other) for other in messages if other is not message):
            kinds.setdefault(kind_of(message), []).append(message)
    return [_joined(same) for same in kinds.values()]


def _joined(same: Sequence[Message]) -> Message:
    """The first, with every list of names in full and every detail that any of them gives."""
    changes: dict[str, Any] = {}
    for name in (field.name for field in fields(same[0]) if field.compare):
        values = [getattr(message, name) for message in same]
        if isinstance(values[0], tuple):
            changes[name] = tuple(dict.fromkeys(item for one in values for item in one))
        else:
            changes[name] = next(filter(None, values), values[0])
    return replace(same[0], **changes)


def _follows_from(message: Message, other: Message) -> bool:
    if isinstance(message, UndefinedReferences | SymbolNotFound | NeedsGlibc | VersionNotFound):
        return _lacks_symbols_because(message, other)
    if isinstance(message, MklCannotLoad):  # the line before it says why
        is_reason = isinstance(other, LoadMessage) and not isinstance(other, MklCannotLoad)
        return is_reason and "MKL ERROR" in other.line.upper()
    if isinstance(message, LinkLibrariesNotFound):
        return message.is_math and isinstance(other, WrongMachine)
    if isinstance(message, LibraryNotOpened):
        return isinstance(other, NeedsGlibc) and other.lacking[0].startswith("ld")
    if isinstance(message, WrongMachine) and isinstance(other, LinkLibrariesNotFound) and other.is_math:
        return False
    return _is_aside(message) and other.severity == "error" and not _is_aside(other)


def _lacks_symbols_because(message: Message, other: Message) -> bool:
    if isinstance(message, UndefinedReferences) and isinstance(other, UndefinedReferences):
        return not message.referrer and bool(other.referrer) and message.symbols == other.symbols
    if isinstance(other, NeedsGlibc):
        return isinstance(message, SymbolNotFound) and other.lacking[0].startswith("ld")
    if isinstance(other, LinkLibrariesNotFound):  # gold and lld go on after it
        return isinstance(message, UndefinedReferences) and (other.is_math or not message.family)
    if not isinstance(other, LibraryNotOpened):
        return False
    file = message.referrer if isinstance(message, UndefinedReferences) else getattr(message, "file", None)
    if isinstance(message, NeedsGlibc):  # musl goes on, and lists each symbol of the library that it missed
        return "Error loading" in other.line and message.lacking[0].startswith(("_Z", "__cxa", "_Unwind", "__gxx"))
    family = getattr(message, "family", None)
    missed = other.product.family if other.product else ""
    same_family = family == missed or (family, missed) == ("blas", "mkl")
    return same_family or (bool(other.linker and file) and stem(file or "") == stem(other.file or ""))


def _is_aside(message: Message) -> bool:
    """Worth an answer only when the text holds nothing worse."""
    if isinstance(message, PackageNotFound):
        return not message.is_fatal
    if isinstance(message, WrongMachine):  # ld goes on, and may find another copy
        return "skipping incompatible" in message.line
    if isinstance(message, ForkedWithOpenMp):
        return message.sign == "backtrace"
    return isinstance(message, SlowPathSign | RuntimesListed | MklServiceMissing)

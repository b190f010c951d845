"""Which of a file's imports no file in a scope defines."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Set

from mkldoctor.elf import Binary

Imports = Mapping[bytes, Set[bytes]]  # names, by version


class Binder:
    """Remembers who satisfied each file, since hundreds of processes share the same few libraries."""

    def __init__(self) -> None:
        self._known: dict[Binary, tuple[set[Binary], Imports]] = {}

    def unbound(self, binary: Binary, scope: dict[Binary, None]) -> Set[bytes]:
        known = self._known.get(binary)
        if known and known[0] <= scope.keys():
            providers, imports = set(known[0]), known[1]
        else:
            providers, imports = set(), binary.symbols.imports_by_version
        left = _bind(binary, imports, scope, providers) if imports else imports
        self._known[binary] = providers, left
        return _names(left)


def still_unbound(binary: Binary, names: Set[bytes], scope: Iterable[Binary]) -> Set[bytes]:
    imports = {version: some & names for version, some in binary.symbols.imports_by_version.items()}
    return _names(_bind(binary, imports, scope, set()))


def _bind(binary: Binary, imports: Imports, scope: Iterable[Binary], providers: set[Binary]) -> Imports:
    """Whether a symbol resolves does not depend on the order, so ask the likeliest and the smallest files first."""
    others = sorted((other for other in scope if other is not binary), key=lambda other: other.symbols.size)
    versioned = [other for other in others if other.symbols.versions]
    left = {}
    for version, names in imports.items():
        text = os.fsdecode(version)
        likeliest = [other for other in versioned if text in other.symbols.versions]
        for other in (*likeliest, *others):
            if names and (found := other.symbols.exported(names, version)):
                names = names - found
                providers.add(other)
            if not names:
                break
        if names:
            left[version] = names
    return left


def _names(imports: Imports) -> Set[bytes]:
    return set().union(*imports.values())

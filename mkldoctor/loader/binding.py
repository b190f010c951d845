"""Which of a file's imports no file in a scope defines."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from itertools import chain

from mkldoctor.elf import Binary

Imports = Mapping[bytes, Set[bytes]]  # names, by version


class Binder:
    """Remembers who satisfied each file, since hundreds of processes share the same few libraries."""

    def __init__(self, *, heeds_versions: bool) -> None:
        self._heeds_versions = heeds_versions
        self._known: dict[Binary, tuple[set[Binary], Imports]] = {}
        self._served: Counter[Binary] = Counter()  # symbols without a version

    def unbound(self, binary: Binary, scope: dict[Binary, None]) -> Set[bytes]:
        known = self._known.get(binary)
        if known and known[0] <= scope.keys():
            providers, imports = set(known[0]), known[1]
        else:
            providers, imports = set(), binary.symbols.imports_by_version
        left = self._bind(binary, imports, scope, providers) if imports else imports
        self._known[binary] = providers, left
        return set().union(*left.values())

    def still_unbound(self, binary: Binary, names: Set[bytes], scope: Iterable[Binary]) -> Set[bytes]:
        imports = {version: some & names for version, some in binary.symbols.imports_by_version.items()}
        return set().union(*self._bind(binary, imports, scope, set()).values())

    def _bind(self, binary: Binary, imports: Imports, scope: Iterable[Binary], providers: set[Binary]) -> Imports:
        others = [other for other in scope if other is not binary]
        if not self._heeds_versions:
            imports = {b"": set().union(*imports.values())}
        left = {}
        for version, names in imports.items():
            for other in self._cheapest_first(others, version) if names else ():
                asked, names = len(names), other.symbols.lacking(names, version)
                if len(names) < asked:
                    providers.add(other)
                    self._served[other] += 0 if version else asked - len(names)
                if not names:
                    break
            if names:
                left[version] = names
        return left

    def _cheapest_first(self, others: list[Binary], version: bytes) -> Iterable[Binary]:
        """Whether a symbol resolves does not depend on the order, but the time it takes does."""
        if version:
            tag = os.fsdecode(version)
            defining = (other for other in others if tag in other.symbols.versions)
            return chain(defining, (other for other in others if tag not in other.symbols.versions))
        return sorted(others, key=lambda other: (other.symbols.search_cost, -self._served.get(other, 0)))

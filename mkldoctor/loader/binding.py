"""Which of a file's imports no file in a scope defines."""

from __future__ import annotations

from collections.abc import Iterable, Set

from mkldoctor.elf import Binary


class Binder:
    """Remembers who satisfied each file, since hundreds of processes share the same few libraries."""

    def __init__(self) -> None:
        self._known: dict[Binary, tuple[set[Binary], set[bytes]]] = {}

    def unbound(self, binary: Binary, likeliest: Iterable[Binary], scope: dict[Binary, None]) -> Set[bytes]:
        """`likeliest` only speeds the search: whether a symbol resolves does not depend on the order."""
        providers, left = self._known.get(binary) or (set(), None)
        if left is None or not providers <= scope.keys():
            providers, left = set(), set(binary.symbols.imports)
        if left:
            left = self._bind(binary, set(left), [*dict.fromkeys([*likeliest, *scope])], providers := set(providers))
        self._known[binary] = providers, left
        return left

    def still_unbound(self, binary: Binary, names: Set[bytes], scope: Iterable[Binary]) -> Set[bytes]:
        return self._bind(binary, set(names), list(scope), set())

    @staticmethod
    def _bind(binary: Binary, left: set[bytes], scope: list[Binary], providers: set[Binary]) -> set[bytes]:
        versions = binary.symbols.imports
        others = [other for other in scope if other is not binary]
        for other in others:
            if left and (found := other.symbols.exports_many(left, versions)):
                left -= found
                providers.add(other)
        for name in list(left):
            if provider := next((other for other in others if other.symbols.exports(name, versions[name])), None):
                left.remove(name)
                providers.add(provider)
        return left

"""The questions that the loader asks about a file's symbols."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Set


class Symbols:
    """A file that imports and exports nothing. Names are bytes where they come in bulk."""

    @property
    def imports(self) -> Mapping[bytes, bytes]:
        """Each symbol that another file must define, with its version or b"". Weak ones never fail."""
        return {}

    @property
    def version_needs(self) -> Mapping[str, Collection[str]]:
        """The symbol versions required of each library."""
        return {}

    @property
    def versions(self) -> Collection[str]:
        """The symbol versions defined here."""
        return ()

    def relocated(self, names: Set[bytes]) -> dict[bytes, bool]:
        """Those of these imports that are ever bound, in the loader's order, and whether that waits for a call."""
        return {}

    def exports(self, name: bytes, version: bytes = b"") -> bool:
        return False

    def exports_many(self, names: Set[bytes], versions: Mapping[bytes, bytes]) -> Set[bytes]:
        """Quickly, most of those that `exports` would accept, and no others."""
        return {name for name in names if self.exports(name, versions[name])}

    def defines(self, name: str, version: str = "") -> bool:
        return self.exports(os.fsencode(name), os.fsencode(version))

    def address(self, name: str) -> int | None:
        return None


class ListedSymbols(Symbols):
    """The exports of a library that is not on this machine."""

    def __init__(self, has: Callable[[str], bool], versions: Collection[str]) -> None:
        self._has = has
        self._versions = versions

    @property
    def versions(self) -> Collection[str]:
        return self._versions

    def exports(self, name: bytes, version: bytes = b"") -> bool:
        return self._has(os.fsdecode(name))

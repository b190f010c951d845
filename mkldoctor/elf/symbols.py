"""The questions that the loader asks about a file's symbols."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping, Set


class Symbols:
    """A file that imports and exports nothing. Names are bytes where they come in bulk."""

    @property
    def imports_by_version(self) -> Mapping[bytes, Set[bytes]]:
        """The symbols that other files must define, under their version or b"". Weak ones never fail."""
        return {}

    @property
    def imports(self) -> Set[bytes]:
        return set().union(*self.imports_by_version.values())

    @property
    def search_cost(self) -> int:
        """How many names must still be decoded to search them all."""
        return 0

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

    def lacking(self, names: Set[bytes], version: bytes = b"") -> Set[bytes]:
        """Those of these names that a reference with this version would not bind to."""
        return names

    def exported(self, names: Set[bytes]) -> Set[bytes]:
        return names - self.lacking(names)

    def defines(self, name: str, version: str = "") -> bool:
        return not self.lacking({os.fsencode(name)}, os.fsencode(version))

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

    def lacking(self, names: Set[bytes], version: bytes = b"") -> Set[bytes]:
        return {name for name in names if not self._has(os.fsdecode(name))}

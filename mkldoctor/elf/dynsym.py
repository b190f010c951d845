"""`.dynsym`, decoded in bulk. This is the hot path of a check, so loops run inside C wherever they can."""

from __future__ import annotations

import os
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from functools import cached_property
from itertools import compress, count, repeat
from operator import itemgetter

from mkldoctor.elf import relocations
from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.hashing import GnuHash, SysvHash, hash_table
from mkldoctor.elf.image import PT_INTERP
from mkldoctor.elf.symbols import Symbols
from mkldoctor.elf.versioning import HIDDEN, Versions

STB_LOCAL, STB_GLOBAL = 0, 1
_IS_GLOBAL = bytes(info >> 4 == STB_GLOBAL for info in range(256))
_IS_VISIBLE = bytes(info >> 4 != STB_LOCAL for info in range(256))
_IS_ZERO = bytes(byte == 0 for byte in range(256))
_UNTAGGED = 1  # and 0, among version numbers
_FIRST_LATER_VERSION = 3  # a reference without a version takes index 2, the oldest, even if it is hidden
_NAMES_PER_LOOKUP = 8  # putting this many names in a set takes as long as one hash lookup


class SymbolTable(Symbols):
    def __init__(self, dynamic: Dynamic) -> None:
        self._dynamic = dynamic
        self._image = dynamic.image
        self._answers: dict[bytes, tuple[set[bytes], set[bytes]]] = defaultdict(lambda: (set(), set()))
        self._asked = 0
        self._is_worth_listing = False

    @cached_property
    def imports_by_version(self) -> Mapping[bytes, Set[bytes]]:
        by_number: dict[int, list[bytes]] = defaultdict(list)
        numbers = compress(self._version_numbers, self._imported)
        for name, number in zip(self._names(self._imported), numbers, strict=True):
            by_number[number].append(name)
        by_version: dict[bytes, set[bytes]] = {b"": set()}
        for number, names in by_number.items():
            version = self._versions.names.get(number & ~HIDDEN, b"") if number > _UNTAGGED else b""
            by_version.setdefault(version, set()).update(names)
        return by_version

    @property
    def version_needs(self) -> Mapping[str, Collection[str]]:
        return self._versions.needed

    @property
    def versions(self) -> Collection[str]:
        return self._versions.defined

    @property
    def search_cost(self) -> int:
        return 0 if self._is_worth_listing else self._count

    def relocated(self, names: Set[bytes]) -> dict[bytes, bool]:
        return {name: is_lazy for name, is_lazy in self._relocated.items() if name in names}

    def lacking(self, names: Set[bytes], version: bytes = b"") -> Set[bytes]:
        found, absent = self._answers[version]
        if not (left := names - found if found else names):
            return left
        if not self._is_worth_listing:
            self._asked += len(left - absent)
            self._is_worth_listing = self._asked * _NAMES_PER_LOOKUP > self._count
        if self._is_worth_listing and not self._versions.has_tags:
            return left - self._exported_names
        new: Set[bytes]
        if self._is_worth_listing:  # this leaves few for the hash table
            listed = (self._last_indexes.keys() & left) - absent
            found.update(name for name in listed if self._serves(self._last_indexes[name], version))
            new = listed - found
        else:
            new = left - absent
        indexes = self._find(new, version)
        found.update(indexes)
        absent.update(new - indexes.keys())
        return left - found

    def address(self, name: str) -> int | None:
        encoded = os.fsencode(name)
        if (index := self._find([encoded]).get(encoded)) is None:
            return None
        size = self._image.bits // 8
        start = index * self._entry_size + size
        return self._image.integers(self._image.word, self._table[start : start + size])[0]

    def exported_names(self) -> Iterator[str]:
        return map(os.fsdecode, self._names(self._exported))

    def _find(self, names: Collection[bytes], version: bytes = b"") -> dict[bytes, int]:
        """The index of each that is exported, through the hash table."""
        indexes: dict[bytes, int] = {}
        for name, index in self._hash.candidates(names) if names and self._count else ():
            has_name = self._dynamic.strings.startswith(name + b"\0", self._name_offsets[index])
            if has_name and self._serves(index, version):
                indexes.setdefault(name, index)
        return indexes

    def _serves(self, index: int, wanted: bytes) -> bool:
        if not self._exported[index]:
            return False
        if self._version_numbers[index] <= _UNTAGGED:
            return True
        hidden, number = divmod(self._version_numbers[index], HIDDEN)
        if not wanted:
            return not hidden or number < _FIRST_LATER_VERSION
        own = self._versions.names.get(number)
        return own == wanted or (own is None and not hidden)

    def _names(self, mask: Iterable[int]) -> list[bytes]:
        """Those of the symbols for which the mask is not zero."""
        strings = self._dynamic.strings
        end = strings.find
        return [strings[start : end(0, start)] for start in compress(self._name_offsets, mask)]

    @cached_property
    def _exported_names(self) -> set[bytes]:
        """Splitting the string table is several times as fast as slicing each name out of it."""
        strings = self._dynamic.strings
        names = set(strings.split(b"\0"))
        try:  # the linker stores `dgemm` as the tail of `cblas_dgemm`, with no NUL before it
            names.update(self._names(itemgetter(0, 0, *self._name_offsets)(b"\0" + strings)[2:]))
        except IndexError:
            names = set(self._names(repeat(1)))
        names.difference_update(self._names(self._exported.translate(_IS_ZERO)))
        tags = (Tag.NEEDED, Tag.SONAME, Tag.RPATH, Tag.RUNPATH)  # their strings share the table, and are no symbols
        others = {os.fsencode(text) for tag in tags for text in self._dynamic.texts(tag)}
        names.difference_update(others - self._find(others).keys())
        return names

    @cached_property
    def _last_indexes(self) -> dict[bytes, int]:
        """With versions a name can stand several times; the hash table finds the others."""
        return dict(zip(self._names(repeat(1)), range(self._count), strict=True))

    @cached_property
    def _undefined(self) -> bytes:
        """A mask: one byte for each symbol, up to the last that is set."""
        at = 6 if self._image.bits == 64 else 14  # of the section's number, which has two bytes
        first, second = (self._table[start :: self._entry_size].translate(_IS_ZERO) for start in (at, at + 1))
        return _both(first, second)

    @cached_property
    def _exported(self) -> bytes:
        """A mask over all symbols."""
        defined = self._undefined.translate(_IS_ZERO).ljust(self._count, b"\1")
        return _both(defined, self._infos.translate(_IS_VISIBLE)).ljust(self._count, b"\0")

    @cached_property
    def _imported(self) -> bytes:
        """A mask, too."""
        wanted = self._undefined
        if self._image.segment(PT_INTERP):
            copied = set(relocations.copied(self._dynamic))
            wanted = bytes(is_set or index in copied for index, is_set in enumerate(wanted.ljust(self._count, b"\0")))
        return _both(wanted, self._infos[: len(wanted)].translate(_IS_GLOBAL))

    @cached_property
    def _relocated(self) -> dict[bytes, bool]:
        imported = dict(zip(compress(count(), self._imported), self._names(self._imported), strict=True))
        lazy: dict[bytes, bool] = {}
        for is_lazy, indexes in enumerate((relocations.bound_at_load, relocations.bound_at_first_call)):
            for index in filter(imported.__contains__, indexes(self._dynamic)):
                lazy.setdefault(imported[index], bool(is_lazy))
        return lazy

    @cached_property
    def _hash(self) -> GnuHash | SysvHash:
        return hash_table(self._dynamic)

    @cached_property
    def _count(self) -> int:
        if not self._dynamic:
            return 0
        if self._hash.symbol_count > 1:
            return int(self._hash.symbol_count)
        # A GNU hash table with no exports says nothing of the imports; their relocations do.
        return 1 + max([0, *relocations.bound_at_load(self._dynamic), *relocations.bound_at_first_call(self._dynamic)])

    @cached_property
    def _versions(self) -> Versions:
        return Versions(self._dynamic)

    @property
    def _entry_size(self) -> int:
        return 24 if self._image.bits == 64 else 16

    @cached_property
    def _table(self) -> bytes:
        return self._image.memory(self._dynamic.get(Tag.SYMTAB, 0), self._count * self._entry_size)

    @cached_property
    def _name_offsets(self) -> array[int]:
        return self._image.column("I", self._table, 0, self._entry_size)

    @cached_property
    def _infos(self) -> bytes:
        return self._table[4 if self._image.bits == 64 else 12 :: self._entry_size]

    @cached_property
    def _version_numbers(self) -> array[int]:
        if Tag.VERSYM not in self._dynamic:
            return array("H", bytes(2 * len(self._infos)))
        return self._image.integers("H", self._image.memory(self._dynamic[Tag.VERSYM], 2 * self._count))


def _both(mask: bytes, other: bytes) -> bytes:
    both = int.from_bytes(mask, "little") & int.from_bytes(other, "little")
    return both.to_bytes((both.bit_length() + 7) // 8, "little")

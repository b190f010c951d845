"""`.dynsym`, decoded in bulk. This is the hot path of a check."""

from __future__ import annotations

import os
from array import array
from collections.abc import Collection, Iterator, Mapping, Set
from functools import cached_property

from mkldoctor.elf import relocations
from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.hashing import GnuHash, SysvHash, hash_table
from mkldoctor.elf.image import PT_INTERP, ElfError
from mkldoctor.elf.symbols import Symbols
from mkldoctor.elf.versioning import HIDDEN, Versions

STB_LOCAL, STB_GLOBAL = 0, 1
_FIRST_LATER_VERSION = 3  # a reference without a version takes index 2, the oldest, even if it is hidden
_NAMES_PER_LOOKUP = 40  # putting this many names in a set takes as long as one hash lookup
_IS_LOCAL = bytes(info >> 4 == STB_LOCAL for info in range(256))


class SymbolTable(Symbols):
    def __init__(self, dynamic: Dynamic) -> None:
        self._dynamic = dynamic
        self._image = dynamic.image
        self._answers: dict[tuple[bytes, bytes], bool] = {}
        self._asked = 0

    @cached_property
    def imports(self) -> Mapping[bytes, bytes]:
        names, versions = self._versions.names, self._version_indexes
        return {name: names.get(versions[index] & ~HIDDEN, b"") for index, name in self._imported.items()}

    @property
    def version_needs(self) -> Mapping[str, Collection[str]]:
        return self._versions.needed

    @property
    def versions(self) -> Collection[str]:
        return self._versions.defined

    def relocated(self, names: Set[bytes]) -> dict[bytes, bool]:
        return {name: is_lazy for name, is_lazy in self._relocated.items() if name in names}

    def exports(self, name: bytes, version: bytes = b"") -> bool:
        if (answer := self._answers.get((name, version))) is None:
            answer = self._answers[name, version] = self._find(name, version) is not None
        return answer

    def exports_many(self, names: Set[bytes], versions: Mapping[bytes, bytes]) -> Set[bytes]:
        self._asked += len(names)
        if self._asked * _NAMES_PER_LOOKUP < self._count:
            return super().exports_many(names, versions)
        found = self._whole_strings.intersection(names)
        return super().exports_many(found, versions) if self._versions.defined else found

    def address(self, name: str) -> int | None:
        if (index := self._find(os.fsencode(name), b"")) is None:
            return None
        size = self._image.bits // 8
        start = index * self._entry_size + size
        return self._image.integers(self._image.word, self._table[start : start + size])[0]

    def exported_names(self) -> Iterator[str]:
        return (os.fsdecode(self._name(index)) for index in range(self._count) if self._is_exported(index))

    def _find(self, name: bytes, version: bytes) -> int | None:
        for index in self._hash.candidates(name) if self._count else ():
            if self._name(index) == name and self._is_exported(index) and self._has_version(index, version):
                return index
        return None

    def _has_version(self, index: int, wanted: bytes) -> bool:
        hidden, number = divmod(self._version_indexes[index], HIDDEN)
        if not wanted:
            return not hidden or number < _FIRST_LATER_VERSION
        own = self._versions.names.get(number)
        return own == wanted or (own is None and not hidden)

    def _is_exported(self, index: int) -> bool:
        return self._sections[index] != 0 and self._infos[index] >> 4 != STB_LOCAL

    def _name(self, index: int) -> bytes:
        strings, start = self._dynamic.strings, self._name_offsets[index]
        return strings[start : strings.find(0, start)]

    @cached_property
    def _whole_strings(self) -> set[bytes]:
        """The exports, less those that the linker stored as the tail of a longer name."""
        strings = set(self._dynamic.strings.split(b"\0"))
        strings.difference_update(
            self._undefined.values(), map(self._name, _positions(self._infos.translate(_IS_LOCAL), 1))
        )
        return strings

    @cached_property
    def _undefined(self) -> dict[int, bytes]:
        strings, offsets, sections = self._dynamic.strings, self._name_offsets, self._sections
        end = strings.find
        low_bytes = sections.tobytes()[::2]
        return {
            index: strings[(start := offsets[index]) : end(0, start)]
            for index in _positions(low_bytes, 0)
            if not sections[index]
        }

    @cached_property
    def _imported(self) -> dict[int, bytes]:
        infos = self._infos
        imported = {index: name for index, name in self._undefined.items() if infos[index] >> 4 == STB_GLOBAL}
        if self._image.segment(PT_INTERP):
            copied = [index for index in relocations.copied(self._dynamic) if index < self._count]
            imported |= {index: self._name(index) for index in copied if infos[index] >> 4 == STB_GLOBAL}
        return imported

    @cached_property
    def _relocated(self) -> dict[bytes, bool]:
        imported, lazy = self._imported, dict[bytes, bool]()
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
        count: int = self._hash.symbol_count
        if count > 1:
            return count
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
        offsets = self._image.integers("I", self._table)[:: self._entry_size // 4]
        if offsets and offsets[-1] >= len(self._dynamic.strings):
            raise ElfError("damaged: a name lies outside its string table")
        return offsets

    @cached_property
    def _infos(self) -> bytes:
        return self._table[4 if self._image.bits == 64 else 12 :: self._entry_size]

    @cached_property
    def _sections(self) -> array[int]:
        return self._image.integers("H", self._table)[3 if self._image.bits == 64 else 7 :: self._entry_size // 2]

    @cached_property
    def _version_indexes(self) -> array[int]:
        if Tag.VERSYM not in self._dynamic:
            return array("H", bytes(2 * len(self._infos)))
        return self._image.integers("H", self._image.memory(self._dynamic[Tag.VERSYM], 2 * self._count))


def _positions(data: bytes, value: int) -> Iterator[int]:
    position = data.find(value)
    while position >= 0:
        yield position
        position = data.find(value, position + 1)

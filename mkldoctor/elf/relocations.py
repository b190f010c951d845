"""Which symbols the loader really binds, and when."""

from __future__ import annotations

from array import array

from mkldoctor.elf.dynamic import Dynamic, Tag

_COPY = {3: 5, 20: 19, 21: 19, 22: 9, 40: 20, 62: 5, 183: 1024, 243: 4, 258: 4}  # R_*_COPY by machine


def bound_at_load(dynamic: Dynamic) -> list[int]:
    return _symbol_indexes(dynamic, _load_time_infos(dynamic))


def bound_at_first_call(dynamic: Dynamic) -> list[int]:
    return _symbol_indexes(dynamic, _infos(dynamic, Tag.JMPREL, Tag.PLTRELSZ, dynamic.get(Tag.PLTREL) == Tag.RELA))


def copied(dynamic: Dynamic) -> list[int]:
    """Data that a program defines, but only as a copy of what a library must define."""
    shift = _type_bits(dynamic)
    mask, copy = (1 << shift) - 1, _COPY.get(dynamic.image.machine)
    return [info >> shift for info in set(_load_time_infos(dynamic)) if info & mask == copy]


def _load_time_infos(dynamic: Dynamic) -> array[int]:
    return _infos(dynamic, Tag.RELA, Tag.RELASZ, has_addend=True) + _infos(dynamic, Tag.REL, Tag.RELSZ, False)


def _infos(dynamic: Dynamic, start: Tag, size: Tag, has_addend: bool) -> array[int]:
    image = dynamic.image
    address, length = dynamic.get(start, 0), dynamic.get(size, 0) if start in dynamic else 0
    if start != Tag.JMPREL and address <= dynamic.get(Tag.JMPREL, -1) < address + length:
        length = dynamic[Tag.JMPREL] - address  # some linkers count the lazy table as part of this one
    return image.integers(image.word, image.memory(address, length))[1 :: 3 if has_addend else 2]


def _symbol_indexes(dynamic: Dynamic, infos: array[int]) -> list[int]:
    shift = _type_bits(dynamic)
    return [info >> shift for info in dict.fromkeys(infos)]


def _type_bits(dynamic: Dynamic) -> int:
    return 32 if dynamic.image.bits == 64 else 8

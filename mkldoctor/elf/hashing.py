"""The two hash tables through which the loader finds a name in `.dynsym`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.image import ElfError, Image

EM_S390 = 22
_DIGITS = b"0123456789abcdefghijklmnopqrstuvw"
_HIGH_DIGIT = bytes(_DIGITS[byte // 33] for byte in range(256))  # a byte is two digits in base 33
_LOW_DIGIT = bytes(_DIGITS[byte % 33] for byte in range(256))
_MAX_DIGITS = 256  # at a time: `int` takes quadratic time, and refuses a long text
_POWERS = [33**length & 0xFFFFFFFF for length in range(_MAX_DIGITS + 1)]


def gnu_hash(name: bytes) -> int:
    """`value = value * 33 + byte` from 5381 on. That is a number in base 33, which `int` reads seven times as fast."""
    value = 5381
    while name:
        part, name = name[:_MAX_DIGITS], name[_MAX_DIGITS:]
        high, low = int(part.translate(_HIGH_DIGIT), 33), int(part.translate(_LOW_DIGIT), 33)
        value = (value * _POWERS[len(part)] + high * 33 + low) & 0xFFFFFFFF
    return value


def sysv_hash(name: bytes) -> int:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return value


class GnuHash:
    def __init__(self, image: Image, address: int) -> None:
        bucket_count, self._first, bloom_size, _ = image.integers("I", image.memory(address, 16))
        buckets_at = address + 16 + bloom_size * image.bits // 8
        self._buckets = image.integers("I", image.memory(buckets_at, 4 * bucket_count))
        chains_at = buckets_at + 4 * bucket_count
        last = max(self._buckets, default=0)  # not simply the last one, or a damaged bucket would go unnoticed
        # No header holds the number of symbols: it is where the last chain ends.
        self.symbol_count = self._first
        if last >= self._first and last:
            self.symbol_count = last + _chain_length(image, chains_at + 4 * (last - self._first))
        self._chains = image.integers("I", image.memory(chains_at, 4 * (self.symbol_count - self._first)))

    def candidates(self, names: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
        """Each name with the index of every symbol that has its hash."""
        buckets, chains, first, end = self._buckets, self._chains, self._first, self.symbol_count
        for name in names if buckets else ():
            wanted = gnu_hash(name)
            index = buckets[wanted % len(buckets)]
            while index and first <= index < end:
                value = chains[index - first]
                if value | 1 == wanted | 1:
                    yield name, index
                index = 0 if value & 1 else index + 1  # the lowest bit ends a chain, and is no part of the hash


def _chain_length(image: Image, address: int) -> int:
    """Its last value is odd. Nearly every chain is short."""
    for size in (1 << 7, 1 << 14):
        chain = image.integers("I", image.memory(address, size, exact=False))
        if length := next((index for index, value in enumerate(chain, 1) if value & 1), 0):
            return length
    return 0


class SysvHash:
    def __init__(self, image: Image, address: int) -> None:
        code, size = ("Q", 8) if (image.machine, image.bits) == (EM_S390, 64) else ("I", 4)
        bucket_count, self.symbol_count = image.integers(code, image.memory(address, 2 * size))
        table = image.integers(code, image.memory(address + 2 * size, size * (bucket_count + self.symbol_count)))
        self._buckets, self._chains = table[:bucket_count], table[bucket_count:]

    def candidates(self, names: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
        for name in names if self._buckets else ():
            index = self._buckets[sysv_hash(name) % len(self._buckets)]
            for _ in range(self.symbol_count):  # a damaged chain may be a loop
                if not 0 < index < self.symbol_count:
                    break
                yield name, index
                index = self._chains[index]


def hash_table(dynamic: Dynamic) -> GnuHash | SysvHash:
    if Tag.GNU_HASH in dynamic:
        return GnuHash(dynamic.image, dynamic[Tag.GNU_HASH])
    if Tag.HASH in dynamic:
        return SysvHash(dynamic.image, dynamic[Tag.HASH])
    raise ElfError("damaged: it has no symbol hash table")

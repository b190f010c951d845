"""The memory of another process, and the files that are mapped into it."""

from __future__ import annotations

import os
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mkldoctor.elf.call_frames import CallFrames, FrameLayout
from mkldoctor.elf.image import PT_LOAD, ElfError, Image
from mkldoctor.formats.proc import Region, parse_regions

WORD, PAGE = 8, 4096
_PT_GNU_EH_FRAME = 0x6474E550


class MappedModule(NamedTuple):
    """A program or library in memory."""

    path: str
    bias: int  # added to the addresses in its file
    call_frames: CallFrames | None


class AddressSpace:
    """Raises OSError if the process is gone or closed to us. Close it after use."""

    def __init__(self, tid: int) -> None:
        self.regions = parse_regions(os.fsdecode(Path(f"/proc/{tid}/maps").read_bytes()))
        self._starts = [region.start for region in self.regions]
        self._memory = os.open(f"/proc/{tid}/mem", os.O_RDONLY)
        self._modules: dict[Region, MappedModule | None] = {}
        self._layouts: dict[int, FrameLayout | None] = {}

    def close(self) -> None:
        os.close(self._memory)

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes, or none, where memory ends."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""

    def word_at(self, address: int) -> int:
        return int.from_bytes(self.read(address, WORD), "little")

    def region_at(self, address: int) -> Region | None:
        index = bisect_right(self._starts, address) - 1
        return self.regions[index] if index >= 0 and address < self.regions[index].end else None

    def is_code(self, address: int) -> bool:
        region = self.region_at(address)
        return region is not None and region.is_code

    def module_at(self, address: int) -> MappedModule | None:
        region = self.region_at(address)
        if not (region and region.path):
            return None
        if region not in self._modules:
            self._modules[region] = self._module_of(region)
        return self._modules[region]

    def layout_at(self, address: int) -> FrameLayout | None:
        if address not in self._layouts:
            self._layouts[address] = None
            if (module := self.module_at(address)) and module.call_frames:
                with suppress(ElfError):
                    self._layouts[address] = module.call_frames.layout_at(address)
        return self._layouts[address]

    def _module_of(self, region: Region) -> MappedModule | None:
        """It is read from memory, since its file may have been replaced."""
        heads = (other for other in self.regions if other.path == region.path and not other.offset)
        head = max((other.start for other in heads if other.start <= region.start), default=region.start)
        try:
            image = Image(lambda offset, size: self.read(head + offset, size), PAGE)
        except ElfError:
            return None
        first, index = image.segment(PT_LOAD), image.segment(_PT_GNU_EH_FRAME)
        bias = head - (first.address - first.offset if first else 0)
        try:
            return MappedModule(region.path, bias, CallFrames(self.read, bias + index.address) if index else None)
        except ElfError:
            return MappedModule(region.path, bias, None)

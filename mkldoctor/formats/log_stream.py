"""A saved or piped log as blocks of text, whatever its compression and its encoding."""

from __future__ import annotations

import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from itertools import chain
from typing import IO

from mkldoctor import limits
from mkldoctor.decoding import decoder_for, why_not_text
from mkldoctor.errors import InputError
from mkldoctor.formats.log_text import BLOCK

_COMPRESSIONS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)", "lzma": rb"\xfd7zXZ|\x5d\0\0"}


def decoded(stream: IO[bytes], name: str, on_cut: Callable[[str], None]) -> Iterator[str]:
    """Raises InputError for what is not text, is damaged, or unpacks past the limit.

    A job that was killed leaves its log cut short. What is left of that is read, and `on_cut` gets the reason.
    """
    head = stream.read(BLOCK)
    blocks: Iterator[bytes] = chain([head], iter(partial(stream.read, BLOCK), b""))
    if module := next((module for module, magic in _COMPRESSIONS.items() if re.match(magic, head)), None):
        _refuse_a_bomb(module, head, name)
        unpacked = _unpacked(module, blocks, name, on_cut)
        head = next(unpacked, b"")
        blocks = chain([head], unpacked)
    if reason := why_not_text(head):
        raise InputError(name, reason)
    yield from map(decoder_for(head).decode, blocks)


def _refuse_a_bomb(module: str, head: bytes, name: str) -> None:
    """Unpacking is far quicker than reading, so the first block is unpacked once just for its size."""
    deque(_unpacked(module, iter([head]), name, lambda reason: None), maxlen=0)


class _Blocks(io.RawIOBase):
    """A stream over blocks, because a pipe cannot be wound back once its first bytes were looked at."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.size_so_far = 0
        self._blocks = blocks
        self._block = io.BytesIO()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if not (data := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
            data = self._block.read(size)
        self.size_so_far += len(data)
        return data


def _unpacked(module: str, blocks: Iterator[bytes], name: str, on_cut: Callable[[str], None]) -> Iterator[bytes]:
    try:
        unpacker = import_module(module)
    except ImportError:
        raise InputError(name, f"this Python was built without {module}; unpack it first") from None
    packed, size = _Blocks(blocks), 0
    try:
        with unpacker.open(packed) as stream:
            while block := stream.read1(BLOCK):
                size += len(block)
                limits.enforce_growth(packed.size_so_far, size, name)
                yield block
    except MemoryError:  # an xz file states the size of its own dictionary
        raise InputError(name, "unpacking it takes more memory than there is") from None
    except (EOFError, OSError, zlib.error, getattr(unpacker, "LZMAError", EOFError)) as error:
        if not size or not isinstance(error, EOFError):
            raise InputError(name, f"damaged {module} data") from None
        on_cut(f"its {module} data is cut short, so the end of the log was not read")

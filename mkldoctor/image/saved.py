"""Open a saved image: an archive, plain or compressed, a folder, or a stream."""

from __future__ import annotations

import os
import posixpath
import stat
import sys
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from mkldoctor import limits
from mkldoctor.cleanup import append, temporary_file
from mkldoctor.errors import InputError, reason_of
from mkldoctor.formats.compressed import Read, compression_of, unpacking
from mkldoctor.formats.tar import BLOCK, is_tar
from mkldoctor.frozen import frozen
from mkldoctor.fs import FileSystem
from mkldoctor.fs.archive import ArchiveFiles
from mkldoctor.image.config import ImageConfig
from mkldoctor.image.layers import LayerStack, Removal
from mkldoctor.image.manifests import choose_manifest, read_json

_STANDARD_INPUT = "standard input"
_NO_ARCHIVE = "neither a folder nor a tar archive, plain or packed with gzip or zstd"
_PAST_ANY_END = 1 << 60


@frozen
class SavedImage:
    files: ArchiveFiles
    config: ImageConfig
    removals: list[Removal]

    def removed(self, names: Collection[str]) -> dict[str, int]:
        """The files with these names that are gone for good, each with the layer that removed it."""
        return {
            path: removal.layer
            for removal in self.removals
            for path in removal.files()
            if posixpath.basename(path) in names and not self.files.exists(path)
        }


def open_folder(path: str, name: str, tag: str | None) -> SavedImage:
    return _open(FileSystem(path), name, tag, _Growth(name))


def open_archive(path: str, name: str, tag: str | None) -> SavedImage:
    try:
        with open(path, "rb") as stream:
            return _open_stream(stream, os.path.abspath(path), name, tag)
    except OSError as error:
        raise InputError(name, f"cannot be read: {reason_of(error)}") from None


def open_standard_input(tag: str | None) -> SavedImage:
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(_STANDARD_INPUT, "no image is piped in, as by `docker save IMAGE | mkldoctor check --root -`")
    try:
        return _open_stream(sys.stdin.buffer, f"on {_STANDARD_INPUT}", _STANDARD_INPUT, tag)
    except OSError as error:
        raise InputError(_STANDARD_INPUT, f"cannot be read: {reason_of(error)}") from None


class _Growth:
    """Holds what is unpacked to the limits, over all layers: by itself, a layer may well be one file of zeros."""

    def __init__(self, name: str) -> None:
        self.packed = 0
        self._unpacked = 0
        self._name = name

    def add(self, amount: int) -> None:
        self._unpacked += amount
        limits.IMAGE_SIZE.enforce(self._unpacked, self._name)
        limits.enforce_growth(self.packed, self._unpacked, self._name)


class _OpenFile:
    """A file that stays open for as long as anything reads from it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = os.dup(descriptor)
        weakref.finalize(self, os.close, self._descriptor)
        self.size = os.fstat(descriptor).st_size

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset) if offset < self.size else b""


def _open_stream(stream: IO[bytes], title: str, name: str, tag: str | None) -> SavedImage:
    head = stream.read(BLOCK)
    if not (is_tar(head) or compression_of(head)):
        raise InputError(name, _NO_ARCHIVE if head else "it is empty")
    is_file = stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    file = _OpenFile(stream.fileno()) if is_file else _copy_of(head, stream, name)
    growth = _Growth(name)
    growth.packed = file.size
    archive = LayerStack(name)
    _apply(archive, file.read, name, growth)
    return _open(ArchiveFiles(title, archive.top), name, tag, growth)


def _copy_of(head: bytes, pipe: IO[bytes], name: str) -> _OpenFile:
    """The manifest comes last, and a pipe cannot be wound back."""
    size = limits.Budget(limits.IMAGE_SIZE)
    with temporary_file() as copy:
        append(copy.fileno(), head)
        for block in iter(partial(pipe.read, limits.MIB), b""):
            size.spend(len(block), name)
            append(copy.fileno(), block)
        return _OpenFile(copy.fileno())


def _open(blobs: FileSystem, name: str, tag: str | None, growth: _Growth) -> SavedImage:
    with _as_input_errors(name):
        manifest = choose_manifest(blobs, name, tag)
        limits.IMAGE_LAYERS.enforce(len(manifest.layers), name)
        if lost := next((path for path in (manifest.config, *manifest.layers) if not blobs.is_file(path)), None):
            raise InputError(name, f"it is incomplete: {lost[1:]} is not in it")
        config = ImageConfig.parse(read_json(blobs, manifest.config, name), len(manifest.layers))
        if config.system != "linux":
            raise InputError(name, f"an image for {config.system}; only Linux is supported")
        growth.packed = growth.packed or sum(blobs.stat(path).st_size for path in set(manifest.layers))
        stack = LayerStack(name)
        for number, path in enumerate(manifest.layers, 1):
            _apply(stack, _layer(blobs, path, manifest.sizes.get(path, 0), name), f"{name}, layer {number}", growth)
    return SavedImage(ArchiveFiles(blobs.root, stack.top), config, stack.removals)


def _layer(blobs: FileSystem, path: str, stated_size: int, name: str) -> Read:
    size, read = blobs.stat(path).st_size, blobs.reader(path)
    if size < stated_size:
        raise InputError(name, f"{path[1:]} is cut short: {size:,} of {stated_size:,} bytes")
    return lambda offset, amount: read(offset, amount) if offset < size else b""


def _apply(stack: LayerStack, packed: Read, title: str, growth: _Growth) -> None:
    archive = unpacking(packed, title, growth.add)
    if (head := archive(0, BLOCK)) and not is_tar(head):
        raise InputError(title, "not a tar archive, plain or packed with gzip or zstd")
    stack.apply(archive, title)
    archive(_PAST_ANY_END, 1)  # tests the checksum


@contextmanager
def _as_input_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(name, "it is incomplete: its index or a manifest is not in it") from None
    except OSError as error:
        raise InputError(name, f"cannot be read: {reason_of(error)}") from None
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):  # JSON of another shape
        raise InputError(name, "its manifest or its configuration is damaged") from None

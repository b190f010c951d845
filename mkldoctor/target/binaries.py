"""The ELF files of a target, each read once."""

from __future__ import annotations

from collections.abc import Mapping

from mkldoctor.elf import Binary, ElfError, read_binary
from mkldoctor.errors import reason_of
from mkldoctor.fs import FileSystem
from mkldoctor.fs.unreadable import is_unreadable


class Binaries:
    """Two paths to one file give the same object, which is how the loader tells files apart."""

    def __init__(self, fs: FileSystem) -> None:
        self._fs = fs
        self._by_inode: dict[tuple[int, int], Binary] = {}
        self._by_path: dict[str, Binary] = {}
        self._stand_ins: dict[str, Binary] = {}

    def read(self, path: str) -> Binary:
        """Raises OSError if the file cannot be opened, and ElfError if it cannot be loaded."""
        if binary := self._by_path.get(path):
            return binary
        real = self._fs.realpath(path)
        if not (binary := self._stand_ins.get(real)):
            status = self._fs.stat(real)
            inode = status.st_dev, status.st_ino
            if not (binary := self._by_inode.get(inode)):
                binary = self._by_inode[inode] = read_binary(self._fs.reader(real), status.st_size)
        self._by_path[path] = binary
        return binary

    def get(self, path: str) -> Binary | None:
        try:
            return self.read(path)
        except (OSError, ElfError):
            return None

    def why_unreadable(self, path: str) -> str | None:
        """None for a file that could be read, whatever it held, and for one that is surely not there."""
        try:
            self.read(path)
        except OSError as error:
            return reason_of(error) if is_unreadable(error) else None
        except ElfError:
            pass
        return None

    def changed(self, fs: FileSystem, stand_ins: Mapping[str, Binary]) -> Binaries:
        """The same files seen through `fs`, except that `stand_ins` replace those at their paths."""
        other = Binaries(fs)
        other._by_inode = self._by_inode
        kept = {path: binary for path, binary in self._stand_ins.items() if fs.exists(path)}
        other._stand_ins = kept | {fs.realpath(path): binary for path, binary in stand_ins.items()}
        return other

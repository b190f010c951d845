"""One view of the file system for every read: the host, a root folder, or either with files laid over it."""

from mkldoctor.fs.filesystem import Entry, FileSystem
from mkldoctor.fs.overlay import Overlay

__all__ = ["Entry", "FileSystem", "Overlay"]

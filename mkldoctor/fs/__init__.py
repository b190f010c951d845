"""One view of the file system for every read: the host, a root folder, or either with files laid over it."""

from mkldoctor.fs.overlay import Overlay
from mkldoctor.fs.view import Entry, FileSystem

__all__ = ["Entry", "FileSystem", "Overlay"]

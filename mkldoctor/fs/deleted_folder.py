"""The host's files, as a process sees them whose working folder has been deleted."""

from __future__ import annotations

import errno
import os

from mkldoctor.fs.filesystem import FileSystem


class DeletedWorkingFolder(FileSystem):
    """Nothing can be read under `cwd`, and the error says why. As in the kernel, `..` still leads out of it."""

    def __init__(self) -> None:
        super().__init__()
        try:
            self.cwd = os.readlink("/proc/self/cwd")  # its last path, followed by " (deleted)"
        except OSError:
            self.cwd = "/(deleted)"

    def stat(self, path: str) -> os.stat_result:
        if f"{self.realpath(path)}/".startswith(f"{self.cwd}/"):
            raise OSError(errno.ESTALE, "the working folder has been deleted")
        return super().stat(path)

    def _step(self, real_folder: str, name: str, links_left: list[int]) -> str:
        if (real_folder, name) == (self.cwd, ".."):
            return os.path.dirname(self.cwd)
        if name == "..":
            self.stat(real_folder)
        return super()._step(real_folder, name, links_left)

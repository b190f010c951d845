"""The folder that make runs in, as the reader of Makefiles sees it."""

from __future__ import annotations

import os
import posixpath

from mkldoctor import limits
from mkldoctor.build.toolchain import absolute
from mkldoctor.decoding import encoding_of, is_wide
from mkldoctor.errors import InputError
from mkldoctor.target import Target


class MakeFolder:
    def __init__(self, target: Target, path: str) -> None:
        self.path, self._fs = path, target.fs
        # Many Makefiles hang on these, and they need no program.
        self._outputs = {"uname": "Linux", "uname -s": "Linux", "pwd": path}
        if not target.is_image:
            self._outputs["uname -m"] = os.uname().machine

    def exists(self, name: str) -> bool:
        return self._fs.exists(absolute(self.path, name))

    def matching(self, pattern: str) -> list[str]:
        top = "" if pattern.startswith("/") else self.path
        paths = self._fs.glob(top or "/", pattern.strip("/").replace("?", "[!/]"))
        is_hidden_wanted = posixpath.basename(pattern).startswith(".")
        shown = (path for path in paths if is_hidden_wanted or not posixpath.basename(path).startswith("."))
        return [path.removeprefix(f"{top}/" if top else "") + pattern[len(pattern.rstrip("/")) :] for path in shown]

    def real_path(self, name: str) -> str:
        return self._fs.resolved(absolute(self.path, name))

    def output_of(self, command: str) -> str | None:
        return self._outputs.get(command)

    def text(self, name: str) -> str | None:
        """Raises InputError for a file that make could not read either."""
        path = absolute(self.path, name)
        if (text := self._fs.text_if_any(path, limits.MAKEFILE_TEXT)) is None:
            return None
        if is_wide(head := self._fs.read(path, 0, 4096)):
            raise InputError(path, f"make cannot read {encoding_of(head)[:6].upper()}; save it as UTF-8")
        if "\0" in text:
            raise InputError(path, "not text: it holds a NUL byte")
        return text

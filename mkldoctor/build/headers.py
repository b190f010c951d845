"""The headers that a compile line reaches, read once for all its sources."""

from __future__ import annotations

import re
from functools import partial

from mkldoctor.build.sdks import family_of_header
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.formats.c_conditions import Macro
from mkldoctor.formats.c_source import ParsedFile, Preprocessor, Unseen, parsed, unread
from mkldoctor.formats.flags import CommandLine

_LARGEST_MATH_HEADER = 1 << 15  # the larger ones only declare functions; the smaller state versions and switches
_SYSTEM_FOLDERS = ("/usr/include", "/usr/lib/")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.M)


class HeaderReader:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._parsed: dict[str, ParsedFile] = {}
        self._folders: dict[tuple[tuple[str, ...], str, str | None], str | None] = {}

    def preprocessed(self, source: str, line: CommandLine, *, is_complete: bool = True) -> Preprocessor:
        """`is_complete` is False if the line has further flags that are not known."""
        given = {name: Macro(True, body) for name, body in line.macros.items()}
        given.setdefault("__cplusplus", Macro(line.reads_as_cxx(source)))
        may_hide_a_flag = not is_complete or any(word.startswith("-Xcompiler") for word in line.argv)
        given.setdefault("_OPENMP", Macro(bool(line.openmp_flag) or (None if may_hide_a_flag else False)))
        is_alone = is_complete and not any(word.startswith(("-include", "-imacros")) for word in line.argv)
        preprocessor = Preprocessor(given, partial(self._header, line), Unseen.NOTHING if is_alone else Unseen.ANYTHING)
        preprocessor.read(parsed(source, self._toolchain.source_text(source)))
        return preprocessor

    def own_headers(self, file: str, text: str, line: CommandLine) -> list[str]:
        """Those of the project that the file names, whatever its conditions."""
        named = ((name, file if mark == '"' else None) for mark, name in _INCLUDE.findall(text))
        paths = (self._path(line, name, beside) for name, beside in named if not family_of_header(name))
        return list(dict.fromkeys(filter(None, paths)))

    def _header(self, line: CommandLine, name: str, beside: str | None) -> ParsedFile | Unseen:
        path = self._path(line, name, beside)
        if family_of_header(name) and not (path and self._is_small(path)):
            return Unseen.STANDARD_HEADERS
        if not path:
            return unread(name)
        if path not in self._parsed:
            self._parsed[path] = parsed(path, self._toolchain.source_text(path))
        return Unseen.ANYTHING if path in self._toolchain.unread else self._parsed[path]

    def _path(self, line: CommandLine, name: str, beside: str | None) -> str | None:
        """None also for the system's own, which are many and large."""
        key = (line.include_folders, name, beside and beside.rpartition("/")[0])
        if key not in self._folders:
            self._folders[key] = self._toolchain.header_folder(line, name, beside)
        folder = self._folders[key]
        is_the_projects = folder in (*line.include_folders, key[2]) and folder != "/usr/include"
        is_standard = unread(name) is Unseen.STANDARD_HEADERS or (folder or "").startswith(_SYSTEM_FOLDERS)
        is_systems = is_standard and not (is_the_projects or family_of_header(name))
        return absolute(folder, name) if folder and not is_systems else None

    def _is_small(self, path: str) -> bool:
        try:
            return self._toolchain.target.fs.stat(path).st_size <= _LARGEST_MATH_HEADER
        except OSError:
            return False

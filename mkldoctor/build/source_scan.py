"""What a source file will ask of MKL, before it is compiled."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.build.facts import IntegerWidth
from mkldoctor.build.sdks import family_of_header
from mkldoctor.build.settings import SWITCH
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.formats.c_source import read_source
from mkldoctor.formats.flags import CommandLine

_CALL = re.compile(r"\b((?:cblas|LAPACKE|mkl|MKL)_\w+|Dfti\w+|v(?:sl|[sdcz])[A-Z]\w+)\s*\(")
_WIDE_FLAG = re.compile(
    r"-DMKL_ILP64(=.*)?|-DMKL_INT=.*(long|int64_t|size_t).*|-i8|-f(default-integer-8|integer-4-integer-8)"
)
# Code that mentions these chooses a width itself.
_OWN_WIDTH = re.compile(
    r"(?i)define\s+MKL_(ILP64|INT)\b|set_interface_layer|integer\s*(\*|\((kind=)?)\s*(4|int32|c_int)|_64\s*\("
)


class SourceScan(NamedTuple):
    headers: dict[str, str]  # each math header that is included for certain, and a file that includes it
    calls: list[str]


class SourceScanner:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain, self._read = toolchain, toolchain.source_text
        self._seen: set[tuple[str, str | None]] = set()
        self._quoted: dict[str, list[str] | None] = {}  # None for a file that names the switch
        self._widths: dict[tuple[tuple[str, ...], tuple[str, ...]], IntegerWidth | None] = {}

    def scan(self, source: str, line: CommandLine, *, follow: bool = False) -> SourceScan:
        """A project's own headers are read only if `follow`, and each once for all sources."""
        headers: dict[str, str] = {}
        calls: list[str] = []
        has_switch = SWITCH in line.macros
        files = [source]
        for file in files:
            text = self._read(file)
            if not ("mkl" in text or "dnnl" in text or (follow and ("include" in text or SWITCH in text))):
                continue
            reading = read_source(text, line.macros)
            calls += _CALL.findall(reading.code)
            if has_switch and SWITCH in text:  # behind it, further conditions mostly choose among MKL's functions
                calls += _CALL.findall(reading.possible_code)
            for header in reading.includes:
                if family_of_header(header):
                    headers.setdefault(header, file)
                elif follow:
                    files += self._new_headers(header, file, line)
        return SourceScan(headers, [call for call in dict.fromkeys(calls) if libraries_with_symbol(call)])

    def heeds_switch(self, source: str, line: CommandLine) -> bool:
        """Whether the file, or a header that it quotes, tests USE_MKL."""
        files, seen = [source], {source}
        for file in files:
            if file not in self._quoted:
                text = self._read(file)
                names = re.findall(r'#\s*include\s*"([^"]+)', text)
                folders = {name: self._toolchain.header_folder(line, name, file) for name in names}
                headers = [absolute(at, name) for name, at in folders.items() if at and not family_of_header(name)]
                self._quoted[file] = None if SWITCH in text else headers
            if (quoted := self._quoted[file]) is None:
                return True
            files += [header for header in dict.fromkeys(quoted) if header not in seen]
            seen.update(quoted)
        return False

    def width(self, line: CommandLine, sources: list[str]) -> IntegerWidth | None:
        """None unless the flags alone decide it."""
        if (key := (line.argv, tuple(sources))) not in self._widths:
            self._widths[key] = self._width(line, sources)
        return self._widths[key]

    def _width(self, line: CommandLine, sources: list[str]) -> IntegerWidth | None:
        texts = {source: self._read(source) for source in sources}
        if any(source in self._toolchain.unread for source in sources):
            return None
        if any(map(_OWN_WIDTH.search, texts.values())) or line.has("-include"):
            return None
        for flag in filter(_WIDE_FLAG.fullmatch, line.argv):
            if not flag.startswith("-D") or flag[2:].partition("=")[0] in line.macros:
                return IntegerWidth(64, flag, next(iter(sources), ""))
        for source, text in texts.items():
            included = read_source(text, line.macros).includes
            is_plain = all(family_of_header(header) or not self._is_own(header, source, line) for header in included)
            if is_plain and "mkl" in map(family_of_header, included):
                return IntegerWidth(32, None, source)
        return None

    def _is_own(self, header: str, file: str, line: CommandLine) -> bool:
        return not (self._toolchain.header_folder(line, header, file) or "/usr/").startswith("/usr/")

    def _new_headers(self, header: str, file: str, line: CommandLine) -> Iterator[str]:
        folder = self._toolchain.header_folder(line, header, file)
        if folder and not folder.startswith("/usr/include"):
            key = absolute(folder, header), line.macros.get(SWITCH)
            if key not in self._seen:
                self._seen.add(key)
                yield key[0]

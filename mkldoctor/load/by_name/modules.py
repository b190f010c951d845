"""The modules of one package that lie on the way to a call that opens a library."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from typing import NamedTuple

from mkldoctor.fs import FileSystem
from mkldoctor.load.by_name.candidates import MAX_FILES, has_an_opener, source_files
from mkldoctor.load.by_name.expressions import UndecidedError

MAX_PARSED = 400_000  # characters in one package


class ModuleSource(NamedTuple):
    file: str
    package: str  # what its relative imports start from
    text: str

    def tree(self) -> ast.Module:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return ast.parse(self.text)
        except (SyntaxError, ValueError, MemoryError):  # such as Python 2's
            raise UndecidedError from None


class Modules:
    """Parsing is slow, so the others are told apart by their text and never parsed."""

    def __init__(self, fs: FileSystem, top: str) -> None:
        site, self.name = posixpath.split(top.removesuffix(".py"))
        files = [top] if top.endswith(".py") else source_files(fs, top)
        sources = {}
        for file in files:
            dotted = file[len(site) + 1 : -len(".py")].replace("/", ".")
            sources[dotted.removesuffix(".__init__")] = ModuleSource(file, dotted.rpartition(".")[0], fs.text(file))
        self._relevant = _leading_to_opens(sources)
        self.is_small = len(files) < MAX_FILES and sum(len(s.text) for s in self._relevant.values()) <= MAX_PARSED

    def is_own(self, module: str) -> bool:
        return module.partition(".")[0] == self.name

    def leading_to_an_open(self, module: str) -> ModuleSource | None:
        return self._relevant.get(module)


def _leading_to_opens(sources: dict[str, ModuleSource]) -> dict[str, ModuleSource]:
    """Those with such a call, their parents, and so on for all whose imports mention one of them."""
    imported = {name: _words_in_imports(source.text) for name, source in sources.items()}
    found = [name for name, source in sources.items() if has_an_opener(source.text)]
    for name in found:
        parent, _, last = name.rpartition(".")
        users = [other for other, words in imported.items() if other == parent or (parent and last in words)]
        found += [user for user in users if user not in found]
    return {name: sources[name] for name in found}


def _words_in_imports(text: str) -> set[str]:
    statements = re.findall(r"^[ \t]*(?:import|from) ([^\n(]*(?:\([^()]*)?)", text, re.M)
    return set(re.findall(r"\w+", " ".join(statements)))

"""What a package's Python code says about how it loads its libraries. Read only after a failure."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mkldoctor.fs import FileSystem

MAX_FILES, MAX_PARSED = 3000, 10


class ImportStatement(NamedTuple):
    modules: list[str]
    members: list[str]  # what `from` takes out of its module
    is_deferred: bool  # inside a function
    is_guarded: bool  # inside a `try` that swallows the failure


class PackageSource:
    def __init__(self, fs: FileSystem, folder: str) -> None:
        walk = fs.walk(folder, lambda _, name: name not in ("__pycache__", "tests", "test", "testing", "include"))
        paths = (f"{at}/{entry.name}" for at, entries in walk for entry in entries if entry.name.endswith(".py"))
        files = [folder] if folder.endswith(".py") else islice(paths, MAX_FILES)
        self._texts = [fs.text(path) for path in files]

    def opens_libraries(self) -> bool:
        return any("CDLL(" in text or "LoadLibrary(" in text for text in self._texts)

    def mentions(self, word: str) -> bool:
        return any(word in text for text in self._texts)

    def imports(self, package: str) -> bool:
        return any(self._importers(package))

    def requires(self, extension: str) -> bool | None:
        """Whether some import of this module is sure to run and to raise. None if nothing imports it."""
        module = posixpath.basename(extension).partition(".")[0]
        statement = re.compile(rf"^([ \t]*)(?:import|from) [^\n(#]*?(?:\([^)]*?)?\b{re.escape(module)}\b", re.M)
        importers = [(text, indents) for text in self._texts if module in text and (indents := statement.findall(text))]
        if any("" in indents for _, indents in importers):
            return True
        return any(_surely_imports(text, module) for text, _ in importers[:MAX_PARSED]) if importers else None

    def imports_at_once(self, package: str) -> bool:
        """Whether it has such an import outside any function, which may never be called."""
        return any(_imports_outside_functions(text, package) for text in islice(self._importers(package), MAX_PARSED))

    def _importers(self, package: str) -> Iterator[str]:
        statement = re.compile(rf"^\s*(import|from) {re.escape(package)}\b", re.M)
        return (text for text in self._texts if package in text and statement.search(text))


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):  # such as Python 2
        return None


def _surely_imports(text: str, module: str) -> bool:
    if not (tree := _parsed(text)):
        return False
    sure = (statement for statement in _statements(tree) if not (statement.is_deferred or statement.is_guarded))
    return any(
        name.rpartition(".")[2] == module for statement in sure for name in statement.modules + statement.members
    )


def _imports_outside_functions(text: str, package: str) -> bool:
    if not (tree := _parsed(text)):
        return True
    at_once = (statement for statement in _statements(tree) if not statement.is_deferred)
    return any(name.partition(".")[0] == package for statement in at_once for name in statement.modules)


def _statements(node: ast.AST, is_deferred: bool = False, is_guarded: bool = False) -> Iterator[ImportStatement]:
    if isinstance(node, ast.Import):
        yield ImportStatement([alias.name for alias in node.names], [], is_deferred, is_guarded)
    elif isinstance(node, ast.ImportFrom):
        yield ImportStatement([node.module or ""], [alias.name for alias in node.names], is_deferred, is_guarded)
    guarded = node.body if isinstance(node, ast.Try) and any(map(_swallows, node.handlers)) else []
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            yield from _statements(child, is_deferred or is_function, is_guarded or child in guarded)


def _swallows(handler: ast.ExceptHandler) -> bool:
    return not any(isinstance(node, ast.Raise) for node in ast.walk(handler))

"""What the preprocessor keeps of a C or C++ file: for certain, and perhaps."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.c_conditions import Macro, holds
from mkldoctor.formats.conditionals import Conditionals, Truth, all_of, negated

# A comment or a string that is never closed runs to its end, so that no text is searched twice.
_COMMENT_OR_TEXT = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|^([ \t]*#[ \t]*include[^\n/]*(?:/(?![/*])[^\n/]*)*)"""
    r"""|'\\?"'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?""",
    re.S | re.M,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(.*)", re.M)
_GUARD = re.compile(r"\s*#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*1?[ \t]*\n")
_BANNER = re.compile(r"(\s*#\s*if\s+0\s[^#]*#\s*endif)*")  # MKL's headers have their comments so, for Fortran's sake
_NOT_DEFINED = re.compile(r"ifndef (\w+)|if !\s*defined\s*\(?\s*(\w+)\s*\)?")
_DEFINITION = re.compile(r"(\w+)(\([^)]*\))?(.*)")
_STANDARD_HEADER = re.compile(
    r"[a-z_]+|(sys|linux|arpa|netinet)/\w+\.h|(std\w+|\w+intrin|assert|complex|w?ctype|errno|fenv|float|inttypes|limits"
    r"|locale|(tg)?math|setjmp|signal|strings?|time|wchar|unistd|fcntl|dirent|dlfcn|getopt|malloc|pthread|sched|omp|mpi)\.h"
)
# A project's own switches, which no standard or math header defines.
_SWITCH = re.compile(r"(?!_)(\w*_)?(USE|HAVE|HAS|WITH|WITHOUT|ENABLE|DISABLE|NO)_\w+|MKL|MKL_ILP64|N?DEBUG")
_ON_LINUX = {
    **dict.fromkeys(("__linux__", "__linux", "__unix__", "__unix"), Macro(True, "1")),
    **dict.fromkeys(("_WIN32", "_WIN64", "WIN32", "_MSC_VER", "__APPLE__", "__MACH__", "__CYGWIN__"), Macro(False)),
    **dict.fromkeys(("linux", "unix", "true", "false"), Macro(None)),
}
_MAX_DIRECTIVES = 200_000  # for one source with its headers


class Directive(NamedTuple):
    name: str
    argument: str
    code: str  # what follows it, up to the next one


class ParsedFile(NamedTuple):
    path: str
    directives: list[Directive]
    is_read_once: bool  # it has an include guard, or `#pragma once`


class Unseen(IntEnum):
    """What was included and not read, and so which macros may have been defined."""

    NOTHING = 0
    STANDARD_HEADERS = 1
    ANYTHING = 2


class Piece(NamedTuple):
    """A stretch of code, or the name of a header."""

    text: str
    file: str
    is_certain: bool


class PreprocessedSource(NamedTuple):
    includes: list[str]  # for certain
    code: str  # compiled for certain


# Takes a header's name, and the file beside which it is sought first, if its name is quoted.
FindHeader = Callable[[str, str | None], ParsedFile | Unseen]


def parsed(path: str, text: str) -> ParsedFile:
    text = _COMMENT_OR_TEXT.sub(lambda match: match[1] or " ", text.replace("\\\n", ""))
    text = _BANNER.sub("", text, 1)
    code, *rest = _DIRECTIVE.split(text)
    directives = [Directive("", "", code), *map(Directive, rest[::3], map(str.strip, rest[1::3]), rest[2::3])]
    if is_guarded := bool(_GUARD.match(text)) and _is_one_conditional(directives[1:]):
        directives[1] = directives[1]._replace(name="if", argument="1")
    return ParsedFile(path, directives, is_guarded or any(one[:2] == ("pragma", "once") for one in directives))


def unread(header: str, beside: str | None = None) -> Unseen:
    return Unseen.STANDARD_HEADERS if _STANDARD_HEADER.fullmatch(header) else Unseen.ANYTHING


def read_source(text: str, macros: Mapping[str, str]) -> PreprocessedSource:
    """One file alone, with none of its headers."""
    preprocessor = Preprocessor({name: Macro(True, body) for name, body in macros.items()})
    preprocessor.read(parsed("", text))
    return PreprocessedSource(
        [header.text for header in preprocessor.includes if header.is_certain],
        "".join(piece.text for piece in preprocessor.code if piece.is_certain),
    )


class Preprocessor:
    """A header that is not read is taken to add macros, and to change none."""

    def __init__(self, given: Mapping[str, Macro], find: FindHeader = unread, unseen: Unseen = Unseen.NOTHING) -> None:
        self.macros = {**_ON_LINUX, **given}
        self.includes: list[Piece] = []
        self.code: list[Piece] = []
        self.pragmas: list[Piece] = []
        self.entered: dict[str, bool] = {}  # each file, and whether for certain
        self.is_cut_short = False
        self._find, self._unseen = find, unseen
        self._undefined: set[str] = set()  # by `#undef`, since the last header that was not read
        self.directives = 0  # that were read

    def read(self, file: ParsedFile, is_reached: Truth = True, depth: int = 0) -> None:
        was_certain = self.entered.get(file.path)
        if file.is_read_once and was_certain is not None and (was_certain or not is_reached):
            return
        self.directives += len(file.directives)
        if depth and (depth > limits.INCLUDE_DEPTH.most or self.directives > _MAX_DIRECTIVES):
            self._unseen, self.is_cut_short = Unseen.ANYTHING, True
            return
        self.entered[file.path] = bool(is_reached)
        conditionals = Conditionals()
        for at, (name, argument, code) in enumerate(file.directives):
            self._branch(name, argument, conditionals)
            if (is_active := all_of([is_reached, conditionals.is_active])) is False:
                continue
            self._obey(name, argument, file, is_active, depth)
            if name == "endif" and is_active and (default := _given_a_default(file.directives[max(at - 2, 0) : at])):
                self.macros[default] = self._macro(default)._replace(is_defined=True)
            if not code.isspace():
                self.code.append(Piece(code, file.path, bool(is_active)))

    def _obey(self, name: str, argument: str, file: ParsedFile, is_active: Truth, depth: int) -> None:
        if name == "include_next":  # the same name would lead back here
            self._pass_over(unread(argument[1:-1]))
        elif name == "include":
            self._include(argument, file, is_active, depth)
        elif name in ("define", "undef") and (definition := _DEFINITION.match(argument)):
            macro = Macro(True, definition[3].strip(), bool(definition[2])) if name == "define" else Macro(False)
            self._set(definition[1], macro, is_certain=bool(is_active))
        elif name == "pragma":
            self.pragmas.append(Piece(argument, file.path, bool(is_active)))

    def _branch(self, name: str, argument: str, conditionals: Conditionals) -> None:
        if name in ("if", "ifdef", "ifndef"):
            conditionals.open(conditionals.is_active is not False and self._holds(name, argument))
        elif name in ("elif", "elifdef", "elifndef"):
            conditionals.otherwise(conditionals.is_next_reached is not False and self._holds(name, argument))
        elif name == "else":
            conditionals.otherwise(True)
        elif name == "endif":
            conditionals.close()

    def _holds(self, test: str, argument: str) -> Truth:
        if not test.endswith("def"):
            return holds(argument, self._macro)
        is_defined = self._macro("".join(argument.split()[:1])).is_defined
        return negated(is_defined) if test.endswith("ndef") else is_defined

    def _macro(self, name: str) -> Macro:
        if name in self.macros:
            return self.macros[name]
        is_absent = {
            Unseen.NOTHING: not name.startswith("_"),  # such names are the compiler's own
            Unseen.STANDARD_HEADERS: len(name) < 200 and bool(_SWITCH.fullmatch(name)),
            Unseen.ANYTHING: False,
        }[self._unseen]
        return Macro(False if is_absent or name in self._undefined else None)

    def _set(self, name: str, macro: Macro, *, is_certain: bool) -> None:
        if not is_certain and (old := self._macro(name)) != macro:
            self.macros[name] = Macro(old.is_defined if old.is_defined == macro.is_defined else None)
        elif macro.is_defined:
            self.macros[name] = macro
        else:
            self.macros.pop(name, None)
            self._undefined.add(name)

    def _include(self, argument: str, file: ParsedFile, is_active: Truth, depth: int) -> None:
        header: ParsedFile | Unseen = Unseen.ANYTHING  # where a macro gives its name
        if named := re.match(r'([<"])([^>"]+)', argument):
            self.includes.append(Piece(named[2], file.path, bool(is_active)))
            header = self._find(named[2], file.path if named[1] == '"' else None)
        if isinstance(header, ParsedFile):
            self.read(header, is_active, depth + 1)
        else:
            self._pass_over(header)

    def _pass_over(self, header: Unseen) -> None:
        self._unseen = max(self._unseen, header)
        self._undefined.clear()


def _given_a_default(directives: list[Directive]) -> str | None:
    """After `#ifndef X` and `#define X`, it is defined whichever way the test went."""
    if len(directives) < 2 or directives[1].name != "define":
        return None
    tested = _NOT_DEFINED.fullmatch(" ".join(directives[0][:2]))
    defined = _DEFINITION.match(directives[1].argument)
    return defined[1] if tested and defined and defined[1] in tested.groups() else None


def _is_one_conditional(directives: list[Directive]) -> bool:
    """Whether the first of them is closed by the last, with no `#else` of its own."""
    depth = 0
    for directive in directives[:-1]:
        depth += directive.name.startswith("if") - (directive.name == "endif")
        if not depth or (depth == 1 and directive.name.startswith("el")):
            return False
    return True

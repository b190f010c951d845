"""Expand a word: parameters, substitutions, fields and wildcards."""

from __future__ import annotations

import glob
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from mkldoctor import limits
from mkldoctor.formats.shell.syntax import Block, Part, ShellParameter, Substitution, Text, Word
from mkldoctor.formats.unknown_text import is_known, result_of, without_unknowns
from mkldoctor.fs import FileSystem
from mkldoctor.launch.shell.state import BLANKS, State

_SET_BY_THE_SHELL = ("$", "!", "-", "RANDOM", "UID", "EUID", "PPID", "HOSTNAME", "SECONDS", "LINENO", "OPTARG")
_LONGEST_TRIMMED = 4096  # trimming tries every length


class WordExpander:
    def __init__(self, fs: FileSystem, state: State, output_of: Callable[[Block], str], spend: Callable[[int], None]):
        self._fs = fs
        self._state = state
        self._output_of = output_of
        self._spend = spend

    def text(self, parts: Sequence[Part]) -> str:
        """As in an assignment: one string, whatever it holds."""
        return "".join(" ".join(values) for values, _ in self._pieces(parts))

    def pattern(self, parts: Sequence[Part]) -> str:
        pieces = ((" ".join(values), is_quoted) for values, is_quoted in self._pieces(parts))
        return "".join(glob.escape(text) if is_quoted else text for text, is_quoted in pieces)

    def fields(self, words: Sequence[Word]) -> list[str]:
        return [name for word in words for field in self._split(word) for name in self._matching(field)]

    def _split(self, word: Word) -> list[list[Text]]:
        separators = self._state.variables.get("IFS", BLANKS)
        separators = separators if is_known(separators) else BLANKS
        fields: list[list[Text]] = [[]]
        for part in word.parts:
            for values, is_quoted in self._pieces([part], is_first=part is word.parts[0]):
                if separators and not is_quoted and not isinstance(part, Text):
                    values = re.split(f"[{re.escape(separators)}]", separators[0].join(values))
                for number, value in enumerate(values):
                    if number:
                        fields.append([])
                    if value or is_quoted:
                        fields[-1].append(Text(value, is_quoted))
        return list(filter(None, fields))

    def _matching(self, field: list[Text]) -> list[str]:
        text = "".join(piece.text for piece in field)
        has_wildcard = any("*" in piece.text for piece in field if not piece.is_quoted)
        if not (has_wildcard and is_known(text + self._state.cwd)):
            return [text]
        folder = "/" if text.startswith("/") else self._state.cwd
        found = self._fs.glob(folder, self.pattern(field).lstrip("/"))
        limits.SHELL_STEPS.enforce(len(found), text)
        return [path if text.startswith("/") else posixpath.relpath(path, folder) for path in found] or [text]

    def _pieces(self, parts: Sequence[Part], *, is_first: bool = True) -> Iterator[tuple[list[str], bool]]:
        """The values of each part, of which only `$@` and arrays have several, and whether it is quoted."""
        for number, part in enumerate(parts):
            if isinstance(part, Text):
                values = [part.text if part.is_quoted else self._with_home(part.text, is_first and not number)]
            elif isinstance(part, Substitution):
                output = self._output_of(part.body) if part.body else result_of(part.written)
                values = [output.rstrip("\n") if is_known(output) else _explained(output, part.written)]
            else:
                values = self._parameter(part)
            self._spend(sum(map(len, values)))
            has_quoted_operand = isinstance(part, ShellParameter) and any(inner.is_quoted for inner in part.operand)
            yield values, part.is_quoted or (has_quoted_operand and any(values))

    def _with_home(self, text: str, starts_the_word: bool) -> str:
        home = self._state.variables.get("HOME", result_of("~"))
        return re.sub(r"(?:^|(?<=:))~(?=/|$)" if starts_the_word else r"(?<=:)~(?=/|$)", lambda _: home, text)

    def _parameter(self, part: ShellParameter) -> list[str]:
        values = self._values(part.name, part.subscript)
        value, operator = " ".join(values or ()), part.operator
        if not operator:
            return [""] if values is None else values
        if operator[-1] not in "-=+?":
            return [_edited(value, operator, self.pattern(part.operand))]
        if value and not without_unknowns(value):  # it may be empty
            alternative = self.text(part.operand) if operator[-1] == "+" else ""
            return [value if is_known(alternative) else alternative]
        is_set = bool(value) if operator[0] == ":" else bool(values)
        if operator[-1] == "+":
            return [self.text(part.operand)] if is_set else [""]
        if is_set:
            return values or []
        if operator[-1] == "?":  # the script stops unless its caller sets it
            return [result_of(f"${part.name}")]
        default = self.text(part.operand)
        if operator[-1] == "=":
            self._state.variables[part.name] = default
        return [default]

    def _values(self, name: str, subscript: str) -> list[str] | None:
        """None for what is not set."""
        state = self._state
        if name == "#":
            return [_count(state.arguments)]
        if name[0] == "#":
            values = self._values(name[1:], subscript) or []
            return [_count(values if subscript in ("@", "*") else "".join(values))]
        if name[0] == "!" and name[1:]:
            other = state.variables.get(name[1:], "")
            return self._values(other, "") if other.isidentifier() else [result_of(f"${{{name}}}")]
        if name == "?":
            return ["0" if state.status else result_of("$?")]
        if name in ("@", "*"):
            return state.arguments if name == "@" else [" ".join(state.arguments)]
        if name.isdecimal():
            unknown = [word for word in state.arguments[-1:] if not without_unknowns(word) and word]
            return [state.name, *state.arguments][int(name[:9]) :][:1] or unknown or None
        if name in state.arrays and subscript in ("@", "*", "", "0"):
            return state.arrays[name] if subscript in ("@", "*") else state.arrays[name][:1] or None
        if subscript not in ("", "0", "@", "*") or (name in _SET_BY_THE_SHELL and name not in state.variables):
            return [result_of(f"${name}")]
        if name in state.variables:
            return [state.variables[name]]
        return [state.unseen] if state.unseen else None


def _explained(output: str, written: str) -> str:
    return output.rstrip("\n") if without_unknowns(output).strip() else result_of(written)


def _count(items: Sequence[str]) -> str:
    return str(len(items)) if is_known("".join(items)) else result_of("".join(items))


def _edited(value: str, operator: str, pattern: str) -> str:
    """`${value#pattern}` and its kin."""
    if not is_known(value + pattern) or len(value) > _LONGEST_TRIMMED:
        return result_of(value + pattern)
    if operator == ":":
        bounds = re.fullmatch(r"(\d{1,9})(?::(\d{1,9}))?", pattern)
        return value[int(bounds[1]) :][: int(bounds[2] or len(value))] if bounds else result_of(f"${{:{pattern}}}")
    if operator[0] == "/":
        old, _, new = pattern.partition("/")
        is_plain = old and not re.search(r"[*?[#%]", pattern) and "/" not in new and len(new) < _LONGEST_TRIMMED
        return value.replace(old, new, -1 if operator == "//" else 1) if is_plain else result_of(f"${{/{pattern}}}")
    cuts = range(len(value) + 1)
    for cut in cuts if operator in ("#", "%%") else reversed(cuts):
        removed, kept = (value[:cut], value[cut:]) if operator[0] == "#" else (value[cut:], value[:cut])
        if fnmatchcase(removed, pattern):
            return kept
    return value

"""Read a Makefile and what it includes into variables and rules."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.conditionals import Conditionals, Truth, negated
from mkldoctor.formats.make import syntax
from mkldoctor.formats.make.built_in import built_in_lines
from mkldoctor.formats.make.expansion import Expander, WorkingFolder
from mkldoctor.formats.make.rules import MakeRule, RecipeLine, Rules, with_stem
from mkldoctor.formats.make.syntax import Assignment, Line
from mkldoctor.formats.make.variables import MakeVariable, Part, assigned
from mkldoctor.formats.unknown_text import is_known, spelled_out

_CONDITIONAL = re.compile(r"(else\b\s*)?(?:(ifn?eq|ifn?def)\s+(.*))?|endif\b.*", re.S)
_QUOTED_PAIR = re.compile(r"""("[^"]*"|'[^']*')\s*("[^"]*"|'[^']*')""")
_DIRECTIVE = re.compile(r"(define|undefine|[-s]?include|vpath|export|unexport|-?load)(?:\s+(.*))?", re.S)
_DEFINED_NAME = re.compile(r"(\S+?)\s*(?:([+?!]|:{0,3})=)?")
_DEPENDENCY_FILE = re.compile(r"\.(d|deps?|Po|Plo|P)$|(^|/)\.?(make\.)?dep(end|s)?$")


class Definition(NamedTuple):
    """An assignment that took effect."""

    name: str
    assignment: Assignment
    line: Line
    targets: tuple[str, ...] = ()  # if it holds only for those


class Makefile:
    """Raises InputError, about `subject`, past a limit. `trimmed` are lines to read without their trailing blanks."""

    def __init__(
        self,
        subject: str,
        folder: WorkingFolder,
        environment: Mapping[str, str],
        trimmed: Collection[Line] = (),
        budgets: limits.Budgets | None = None,
    ) -> None:
        budgets = limits.Budgets() if budgets is None else budgets
        self.folder = folder
        self.expander = Expander(subject, folder, self._evaluate, budgets)
        self.rules = Rules(subject, folder, budgets)
        self.definitions: list[Definition] = []
        self.specific: dict[str, dict[str, MakeVariable]] = {}  # by target, or by a pattern for targets
        self.exported = set(environment)
        self.files: list[str] = []
        self.gaps: list[str] = []  # what could not be read, and may set any variable or rule
        self.padded: list[Definition] = []  # those whose trailing blanks alone decided a conditional
        self._subject, self._trimmed = subject, trimmed
        self._exports_all = False
        self._latest: dict[str, Definition] = {}
        self._refers_to: dict[str, set[str]] = {}
        self._absent: list[str] = []
        self._recipe: list[RecipeLine] | None = None  # of the rule that is open
        self._depth = 0
        self._text, self._lines = budgets[limits.MAKEFILE_TEXT], budgets[limits.MAKEFILE_LINES]
        self._start_with(environment)

    @property
    def stops(self) -> list[str]:
        return [f"make stops with `{spelled_out(text)}`" for text in self.expander.errors]

    def value(self, name: str) -> str:
        return self.expander.value(name).strip()

    def ingredients(self, names: Iterable[str]) -> set[str]:
        """The other variables that these are made of, at any depth."""
        found: set[str] = set()
        waiting = list(names)
        while waiting:
            new = self._refers_to.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return found

    def include(self, name: str, *, is_optional: bool = False) -> None:
        self._lines.spend(1, name)
        if is_known(name) and (text := self.folder.text(name)) is not None:
            self.files.append(name)
            self._assign(Assignment("", "MAKEFILE_LIST", "+", name.replace("$", "$$")), Line(""))
            self.read(text, name)
        elif _DEPENDENCY_FILE.search(spelled_out(name)):  # these hold no flags
            return
        elif not is_known(name):
            self.gaps.append(f"it includes `{spelled_out(name)}`, which only make can work out")
        elif is_optional or not self.expander.is_certain:
            self._absent.append(name)
        else:
            self.gaps.append(f"it includes {name}, which cannot be found and may set flags")

    def read(self, text: str, file: str = "") -> None:
        """Without a `file`, no line of it can be edited."""
        self._depth += 1
        limits.INCLUDE_DEPTH.enforce(self._depth, file or self._subject)
        self._text.spend(len(text), file or self._subject)
        self._lines.spend(text.count("\n"), file or self._subject)
        conditionals, lines = Conditionals(), syntax.logical_lines(text, file)
        self._recipe = None
        for line in lines:
            self._read_line(line, lines, conditionals)
        self._recipe = None
        self._depth -= 1

    def finish(self) -> None:
        """To be called after the last file."""
        self.rules.convert_suffix_rules()
        self.rules.search_folders += (("%", folder) for folder in self.value("VPATH").replace(":", " ").split())
        if self._exports_all or ".EXPORT_ALL_VARIABLES" in self.rules.explicit:
            variables = self.expander.variables
            self.exported.update(
                name for name in filter(str.isidentifier, variables) if variables[name].origin != "default"
            )
        generated = (name for name in self._absent if name in self.rules.explicit)
        self.gaps += (f"make generates {name} and then includes it" for name in generated)
        if self.value(".RECIPEPREFIX"):
            self.gaps.append("it sets .RECIPEPREFIX")

    def _start_with(self, environment: Mapping[str, str]) -> None:
        variables = self.expander.variables
        self.read("\n".join(built_in_lines()))
        for variable in variables.values():
            variable.origin = "default"
        inherited = {name: value for name, value in environment.items() if name not in ("SHELL", "MAKEFILE_LIST")}
        variables |= {name: MakeVariable("environment", [Part(value)]) for name, value in inherited.items()}
        variables |= {"CURDIR": MakeVariable.literal(self.folder.path, "file"), "MAKELEVEL": MakeVariable.literal("0")}
        self.expander.changed()

    def _evaluate(self, text: str) -> None:
        recipe = self._recipe
        self.read(text)
        self._recipe = recipe

    def _read_line(self, line: Line, following: Iterator[Line], conditionals: Conditionals) -> None:
        is_active = conditionals.is_active
        if self._recipe is not None and line.text.startswith("\t"):
            if is_active is not False:
                self._recipe.append(RecipeLine(line.text[1:], line, self.expander.is_certain and bool(is_active)))
            return
        text = syntax.without_comment(syntax.joined(line.text)).lstrip()
        assignment = syntax.assignment_in(text)
        if not text or (not assignment and self._branch(text.rstrip(), conditionals)):
            return
        modifiers, rest = syntax.modifiers_of(text)
        if not assignment and rest.split()[:1] == ["define"]:
            assignment, line = _defined(rest, modifiers, following), Line(line.text)
        if is_active is False:
            return
        self._recipe = None
        with self.expander.provided(is_active):
            if assignment:
                self._assign(assignment, line)
            elif directive := _DIRECTIVE.fullmatch(rest.rstrip()) or _DIRECTIVE.fullmatch(text.rstrip()):
                self._obey(directive[1], self.expander.expand(directive[2] or "").split(), modifiers)
            else:
                self._read_rule(text, line)

    def _branch(self, text: str, conditionals: Conditionals) -> bool:
        """Follow the line if it is a conditional. One that is not reached is not expanded."""
        if not (found := _CONDITIONAL.fullmatch(text)):
            return False
        if text.startswith("endif"):
            conditionals.close()
        elif found[1]:
            is_tested = found[2] and conditionals.is_next_reached is not False
            conditionals.otherwise(self._holds(found[2], found[3]) if is_tested else True)
        else:
            conditionals.open(conditionals.is_active is not False and self._holds(found[2], found[3]))
        return True

    def _holds(self, test: str, argument: str) -> Truth:
        if test.endswith("def"):
            name = self.expander.expand(argument).strip()
            variable = self.expander.variable(name)
            holds = variable.has_text if variable else (False if is_known(name) else None)
        else:
            holds = self._are_equal(argument)
        return negated(holds) if test.startswith("ifn") else holds

    def _are_equal(self, argument: str) -> Truth:
        if quoted := _QUOTED_PAIR.fullmatch(argument):
            sides = [quoted[1][1:-1], quoted[2][1:-1]]
        elif argument[0] + argument[-1] == "()" and len(sides := syntax.arguments_of(argument[1:-1], 2)) == 2:
            sides = [sides[0].rstrip(), sides[1].lstrip()]
        else:
            return None
        left, right = map(self.expander.expand, sides)
        if not is_known(left + right):
            return None
        if left != right and left.rstrip() == right.rstrip():
            compared = filter(None, map(self._latest.get, syntax.names_in(argument)))
            self.padded += (one for one in compared if one.line.numbers and one.assignment.value[-1:].isspace())
        return left == right

    def _assign(self, assignment: Assignment, line: Line, targets: tuple[str, ...] = ()) -> None:
        expander, name = self.expander, self.expander.expand(assignment.name).strip()
        if not is_known(name):
            self.gaps.append(f"it sets the variable `{spelled_out(name)}`, which only make can work out")
        if line in self._trimmed:
            assignment = assignment._replace(value=assignment.value.rstrip())
        if "export" in assignment.modifiers:
            self.exported.add(name)
        has_effect = False
        for scope in [self.specific.setdefault(target, {}) for target in targets] or [expander.variables]:
            old = scope.get(name)
            if targets and assignment.operator == "?" and name in expander.variables:
                continue
            with expander.within([scope] if targets else []):
                new = assigned(old, assignment, expander.expand, is_certain=expander.is_certain)
            if new:
                if targets and new is not old:
                    new.extends_outer = assignment.operator == "+" or not expander.is_certain
                scope[name], has_effect = new, True
                expander.changed(new)
        if has_effect:
            self.definitions.append(Definition(name, assignment, line, targets))
            self._latest[name] = self.definitions[-1]
            self._refers_to.setdefault(name, set()).update(set(syntax.names_in(assignment.value)) - {name})

    def _obey(self, directive: str, words: list[str], modifiers: tuple[str, ...]) -> None:
        if directive.endswith("include"):
            for name in (name for word in words for name in self._files_named(word)):
                self.include(name, is_optional=directive != "include")
        elif directive == "undefine":
            self._undefine(" ".join(words), is_forced="override" in modifiers)
        elif directive == "vpath":
            folders = (folder for word in words[1:] for folder in word.split(":") if folder)
            self.rules.search_folders += ((words[0], folder) for folder in folders)
        elif directive == "export":
            self.exported.update(words)
            self._exports_all |= not words
        elif directive == "unexport":
            self.exported.difference_update(words)
        else:
            self.gaps.append("it loads an extension of make")

    def _undefine(self, name: str, *, is_forced: bool) -> None:
        variable = self.expander.variables.get(name)
        if not variable or (variable.origin == "override" and not is_forced):
            return
        if self.expander.is_certain:
            del self.expander.variables[name]
        else:
            variable.put_in_doubt()
            variable.surely_exists = False
        self.expander.changed(variable)

    def _read_rule(self, text: str, line: Line) -> None:
        colon = next(syntax.outside_references(text, ":"), None)
        if colon is None:  # as with `$(eval ...)`, or with a variable that holds the whole rule
            head, found, rest = self.expander.expand(text).replace("$", "$$").partition(":")
            if not found and not is_known(head):
                self.gaps.append(f"`{spelled_out(head).strip()}` writes a part of it, which only make can work out")
            if not found:
                return
        else:
            head, rest = text[:colon], text[colon + 1 :]
        targets = tuple(self._names(head.removesuffix("&")))
        is_double_colon, rest = rest.startswith(":"), rest.removeprefix(":")
        if specific := syntax.assignment_in(rest.lstrip()):
            written = text[: len(text) - len(specific.value)].rstrip()
            self.rules.mentioned.update(targets)
            self._assign(specific._replace(head=written), line, targets or ("",))
            return
        end = next(syntax.outside_references(rest, ";"), len(rest))
        self._recipe = [RecipeLine(rest[end + 1 :], line, self.expander.is_certain)] if end < len(rest) else []
        self._add_rules(targets, self.expander.expand(rest[:end]), self._recipe, is_double_colon)

    def _add_rules(
        self, targets: tuple[str, ...], listed: str, recipe: list[RecipeLine], is_double_colon: bool
    ) -> None:
        pattern, is_static, listed = listed.rpartition(":")
        normal, _, order_only = (tuple(self._names(part.replace("$", "$$"))) for part in listed.partition("|"))
        if "$" in listed:
            self.gaps.append("it uses .SECONDEXPANSION")
        for target in targets:
            rule = MakeRule(target, normal, order_only, recipe, "", is_double_colon, self.expander.is_certain)
            stem = syntax.stem_of(pattern.strip(), target) if is_static else None
            self.rules.add(rule if stem is None else with_stem(rule, target, stem))
            is_ordinary = "%" not in target and ("/" in target or not target.startswith("."))
            if is_ordinary and not self.value(".DEFAULT_GOAL"):
                self._assign(Assignment("", ".DEFAULT_GOAL", ":", target.replace("$", "$$")), Line(""))

    def _names(self, text: str) -> Iterator[str]:
        for word in self.expander.expand(text).split():
            yield from (name.removeprefix("./") or name for name in self._files_named(word))

    def _files_named(self, word: str) -> list[str]:
        return (self.folder.matching(word) if re.search(r"[*?[]", word) else []) or [word]


def _defined(opening: str, modifiers: tuple[str, ...], following: Iterator[Line]) -> Assignment:
    """The assignment of a `define` block, whose lines it takes."""
    body, depth = [], 1
    for line in following:
        word = "" if line.text.startswith("\t") else "".join(line.text.partition("#")[0].split()[:1])
        depth += (word == "define") - (word == "endef")
        if not depth:
            break
        body.append(syntax.joined(line.text))
    named = _DEFINED_NAME.fullmatch(opening.removeprefix("define").strip()[:1000])
    name, operator = (named[1], named[2] or "") if named else ("", "")
    return Assignment("", name, operator, "\n".join(body), modifiers)

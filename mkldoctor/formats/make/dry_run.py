"""The commands that make would run if everything were out of date, as `make -Bn` prints them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.make.expansion import Scope
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.make.rules import MakeRule, RecipeLine
from mkldoctor.formats.make.syntax import stem_of

_FOLDER_CHANGE = re.compile(r"\w*make(?:\[\d+\])?: (Entering|Leaving) directory ['`](/.*)'")
_STARTS_MAKE = re.compile(r"\bg?make\b(?![./])")
_SHELL_VARIABLE = re.compile(r"\$\{?(\w+)")


class RecipeStep(NamedTuple):
    text: str  # for the shell
    target: str
    recipe_line: RecipeLine
    variables: Mapping[str, str]  # the exported ones that the text refers to, or all if it starts make
    is_certain: bool  # that it runs, and with these prerequisites
    make: Makefile


class _Visit(NamedTuple):
    inherited: tuple[Scope, ...]
    own: tuple[Scope, ...]
    waiting: Iterator[str | MakeRule]  # the prerequisites of each rule, and then the rule


def default_goals(make: Makefile) -> list[str]:
    return make.value(".DEFAULT_GOAL").split()


def top_targets(make: Makefile) -> list[str]:
    """Those that nothing depends on."""
    explicit = make.rules.explicit
    needed = {name for rules in explicit.values() for rule in rules for name in rule.prerequisites}
    return [target for target in explicit if target not in needed and not target.startswith(".")]


def steps_for(make: Makefile, goals: Iterable[str]) -> Iterator[RecipeStep]:
    seen: set[str] = set()
    patterns = sorted((name for name in make.specific if "%" in name), key=len)
    stack = [_Visit((), (), iter(goals))]
    while stack:
        visit = stack[-1]
        if (item := next(visit.waiting, None)) is None:
            stack.pop()
        elif isinstance(item, MakeRule):
            yield from _steps_of(make, item, (*visit.inherited, *visit.own))
        elif item not in seen:
            seen.add(item)
            inherited = (*visit.inherited, *map(_public, visit.own))
            limits.VARIABLE_DEPTH.enforce(len(inherited), item)
            make.rules.spend(len(patterns))
            holders = [*(pattern for pattern in patterns if stem_of(pattern, item)), item]
            own = tuple(make.specific[holder] for holder in holders if holder in make.specific)
            stack.append(_Visit(inherited, own, _in_order(make.rules.making(item))))


def _in_order(rules: list[MakeRule]) -> Iterator[str | MakeRule]:
    for rule in rules:
        yield from (*rule.prerequisites, *rule.order_only)
        yield rule


def printed_commands(output: str, cwd: str) -> Iterator[tuple[str, str]]:
    """Each command that a real `make -n` printed, with the folder that it would run in."""
    folders = [cwd]
    for line in re.split(r"(?<!\\)\n", output):
        if not (moved := _FOLDER_CHANGE.fullmatch(line)):
            yield line, folders[-1]
        elif moved[1] == "Entering":
            folders.append(moved[2])
        elif len(folders) > 1:
            folders.pop()


def _public(scope: Scope) -> Scope:
    return {name: variable for name, variable in scope.items() if not variable.is_private}


def _steps_of(make: Makefile, rule: MakeRule, scopes: tuple[Scope, ...]) -> list[RecipeStep]:
    steps, expander = [], make.expander
    with expander.within(scopes, _automatic(make, rule) if rule.recipe else {}):
        for line in rule.recipe:
            # A variable of several lines gives several commands.
            for text in re.split(r"(?<!\\)\n", expander.expand(line.text.replace("\\\n\t", "\\\n"))):
                make.rules.spend(text.count(" "))
                used = make.exported if _STARTS_MAKE.search(text) else _SHELL_VARIABLE.findall(text)
                variables = {name: expander.value(name) for name in sorted(make.exported.intersection(used))}
                if command := text.lstrip("@+- \t"):
                    is_certain = line.is_certain and rule.is_certain
                    steps.append(RecipeStep(command, rule.target, line, variables, is_certain, make))
    return steps


def _automatic(make: Makefile, rule: MakeRule) -> dict[str, str]:
    def located(name: str) -> str:
        return (
            name if name in make.rules.explicit or not make.rules.search_folders else make.rules.located(name) or name
        )

    every = list(map(located, rule.prerequisites))
    distinct = list(dict.fromkeys(every))
    suffix = next((suffix for suffix in make.rules.suffixes if rule.target.endswith(suffix)), None)
    stem = rule.stem or (rule.target.removesuffix(suffix) if suffix else "")
    lists = {"@": [rule.target], "<": every[:1], "^": distinct, "?": distinct, "+": every, "*": stem.split()}
    values = {"|": " ".join(rule.order_only)}
    for name, words in lists.items():
        values[name] = " ".join(words)
        values[f"{name}D"] = " ".join(posixpath.dirname(word) or "." for word in words)
        values[f"{name}F"] = " ".join(map(posixpath.basename, words))
    return values

"""A Makefile's rules, and which of them makes a file."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import field, replace
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.make.expansion import WorkingFolder
from mkldoctor.formats.make.syntax import Line, stem_of
from mkldoctor.frozen import frozen

_LONGEST_CHAIN = 3  # of implicit rules, as from a.y over a.c to a.o


class RecipeLine(NamedTuple):
    text: str
    written: Line  # the whole line, which may also hold the rule
    is_certain: bool = True


@frozen
class MakeRule:
    target: str
    prerequisites: tuple[str, ...] = ()
    order_only: tuple[str, ...] = ()
    recipe: list[RecipeLine] = field(default_factory=list)  # shared by the targets of one line, and filled later
    stem: str = ""
    is_double_colon: bool = False
    is_certain: bool = True


class Rules:
    """Raises InputError, about `subject`, past a limit."""

    def __init__(self, subject: str, folder: WorkingFolder, budgets: limits.Budgets) -> None:
        self.explicit: dict[str, list[MakeRule]] = {}
        self.mentioned: set[str] = set()  # make takes it that such a file can be had
        self.suffixes: list[str] = []
        self.search_folders: list[tuple[str, str]] = []  # from `vpath` and VPATH: a pattern, and a folder for it
        self._patterns: dict[tuple[str, tuple[str, ...]], MakeRule] = {}
        self._phony: set[str] = set()
        self._subject, self._folder = subject, folder
        self._words = budgets[limits.MAKEFILE_WORDS]

    def add(self, rule: MakeRule) -> None:
        self.spend(1 + len(rule.prerequisites) + len(rule.order_only))
        if rule.target == ".SUFFIXES":
            self.suffixes = [*self.suffixes, *rule.prerequisites] if rule.prerequisites else []
        elif rule.target == ".PHONY":
            self._phony.update(rule.prerequisites)
        elif "%" in rule.target:
            self._patterns.pop((rule.target, rule.prerequisites), None)
            self._patterns[rule.target, rule.prerequisites] = rule
        else:
            self.explicit.setdefault(rule.target, []).append(rule)
            self.mentioned.update((rule.target, *rule.prerequisites))

    def spend(self, words: int) -> None:
        self._words.spend(words, self._subject)

    def convert_suffix_rules(self) -> None:
        """`.c.o:` means `%.o: %.c`, unless there is such a pattern rule. make does this after reading all files."""
        suffixes = list(dict.fromkeys(self.suffixes))
        self.spend(len(suffixes) ** 2)
        for source in suffixes:
            for made in ("", *suffixes):
                if rules := [rule for rule in self.explicit.pop(source + made, ()) if rule.recipe]:
                    pattern = replace(rules[-1], target=f"%{made}", prerequisites=(f"%{source}",))
                    self._patterns.setdefault((pattern.target, pattern.prerequisites), pattern)

    def making(self, target: str) -> list[MakeRule]:
        """The rule with all of the target's prerequisites; several if they have two colons; none for a plain file."""
        rules = self.explicit.get(target, [])
        if any(rule.is_double_colon for rule in rules):
            return rules
        named = tuple(name for rule in rules for name in rule.prerequisites)
        order_only = tuple(name for rule in rules for name in rule.order_only)
        with_recipe = [rule for rule in rules if rule.recipe]
        if with_recipe:
            main = with_recipe[-1]
            named = tuple(name for rule in rules if rule is not main for name in rule.prerequisites)
        elif target in self._phony or not (implicit := self._implicit(target)):
            return (
                [MakeRule(target, named, order_only, is_certain=all(rule.is_certain for rule in rules))]
                if rules
                else []
            )
        else:
            main, order_only = implicit, (*implicit.order_only, *order_only)
        is_certain = all(rule.is_certain for rule in (main, *rules))
        return [
            replace(main, prerequisites=(*main.prerequisites, *named), order_only=order_only, is_certain=is_certain)
        ]

    def located(self, name: str) -> str | None:
        """Where a file is, here or in the folders that make searches."""
        self.spend(len(self.search_folders))
        folders = (folder for pattern, folder in self.search_folders if stem_of(pattern, name) is not None)
        return next(filter(self._folder.exists, (name, *(posixpath.join(folder, name) for folder in folders))), None)

    def _implicit(self, target: str, chain: tuple[MakeRule, ...] = ()) -> MakeRule | None:
        candidates = sorted(self._matching(target, chain), key=lambda pair: len(pair[1].stem))

        def is_at_hand(name: str) -> bool:
            return name in self.mentioned or bool(self.located(name))

        for _, rule in candidates:
            if all(map(is_at_hand, rule.prerequisites)):
                return rule
        for pattern, rule in candidates if len(chain) < _LONGEST_CHAIN else ():
            if all(is_at_hand(name) or self._implicit(name, (*chain, pattern)) for name in rule.prerequisites):
                return rule
        return None

    def _matching(self, target: str, chain: tuple[MakeRule, ...]) -> Iterator[tuple[MakeRule, MakeRule]]:
        """Each pattern rule that could make the target, with its `%` filled in."""
        self.spend(len(self._patterns) // 10)
        folder, slash, name = target.rpartition("/")
        matches = []
        for pattern in self._patterns.values():
            prefix, word = ("", target) if "/" in pattern.target else (folder + slash, name)
            if pattern.recipe and pattern not in chain and (stem := stem_of(pattern.target, word)):
                matches.append((pattern, prefix, stem))
        # A rule for any name at all is not tried on a name that shows its type, nor inside a chain.
        has_type = chain or target.endswith(tuple(self.suffixes)) or any(match[0].target != "%" for match in matches)
        for pattern, prefix, stem in matches:
            if pattern.target != "%" or not has_type:
                yield pattern, with_stem(pattern, target, stem, prefix)


def with_stem(pattern: MakeRule, target: str, stem: str, folder: str = "") -> MakeRule:
    def filled(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(folder + name.replace("%", stem, 1) if "%" in name else name for name in names)

    prerequisites, order_only = filled(pattern.prerequisites), filled(pattern.order_only)
    return replace(pattern, target=target, prerequisites=prerequisites, order_only=order_only, stem=folder + stem)

"""Which lines of a Makefile a fix can change."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mkldoctor.build.makefiles.commands import CompilerCommand
from mkldoctor.build.makefiles.runs import files_of
from mkldoctor.build.model import Build, BuildSetting
from mkldoctor.build.settings import shell_settings
from mkldoctor.build.toolchain import absolute
from mkldoctor.discovery.facts import Setup
from mkldoctor.formats.make.dry_run import RecipeStep
from mkldoctor.formats.make.reader import Definition, Makefile
from mkldoctor.formats.make.syntax import joined, names_in
from mkldoctor.formats.unknown_text import is_known

_COMPILE_FLAGS = ("ADD_CFLAGS", "INCS", "IFLAGS", "CPPFLAGS", "CXXFLAGS", "CFLAGS", "FFLAGS", "FCFLAGS")
_LINK_FLAGS = ("LDLIBS", "LIBS", "ADD_LDFLAGS", "LDFLAGS")
_INPUTS = re.compile(r"\$[\^<+?]|\.(o|c|cc|cpp|[fF]\d*)\b|(?i:obj|src|source)")
_NAMES_A_FOLDER = re.compile("ROOT|PATH|DIR|HOME")


class MakeSettings:
    """`path` is the file that the user named, which a fix edits rather than the Makefile that includes it.

    `top` is of the first make, which may have passed its values on to this one.
    """

    def __init__(self, make: Makefile, path: str, setup: Setup, top: MakeSettings | None = None) -> None:
        self._make, self._setup, self._folder = make, setup, make.folder.path
        self._path = path = path if path in files_of(make) else files_of(make)[0]
        written = {definition: self.setting(definition) for definition in make.definitions if definition.line.numbers}
        own = {(setting.path, setting.lines) for setting in written.values()}
        outer = top._every if top else shell_settings(setup.variables)
        passed_on = (setting for setting in outer if (setting.path, setting.lines) not in own)
        self._every: tuple[BuildSetting, ...] = (*passed_on, *written.values())
        self._last = {
            (target, definition.name): setting
            for definition, setting in sorted(written.items(), key=lambda pair: pair[1].path == path)
            for target in definition.targets or [None]
        }

    def build_of(self, commands: Sequence[CompilerCommand]) -> Build:
        """The first command links, and the others compile for it."""
        steps = [command.step for command in commands if command.step and command.step.make is self._make]
        recipes = dict.fromkeys(filter(None, map(self._recipe, steps)))
        compiling = steps[1] if len(steps) > 1 else steps[0]
        after_inputs = _INPUTS.split(steps[0].recipe_line.text)[-1]  # a library must follow the code that calls it
        compile_flags = self._place(_COMPILE_FLAGS, compiling, compiling.recipe_line.text)
        link_flags = self._place(_LINK_FLAGS, steps[0], after_inputs)
        return Build(self._setup, (*self._every, *recipes), (), compile_flags, link_flags)

    def setting(self, definition: Definition) -> BuildSetting:
        """Flags stay as written, since a fix edits them; a folder is worked out, since a fix replaces it."""
        name, assignment, line, _ = definition
        path, value = absolute(self._folder, line.file), assignment.value.rstrip()
        if path == self._path and _NAMES_A_FOLDER.search(name) and "$(eval" not in value:
            expanded = self._make.expander.expand(value)
            value = expanded if is_known(expanded) else value
        return BuildSetting(name, value, "make", path, line.numbers, assignment.head)

    def _place(self, names: Sequence[str], step: RecipeStep, text: str) -> BuildSetting | None:
        """One of these variables if `text` uses it, else a variable of its own for libraries, else the recipe."""
        used = {*names_in(text), *self._make.ingredients(names_in(text))}
        own = [name for name in names_in(text) if _holds_libraries(name, text)] if names is _LINK_FLAGS else []
        if not (name := next((name for name in (*names, *own[-1:]) if name in used and self._is_open(name)), None)):
            return self._recipe(step)
        added = BuildSetting(name, "", "make", self._path, None, f"{name} +=")
        return self._last.get((step.target, name)) or self._last.get((None, name), added)

    def _is_open(self, name: str) -> bool:
        """No line of a Makefile changes what make's command line has set."""
        variable = self._make.expander.variable(name)
        return not variable or variable.origin != "override" or (None, name) in self._last

    def _recipe(self, step: RecipeStep) -> BuildSetting | None:
        """Only a line that is one command, so that flags can go at its end."""
        text, line = joined(step.recipe_line.text), step.recipe_line.written
        if not line.numbers or re.search(r"[;&|<>#]", text.replace("$<", "")):
            return None
        whole = joined(line.text)
        if "#" in whole:
            return None
        head = "\t" if line.text.startswith("\t") else whole.removesuffix(text)
        path = absolute(self._folder, line.file)
        return BuildSetting(f"the recipe of {step.target}", text.strip(), "make", path, line.numbers, head)


def _holds_libraries(name: str, text: str) -> bool:
    """And not a folder, as in `-L$(MKLLIB)` or `$(MKLLIB)/libmkl_core.a`."""
    reference = rf"\$[({{]{re.escape(name)}[)}}]"
    return "LIB" in name.upper() and not re.search(rf"(-L ?|,){reference}|{reference}/", text)

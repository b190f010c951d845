"""What one `make` would run, with the further makes that its recipes start."""

from __future__ import annotations

import getopt
from collections.abc import Collection, Iterable, Mapping, Sequence

from mkldoctor import limits
from mkldoctor.build.makefiles.commands import MakeCommands
from mkldoctor.build.makefiles.folder import MakeFolder
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.errors import InputError
from mkldoctor.formats.make.dry_run import RecipeStep, default_goals, steps_for
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.make.syntax import Line
from mkldoctor.formats.recipe_commands import SimpleCommand
from mkldoctor.formats.unknown_text import is_known

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make tries them
_MAX_MAKES = 60
# But for -C and -f, these change no command.
_OPTIONS = "BC:f:iksw", ["directory=", "file=", "keep-going", "no-print-directory", "quiet", "silent"]


class MakeRuns:
    """Raises InputError, about `subject`, past a limit. The makes share those."""

    def __init__(self, toolchain: Toolchain, subject: str, trimmed: Collection[Line] = ()) -> None:
        self.target = toolchain.target
        self.commands = MakeCommands(toolchain)
        self.makes: list[Makefile] = []
        self._subject, self._trimmed, self._budgets = subject, trimmed, limits.Budgets()
        self._started: set[tuple[str, ...]] = set()

    def read(self, folder: str, name: str, environment: Mapping[str, str], given: Sequence[str] = ()) -> Makefile:
        """`given` are the assignments on make's command line."""
        make = Makefile(self._subject, MakeFolder(self.target, folder), environment, self._trimmed, self._budgets)
        make.read("\n".join("export override " + assignment.replace("#", "\\#") for assignment in given))
        make.include(name)
        make.finish()
        self.makes.append(make)
        return make

    def run(self, make: Makefile, goals: Iterable[str], given: Sequence[str] = ()) -> None:
        for step in steps_for(make, goals):
            for command in self.commands.add(step.text, make.folder.path, step):
                try:
                    obstacle = self._follow(command, step, given)
                except InputError as error:
                    obstacle = error.reason
                except getopt.GetoptError as error:
                    obstacle = f"it has the option {error.opt}"
                if obstacle:
                    self.commands.not_followed[f"it starts make again, which is not followed since {obstacle}"] = None

    def _follow(self, command: SimpleCommand, step: RecipeStep, given: Sequence[str]) -> str | None:
        """Returns what stands in the way."""
        words = [word for word in command.argv[1:] if not (word.startswith(("-j", "--jobs")) or word.isdigit())]
        options, operands = getopt.gnu_getopt(words, *_OPTIONS)
        goals = [word for word in operands if "=" not in word]
        given = [*given, *(word for word in operands if "=" in word)]
        folder, names = command.cwd, list(MAKEFILE_NAMES)
        for option, value in options:
            if option in ("-C", "--directory"):
                folder = absolute(folder, value)
            elif option in ("-f", "--file"):
                names = [value]
        if not (command.is_certain and step.is_certain and all(map(is_known, (folder, *names, *goals)))):
            return "a condition, a loop or a program decides how"
        if not (name := next((name for name in names if self.target.fs.is_file(absolute(folder, name))), None)):
            return f"{folder} has no {names[-1]} yet"
        if (key := (folder, name, *goals, *given)) in self._started:
            return None
        if len(self.makes) >= _MAX_MAKES:
            return f"{_MAX_MAKES} were followed already"
        self._started.add(key)
        make = self.read(folder, name, command.variables, given)
        if gaps := [*make.gaps, *make.stops]:
            return gaps[0]
        self.run(make, goals or default_goals(make), given)
        return None


def files_of(make: Makefile) -> list[str]:
    return [absolute(make.folder.path, name) for name in make.files]

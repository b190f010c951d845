"""Read the scripts that a command names, for what cannot be seen from outside a process."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.atlas.framework_switches import STEERING, TORCH_FLAG
from mkldoctor.decoding import text_of
from mkldoctor.errors import InputError
from mkldoctor.fs import FileSystem
from mkldoctor.location import Location
from mkldoctor.runtime.run_context import RunSetting

_NAME = "|".join(name for name in STEERING if name != TORCH_FLAG)
_ASSIGNMENTS = [
    re.compile(rf"""['"](?P<name>{_NAME})['"]\s*(?:\]\s*=|:)\s*(?P<value>['"][\w,]+(?=['"])|\d+|True|False)"""),
    re.compile(rf"""(?:(?P<if_unset>setdefault)|putenv)\(\s*['"](?P<name>{_NAME})['"],\s*(?P<value>['"][\w,]+)"""),
    re.compile(rf"""(?<![\w'"])(?P<name>{_NAME})=(?P<value>['"]?\w[\w,]*)"""),
    re.compile(r"mkldnn\.(?:flags\(\s*)?enabled\s*=\s*(?P<value>True|False)"),
]
_LEAVES_EAGER_MODE = re.compile(r"enable_static|to_static|paddle\.(static|fluid|inference)|create_predictor")
_REDIRECTION = re.compile(r"(?<![2=-])>(?!&2)|(?<!\|)\|(?!\|)|\$\(|`")


class Script(NamedTuple):
    path: str | None  # None for words of the command itself
    text: str
    is_python: bool

    @property
    def may_redirect(self) -> bool:
        return not self.is_python and any(_REDIRECTION.search(line) for _, line in self.lines)

    @property
    def lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self.text.split("\n"), 1):
            yield number, re.split(r"(?:^|\s)#", line, maxsplit=1)[0]


def scripts_of(fs: FileSystem, arguments: Sequence[str], cwd: str) -> Iterator[Script]:
    in_python = any(posixpath.basename(word).startswith("python") for word in arguments)
    yield Script(None, " ".join(arguments), in_python)
    for word in arguments[:20]:  # the rest are the program's own business
        path = posixpath.normpath(posixpath.join(cwd, word))
        if fs.is_file(path) and (text := _script_text(fs, path)):
            yield Script(path, text, path.endswith(".py") or "python" in text.partition("\n")[0].partition("#!")[2])


def assignments(script: Script, already_set: Iterable[str]) -> Iterator[RunSetting]:
    """Literal values only. Whether the line was reached is not known, so they may explain but never accuse."""
    for number, line in script.lines:
        for found in (match.groupdict() for pattern in _ASSIGNMENTS for match in pattern.finditer(line)):
            name = found.get("name", TORCH_FLAG)
            if not (found.get("if_unset") and name in already_set):
                place = Location(script.path, number) if script.path else None
                yield RunSetting(name, found["value"].lstrip("'\""), inherited=False, location=place)


def stays_eager(scripts: Iterable[Script]) -> bool:
    lines = [line for script in scripts if script.is_python for _, line in script.lines]
    return any("paddle." in line for line in lines) and not any(map(_LEAVES_EAGER_MODE.search, lines))


def _script_text(fs: FileSystem, path: str) -> str | None:
    """None for what is no script or cannot be read whole. A script only explains, so nothing is claimed without it."""
    try:
        if path.endswith((".py", ".sh")) or text_of(fs.read(path, 0, 12)).startswith("#!"):
            return fs.text_if_any(path, limits.SCRIPT)
    except (OSError, InputError):
        pass
    return None

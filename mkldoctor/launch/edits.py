"""The edits of a launcher that would give a variable another value. Each is a guess until it has been followed."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mkldoctor.actions.files import ReplaceText
from mkldoctor.formats.unknown_text import is_known
from mkldoctor.fs import FileSystem
from mkldoctor.launch.model import Launch, Setting, Span

PATH_LISTS = ("LD_LIBRARY_PATH", "LD_PRELOAD")


class Replacement(NamedTuple):
    span: Span  # within one line
    text: str

    def action(self) -> ReplaceText:
        """sed changes the first match in the line, so take in as much before it as makes this the first."""
        source, start, end = self.span
        line_start = source.text.rfind("\n", 0, start) + 1
        while start > line_start and source.text.find(source.text[start:end], line_start) != start:
            start -= 1
        return ReplaceText(self.span.place, source.text[start:end], source.text[start : self.span.start] + self.text)


Edit = Sequence[Replacement]  # all in one file, in its order


def edited_text(edit: Edit) -> str:
    text = edit[0].span.source.text
    for span, new in reversed(edit):
        text = text[: span.start] + new + text[span.end :]
    return text


def edits_for(fs: FileSystem, launch: Launch, name: str, value: str | None) -> Iterator[Edit]:
    """Where the variable is set, if that is in the named file; then where the program is started; then elsewhere."""
    setting, command = launch.settings.get(name), launch.command
    changes = [_changed(fs, setting, launch, name, value)] if setting else []
    additions = [_added(fs, command, launch, name, value)] if command else []
    is_in_named_file = setting and command and setting.span.source == command.span.source
    for edit in changes + additions if is_in_named_file else additions + changes:
        if edit and all(span.source.path and f"{span.written}{new}".expandtabs().isprintable() for span, new in edit):
            yield edit


def dead_entries(fs: FileSystem, launch: Launch) -> list[str]:
    """The folders on its library path that are not there."""
    entries = filter(None, launch.variables.get("LD_LIBRARY_PATH", "").split(":"))
    return [entry for entry in entries if not fs.is_dir(posixpath.join(launch.cwd, entry))]


def live_entries(fs: FileSystem, launch: Launch, value: str | None) -> list[str]:
    """Of a new library path, without the dead ones. Its first entry stays, since the fix may be about to create it."""
    entries, dead = list(filter(None, (value or "").split(":"))), dead_entries(fs, launch)
    return [*entries[:1], *(entry for entry in entries[1:] if entry not in dead)]


def _changed(fs: FileSystem, setting: Setting, launch: Launch, name: str, value: str | None) -> Edit:
    span = setting.span
    if value is None and setting.syntax == "json":
        return _without_member(span)
    if value is None:
        return [Replacement(setting.statement, f"unset {name}") if setting.statement else Replacement(span, "")]
    if setting.syntax == "renviron":
        return [Replacement(span, f"{name}={value}")]
    keeps_previous = bool(re.search(rf"\$\{{?{name}\b|^{name}\+=", span.written))
    if name == "LD_LIBRARY_PATH":  # a folder that is not there is the mistake that this corrects
        value = ":".join(live_entries(fs, launch, value))
    return [
        Replacement(span, _assignment(fs, setting, launch, name, value, setting.previous if keeps_previous else None))
    ]


def _added(fs: FileSystem, command: Setting, launch: Launch, name: str, value: str | None) -> Edit:
    source, start, _ = command.span
    assignment = value and _assignment(fs, command, launch, name, value, launch.variables.get(name, ""))
    if command.syntax == "shell":
        first_word = Span(source, start, start + len(command.span.written.split()[0]))
        starts_a_line = not source.text[source.text.rfind("\n", 0, start) + 1 : start].strip()
        before = assignment or (f"unset {name};" if starts_a_line else None)
        return [Replacement(first_word, f"{before} {first_word.written}")] if before else []
    if not assignment:
        return []
    if env := re.search(r'"env"\s*:\s*\{(?=\s*(\}?))', source.text):
        return [Replacement(Span(source, *env.span()), env[0] + assignment + ("" if env[1] else ", "))]
    argv = re.search('"argv"', source.text)
    return [Replacement(Span(source, *argv.span()), f'"env": {{{assignment}}}, "argv"')] if argv else []


def _without_member(span: Span) -> Edit:
    """One comma goes with it."""
    source, start, end = span
    if following := re.match(r" *, *", source.text[end:]):
        return [Replacement(Span(source, start, end + following.end()), "")]
    before = source.text[:start].rstrip()
    comma = [Replacement(Span(source, len(before) - 1, len(before)), "")] if before.endswith(",") else []
    return [*comma, Replacement(span, "")]


def _assignment(fs: FileSystem, setting: Setting, launch: Launch, name: str, value: str, previous: str | None) -> str:
    """A list ends with what the variable held before, unless that is None or has an entry that must go."""
    entries = value.split(":") if name in PATH_LISTS else [value]
    dead = dead_entries(fs, launch)
    inherited = [entry for entry in (previous or "").split(":") if entry]
    keeps = name in PATH_LISTS and previous is not None and set(inherited) <= {*entries, *dead}
    own = [entry for number, entry in enumerate(entries) if not (keeps and number and entry in inherited)]
    if setting.syntax == "json":  # Jupyter leaves a reference to an unset variable as it is
        text = ":".join(own).replace("$", "$$") + (f":${{{name}}}" if keeps and inherited else "")
        return f'"{name}": {json.dumps(text, ensure_ascii=False)}'
    text = ":".join(_in_the_scripts_terms(entry, setting, launch.cwd) for entry in own)
    return f'{name}="{text}{f"${{{name}:+:${name}}}" if keeps else ""}"'


def _in_the_scripts_terms(entry: str, setting: Setting, cwd: str) -> str:
    """`$here/lib`, so that the launcher can still be moved. The result stands in double quotes."""
    folders = {
        name: posixpath.normpath(posixpath.join(cwd, value))
        for name, value in setting.visible.items()
        if is_known(value) and not name.endswith("PATH")
    }
    holding = [name for name, folder in folders.items() if f"{entry}/".startswith(f"{folder}/")]
    name = max(holding, key=lambda name: len(folders[name]), default=None)
    start, rest = (f"${name}", entry[len(folders[name]) :]) if name else ("", entry)
    own_folder = posixpath.dirname(setting.span.source.path)
    if not name and "$0" in setting.span.written and f"{entry}/".startswith(f"{own_folder}/"):
        start, rest = '$(dirname "$(readlink -f "$0")")', entry[len(own_folder) :]
    return start + re.sub(r'["$`\\]', r"\\\g<0>", rest)

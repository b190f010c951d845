"""Turn a change of a build's flags into a corrected line, cache entries or a Makefile's lines."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import field, replace
from posixpath import basename

from mkldoctor.actions.base import Action
from mkldoctor.actions.builds import EditMakefile, Reconfigure, Relink
from mkldoctor.build.model import Build, BuildSetting, LinkInput, LoggedCommand
from mkldoctor.finding import Fix, fix
from mkldoctor.formats.credentials import secret_spans
from mkldoctor.formats.flags import driver_of, is_bare_linker, lenient_words
from mkldoctor.frozen import frozen
from mkldoctor.rules.fixes.flag_changes import describe_change
from mkldoctor.rules.fixes.own_options import in_own_options
from mkldoctor.text import command_line, quote

_HOLDS_MANY_WORDS = re.compile(r"(?i)FLAGS|LIBS|LIBRARIES|ARGS|--with-(blas|lapack|scalapack)")
_HOLDS_A_LIST = re.compile(r"(_LIBRARIES|_PATH)$")  # in CMake
_EMPTY_PAIRS = {("-Wl,--start-group", "-Wl,--end-group"), ("-Wl,-Bstatic", "-Wl,-Bdynamic")}
_CODE = re.compile(r"""[$#;`'"\\]|[^ -~\xa0-\ud7ff]""")  # to make or CMake, in some generator
_PROGRAMS = {"cmake": ("cmake",), "meson": ("meson", "configure")}


@frozen
class BuildEdit:
    swaps: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # a word, and those that must take its place
    drops: tuple[str, ...] = ()  # words that are better gone, but do no harm where they cannot be reached
    moves: Mapping[str, str] = field(default_factory=dict)  # a folder, and the one to use instead
    values: Mapping[BuildSetting, str | None] = field(default_factory=dict)
    compile_flags: tuple[str, ...] = ()
    link_flags: tuple[str, ...] = ()  # these go last
    before: tuple[Action, ...] = ()

    def __add__(self, other: BuildEdit) -> BuildEdit:
        return BuildEdit(
            {**self.swaps, **other.swaps},
            self.drops + other.drops,
            {**self.moves, **other.moves},
            {**self.values, **other.values},
            self.compile_flags + other.compile_flags,
            self.link_flags + other.link_flags,
            self.before + other.before,
        )


def adding(*link_flags: str) -> BuildEdit:
    return BuildEdit(link_flags=link_flags)


def put_last(inputs: Iterable[LinkInput], before: Iterable[str] = (), after: Iterable[str] = ()) -> BuildEdit:
    inputs = list(inputs)
    # By its path, an archive stays an archive outside the -Bstatic that it stood in.
    spelled = (
        library.path
        if library.is_archive and library.path and "-l" in library.word[:6] and not library.is_system
        else library.word
        for library in inputs
    )
    return BuildEdit(
        drops=tuple(library.word for library in inputs), link_flags=(*before, *dict.fromkeys(spelled), *after)
    )


def change(build: Build, summary: str, edit: BuildEdit | None) -> Fix | None:
    """None if the edit needs a word changed that no setting holds, such as one in a CMakeLists.txt.

    A command or setting that cannot be printed or written safely is not: the summary says what to change in it.
    """
    if edit is None:
        return None
    if options := in_own_options(build.settings, edit.swaps, edit.drops):
        edit = replace(edit, swaps={}, values={**edit.values, **options})
    if (values := _new_values(build, edit)) is None:
        return None
    by_hand = {setting: value for setting, value in values.items() if not _is_writable(setting, value or "", edit)}
    advice = [f"in {setting}, {_setting_change(setting, value)}" for setting, value in by_hand.items()]
    actions = [*edit.before, *_assignments(build, {key: values[key] for key in values if key not in by_hand})]
    if build.command:
        corrected = _corrected(build.command, edit)
        if not (isinstance(build.command, LoggedCommand) or secret_spans(command_line(corrected))):
            actions.append(Relink(corrected))
        elif corrected != build.command:
            advice.append(f"on the compiler's line, {describe_change(build.command, corrected)}")
    if advice:
        return fix(f"{summary}: {'; '.join(advice)}", *actions)
    return fix(summary, *actions) if actions else None


def change_or_advise(build: Build, summary: str, edit: BuildEdit | None) -> Fix | None:
    """In words, where the build's own files hold what must change."""
    if edit is None:
        return None
    if pasted := change(build, summary, edit):
        return pasted
    steps = [describe_change([basename(word)], list(map(basename, words))) for word, words in edit.swaps.items()]
    steps += [f"add {command_line(flags)}" for flags in (edit.compile_flags, edit.link_flags) if flags]
    return fix(f"{summary}: where the build gets its flags, {', and '.join(steps)}") if steps else None


def _is_writable(setting: BuildSetting, value: str, edit: BuildEdit) -> bool:
    """Whether the new value holds no secret, and each name in it stays text for make, CMake and their shell."""
    if secret_spans(f"{setting.name}={value}"):
        return False
    holds_flags = bool(_HOLDS_MANY_WORDS.search(setting.name))
    if setting.tool == "shell" and not holds_flags:
        return True
    flags = [*edit.compile_flags, *edit.link_flags, *(word for words in edit.swaps.values() for word in words)]
    folders = [folder for folder in edit.moves.values() if folder in value]
    if setting in edit.values:
        entries = value.split(";") if setting.tool == "cmake" and _HOLDS_A_LIST.search(setting.name) else [value]
        new = [word for entry in entries for word in (lenient_words(entry) if holds_flags else [entry])]
        (flags if holds_flags else folders).extend(word for word in new if word not in setting.value)
    # Flags are quoted as they are added. A folder takes another's place as it is, so there even a space is too much.
    is_split = holds_flags or setting.tool == "make"
    if is_split and any(folder and quote(folder) != folder for folder in folders):
        return False
    return not any(_CODE.search(name) for name in (*folders, *(flag for flag in flags if quote(flag) in value)))


def _setting_change(setting: BuildSetting, value: str | None) -> str:
    if value and not _HOLDS_MANY_WORDS.search(setting.name):
        return f"put {quote(value)}"
    return describe_change(lenient_words(setting.value), lenient_words(value or ""))


def _corrected(command: tuple[str, ...], edit: BuildEdit) -> tuple[str, ...]:
    kept = (word for word in _paired(command[1:], edit.swaps) if word not in edit.drops)
    words = [_moved(new, edit.moves) for word in kept for new in edit.swaps.get(word, (word,))]
    start = 0 if driver_of(command[:1]) or not driver_of(command) else 1  # behind a launcher
    words[start:start] = [flag for flag in edit.compile_flags if flag not in words]
    words += (flag for flag in edit.link_flags if flag not in words or not flag.startswith(("-L", "-Wl,-rpath")))
    words = _tidy(words)
    if is_bare_linker(driver_of(command) or ""):
        words = [part for word in words for part in (word.split(",")[1:] if word.startswith("-Wl,") else (word,))]
    return (command[0], *words)


def _paired(words: Iterable[str], swapped: Container[str]) -> list[str]:
    """An option and its value are one word where they are swapped together, as `-integer-size 64` is."""
    paired: list[str] = []
    for word in words:
        if paired and f"{paired[-1]} {word}" in swapped:
            paired[-1] += f" {word}"
        else:
            paired.append(word)
    return paired


def _tidy(words: Iterable[str]) -> list[str]:
    """Without the flags that moving libraries has left with nothing to act on."""
    kept: list[str] = []
    for word in words:
        if (*kept[-1:], word) in _EMPTY_PAIRS:
            kept.pop()
        elif not (word == "-Wl,--no-as-needed" and kept[-1:] == [word]):
            kept.append(word)
    return kept


def _new_values(build: Build, edit: BuildEdit) -> dict[BuildSetting, str | None] | None:
    values = {setting: _moved(setting.value, edit.moves) for setting in build.settings}
    for word, words in edit.swaps.items():
        holders = [
            holder for holder in build.settings if _pattern(word).search(holder.value) and _can_take(holder, words)
        ]
        in_force = [holder for holder in holders if holder.tool != "shell" or build.is_only_a_shell]
        if not (in_force or build.command or (holders and build.link_flags and build.link_flags.tool == "make")):
            return None
        # A macro left in the shell would come back with the next build.
        for setting in holders if word.startswith("-D") else in_force:
            values[setting] = _swapped(values[setting], word, words)
    for place, flags in ((build.compile_flags, edit.compile_flags), (build.link_flags, edit.link_flags)):
        if flags and place:
            values[place] = f"{values.get(place, place.value)} {command_line(flags)}".strip()
        elif flags and not build.command:
            return None
    return {holder: value for holder, value in {**values, **edit.values}.items() if value != holder.value}


def _can_take(setting: BuildSetting, words: tuple[str, ...]) -> bool:
    return len(words) == 1 or setting.tool == "make" or bool(_HOLDS_MANY_WORDS.search(setting.name))


def _pattern(word: str) -> re.Pattern[str]:
    spelled = re.sub(r"^\\-([DIL])", r"-\1\\s*", r"\s+".join(map(re.escape, word.split(" "))))
    return re.compile(rf"""(['"]){spelled}\1(?!\S)|(?<![^\s='"]){spelled}(?![^\s'"])""")


def _swapped(value: str, word: str, words: tuple[str, ...]) -> str:
    if value == word and len(words) == 1:
        return words[0]
    return re.sub(" {2,}", " ", _pattern(word).sub(lambda _: command_line(words), value)).strip()


def _moved(text: str, moves: Mapping[str, str]) -> str:
    if not moves:
        return text
    folders = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    whole = rf"""(?:(?<![\w./)}}-])|(?<=-[IL])|(?<=-isystem))({folders})(?=/?($|[\s:;,'"])|/lib\w+\.)"""
    return re.sub(whole, lambda found: moves[found[1]], text)


def _assignments(build: Build, values: Mapping[BuildSetting, str | None]) -> Iterator[Action]:
    options: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for setting, value in sorted(values.items(), key=lambda item: item[0].lines or (0, 0), reverse=True):
        if setting.tool == "shell":
            yield build.setup.export(setting.name, value or None)
        elif setting.tool == "make":  # from the bottom up, so that the line numbers hold
            yield EditMakefile(setting.path, setting.lines, f"{setting.head} {value or ''}".rstrip())
        else:
            options.setdefault((setting.tool, setting.path), []).append((setting.name, value or ""))
    for (tool, folder), pairs in options.items():
        yield replace(build.reconfigure or Reconfigure(_PROGRAMS[tool], folder), options=tuple(pairs))

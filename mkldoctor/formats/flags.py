"""Compiler and linker lines, read as GCC and ld read them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mkldoctor import limits

SOURCE = re.compile(r"\.(c|cc|cpp|cxx|c\+\+|C|cu|[fF](or|77|90|95|03|08)?)$")
_LINKABLE = re.compile(r"\.(o|obj|lo|a|so(\.[\w.]{1,64})?)$")
_DRIVER = re.compile(
    r"([\w.]+-)*(g?cc|[cg]\+\+|clang(\+\+)?|g?fortran|flang(-new)?|f77|f95|ic[cx]|icp[cx]|ifort|ifx|dpcpp|nvcc|nvc(\+\+)?"
    r"|nvfortran|hipcc|CC|ftn|(mpi|h5p?)i?(cc|CC|cxx|c\+\+|cpc|cp?x|fort|f77|f90|f[cx])|ld(\.\w+)?|mold)(-[\d.]+)?"
)
_FORTRAN_DRIVER = re.compile(r"fort|flang|ftn|(\b|mpi|h5p?)i?f(77|9[05]|[cx])\b")
_CXX_DRIVER = re.compile(r"\+\+|cxx|CC|cp[cx]|dpcpp")
_OPENMP_FLAG = re.compile(r"-([fq]i?openmp|openmp|mp)(=\w+)?")
_MKL_OPTION = re.compile(r"-q?mkl(-ilp64)?(=\w+)?")
_LAUNCHERS = ("ccache", "sccache", "distcc")
_WORD = re.compile(r"""(?:[^\s'"\\]+|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+|(\S)""", re.S)
_QUOTED = re.compile(r"""\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)\"""", re.S)
_JOINED = ("-D", "-U", "-I", "-L", "-l", "-isystem", "-iquote", "-idirafter")
_TAKES_A_WORD = {"-o", "-x", "-MF", "-MT", "-MQ", "-include", "-imacros", "-isysroot", "-u", "-z", "-T", "-J", "-B"}
_TAKES_A_WORD |= {"-soname", "-h", "-rpath", "--rpath", "-R", "-rpath-link", "-plugin", "-dynamic-linker", "-m"}
_TAKES_A_WORD |= {"--exclude-libs", "-exclude-libs", "--soname", "--rpath-link", "-Map", "--wrap", "-y", "--defsym"}
# Each of ld's spellings of a folder or a library, and the short one.
_SHORT_OPTIONS = {"-L": "-L", "--library-path": "-L", "-l": "-l", "--library": "-l"}
_STATES = {
    "as-needed": ("as_needed", True),
    "no-as-needed": ("as_needed", False),
    "start-group": ("grouped", True),
    "(": ("grouped", True),
    "end-group": ("grouped", False),
    ")": ("grouped", False),
    "Bstatic": ("static", True),
    "static": ("static", True),
    "dn": ("static", True),
    "non_shared": ("static", True),
    "Bdynamic": ("static", False),
    "dy": ("static", False),
    "call_shared": ("static", False),
    "whole-archive": ("whole", True),
    "no-whole-archive": ("whole", False),
}


class Operand(NamedTuple):
    """A file or `-l` option, with the linker's state at that place."""

    word: str
    name: str  # a path, or `-lmkl_rt`
    as_needed: bool | None = None  # None where the compiler's default holds
    grouped: bool = False
    static: bool = False
    whole: bool = False


class CommandLine(NamedTuple):
    argv: tuple[str, ...] = ()  # one for each flag: `-D X` is joined, and response files are spelled out
    driver: str = ""
    macros: Mapping[str, str] = {}
    include_folders: tuple[str, ...] = ()
    library_folders: tuple[str, ...] = ()
    run_folders: tuple[str, ...] = ()
    operands: tuple[Operand, ...] = ()
    output: str | None = None

    @property
    def links(self) -> bool:
        return not self.has("-c", "-S", "-E", "-M", "-MM", "-fsyntax-only")

    @property
    def sources(self) -> list[str]:
        return [operand.name for operand in self.operands if SOURCE.search(operand.name)]

    @property
    def driver_word(self) -> str:
        """The driver as the line spells it, which a launcher such as ccache may stand before."""
        return next((word for word in self.argv if word.rpartition("/")[2] == self.driver), "")

    @property
    def is_fortran_driver(self) -> bool:
        return bool(_FORTRAN_DRIVER.search(self.driver))

    @property
    def is_cxx_driver(self) -> bool:
        return bool(_CXX_DRIVER.search(self.driver))

    @property
    def openmp_flag(self) -> str | None:
        return next(filter(_OPENMP_FLAG.fullmatch, reversed(self.argv)), None)

    @property
    def mkl_option(self) -> str | None:
        """`-qmkl` or one of its forms, with which Intel's compilers link MKL."""
        return next(filter(_MKL_OPTION.fullmatch, reversed(self.argv)), None)

    def reads_as_cxx(self, source: str) -> bool | None:
        """For a C or C++ source. None where `-x` names a language."""
        if self.has("-x", "-xc", "-xc++"):
            return None
        return self.is_cxx_driver or not source.endswith(".c")

    def has(self, *flags: str) -> bool:
        return any(flag in self.argv for flag in flags)


def split_words(text: str) -> list[str]:
    """As a shell does, without expansions. Raises ValueError for a quote that is never closed."""
    if not re.search(r"""['"\\]""", text):
        return text.split()
    words = []
    for match in _WORD.finditer(text):
        if match[1]:
            raise ValueError("a quote is never closed")
        words.append(_QUOTED.sub(_unquoted, match[0]))
    return words


def lenient_words(text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError:
        return re.sub("['\"]", "", text).split()


def driver_of(words: Sequence[str]) -> str | None:
    """The compiler or linker that a command starts, behind any launcher."""
    names = (posixpath.basename(word) for word in words[:2])
    name = next((name for name in names if name not in _LAUNCHERS), "")
    return name if _DRIVER.fullmatch(name) else None


def is_bare_linker(driver: str) -> bool:
    return bool(re.search(r"(^|-)(ld(\.\w+)?|mold)$", driver))


def parse_line(command: Sequence[str], read: Callable[[str], str | None] = lambda path: None) -> CommandLine:
    """`command` starts with the program. `read` gives a response file's text. Raises InputError past a limit."""
    words = (*command[:1], *_joined(_one_word_a_flag(_spelled_out(command[1:], read))))
    macros: dict[str, str] = {}
    folders: dict[str, list[str]] = {"I": [], "i": [], "L": [], "R": []}
    operands: list[Operand] = []
    saved: list[Operand] = []
    state, output = Operand("", "", static="-static" in words or "-static-pie" in words), None
    for word, flag, value in _flags(words[1:]):
        if flag.startswith("-D"):
            name, has_value, definition = flag[2:].partition("=")
            macros[name] = definition if has_value else "1"
        elif flag.startswith("-U"):
            macros.pop(flag[2:], None)
        elif folder := re.match(r"-(I|L|isystem|iquote|idirafter)(.+)", flag):
            folders[folder[1][0]].append(folder[2])
        elif flag in ("-rpath", "--rpath", "-R"):
            folders["R"] += value.split(":")
        elif flag == "-o":
            output = value
        elif flag.startswith("-l") or (flag[:1] != "-" and (_LINKABLE.search(flag) or SOURCE.search(flag))):
            operands.append(Operand(word, flag, *state[2:]))
        else:
            state = _next_state(flag.lstrip("-"), state, saved)
    includes = (*folders["I"], *folders["i"])
    driver = driver_of(words) or posixpath.basename(words[0])
    return CommandLine(
        words, driver, macros, includes, tuple(folders["L"]), tuple(folders["R"]), tuple(operands), output
    )


def _next_state(option: str, state: Operand, saved: list[Operand]) -> Operand:
    if option == "push-state":
        saved.append(state)
    elif option == "pop-state" and saved:
        return saved.pop()
    elif option in _STATES:
        field, value = _STATES[option]
        return state._replace(**{field: value})  # type: ignore[arg-type]
    return state


def _unquoted(match: re.Match[str]) -> str:
    return match[1] or match[2] or re.sub(r"""\\(["\\$`])""", r"\1", match[3] or "")


def _spelled_out(words: Sequence[str], read: Callable[[str], str | None]) -> Iterator[str]:
    files, size = limits.Budget(limits.RESPONSE_FILES), limits.Budget(limits.RESPONSE_TEXT)
    waiting = list(reversed(words))
    while waiting:
        word = waiting.pop()
        if word.startswith("@") and (text := read(word[1:])) is not None:
            files.spend(1, word[1:])
            size.spend(len(text), word[1:])
            waiting += reversed(lenient_words(text))
        else:
            yield word


def _one_word_a_flag(words: Iterator[str]) -> Iterator[str]:
    """An equivalent line in which each macro, folder and library is a word that a fix can swap."""
    for word in words:
        if word in _JOINED:
            yield word + next(words, "")
        elif word == "-Xlinker" or word.startswith("-Xlinker="):
            passed = word.partition("=")[2] or next(words, "")
            yield from ("-Xlinker", passed) if "," in passed else (f"-Wl,{passed}",)
        elif word.startswith(("-Wp,-D", "-Wp,-U")):
            yield from word.split(",")[1:]
        elif word.startswith("-Wl,") and re.search(r",-[lL]|,--library|\.a(,|$)", word):
            yield from (f"-Wl,{part}" for part in word.split(",")[1:])
        else:
            yield word


def _joined(words: Iterator[str]) -> Iterator[str]:
    """With ld's long and split spellings, such as `-Wl,-l -Wl,x` and `--library=x`, as the one word `-lx`."""
    for word in words:
        passing = "-Wl," if word.startswith("-Wl,") else ""
        option, _, value = word.removeprefix(passing).partition("=")
        if option in _SHORT_OPTIONS:
            yield passing + _SHORT_OPTIONS[option] + (value or next(words, "").removeprefix(passing))
        else:
            yield word


def _flags(words: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each flag, the linker's among them, with the word that holds it and the value that follows it."""
    parts = iter([(word, part) for word in words for part in (word.split(",")[1:] if word[:4] == "-Wl," else (word,))])
    for word, flag in parts:
        if flag in _TAKES_A_WORD:
            yield word, flag, next(parts, ("", ""))[1]
        elif joined := re.match(r"(--?rpath=|-R(?=[/$.])|-o(?!penmp|$))(.*)", flag):
            yield word, joined[1].removesuffix("="), joined[2]
        else:
            yield word, flag, ""


def names_a_response_file(word: str) -> bool:
    """In a stranger's text it is left unread: it could name any local file, and have it printed."""
    return word.startswith("@") or ",@" in word

"""The words of glibc's and musl's loaders, of MKL's own, and of programs that pass them on."""

from __future__ import annotations

import posixpath
import re
from re import Match

from mkldoctor.atlas.products import MKL_KERNEL, is_math_library, stem
from mkldoctor.atlas.symbols import family_of
from mkldoctor.logs.load_messages import (
    LibraryNotOpened,
    MklCannotLoad,
    NeedsGlibc,
    NotALibrary,
    PreloadRefused,
    StackRefused,
    StaticTlsSpent,
    SymbolNotFound,
    VersionNotFound,
    WrongMachine,
)
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState, file_before

patterns = PatternTable()
_AT_START = re.compile(r"error while loading shared libraries")
_AT_A_CALL = re.compile(r"symbol lookup error")
_BY_MKL = re.compile(r"(?i)MKL ERROR")
_GLIBC_ONLY = re.compile(r"ld-linux.*|ld64\.so.*|lib(resolv|nsl|mvec|anl|crypt)\.so.*")
_RUNTIME_OF_VERSION = {"GLIBCXX": "libstdc++.so.6", "CXXABI": "libstdc++.so.6", "GLIBC": "libc.so.6"}


def missing_version(file: str | None, version: str) -> VersionNotFound | None:
    """For a symbol that is missing only because its runtime is older than this version."""
    library = _RUNTIME_OF_VERSION.get(version.partition("_")[0])
    return VersionNotFound(file, (version,), library) if library and version[-1].isdigit() else None


@patterns.reads("cannot open shared object", r"cannot open shared object(?! file\))")
def _not_opened(match: Match[str], state: ReaderState) -> Message | None:
    if not (path := file_before(match) or _library_before(match)):
        return None
    name = posixpath.basename(path)
    if MKL_KERNEL.fullmatch(stem(name)) or (name.startswith("libmkl_") and _BY_MKL.search(match.string)):
        return MklCannotLoad(path if "/" in path else None, (name,))
    start = _AT_START.search(match.string)
    return LibraryNotOpened(start and file_before(start, program=True), (path,))


def _library_before(match: Match[str]) -> str | None:
    word = file_before(match, program=True) or ""
    return f"{word}.so" if word.startswith("lib") and word != "libraries" else None


@patterns.reads("=> not found", r"=> not found")
def _listed_by_ldd(match: Match[str], state: ReaderState) -> Message | None:
    words = match.string[max(match.start() - 300, 0) : match.start()].split()
    return LibraryNotOpened(None, (words[-1],)) if words and ".so" in words[-1] else None


@patterns.reads(", needed by", rf"warning: ({FILE}), needed by ({FILE}), not found")
def _not_found_by_ld(match: Match[str], state: ReaderState) -> Message:
    return LibraryNotOpened(match[2], (match[1],), linker=file_before(match, program=True) or "ld")


@patterns.reads("third-party dynamic library", rf"third-party dynamic library \(({FILE})\)")
@patterns.reads(
    "load library|load dynamic library|load shared library|find dynamic library",
    rf"(?i)(?:not|failed to|unable to) (?:load|find) (?:dynamic |shared )?library:? ['\"]?({FILE})",
)
@patterns.reads("shared library mkl", r"(?i)shared library (mkl\w{1,40}) not found")
@patterns.reads(
    "mkl_rt", r"(?i)(?:not|failed to|unable to) (?:load|find|locate) [\w ]{0,30}?((?:lib)?mkl_rt[.so\d]{0,6})"
)
def _not_opened_by_host(match: Match[str], state: ReaderState) -> Message | None:
    name = posixpath.basename(match[1]).rstrip(".")
    name = ("" if name.startswith("lib") else "lib") + name + ("" if "." in name else ".so")
    gives_reason = re.search(r"cannot open shared|undefined symbol|version `|cannot allocate", match.string)
    return LibraryNotOpened(None, (name,)) if is_math_library(name) and not gives_reason else None


@patterns.reads("load any of", rf"Unable to load any of {{(lib{FILE})")
@patterns.reads("cannot be loaded", rf"Library (lib{FILE}) is not found or cannot be loaded")
def _not_opened_on_demand(match: Match[str], state: ReaderState) -> Message:
    return LibraryNotOpened(None, (match[1],))


@patterns.reads("undefined symbol", r"undefined symbol:? +['\"`]?([A-Za-z_][\w$]{0,2000})(?:, version ([\w.]{1,60}))?")
def _undefined(match: Match[str], state: ReaderState) -> Message | None:
    if state.symbol or (":" not in match[0] and "_" not in match[1]):  # a linker's, or prose
        return None
    lookup = _AT_A_CALL.search(match.string, max(match.start() - 1100, 0), match.start())
    file = file_before(match, program=bool(lookup and lookup.end() < match.start() - 2))
    program = lookup and file_before(lookup, program=True)
    if listed_by_ldd := re.match(rf"\s+\(({FILE})\)", match.string[match.end() : match.end() + 1100]):
        file = listed_by_ldd[1]
    return missing_version(file, match[2] or "") or SymbolNotFound(file, (match[1],), family_of(match[1]), program)


@patterns.reads("version `|version '|version \"", r"version [`'\"]([\w.+-]{1,60})['\"`] not found")
@patterns.reads(": version ", r"version ([A-Z]\w{1,20}_[\d.]{1,12})'? not found")
def _version_not_found(match: Match[str], state: ReaderState) -> Message | None:
    requester = re.match(r" \(required by ([^)]{1,1000})", match.string[match.end() : match.end() + 1100])
    file = requester[1] if requester else None
    library = file_before(match)
    return VersionNotFound(file, (match[1],), library) if library else missing_version(file, match[1])


@patterns.reads("not defined in file", rf"symbol \w{{1,2000}},? version ([\w.]{{1,60}}) not defined in file ({FILE})")
def _version_not_defined(match: Match[str], state: ReaderState) -> Message:
    return VersionNotFound(file_before(match), (match[1],), match[2])


@patterns.reads("cannot load", rf"(?i)MKL FATAL ERROR: *cannot load <?({FILE})(?: or ({FILE}))?")
@patterns.reads("cannot load libmkl", rf"(?i)(?<!ERROR: )cannot load (libmkl_{FILE})(?: or ({FILE}))?")
def _mkl_cannot_load(match: Match[str], state: ReaderState) -> Message | None:
    paths = [path.rstrip(".") for path in match.groups() if path]
    if paths[0].endswith((".dll", ".dylib")):
        return None
    return MklCannotLoad(paths[0] if "/" in paths[0] else None, tuple(map(posixpath.basename, paths)))


@patterns.reads("cpu specific dynamic", r"(?i)cpu specific dynamic library is not loaded")
@patterns.reads("error on loading function", r"(?i)MKL FATAL ERROR: *error on loading function")
def _mkl_kernel_unusable(match: Match[str], state: ReaderState) -> Message:
    return MklCannotLoad(None, ())


@patterns.reads(
    "file too short|invalid elf header|cannot read file data|elf load command",
    r"file too short|invalid ELF header|cannot read file data|ELF load command [a-z/ -]{1,40}",
)
def _not_a_library(match: Match[str], state: ReaderState) -> Message | None:
    file = file_before(match)
    return NotALibrary(file, match[0].strip()) if file else None


@patterns.reads("wrong elf class", r"wrong ELF class: ELFCLASS(32|64)(?!\))")
def _wrong_class(match: Match[str], state: ReaderState) -> Message:
    return WrongMachine(file_before(match), int(match[1]))


@patterns.reads("skipping incompatible", rf"skipping incompatible ({FILE})")
@patterns.reads("is incompatible with", rf"error: ({FILE}) is incompatible with (?:elf|aarch64)")
def _skipped_by_ld(match: Match[str], state: ReaderState) -> Message | None:
    return WrongMachine(match[1], 32 if "/ia32" in match[1] else None) if is_math_library(match[1]) else None


@patterns.reads("in wrong format", r"error adding symbols: [Ff]ile in wrong format")
def _wrong_format(match: Match[str], state: ReaderState) -> Message | None:
    file = file_before(match)
    return WrongMachine(file) if file and is_math_library(file) else None


@patterns.reads("cannot be preloaded", r"object '(.{1,1000}?)' from (\S{1,30}) cannot be preloaded(?: \((.{1,80}?)\))?")
def _preload_refused(match: Match[str], state: ReaderState) -> Message:
    return PreloadRefused(match[1], match[2], match[3] or "")


@patterns.reads("executable stack as", r"cannot enable executable stack as shared object requires(: Permission)?")
def _stack_refused(match: Match[str], state: ReaderState) -> Message:
    return StackRefused(file_before(match), by_policy=bool(match[1]))


@patterns.reads("static tls", r"cannot (?:allocate memory in|load any more objects? with) static TLS")
def _static_tls(match: Match[str], state: ReaderState) -> Message:
    return StaticTlsSpent(file_before(match))


@patterns.reads(
    "error loading shared library",
    rf"Error loading shared library ({FILE}): ([A-Z][a-z ]{{1,40}})(?:\(needed by ([^)]{{1,1000}})\))?",
)
def _not_opened_by_musl(match: Match[str], state: ReaderState) -> Message:
    if match[2].startswith("Exec format"):
        return WrongMachine(match[1])
    if _GLIBC_ONLY.fullmatch(posixpath.basename(match[1])):
        return NeedsGlibc(match[3], (match[1],))
    return LibraryNotOpened(match[3], (match[1],))


@patterns.reads(
    "error relocating", r"Error relocating ([^:]{1,1000}): ([\w.]{1,2000}): (symbol not found|initial-exec)"
)
def _not_relocated_by_musl(match: Match[str], state: ReaderState) -> Message:
    family = family_of(match[2])
    return SymbolNotFound(match[1], (match[2],), family) if family else NeedsGlibc(match[1], (match[2],))

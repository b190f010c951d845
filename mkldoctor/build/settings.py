"""Which setting a flag or a folder came from."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MacroSwitch, MklFolderHint
from mkldoctor.build.model import Build, BuildSetting
from mkldoctor.formats.cmake_cache import is_true
from mkldoctor.formats.flags import CommandLine, lenient_words, parse_line
from mkldoctor.fs import FileSystem

COMPILE_VARIABLES = ("CPPFLAGS", "CFLAGS", "CXXFLAGS", "FFLAGS")
LINK_VARIABLES = ("LDFLAGS", "LDLIBS")
FOLDER_VARIABLES = ("MKLROOT", "MKLINC", "CPATH", "LIBRARY_PATH")
SWITCH = "USE_MKL"

_NAMES_A_FOLDER = re.compile(r"(?=\w*$).*(MKL(?!_?DNN)|INTEL).*", re.I)
_LOOKS_LIKE_MKL = re.compile(r"/((one|intel-(oneapi-)?)?mkl(ml)?([-_]?(lnx_)?\d[\w.-]*)?)(/|$)")
_BOOLEAN_OPTION = re.compile(r"(\w*_)?(USE|WITH|ENABLE)_MKL|(use|with|link|enable)[-_]mkl|--(with|enable)-mkl")
_VENDOR_OPTION = re.compile(r"(\w+_)?BLAS?_VENDOR|USE_BLAS|BLAS|blas|lapack|--with-blas(-\w+)?|BLAS_LIBS")
_BLAS_SWITCH = re.compile(r"(?i)(\w*(USE|WITH|ENABLE)_|GGML_|--with-)?BLAS")
_BUNDLED_BLAS = re.compile(r"\w*(INTERNAL|BUNDLED|BUILTIN)_BLAS")
_NAMES_MKL = re.compile(r"(?i)^(one)?(mkl|intel)|(-l:?|lib)mkl_")
_ONEDNN_OPTION = re.compile(r"(USE|WITH)_(MKLDNN|ONEDNN)")


def shell_settings(variables: Mapping[str, str]) -> list[BuildSetting]:
    names = (*COMPILE_VARIABLES, *LINK_VARIABLES, *FOLDER_VARIABLES, "CMAKE_ARGS")
    return [BuildSetting(name, variables[name]) for name in names if variables.get(name)]


def cmake_options(arguments: str) -> dict[str, str]:
    """The -D options of a CMake command line."""
    macros = parse_line(["cmake", *lenient_words(arguments)]).macros
    return {name.partition(":")[0]: value for name, value in macros.items()}


def flags_in(setting: BuildSetting) -> list[str]:
    if setting.name != "CMAKE_ARGS":
        return lenient_words(setting.value)
    values = (value for name, value in cmake_options(setting.value).items() if re.search("FLAGS|LIBRARIES", name))
    return [word for value in values for word in lenient_words(value)]


def asks_for_mkl(setting: BuildSetting) -> bool:
    if _VENDOR_OPTION.fullmatch(setting.name):
        return bool(_NAMES_MKL.search(setting.value))
    return bool(_BOOLEAN_OPTION.fullmatch(setting.name)) and _is_on(setting)


def asks_for_blas(setting: BuildSetting) -> bool:
    """For any BLAS, by a switch, by its name, or by turning down the project's own."""
    if _BUNDLED_BLAS.fullmatch(setting.name):
        return not _is_on(setting)
    is_option = _VENDOR_OPTION.fullmatch(setting.name) or _BLAS_SWITCH.fullmatch(setting.name)
    return bool(is_option) and _is_on(setting) and setting.value.lower() not in ("auto", "all", "generic")


def declines_blas(setting: BuildSetting) -> bool:
    return bool(_BLAS_SWITCH.fullmatch(setting.name)) and not _is_on(setting)


def _is_on(setting: BuildSetting) -> bool:
    return is_true(setting.value) and setting.value.lower() not in ("none", "disabled")


def switch(build: Build, family: str | None, line: CommandLine | None) -> MacroSwitch | None:
    """What turned on the calls of this family in a file that `line` compiles."""
    own = [setting for setting in build.settings if setting.tool != "shell"]
    if family == "onednn":
        options = tuple(setting for setting in own if _ONEDNN_OPTION.fullmatch(setting.name) and is_true(setting.value))
        return MacroSwitch("", (), options) if options else None
    if family not in ("mkl", "blas") or not line or SWITCH not in line.macros:
        return None
    word = next(word for word in reversed(line.argv) if word.partition("=")[0] == f"-D{SWITCH}")
    holders = (setting for setting in build.settings if SWITCH in parse_line(["cc", *flags_in(setting)]).macros)
    return MacroSwitch(word, tuple(holders), tuple(filter(asks_for_mkl, own)))


def looks_like_mkl(folder: str) -> bool:
    return bool(_LOOKS_LIKE_MKL.search(folder))


def hint(fs: FileSystem, build: Build, folders: Iterable[str]) -> MklFolderHint | None:
    """Of folders that lack MKL, the one that was meant to hold it."""
    folders = list(folders)
    named = [
        setting
        for setting in build.settings
        if _NAMES_A_FOLDER.fullmatch(setting.name) and setting.value.startswith("/")
    ]
    for folder in folders:
        roots = {
            setting: root
            for setting in named
            if f"{folder}/".startswith(f"{(root := posixpath.normpath(setting.value))}/")
        }
        if roots:
            root = max(roots.values(), key=len)
            return MklFolderHint(
                folder, fs.is_dir(folder), tuple(setting for setting in roots if roots[setting] == root), root
            )
    for folder in folders:
        if folder in ("/include", *(f"/{name}" for name in mkl.LIBRARY_FOLDERS)) and not build.setup.variables.get(
            "MKLROOT"
        ):
            return MklFolderHint(folder, fs.is_dir(folder), (BuildSetting("MKLROOT", ""),))
        if looks_like_mkl(folder):
            return MklFolderHint(
                folder,
                fs.is_dir(folder),
                tuple(setting for setting in build.settings if folder in setting.value),
                folder,
            )
    return None

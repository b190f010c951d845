"""Flags as a shell, make, CMake and Meson take them. In each, a folder's name stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from mkldoctor.sections import Flags
from mkldoctor.text import command_line


def _shell(flags: Flags) -> str:
    return command_line([*flags.compile, *flags.link])


def _make(flags: Flags) -> str:
    def value(words: Iterable[str]) -> str:
        return command_line(words).replace("$", "$$").replace("#", "\\#")

    return f"{'FFLAGS' if flags.is_fortran else 'CPPFLAGS'} += {value(flags.compile)}\nLDLIBS += {value(flags.link)}"


def _cmake(flags: Flags) -> str:
    def arguments(words: Iterable[str]) -> str:
        return "".join('\n  "' + re.sub(r'[\\"$;]', r"\\\g<0>", word) + '"' for word in words)

    # Definitions and folders suit every language of a target; an option such as -i8 suits only its own.
    options = [
        word if word.startswith(("-D", "-I")) else f"$<$<COMPILE_LANGUAGE:Fortran>:{word}>" for word in flags.compile
    ]
    # CMake quotes an option, and a library's path, but no flag among the libraries.
    run_paths = [word for word in flags.link if word.startswith("-Wl,-rpath,")]
    libraries = [word for word in flags.link if word not in run_paths]
    return (
        "add_library(mkl INTERFACE)\n"
        f"target_compile_options(mkl INTERFACE{arguments(options)})\n"
        f"target_link_options(mkl INTERFACE{arguments(run_paths)})\n"
        f"target_link_libraries(mkl INTERFACE{arguments(libraries)})"
    )


def _meson(flags: Flags) -> str:
    def array(words: Iterable[str]) -> str:
        return "[" + "".join("\n    '" + re.sub(r"[\\']", r"\\\g<0>", word) + "'," for word in words) + "\n  ]"

    return (
        f"mkl_dep = declare_dependency(\n  compile_args: {array(flags.compile)},\n  link_args: {array(flags.link)},\n)"
    )


FORMS: dict[str, Callable[[Flags], str]] = {"shell": _shell, "make": _make, "cmake": _cmake, "meson": _meson}

"""Will this build? Every `check` comes through here, so the tests are cheap and the rest is imported when needed."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from mkldoctor.decoding import text_of
from mkldoctor.errors import InputError
from mkldoctor.fact import Collected
from mkldoctor.finding import Report, merged
from mkldoctor.pipeline import judge
from mkldoctor.sections import Checked, Details
from mkldoctor.target import Target

if TYPE_CHECKING:
    from mkldoctor.build.trees.configurations.base import Configuration

_MESON_LOG = "meson-logs/meson-log.txt"
_HEAD = 256  # bytes, which hold a line's start in any encoding
_TREE_MARKS = ("CMakeCache.txt", "build.ninja", _MESON_LOG)
_TREE_FILES = ("CMakeCache.txt", "build.ninja", "compile_commands.json", "config.log", "config.status")
# With the arch files of LAPACK, Quantum ESPRESSO, VASP, HPL, SIESTA and CP2K. automake's inputs are not for make.
_MAKEFILE = re.compile(
    r"(?!.*\.(am|in|log|out|txt|sh|py)$)(GNUmakefile|[mM]akefile([._-].+)?|[mM]ake\..+|.+\.(mk|make?|[sp](smp|opt|dbg)))"
)
_BUILD_VARIABLE = re.compile(r"(C|CXX|CPP|F|LD)FLAGS|LDLIBS|CMAKE_ARGS|CPATH|LIBRARY_PATH")
_ABOUT_MKL = re.compile(r"MKL(ROOT|INC)|_\w+_USE_MKL|\w+_BLAS_VENDOR")


def is_build_tree(target: Target, folder: str) -> bool:
    return any(target.fs.is_file(f"{folder}/{mark}") for mark in _TREE_MARKS) or _is_autoconf_tree(target, folder)


def _is_autoconf_tree(target: Target, folder: str) -> bool:
    """Other programs write a config.log too."""
    from mkldoctor.formats.configure_logs.autoconf import FIRST_WORDS

    path = f"{folder}/config.log"
    if not target.fs.is_file(path) or target.fs.why_unreadable(path):
        return False
    return text_of(target.fs.read(path, 0, _HEAD)).startswith(FIRST_WORDS)


def is_build_file(target: Target, path: str) -> bool:
    name = posixpath.basename(path)
    return name in _TREE_FILES or bool(_MAKEFILE.fullmatch(name))


def check_build_tree(target: Target, folder: str) -> Report:
    """What will fail to compile or link; or if nothing will, whether what is built loads."""
    from mkldoctor.build.trees.tree import BuildTree
    from mkldoctor.verify.consistency import agreeing

    configuration = _configuration(target, folder)
    tree = BuildTree(target, configuration)
    report = judge(Collected(list(tree.facts()), tree.unknown)).covering(*tree.coverage())
    report = replace(report, findings=tuple(agreeing(report.findings, target)))
    if libraries := tree.libraries():
        report = merged([report, Report(details=Details(builds=[libraries]))])
    if report.count("error") or not (built := tree.fresh_outputs()):
        return report
    from mkldoctor.load.check import check_loading
    from mkldoctor.load.scan import ScanRequest

    return merged([report, check_loading(target, ScanRequest(built))])


def recorded_error(target: Target, folder: str) -> str | None:
    """What configuring stopped with, if the folder is a tree whose tool records that."""
    return _configuration(target, folder).error if is_build_tree(target, folder) else None


def _configuration(target: Target, folder: str) -> Configuration:
    from mkldoctor.build.trees.configurations import autoconf, cmake, meson

    if target.fs.is_file(f"{folder}/{_MESON_LOG}"):
        return meson.MesonConfiguration(target, folder)
    if _is_autoconf_tree(target, folder) and not target.fs.is_file(f"{folder}/CMakeCache.txt"):
        return autoconf.AutoconfConfiguration(target, folder)
    return cmake.CMakeConfiguration(target, folder)


def check_build_file(target: Target, path: str) -> Report:
    folder, name = posixpath.split(path)
    if name in _TREE_FILES:
        return check_build_tree(target, folder)
    if reason := target.fs.why_unreadable(path):
        raise InputError(path, reason)
    from mkldoctor.build.makefiles.makefile import MakeBuild

    build = MakeBuild(target, path)
    return judge(build.collect()).covering(Checked("makefiles", 1), Checked("link lines", build.link_lines))


def check_make_output(target: Target, name: str, text: str) -> Report | None:
    """The lines that `make -n` printed. None if there is no compiler line among them."""
    from mkldoctor.build.makefiles.makefile import PrintedBuild

    build = PrintedBuild(target, name, text)
    if not build.compiler_lines:
        return None
    return judge(build.collect()).covering(Checked("link lines", build.link_lines))


def check_shell(target: Target) -> Report:
    set_here = (name for name, value in target.variables.items() if value)
    names = [name for name in set_here if _BUILD_VARIABLE.fullmatch(name) or _ABOUT_MKL.fullmatch(name)]
    if not (names or "mkl" in target.variables.get("LOADEDMODULES", "").lower()):
        return Report()
    from mkldoctor.build.shell_variables import ShellVariables

    shell = ShellVariables(target)
    report = judge(Collected(list(shell.facts()), shell.unknown)).covering(Checked("build variables", len(names)))
    offered = shell.offered_mkl()
    return merged([report, Report(details=Details(shell_mkl=offered))]) if offered else report

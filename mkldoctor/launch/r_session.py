"""What R adds once its script has started it: the variables of its Renviron files, and its modules."""

from __future__ import annotations

import re

from mkldoctor.formats.unknown_text import is_known, result_of
from mkldoctor.fs import FileSystem
from mkldoctor.launch.model import Launch, LauncherFile, Setting, Span
from mkldoctor.load.roots import Opening

# The loader has read its own variables by then, so only MKL's count.
_ASSIGNMENT = re.compile(r"""^[ \t]*((MKL_\w+)[ \t]*=[ \t]*["']?([^"'\r\n]*)["']?)""", re.M)
_MODULES = ("library/stats/libs/stats.so", "modules/lapack.so")


def with_renviron(fs: FileSystem, launch: Launch) -> Launch:
    if not (home := _r_home(launch)):
        return launch
    variables, settings = dict(launch.variables), dict(launch.settings)
    site = variables.get("R_ENVIRON") or f"{home}/etc/Renviron.site"
    users = (variables.get("R_ENVIRON_USER"), f"{launch.cwd}/.Renviron", f"{variables.get('HOME')}/.Renviron")
    for path in filter(fs.is_file, [site, *[path for path in users if path and fs.is_file(path)][:1]]):
        source = LauncherFile(fs.realpath(path), fs.verbatim_text(path))
        for found in _ASSIGNMENT.finditer(source.text):
            variables[found[2]] = result_of(found[3]) if "${" in found[3] else found[3].strip()
            settings[found[2]] = Setting(Span(source, *found.span(1)), "renviron")
    return launch._replace(variables=variables, settings=settings)


def r_modules(fs: FileSystem, launch: Launch) -> tuple[Opening, ...]:
    """Those that link a BLAS."""
    home = _r_home(launch)
    return tuple(Opening(f"{home}/{module}") for module in _MODULES if home and fs.is_file(f"{home}/{module}"))


def _r_home(launch: Launch) -> str | None:
    home, is_r, _ = launch.program.rpartition("/bin/exec/R")
    return home if is_r and is_known(home) else None

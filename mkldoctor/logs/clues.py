"""What a log gives away about its machine: the environment, its installer, the packages and the paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from mkldoctor.actions import Installer
from mkldoctor.discovery.facts import Setup
from mkldoctor.logs.message import Clues, conda_installer, system_installer

_PLATFORM = ("aarch64", "arm64", "armv7", "ppc64", "musl", "alpine", "authenticamd", "genuineintel", "qemu", "piwheels")
_HOSTS = ("pyinstaller", "_mei", "matlab", "julia", "from versions", "conda", "mamba", "importerror")
_TELLING = ("mkl", "dnn", "blas", "lapack", "openmp", "-packages/", *_PLATFORM, *_HOSTS)

_LONGEST_LINE = 2000
_PATH = re.compile(
    r"""(?<=File ")/[^"]{2,1000}|(?<=Error: )/(?:[^: ]| (?!/)){2,1000}(?=: )"""  # these two may hold spaces
    r"""|(?:(?<![\w./+:-])|(?<=-[IL])|(?<=:)(?!//))/(?!/)[^\s:;,'"`()<>\[\]]{2,1000}"""
)
_IN_SITE = re.compile(r"(.*?)/lib(?:64)?/(python[\d.]*t?)/(?:site|dist)-packages(?:/(\w+)(?=/|\.libs/))?")
_IMPORT = re.compile(r"(?:from|import) ([A-Za-z]\w*)[\w.]*(?: import | as |$)")
_CONDA = re.compile(
    r"/\.?[\w-]*(?:conda|mamba|miniforge|pixi)[\w.-]*(?:/envs/[^/]+)?(?=/(?:lib|bin|compiler_compat)\b)"
)
_CONDA_ENVIRONMENT = re.compile(r"/envs/[^/]+(?=/(?:lib|bin|compiler_compat)\b)")
_MATH_PATH = re.compile(r"(?i)mkl|dnn|blas|lapack|omp|intel|\.so\b")
_LOADERS = (
    "ctypes",
    "importlib",
    "pip",
    "pkg_resources",
    "setuptools",
    "threadpoolctl",
    "cffi",
    "_pytest",
    "os",
    "sys",
)
_SYSTEMS = {
    "apk": r"Error (loading shared library|relocating)|(?i:musl|alpine)",
    "apt": r"dist-packages|/lib/\w+-linux-gnu/|apt-get",
    "dnf": r"/usr/lib64/|redhat-linux|\b(yum|dnf) ",
}


def clues_in(lines: Sequence[str]) -> Clues:
    """The later a line, the nearer it is taken to be to the error."""
    lines = [line[:_LONGEST_LINE] for line in lines]
    paths = [posixpath.normpath(path) for line in lines for path in _paths(line)]
    in_site = [found for line in lines for path in _paths(line) if (found := _IN_SITE.match(path))]
    site = in_site[-1] if in_site else None
    return Clues(
        setup=_setup(site, paths, "\n".join(lines)),
        site=site[0].removesuffix(f"/{site[3]}") if site else None,
        packages=tuple(dict.fromkeys(name for line in reversed(lines) for name in _packages(line))),
        paths=tuple(dict.fromkeys(filter(_MATH_PATH.search, paths))),
        lines=tuple(dict.fromkeys(lines)),
    )


def is_telling(lowered_line: str) -> bool:
    return lowered_line.startswith(("import ", "from ")) or any(cue in lowered_line for cue in _TELLING)


def _paths(line: str) -> list[str]:
    return [path.rstrip(".") for path in _PATH.findall(line)]


def _packages(line: str) -> list[str]:
    names = [found[3] for path in _paths(line) if (found := _IN_SITE.match(path)) and found[3]]
    if imported := _IMPORT.match(line):
        names.append(imported[1])
    return [name for name in reversed(names) if name not in _LOADERS]


def _setup(site: re.Match[str] | None, paths: Sequence[str], text: str) -> Setup:
    system = _system_installer(text)
    conda_prefix = next(filter(None, map(_conda_prefix, [site[0]] if site else reversed(paths))), None)
    prefix = conda_prefix or (site[1] if site else None)
    if not prefix or prefix.endswith("/.local") or prefix in ("/usr", "/usr/local"):
        program = (site[2], "-m", "pip") if site else ("pip",)
        conda = conda_installer() if re.search(r"\b(conda|mamba) (install|env|create)", text) else None
        return Setup(prefix=prefix, pip=Installer("pip", program), conda=conda, system=system)
    pip = Installer("pip", (f"{prefix}/bin/python", "-m", "pip"))
    return Setup(prefix=prefix, pip=pip, conda=conda_installer(prefix) if conda_prefix else None, system=system)


def _conda_prefix(path: str) -> str | None:
    found = _CONDA_ENVIRONMENT.search(path) or _CONDA.search(path)
    return path[: found.end()] if found else None


def _system_installer(text: str) -> Installer | None:
    kind = next((kind for kind, sign in _SYSTEMS.items() if re.search(sign, text)), None)
    return system_installer(kind, as_root="/home/" not in text) if kind else None

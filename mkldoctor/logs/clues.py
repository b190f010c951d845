"""What a log gives away about its machine: the environment, its installer, the packages and the paths."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

from mkldoctor.atlas.installers import Installer
from mkldoctor.discovery.facts import Setup
from mkldoctor.logs.platforms import Platform

_LONGEST_LINE = 2000
_PATH = re.compile(
    r"""(?<=File ")/[^"]{2,1000}|(?<=Error: )/(?:[^: ]| (?!/)){2,1000}(?=: )"""  # these two may hold spaces
    r"""|(?:(?<![\w./+:-])|(?<=-[IL])|(?<=:)(?!//))/(?!/)[^\s:;,'"`()<>\[\]]{2,1000}"""
)
_IN_SITE = re.compile(r"(.*?)/lib(?:64)?/(python[\d.]*t?)/(?:site|dist)-packages(?:/(\w+)(?=/|\.libs/))?")
_ON_WINDOWS = r"((?:[A-Za-z]:|~)\\[\w .\\()+-]{1,300}?)\\[Ll]ib\\site-packages(?:\\(\w+)\\)?"
_PASSING_REMARK = r"Warning\b|\b(?:WARN|WARNING|INFO)\b"  # a package that says this is not the one that fails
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


class CluePattern(NamedTuple):
    cues: str  # fixed words, separated by `|`. The reader keeps only the lines that have one
    regex: str
    example: str


class Clue(Enum):
    """Something that a log may show about its machine. Rules can ask for no other, so none is dropped unread."""

    ALPINE = CluePattern(
        "error loading|error relocating|musl|alpine",
        r"Error (?:loading shared library|relocating)|(?i:musl|alpine)",
        "FROM python:3.12-alpine",
    )
    DEBIAN = CluePattern(
        "dist-packages|-linux-gnu/|apt-get", r"dist-packages|/lib/\w+-linux-gnu/|apt-get", "RUN apt-get install -y g++"
    )
    RED_HAT = CluePattern(
        "/usr/lib64/|redhat-linux|yum |dnf ", r"/usr/lib64/|redhat-linux|\b(?:yum|dnf) ", "RUN dnf install -y gcc"
    )
    CONDA_COMMAND = CluePattern("conda|mamba", r"\b(?:conda|mamba) (?:install|env|create)", "$ conda install numpy")
    DEBIAN_MKL = CluePattern(
        "-linux-gnu|libmkl-dev|intel-mkl", r"/lib/\w+-linux-gnu|libmkl-dev|intel-mkl", "Setting up libmkl-dev:amd64"
    )
    OTHER_PROCESSOR = CluePattern(
        "aarch64|arm64|armv|ppc64|piwheels", r"aarch64|arm64|armv\dl|ppc64le|piwheels", "Linux pi 6.1.0 aarch64"
    )
    INTEL_CPU = CluePattern("GenuineIntel", "GenuineIntel", "CPU: GenuineIntel (SSE4.1=true, AVX=true)")
    VIRTUAL_MACHINE = CluePattern(
        "qemu|kvm|virtualbox|proxmox|rosetta", "(?i)qemu|kvm|virtualbox|proxmox|rosetta", "Hypervisor vendor: KVM"
    )
    BUNDLE = CluePattern(
        "_mei|pyinstaller|pyimod|cx_freeze|nuitka|py2exe|to execute script|dist|_internal|.libs/libmkl|/.mount_",
        r"(?i)[/\\]_MEI|pyinstaller|pyimod0|cx_freeze|nuitka|py2exe|Failed to execute script|[/\\]dist[/\\]\w"
        r"|/_internal/lib|\\_internal\\[\w.]+\.dll|\.libs/libmkl|/\.mount_",
        "File cx_Freeze/initscripts/__startup__.py, line 14",
    )
    MKL_IN_A_WHEEL = CluePattern(".libs/libmkl", r"\.libs/libmkl", "solver.libs/libmkl_rt-1a2b3c4d.so.2")
    PLUG_IN_HOST = CluePattern("matlab|julia", "(?i)matlab|julia", "MATLAB Version: 9.13")
    TENSORFLOW = CluePattern("tensorflow", "(?i)tensorflow", "tensorflow.python.framework.errors_impl.AbortedError")
    PADDLE = CluePattern("paddle", "(?i)paddle", "0   paddle::AnalysisPredictor::ZeroCopyRun()")
    USE_MKL_SWITCH = CluePattern("use_mkl", r"-D ?USE_MKL\b|_DNNL_USE_MKL", "CXXFLAGS=-DUSE_MKL")
    THREADING_ARCHIVE = CluePattern("_thread.a", r"libmkl_\w+_thread\.a", "libmkl_gnu_thread.a(dgemm.o)")
    INTERFACE_ARCHIVE = CluePattern("lp64.a", r"libmkl_(?:intel|gf)_i?lp64\.a", "libmkl_gf_lp64.a(_dgemm.o)")
    # The ecosystems that catalogue entries ask for.
    CONDA = CluePattern(
        "conda|mamba|forge|pixi|envs", r"(?i)conda|mamba|miniforge|pixi|[/\\]envs[/\\]", "/opt/conda/bin/python"
    )
    PIP_BUILD = CluePattern(
        "building wheel|pip-|setup.py|pyproject.toml|subprocess-exited",
        r"Building wheel|pip-(?:install|build|req-build)-|setup\.py|\(pyproject\.toml\)|subprocess-exited-with-error",
        "Building wheel for scs (pyproject.toml) ... error",
    )
    PYTORCH = CluePattern("torch|aten|c10", r"(?i:torch)|\bATen\b|\baten[/:\\]|\bc10::", "import torch")
    R = CluePattern(
        "/r/|\\r\\|r.framework|dyn.load|namespace load|*source*|installation of package|rscript|libr",
        r"[/\\]R[/\\]|R\.framework|dyn\.load|namespace load failed|\*source\* package|installation of package"
        r"|Rscript|libR(?:blas|lapack)?\.",
        "Error in dyn.load(file, DLLpath = DLLpath, ...) :",
    )
    JULIA = CluePattern(
        "julia|.jl|_jll|stacktrace:", r"(?i:julia)|\.jl\b|_jll\b|Stacktrace:", "@ ~/.julia/packages/MKL/src/MKL.jl:31"
    )
    CARGO = CluePattern(
        "cargo|rustc|.rlib|mkl-src|blas-src|build command",
        r"\bcargo\b|\brustc\b|\.rlib\b|(?:mkl|blas)-src|custom build command",
        "cargo:rustc-link-lib=static=mkl_core",
    )
    JAVA = CluePattern(
        "java|bytedeco|maven|gradle", r"\bjava\.|\.java:|bytedeco|(?i:maven|gradle)", "java.lang.UnsatisfiedLinkError"
    )
    DOTNET = CluePattern(
        "exception|nuget|dotnet|.csproj",
        r"System\.\w+Exception|DllNotFoundException|(?i:nuget|dotnet)|\.csproj",
        "System.DllNotFoundException",
    )
    BAZEL = CluePattern("bazel|external/", r"(?i:bazel)|(?<![\w/])external/\w", "bazel-out/k8-opt/bin/tensorflow")
    SPACK = CluePattern("spack", r"(?i)\bspack\b", "/opt/spack/opt/spack/linux-rocky8-zen2")
    MATLAB = CluePattern("matlab|mex", r"(?i)matlab|\bmex(?:a64|w64|maci64|maca64|-file)?\b", "Invalid MEX-file")
    LAMBDA = CluePattern(
        "/var/task|/opt/python/|runtime.|lambda|requestid",
        r"/var/task|/opt/python/(?!\d|cp)|Runtime\.\w+Error|lambda_(?:function|handler)|RequestId",
        "Unable to import module 'lambda_function'",
    )
    CMAKE = CluePattern("cmake", r"(?i)cmake", "CMake Error at CMakeLists.txt:12 (find_package):")
    OFFERED_VERSIONS = CluePattern("from versions", r"(?<=from versions: )\d[^)\n]*", "(from versions: 1.3.0, 1.3.1)")
    OTHER_INDEX = CluePattern(
        "looking in indexes",
        r"(?<=Looking in indexes: )(?![^\n]{0,2000}//pypi\.org/)[^\s,]+",
        "Looking in indexes: https://pypi.example.org/simple",
    )


_SYSTEMS = {Clue.ALPINE: "apk", Clue.DEBIAN: "apt", Clue.RED_HAT: "dnf"}
_PATH_CUES = ("mkl", "dnn", "blas", "lapack", "openmp", "-packages", "importerror")
_CUES_OF = {clue: clue.value.cues.lower().split("|") for clue in Clue}
_CUES = (*_PATH_CUES, *dict.fromkeys(cue for cues in _CUES_OF.values() for cue in cues))


class Clues(NamedTuple):
    """What the rest of the text gives away about the machine that it came from."""

    setup: Setup = Setup()  # conda or pip, and the environment's prefix
    site: str | None = None  # the site-packages folder
    packages: tuple[str, ...] = ()  # the Python packages in its paths and imports, the innermost first
    paths: tuple[str, ...] = ()  # of math libraries, their headers and folders, and the files that errors name
    found: Mapping[Clue, str] = {}  # with the text that shows each
    platform: Platform = "linux"

    def has(self, clue: Clue) -> bool:
        return clue in self.found


def clues_in(lines: Sequence[str], nearby: str, platform: Platform) -> Clues:
    """The later one of `lines` is, the nearer it is taken to be to the error. `nearby` is the text around that."""
    lines = [line[:_LONGEST_LINE] for line in lines]
    text = "\n".join([*lines, nearby])
    shown = _shown_in(text)
    telling = [line for line in reversed(lines) if not re.search(_PASSING_REMARK, line)]
    if platform == "windows":
        return _clues_on_windows(lines, telling, shown)
    paths = [posixpath.normpath(path) for line in lines for path in _paths(line)]
    in_site = [found for line in lines for path in _paths(line) if (found := _IN_SITE.match(path))]
    site = in_site[-1] if in_site else None
    return Clues(
        setup=_setup(site, paths, shown, as_root="/home/" not in text),
        site=site[0].removesuffix(f"/{site[3]}") if site else None,
        packages=tuple(dict.fromkeys(name for line in telling for name in _packages(line))),
        paths=tuple(dict.fromkeys(filter(_MATH_PATH.search, paths))),
        found=shown,
        platform=platform,
    )


def _shown_in(text: str) -> dict[Clue, str]:
    lowered = text.lower()
    cued = (clue for clue, cues in _CUES_OF.items() if any(cue in lowered for cue in cues))
    return {clue: match[0] for clue in cued if (match := re.search(clue.value.regex, text))}


def _clues_on_windows(lines: Sequence[str], telling: Sequence[str], shown: Mapping[Clue, str]) -> Clues:
    prefixes = [found[1] for line in lines for found in re.finditer(_ON_WINDOWS, line)]
    prefix = prefixes[-1] if prefixes else None
    is_conda = bool(re.search(Clue.CONDA.value.regex, prefix)) if prefix else Clue.CONDA_COMMAND in shown
    whole_prefix = prefix if prefix and not prefix.startswith("~") else None
    setup = Setup(
        prefix=prefix,
        pip=Installer("pip", ("python", "-m", "pip")),
        conda=Installer.conda_forge(whole_prefix) if is_conda else None,
    )
    in_paths = (found[2] for line in telling for found in re.finditer(_ON_WINDOWS, line))
    imported = (name for line in telling for name in _packages(line))
    packages = dict.fromkeys(name for name in (*in_paths, *imported) if name and name not in _LOADERS)
    site = whole_prefix and f"{whole_prefix}\\Lib\\site-packages"
    return Clues(setup, site, tuple(packages), found=shown, platform="windows")


def may_hold_a_clue(lowered_line: str) -> bool:
    return lowered_line.startswith(("import ", "from ")) or any(cue in lowered_line for cue in _CUES)


def _paths(line: str) -> list[str]:
    return [path.rstrip(".") for path in _PATH.findall(line)]


def _packages(line: str) -> list[str]:
    names = [found[3] for path in _paths(line) if (found := _IN_SITE.match(path)) and found[3]]
    if imported := _IMPORT.match(line):
        names.append(imported[1])
    return [name for name in reversed(names) if name not in _LOADERS]


def _setup(site: re.Match[str] | None, paths: Sequence[str], shown: Collection[Clue], *, as_root: bool) -> Setup:
    system = next(
        (Installer.of_system(kind, as_root=as_root) for clue, kind in _SYSTEMS.items() if clue in shown), None
    )
    conda_prefix = next(filter(None, map(_conda_prefix, [site[0]] if site else reversed(paths))), None)
    prefix = conda_prefix or (site[1] if site else None)
    if not prefix or prefix.endswith("/.local") or prefix in ("/usr", "/usr/local"):
        program = (site[2], "-m", "pip") if site else ("pip",)
        conda = Installer.conda_forge() if Clue.CONDA_COMMAND in shown else None
        return Setup(prefix=prefix, pip=Installer("pip", program), conda=conda, system=system, is_root=as_root)
    pip = Installer("pip", (f"{prefix}/bin/python", "-m", "pip"))
    conda = Installer.conda_forge(prefix) if conda_prefix else None
    return Setup(prefix=prefix, pip=pip, conda=conda, system=system, is_root=as_root)


def _conda_prefix(path: str) -> str | None:
    found = _CONDA_ENVIRONMENT.search(path) or _CONDA.search(path)
    return path[: found.end()] if found else None

"""The libraries and frameworks that can be timed, and how each is called."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.bench.facts import Operation
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.files import environment_files, folder_files, unlistable
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.elf import Binary, ElfError
from mkldoctor.errors import InputError, reason_of
from mkldoctor.fs import FileSystem
from mkldoctor.text import listed

CALLS: dict[str, dict[Operation, str]] = {
    "mxnet": {"matmul": "dot", "batched": "batch_dot", "fully_connected": "FullyConnected"},
    "paddle": {"matmul": "matmul", "batched": "matmul", "fully_connected": "linear"},
    "torch": {"matmul": "mm", "batched": "bmm", "fully_connected": "linear"},
    "tensorflow": {"matmul": "matmul", "batched": "matmul", "fully_connected": "dense"},
    "numpy": {"matmul": "matmul", "batched": "matmul"},
}
# Each name that sgemm goes by, and how it takes its arguments. Wheels rename OpenBLAS's, so that two copies can meet.
_CONVENTIONS = {
    "dnnl_sgemm": "onednn",
    "mkldnn_sgemm": "onednn",
    **{f"{prefix}cblas_sgemm{suffix}": "cblas" for prefix in ("", "scipy_") for suffix in ("", "64_")},
    **dict.fromkeys(("sgemm_", "sgemm_64_"), "fortran"),
}
_ONLY_BEFORE_MKLDNN_1 = "mkldnn_memory_primitive_desc_create"  # until then, mkldnn_sgemm was called as in Fortran
_STEMS = (mkl.RT, "libmklml_intel", "libmklml_gnu", "libdnnl", "libmkldnn", "libopenblas", "libopenblas64")


class Backend(NamedTuple):
    kind: Literal["library", "framework"]
    title: str
    version: str | None
    path: str
    python: tuple[str, ...]  # the command that starts its child
    arguments: tuple[str, ...]  # for `enter` in its probe
    calls: Mapping[Operation, str]
    companions: str | None = None  # a folder with libraries that it needs, and has no RUNPATH to find
    named: bool = False  # by the user

    @property
    def check_argv(self) -> tuple[str, ...]:
        asked = [self.path] if self.kind == "library" else ["--python", self.python[0], "--import", *self.arguments]
        return ("mkldoctor", "check", *asked)


def found(describer: Describer) -> list[Backend]:
    """Those in the environment, on LD_LIBRARY_PATH, and where installers put libraries."""
    target = describer.target
    files = [*environment_files(target).files, *LibraryFinder(target).in_usual_places(_is_contestant)]
    frameworks = filter(None, (_framework(describer, module) for module in CALLS))
    return [*_libraries(describer, files), *frameworks]


def named(describer: Describer, given: str) -> list[Backend]:
    """A framework by its module's name, a library, or the libraries in a folder."""
    path = describer.target.absolute(given)
    if given in CALLS:
        if not (framework := _framework(describer, given)):
            raise InputError(given, "not installed in this environment; name another with --python")
        return [framework._replace(named=True)]
    if gap := unlistable(describer.target, path):
        raise InputError(given, gap.reason)
    if describer.target.fs.is_dir(path):
        if not (libraries := list(_libraries(describer, folder_files(describer.target, path).files))):
            raise InputError(given, "there is no libmkl_rt, MKLML, oneDNN or OpenBLAS in this folder")
        return libraries
    if "/" not in given and not describer.target.fs.exists(path):
        raise InputError(given, f"neither a file nor one of {listed(list(CALLS), len(CALLS), 'or')}")
    return [_library(describer, path)._replace(named=True)]


def _framework(describer: Describer, module: str) -> Backend | None:
    environment = describer.target.environment
    if not (environment and environment.python):
        return None
    if not (folder := describer.target.python_path.folder_of(module)):
        return None
    python, title = (environment.python, "-B"), FRAMEWORKS[module].title
    return Backend("framework", title, None, folder, python, (module,), CALLS[module])


def _libraries(describer: Describer, files: Iterable[str]) -> Iterator[Backend]:
    """Each once, although wheels hold copies where they mean links."""
    distinct: dict[tuple[str, str, int], Backend] = {}
    for path in sorted(filter(_is_contestant, files), key=lambda path: describer.real(path) != path):
        with suppress(InputError):  # a damaged or foreign file is for `check` to report
            backend, real = _library(describer, path), describer.real(path)
            soname, size = describer.target.binaries.read(path).soname, describer.target.fs.stat(real).st_size
            distinct.setdefault((posixpath.dirname(real), soname or real, size), backend)
    yield from distinct.values()


def _is_contestant(path: str) -> bool:
    product = product_of(path)
    return stem(path) in _STEMS or (product is not None and product.key == "openblas")


def _library(describer: Describer, path: str) -> Backend:
    try:
        binary = describer.target.binaries.read(path)
        function, convention = _sgemm(path, binary)
    except OSError as error:
        raise InputError(path, reason_of(error)) from None
    except ElfError as error:
        raise InputError(path, str(error)) from None
    ours = describer.target.binaries.get(sys.executable)
    if ours and ours.architecture != binary.architecture:
        raise InputError(path, f"a {binary.architecture} library cannot run in a {ours.architecture} process")
    product, version = describer.product(path), describer.version(path)
    title = product.titled(version).removesuffix(f" {version}") if product else posixpath.basename(path)
    python = (sys.executable, "-I", "-S")  # the target may have no Python, and a library does not care whose it is
    arguments, companions = (path, function, convention), _companions(describer.target.fs, path, binary)
    return Backend("library", title, version, path, python, arguments, {"matmul": "sgemm"}, companions)


def _companions(fs: FileSystem, path: str, binary: Binary) -> str | None:
    """Inside a framework, the framework's RPATH finds what lies beside a library that has none."""
    folder = posixpath.dirname(path)
    if binary.rpath or binary.runpath or fs.glob(folder, "libpython*"):  # that one would displace our own
        return None
    return folder if any(fs.is_file(f"{folder}/{name}") for name in binary.needed) else None


def _sgemm(path: str, binary: Binary) -> tuple[str, str]:
    if mkl.is_behind_rt(path):
        raise InputError(path, "one of MKL's layers cannot run alone; name libmkl_rt")
    if not (function := next(filter(binary.symbols.defines, _CONVENTIONS), None)):
        raise InputError(path, "it exports no sgemm")
    is_early = function == "mkldnn_sgemm" and binary.symbols.defines(_ONLY_BEFORE_MKLDNN_1)
    return function, "fortran" if is_early else _CONVENTIONS[function]

"""Find the packages whose source may open a math library, reading as little of it as possible."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from mkldoctor.atlas.frameworks import FRAMEWORKS, LAYER_SWITCHES
from mkldoctor.fs import FileSystem
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical

MAX_FILES = 300  # of one package
OPENERS = ("CDLL", "PyDLL", "LoadLibrary", "dlopen", "find_library", "load_library")
_LIBRARY_WORDS = ("mkl", "dnnl", "blas", "lapack", "libblis", "iomp5", "libomp", "gomp")
_LOADER_FILE = re.compile(r"__init__|lib|load|native|ffi|ctypes|wrap|bind|backend|mkl|dnn|blas|lapack|^_?(core|base)\.")
_ONLY_LOOKS = "threadpoolctl"  # it opens what is loaded already, with RTLD_NOLOAD
_NO_SOURCE = ("__pycache__", "tests", "test", "testing", "include", "_vendor")


def candidates(target: Target) -> Iterator[str]:
    """Top-level packages and modules. Frameworks are left to the atlas."""
    if not (environment := target.environment):
        return
    fs = target.fs
    about_math = {package.name for package in target.packages.wheels if _is_about_math(fs, package.folder)}
    seen = {_ONLY_LOOKS, *FRAMEWORKS, *(switch.module for switch in LAYER_SWITCHES)}
    for site in target.python_path.checked_folders:
        for name in fs.names(site):
            module, path = name.removesuffix(".py"), f"{site}/{name}"
            if module in seen or not module.isidentifier() or module in _NO_SOURCE:
                continue
            is_package = not name.endswith(".py") and fs.is_file(f"{path}/__init__.py")
            if is_package or name.endswith(".py"):  # a bare folder hides no later package
                seen.add(module)
            if name.endswith(".py"):
                files = [path] if site in environment.site_folders else []  # in a checkout, it is a script
            elif canonical(name) in about_math or site in environment.source_folders:
                files = source_files(fs, path) if is_package else []
            else:
                files = [f"{path}/{file}" for file in fs.names(path) if _is_named_like_a_loader(file)]
            if any(_may_open_math(fs.text(file)) for file in files):
                yield path


def source_files(fs: FileSystem, package: str) -> list[str]:
    """Shallowest first."""
    walk = fs.walk(package, lambda _, name: name not in _NO_SOURCE, containing=".py")
    paths = (f"{folder}/{entry.name}" for folder, entries in walk for entry in entries if entry.name.endswith(".py"))
    return list(islice(paths, MAX_FILES))


def has_an_opener(source: str) -> bool:
    return any(opener in source for opener in OPENERS)


def _may_open_math(source: str) -> bool:
    return ("ctypes" in source or "cffi" in source) and has_an_opener(source) and _mentions_math(source)


def _is_named_like_a_loader(file: str) -> bool:
    return file.endswith(".py") and bool(_LOADER_FILE.search(file))


def _is_about_math(fs: FileSystem, record: str) -> bool:
    """By its name, its requirements or its description."""
    is_framework = posixpath.basename(record).partition("-")[0] in FRAMEWORKS
    return not is_framework and _mentions_math(fs.text(f"{record}/METADATA").lower())


def _mentions_math(text: str) -> bool:
    return any(word in text for word in _LIBRARY_WORDS)

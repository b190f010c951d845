"""The processes to model: programs, extension modules, and the libraries that frameworks open."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.frameworks import FRAMEWORKS, LAYER_SWITCHES, Framework
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.elf import Binary, ElfError
from mkldoctor.target import Target

_TAGGED_EXTENSION = re.compile(r"\w+\.(?:cpython-(\d+)\w*(?:-[\w-]+)?|abi3|pypy[\w-]+)\.so")
_ENTRY_POINTS = (mkl.RT, "libblas", "libcblas", "liblapack", "libopenblas", "libdnnl")


class Opening(NamedTuple):
    path: str
    is_global: bool = False
    lazy: bool = False
    through_ctypes: bool = False
    proven: bool = False  # it was seen to work for real
    opener: str | None = None  # the Python file that opens it by name
    names: tuple[str, ...] = ()  # all that it tries, if any will do; `path` is one of them
    searches: bool = False  # its opener also looks through the environment, so the loader need not find it
    after_mkl_started: bool = False  # MKL was seen to have picked its layers before


class Root(NamedTuple):
    label: str
    file: str
    program: str | None  # None for a library that some unknown program will load
    openings: tuple[Opening, ...] = ()
    named: bool = False
    package: str | None = None  # the folder of its top-level Python package
    kind: str = "required"  # or extension (its package may do without it), plug-in, or layer (of MKL)
    variables: Mapping[str, str] = {}
    module: str | None = None  # what Python imports to get there; several are separated by commas
    is_math: bool = False  # whichever library fails, the user chose it for computing

    @property
    def is_framework(self) -> bool:
        return posixpath.basename(self.package or "") in FRAMEWORKS

    @property
    def is_spare_layer(self) -> bool:
        """Its package picks another if it does not load, unless a variable insists."""
        return self.kind == "extension" and any(
            fnmatchcase(self.file, f"*/{switch.module}/{switch.extension}") for switch in LAYER_SWITCHES
        )

    def importing(self, module: str) -> Root:
        return self._replace(label=f"import {module}", module=module)


class Planner:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._environment = environment = target.environment
        self._python = environment.python if environment else None
        self._sites = (*environment.site_folders, *environment.source_folders) if environment else ()

    @cached_property
    def frameworks(self) -> dict[str, tuple[Framework, str]]:
        """The installed ones, each with its folder."""
        found: dict[str, tuple[Framework, str]] = {}
        for site in self._target.python_path.checked_folders:
            for module in FRAMEWORKS.keys() & set(self._target.fs.names(site)):
                if self._is_installed(FRAMEWORKS[module], f"{site}/{module}"):
                    found.setdefault(module, (FRAMEWORKS[module], f"{site}/{module}"))
        return dict(sorted(found.items()))

    def _is_installed(self, framework: Framework, folder: str) -> bool:
        """Removing a package that shared its folder takes most of its files, and leaves its record."""
        opened = (f"{folder}/{opens.pattern}" for opens in framework.opens)
        return self._target.fs.is_file(f"{folder}/__init__.py") or any(map(self._target.packages.owners, opened))

    def framework_roots(self) -> Iterator[Root]:
        for module, (_, folder) in self.frameworks.items():
            if openings := self.openings_of(module):
                yield Root(module, openings[0].path, self._python, openings, package=folder).importing(module)

    def switched_roots(self) -> Iterator[Root]:
        """The layers that the user's variables ask of installed packages."""
        for switch in LAYER_SWITCHES:
            value = self._target.variables.get(switch.variable, "")
            folder = self._target.python_path.folder_of(switch.module) if value.lower() in switch.values else None
            for layer in self._target.fs.glob(folder, switch.extension)[:1] if folder else ():
                binary, root = self._target.binaries.get(layer), self.with_ctypes(folder or "")
                first = (
                    Opening(name, through_ctypes=True, opener=f"{folder}/{switch.opener}")
                    for name in (binary.needed if binary else ())
                    if stem(name) == switch.opens_first
                )
                label = f"{switch.module} with {switch.variable}={value}"
                yield root._replace(label=label, openings=(*root.openings, *first, Opening(layer)), is_math=True)

    def with_ctypes(self, package: str) -> Root:
        """Python with `_ctypes` loaded, whose run path counts for all that a package opens through it."""
        modules = []
        if self._environment and self._python:
            base = posixpath.dirname(posixpath.dirname(self._target.fs.realpath(self._python)))
            pattern = f"lib*/python{self._environment.version}/lib-dynload/_ctypes.*so"
            modules = [Opening(path) for path in self._target.fs.glob(base, pattern)[:1]]
        return Root(self.label(package), package, self._python, tuple(modules), package=package)

    def openings_of(self, module: str) -> tuple[Opening, ...]:
        framework, folder = self.frameworks[module]
        found = ((self._file(folder, opens.pattern), opens) for opens in framework.opens)
        openings = tuple(Opening(path, opens.is_global, opens.lazy) for path, opens in found if path)
        if framework.prefers_library_path:
            variables, name = self._target.variables, framework.opens[0].pattern
            folders = [entry for entry in variables.get("LD_LIBRARY_PATH", "").split(":") if entry]
            preferred = [variables.get(f"{module.upper()}_LIBRARY_PATH", ""), *(f"{at}/{name}" for at in folders)]
            own = [Opening(self._target.absolute(path)) for path in preferred if path]
            return (*(opening for opening in own if self._target.fs.is_file(opening.path)), *openings)[:1]
        return openings

    def with_first_use(self, root: Root) -> Root:
        """A watched import, followed by what its frameworks open only when they first compute."""
        seen = [opening.path for opening in root.openings]
        used = (name for name, (_, at) in self.frameworks.items() if any(path.startswith(f"{at}/") for path in seen))
        later = [opening for module in used for opening in self.openings_of(module) if opening.lazy]
        return root._replace(openings=(*root.openings, *later))

    def scanned(self, files: Iterable[str]) -> Iterator[Root]:
        """The programs and extension modules among files that nobody named."""
        for path in files:
            binary = self._target.binaries.get(path) if ".so" not in posixpath.basename(path) else None
            if binary and binary.interpreter and binary.is_program:
                yield Root(self.label(path), path, path)
            elif self.is_extension(path) and self._can_be_imported(path):
                yield self._in_python(path, "extension")

    def _can_be_imported(self, path: str) -> bool:
        """Not from `numpy.bak`, or the `~umpy` that a failed pip leaves. An egg has its own entry on Python's path."""
        inside = [path[len(site) + 1 :] for site in self._sites if path.startswith(f"{site}/")]
        return not inside or any("/" not in rest or rest.partition("/")[0].isidentifier() for rest in inside)

    def leftover(self, path: str) -> Root | None:
        """A library that none of those loaded, so that Python's ctypes or an unknown program does."""
        package = self.package_of(path)
        if package and _named_after(path, package):
            return self._in_python(path, "required").importing(posixpath.basename(package))
        if package or _TAGGED_EXTENSION.fullmatch(posixpath.basename(path)):
            return None
        if stem(path) in _ENTRY_POINTS:
            return Root(f"anything that uses {posixpath.basename(path)}", path, None, (Opening(path, lazy=True),))
        return None if product_of(path) else Root(self.label(path), path, None, (Opening(path),), kind="plug-in")

    def named(self, path: str, binary: Binary | None) -> Root:
        if binary and binary.is_program:
            return Root(self.label(path), path, path, named=True)
        if mkl.is_behind_rt(path):
            return Root(self.label(path), path, None, self._with_other_layers(path), named=True, kind="layer")
        if self._python and (self.package_of(path) or self.is_extension(path)):
            return self._in_python(path, "required")._replace(named=True)
        return Root(self.label(path), path, None, (Opening(path),), named=True)

    def is_extension(self, path: str) -> bool:
        name = posixpath.basename(path)
        if not self._environment or not self._python or not name.endswith(".so"):
            return False
        if _TAGGED_EXTENSION.fullmatch(name):
            return python_of_extension(name) in (None, self._environment.version.replace(".", ""))
        try:
            symbols = self._target.binaries.read(path).symbols
            return name.count(".") == 1 and any(symbols.defines(f"{init}{name[:-3]}") for init in ("PyInit_", "init"))
        except (OSError, ElfError):
            return name.count(".") == 1 and not name.startswith("lib")

    def package_of(self, path: str) -> str | None:
        for site in self._sites:
            if path.startswith(f"{site}/"):
                top, inside, _ = path[len(site) + 1 :].partition("/")
                return f"{site}/{top}" if inside else None
        return None

    def label(self, path: str) -> str:
        cwd = self._target.cwd.rstrip("/")
        return f".{path[len(cwd) :]}" if cwd and path.startswith(f"{cwd}/") else path

    def _file(self, folder: str, pattern: str) -> str | None:
        """The first match, or else the file that should be there because a package installed it."""
        path = posixpath.normpath(next(iter(self._target.fs.glob(folder, pattern)), f"{folder}/{pattern}"))
        return path if self._target.fs.exists(path) or self._target.packages.owners(path) else None

    def _in_python(self, path: str, kind: str) -> Root:
        package = self.package_of(path)
        site, top = posixpath.dirname(package or path), posixpath.basename(package or "")
        first = self.openings_of(top) if top in self.frameworks else ()
        root = Root(self.label(path), path, self._python, (*first, Opening(path)), package=package, kind=kind)
        if any(opening.path == path for opening in first):
            return root.importing(top)
        if site in self._sites and self.is_extension(path):
            return root.importing(path[len(site) + 1 :].partition(".")[0].replace("/", "."))
        return root

    def _with_other_layers(self, path: str) -> tuple[Opening, ...]:
        folder, name = posixpath.split(path)
        threading = [] if mkl.layer_kind(name) == "threading" else [mkl.SEQUENTIAL]
        layers = [mkl.sibling(name, layer) for layer in (mkl.CORE, *threading, mkl.INTEL_LP64)]
        binary = self._target.binaries.get(path)
        beside = [f"{folder}/{other}" for other in (*layers, *(binary.needed if binary else ()))]
        return tuple(Opening(at, is_global=True, lazy=True) for at in (*filter(self._target.fs.is_file, beside), path))


def python_of_extension(name: str) -> str | None:
    """`311`, by the tag in the file's name. None if any Python may take it."""
    tagged = _TAGGED_EXTENSION.fullmatch(name)
    return tagged[1] if tagged else None


def _named_after(path: str, package: str) -> bool:
    """`lightgbm/lib/lib_lightgbm.so`: a package's own engine."""
    return stem(path).lower().removeprefix("lib").lstrip("_") == posixpath.basename(package).lower()

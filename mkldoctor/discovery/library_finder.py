"""Find a library wherever it may be. The loader's own search is in `loader`."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice

from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.products import stem
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment
from mkldoctor.target.packages import is_library_name

MAX_FOLDERS = 1500  # in one look through a tree
_ROOT_VARIABLE = re.compile(r"(MKL|DNNL|ONEDNN|MKLDNN|CMPLR|TBB)_?(ROOT|DIR|HOME)|EBROOT\w+|CONDA_PREFIX|SPACK_ENV")
_LIST_VARIABLES = ("LIBRARY_PATH", "CMAKE_PREFIX_PATH", "CMAKE_LIBRARY_PATH")
_NEVER_LIBRARIES = {"__pycache__", "node_modules", "include", "share", "site-packages", "proc", "sys", "dev"}
# The files that mark an environment, a cache that follows the tagging convention as uv's does, and conda's cache.
_NOT_TO_BORROW_FROM = ({"pyvenv.cfg"}, {"conda-meta"}, {"CACHEDIR.TAG"}, {"urls.txt", "cache"})


class LibraryFinder:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._trees: dict[str, list[str]] = {}

    def anywhere(
        self,
        library_stem: str,
        near: Iterable[str] = (),
        folders: Iterable[str] = (),
        *,
        in_working_folder: bool = True,
    ) -> list[str]:
        """Every file with this stem, nearest first: in `folders`, around the files `near`, then further off."""
        given, near = list(folders), list(near)
        around = [folder for path in near for folder in self._around(path)]
        beside = [folder for searched in given if "/mkl" in searched for folder in self._siblings(searched)]
        beside += self.runtime_folders([*given, *near])
        prefixes = [at for at in self._prefix_folders if not (self._are_installed(near) and self._is_anothers(at))]
        far = self._far_folders(in_working_folder)
        return self._find(lambda name: name == library_stem, [*given, *around, *prefixes, *beside, *far])

    def matching(self, pattern: str, under: Iterable[str] = ()) -> list[str]:
        """Every library whose name matches a shell pattern, nearest first: under these folders, then further off."""
        tops = [self._target.absolute(top) for top in under]
        near = [folder for top in tops for folder in (*layouts.library_folders(top), *self._tree(top), f"{top}.libs")]
        folders = [
            *near,
            *self._prefix_folders,
            *self._far_folders(True),
            *self._wheel_folders(),
            *self._tree("/usr/local"),
        ]
        every = self._find(lambda library_stem: True, folders)
        return [path for path in every if fnmatch.fnmatch(posixpath.basename(path), pattern)]

    def installed(self, library_stem: str, first: Iterable[str] = ()) -> list[str]:
        """Only in the folders `first`, and where installers put libraries. This is quick."""
        return self._find(lambda name: name == library_stem, [*first, *self._prefix_folders, *self._system_folders])

    def in_usual_places(self, is_wanted: Callable[[str], bool]) -> list[str]:
        """The installed ones, and those on LD_LIBRARY_PATH and inside wheels, whose stem `is_wanted`."""
        entries = self._target.variables.get("LD_LIBRARY_PATH", "").split(":")
        on_path = [self._target.absolute(entry) for entry in entries if entry]
        return self._find(is_wanted, [*self._prefix_folders, *self._system_folders, *on_path, *self._wheel_folders()])

    def runtime_folders(self, paths: Iterable[str]) -> list[str]:
        """Those of the OpenMP and TBB that Intel's installer put beside the MKL of these paths, the latest first."""
        fs = self._target.fs
        spellings = (spelled for path in paths if "mkl" in path for spelled in (path, fs.resolved(path)))
        tops = dict.fromkeys(filter(None, (f"{path}/".rpartition("/mkl/")[0] for path in spellings)))
        found = (sorted(fs.glob(top, pattern), reverse=True) for top in tops for pattern in mkl.RUNTIME_FOLDERS)
        return [folder for folders in found for folder in folders]

    def link_files(self, folder: str, start: str) -> list[str]:
        """The names of the shared libraries and archives in a folder that start so."""
        names = (name for name in self._target.fs.names(folder) if name.startswith(start) and stem(name) != name)
        return [name for name in names if self._target.fs.is_file(f"{folder}/{name}")]

    def _find(self, is_wanted: Callable[[str], bool], folders: Iterable[str]) -> list[str]:
        """Each file once, however many links lead to its folder."""
        found: dict[tuple[str, str], str] = {}
        for folder in dict.fromkeys(folders):
            for name in (name for key, names in self._listing(folder).items() if is_wanted(key) for name in names):
                found.setdefault((self._target.fs.resolved(folder), name), f"{folder}/{name}")
        return list(found.values())

    def _wheel_folders(self) -> Iterator[str]:
        environment = self._target.environment
        for site in environment.site_folders if environment else ():
            for name in self._target.fs.names(site):
                if name.endswith(".libs"):
                    yield f"{site}/{name}"
                elif name in FRAMEWORKS:
                    yield from (f"{site}/{name}", f"{site}/{name}/lib", f"{site}/{name}/libs")

    def _are_installed(self, paths: list[str]) -> bool:
        environment = self._target.environment
        return bool(environment and any(path.startswith(f"{environment.prefix}/") for path in paths))

    def _is_anothers(self, folder: str) -> bool:
        """What one environment lacks is for its installer to bring, not to be borrowed from its neighbour."""
        prefix, environment = posixpath.dirname(folder), self._target.environment
        return not (environment and prefix == environment.prefix) and is_environment(self._target.fs, prefix)

    def _around(self, path: str) -> list[str]:
        folder = posixpath.dirname(path)
        environment = self._target.environment
        sites = (*environment.site_folders, *environment.source_folders) if environment else ()
        for site in sites:
            if path.startswith(f"{site}/") and folder != site:
                package = path[len(site) + 1 :].partition("/")[0]
                bundled = (f"{at}/{package}.libs" for at in (site, *sites))  # a copy may have left them behind
                return [folder, *self._tree(f"{site}/{package}"), *bundled]
        return [folder, f"{folder}/lib", *(f"{posixpath.dirname(folder)}/{name}" for name in ("lib", "lib64"))]

    def _siblings(self, folder: str) -> list[str]:
        """lib/intel64 for lib/ia32, and the other way round."""
        return self._target.fs.glob(posixpath.dirname(folder), "i*[0-9]*")

    @cached_property
    def _prefix_folders(self) -> list[str]:
        variables, environment = self._target.variables, self._target.environment
        prefixes = [environment.prefix] if environment else []
        prefixes += [value for name, value in sorted(variables.items()) if _ROOT_VARIABLE.fullmatch(name) and value]
        prefixes += [entry for name in _LIST_VARIABLES for entry in variables.get(name, "").split(":") if entry]
        prefixes += map(posixpath.dirname, filter(None, variables.get("PKG_CONFIG_PATH", "").split(":")))
        prefixes += self._vendor_prefixes()
        prefixes.append(f"{variables.get('HOME', '/root')}/.local")
        absolute = [self._target.absolute(prefix) for prefix in prefixes]
        folders = [folder for prefix in absolute for folder in (*layouts.library_folders(prefix), prefix)]
        return folders + self.runtime_folders([self._target.absolute(variables.get("MKLROOT") or "/")])

    def _vendor_prefixes(self) -> Iterator[str]:
        variables, fs = self._target.variables, self._target.fs
        home = variables.get("HOME", "/root")
        for root in filter(None, (variables.get("ONEAPI_ROOT"), mkl.INTEL_ROOT, home + mkl.INTEL_ROOT_IN_HOME)):
            yield from (
                prefix for pattern in mkl.PREFIXES for prefix in (fs.glob(root, pattern) if pattern else [root])
            )
        for root in filter(None, (variables.get("SPACK_ROOT"), "/opt/spack", f"{home}/spack")):
            yield from (prefix for pattern in layouts.SPACK_PREFIXES for prefix in fs.glob(root, pattern))

    @cached_property
    def _system_folders(self) -> list[str]:
        return list(dict.fromkeys([*self._target.fs.glob("/usr/lib", "*-linux-gnu"), *layouts.SYSTEM_LIBRARIES]))

    def _far_folders(self, in_working_folder: bool) -> list[str]:
        working = self._tree(self._target.cwd) if in_working_folder and self._target.cwd != "/" else []
        nearby = [folder for top in self._target.nearby for folder in self._tree(top)]
        return [*nearby, *self._system_folders, *working, *self._tree("/opt", limit=MAX_FOLDERS // 5)]

    def _tree(self, top: str, limit: int = MAX_FOLDERS) -> list[str]:
        """The folders under `top` that hold libraries, outside caches and environments."""
        if top in self._trees:
            return self._trees[top]
        found = self._trees[top] = []
        closed = set()

        def enter(parent: str, name: str) -> bool:
            return parent not in closed and name not in _NEVER_LIBRARIES and name[0] != "."

        for folder, entries in islice(self._target.fs.walk(top, enter), limit):
            names = {entry.name for entry in entries}
            if any(marks <= names for marks in _NOT_TO_BORROW_FROM):
                closed.add(folder)
            elif any(".so" in name for name in names):
                found.append(folder)
        return found

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            by_stem = self._listings.setdefault(folder, {})
            for name in self._target.fs.names(folder):
                if ".so" in name and is_library_name(name):
                    by_stem.setdefault(stem(name), []).append(name)
        return self._listings[folder]

"""Which package of an apt archive to install for each file."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from mkldoctor.atlas.packages import Holder
from tools.packages.apt_archive import AptArchive

_LIBRARY_FOLDERS = r"(/usr)?/lib(/x86_64-linux-gnu)?"
_HEADER_FOLDERS = r"/usr/include(/x86_64-linux-gnu)?|/usr/lib/llvm-\d+/lib/clang/[\d.]+/include"
_PKG_CONFIG_FOLDERS = r"/usr/(lib|lib/x86_64-linux-gnu|share)/pkgconfig"
_ALTERNATIVE_FOLDERS = r"/usr/(lib|include)/x86_64-linux-gnu/[^/]+"  # update-alternatives may link it one level up
_OFF_PATH = r"/usr/include/mkl/.*|/usr/lib/llvm-\d+/lib/libomp\.so"  # of use to a build that is told the folder


class AptHolders:
    def __init__(self, archive: AptArchive) -> None:
        self._archive = archive
        self._packages = archive.packages
        self._dependants = defaultdict(list)
        for name, package in self._packages.items():
            for dependency in package.depends:
                self._dependants[dependency].append(name)

    def table(self, known_elsewhere: Iterable[str] = ()) -> dict[str, Holder]:
        """Where an index of files is lacking, the packages that answer in other releases are opened instead."""
        places = set(self._archive.contents())
        if not self._archive.has_all_contents:
            places |= {(path, name) for name in self._akin(known_elsewhere) for path in self._archive.files_of(name)}
        by_file = defaultdict(list)
        for path, package in sorted(places):
            if package in self._packages:
                folder, file = posixpath.split(path)
                by_file[file].append((folder, package))
        return {file: best for file, found in sorted(by_file.items()) if (best := self._best(file, found))}

    def _best(self, file: str, places: list[tuple[str, str]]) -> Holder | None:
        places = sorted(places, key=lambda place: self._drawbacks(place[1]))
        for folder, package in places:
            if self._is_searched(folder, file) or self._is_linked(folder, file, package):
                return self._holder(package)
        for folder, package in places:
            if re.fullmatch(_OFF_PATH, f"{folder}/{file}"):
                return self._holder(package)._replace(folder=folder)
        return None

    def _is_searched(self, folder: str, file: str) -> bool:
        if file.endswith(".pc"):
            return bool(re.fullmatch(_PKG_CONFIG_FOLDERS, folder))
        if file.endswith((".h", ".hpp")):
            return bool(re.fullmatch(_HEADER_FOLDERS, folder))
        return bool(re.fullmatch(_LIBRARY_FOLDERS, folder)) or (file.endswith(".so") and folder == self._gcc_folder())

    def _gcc_folder(self) -> str | None:
        """The default compiler's own."""
        gcc = self._packages.get("gcc")
        return gcc and f"/usr/lib/gcc/x86_64-linux-gnu/{gcc.version.rpartition(':')[2].partition('.')[0]}"

    def _is_linked(self, folder: str, file: str, package: str) -> bool:
        if not re.fullmatch(_ALTERNATIVE_FOLDERS, folder):
            return False
        return f"{posixpath.dirname(folder)}/{file}" in self._archive.alternatives_of(package)

    def _drawbacks(self, package: str) -> tuple[bool, int, str]:
        """The usual choice is in main, and is what most other packages depend on."""
        dependants = sum(len(self._dependants[name]) for name in {package, self._plain_name(package)})
        return self._packages[package].component != "main", -dependants, package

    def _holder(self, package: str) -> Holder:
        component = self._packages[package].component
        return Holder(self._plain_name(package), "" if component == "main" else component)

    def _plain_name(self, package: str) -> str:
        """libomp-dev for libomp-14-dev: the package that stands for the default version or variant."""
        return next((name for name in self._dependants[package] if _is_plainer(name, package)), package)

    def _akin(self, names: Iterable[str]) -> set[str]:
        """These packages under this release's names, and the variants and libraries that they stand for."""
        names = set(names)
        renamed = {name for name in self._packages if name.removesuffix("t64") in names}
        behind = {
            other
            for name in renamed
            for other in self._packages[name].depends
            if _is_plainer(name, other) or re.match(re.escape(name.removesuffix("-dev")) + r"\d", other)
        }
        return (renamed | behind) & self._packages.keys()


def _is_plainer(name: str, other: str) -> bool:
    return len(other.split("-")) == len(name.split("-")) + 1 and Counter(name.split("-")) < Counter(other.split("-"))

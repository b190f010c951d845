"""Say what a file is: its product, its version and the package that owns it."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from functools import cached_property

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import Product, product_of
from mkldoctor.atlas.releases import releases
from mkldoctor.discovery.facts import Library, LoadedLibrary, Owner, Setup
from mkldoctor.discovery.machine_setup import owner_of, read_setup
from mkldoctor.elf.embedded_versions import mkl_version, onednn_version, openblas_version
from mkldoctor.loader.outcomes import Loaded
from mkldoctor.target import Package, Target


class Describer:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._libraries: dict[str, Library] = {}

    @cached_property
    def setup(self) -> Setup:
        return read_setup(self.target)

    def library(self, path: str) -> Library:
        if path not in self._libraries:
            self._libraries[path] = self._describe(self.tidy(path))
        return self._libraries[path]

    def member(self, loaded: Loaded) -> LoadedLibrary:
        requester = loaded.requester
        is_file = requester and (requester.requester or requester.binary.image)
        brought_by = self.library(requester.path) if requester and is_file else None
        return LoadedLibrary(self.library(loaded.path), brought_by, loaded.name, loaded.route)

    def owner(self, package: Package) -> Owner:
        return owner_of(self.target, package)

    def product(self, path: str) -> Product | None:
        """By where links lead: conda's libblas.so.3 may be MKL, and its libgomp.so.1 may be LLVM's."""
        return product_of(self.real(path)) or product_of(path)

    def version(self, path: str) -> str | None:
        if not (product := self.product(path)):
            return None
        real = self.real(path)
        package = self.package(path)
        names = {pin[0] for release in releases(product.key) for pin in release.pins.values()} | {product.key}
        if package and package.name in names and product.key != "onednn":  # its packages count in years
            return (self._is_altered(package, real) and self._version_inside(product, real)) or package.version
        inside = self._version_inside(product, real)
        if package and package.installer in ("apt", "apk") and not inside:
            return re.sub(r"^\d+:|[-+~].*", "", package.version)
        return inside

    def package(self, path: str) -> Package | None:
        """Of several that installed this file, the one whose copy is there now."""
        packages, real = self.target.packages, self.real(path)
        if real != path and (linked_over := [one for one in packages.owners(path) if self._is_altered(one, path)]):
            return linked_over[0]
        if len(owners := packages.owners(real)) > 1:
            return next((owner for owner in owners if not self._is_altered(owner, real)), owners[0])
        return packages.owner(real) or packages.owner(path)

    def real(self, path: str) -> str:
        return self.target.fs.resolved(path)

    def tidy(self, path: str) -> str:
        """The path without the `..` that $ORIGIN leaves in it, or the `//` that an empty variable does."""
        path = re.sub("//+", "/", path)  # normpath keeps a pair at the start
        short = posixpath.normpath(path)
        folder, name = posixpath.split(path)
        real = self.real(folder)
        return short if self.real(posixpath.dirname(short)) == real else posixpath.join(real, name)

    def _describe(self, path: str) -> Library:
        package, binary = self.package(path), self.target.binaries.get(path)
        return Library(
            path=path,
            product=self.product(path),
            version=self.version(path),
            owner=self.owner(package) if package else None,
            altered=bool(package and any(self._is_altered(package, file) for file in (self.real(path), path))),
            real_path=self.real(path),
            needed=binary.needed if binary else (),
            search_path=(binary.runpath or binary.rpath or "") if binary else "",
            has_rpath=bool(binary and binary.rpath and binary.runpath is None),
        )

    def _is_altered(self, package: Package, path: str) -> bool:
        with suppress(OSError):
            if (recorded := self.target.packages.recorded(package, path)) and recorded.size:
                return self.target.fs.stat(path).st_size != recorded.size
        return False

    def _version_inside(self, product: Product, real: str) -> str | None:
        if product.key == "mkl":  # only the core knows, so a layer goes by the one beside it
            real = mkl.sibling(real, mkl.CORE)
        if not (binary := self.target.binaries.get(real)):
            return None
        if product.family == "mkl":
            return mkl_version(binary)
        readers = {"onednn": onednn_version, "openblas": openblas_version}
        return readers[product.key](binary) if product.key in readers else None

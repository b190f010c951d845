"""The BLAS libraries that stood in for MKL, and who is linked to them."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.facts import Library
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.runtime.facts import OtherBlas

_INTERFACES = ("blas", "lapack")  # names that any implementation may go by


def other_blas(describer: Describer, files: Sequence[str]) -> tuple[OtherBlas, ...]:
    """An implementation comes before the thin library that merely forwards to it."""
    paths = [path for path in files if (product := describer.product(path)) and product.family == "blas"]
    libraries = sorted(map(describer.library, paths), key=lambda library: _is_interface(library.name))
    packages = describer.target.packages
    chooser = packages.named("libblas") or packages.named("blas")
    chosen_by = describer.owner(chooser) if chooser and chooser.installer == "conda" else None
    return tuple(OtherBlas(library, _callers(describer, library, files), chosen_by) for library in libraries)


def spare_mkl(describer: Describer, files: Sequence[str]) -> Library | None:
    loaded = [posixpath.dirname(path) for path in files if mkl.is_part(path)]
    found = LibraryFinder(describer.target).installed(mkl.RT, first=loaded)
    return describer.library(describer.real(found[0])) if found else None


def _callers(describer: Describer, blas: Library, files: Sequence[str]) -> tuple[Library, ...]:
    binaries = describer.target.binaries
    soname = (itself := binaries.get(blas.path)) and itself.soname
    is_vendored = blas.folder.endswith(".libs")
    callers = []
    for path in files:
        needed = binary.needed if (binary := binaries.get(path)) and not describer.product(path) else ()
        if any(name in (soname, blas.name) or (_is_interface(name) and not is_vendored) for name in needed):
            callers.append(describer.library(path))
    return tuple(callers)


def _is_interface(name: str) -> bool:
    product = product_of(name)
    return bool(product and product.key in _INTERFACES)

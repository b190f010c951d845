"""Which BLAS the links of a build take, and in which form."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.build.facts import BlasWidth
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.elf.embedded_versions import constants_hold
from mkldoctor.sections import LinkedBlas
from mkldoctor.target import Target

_RUNTIMES = (mkl.GNU_OPENMP.stem, *mkl.KMP_STEMS)


def linked_blases(sdks: SdkFinder, links: Iterable[Link]) -> tuple[LinkedBlas, ...]:
    """Links that agree share an entry."""
    outputs: dict[LinkedBlas, list[str]] = {}
    for link in links:
        if blas := _blas_of(sdks, link):
            outputs.setdefault(blas, []).append(link.name)
    return tuple(blas._replace(outputs=tuple(names)) for blas, names in outputs.items())


def other_blas(target: Target, link: Link) -> BlasWidth | None:
    """None where its width does not show: any BLAS can be built for 64-bit integers under its usual name."""
    library = next(iter(link.of_family("blas", "mkl")), None)
    if not (library and library.path and library.family == "blas"):
        return None
    path = target.fs.realpath(library.path)
    product, binary = product_of(path), target.binaries.get(path)
    if "64" in stem(path).partition("-")[0]:
        return BlasWidth(library, 64)
    if product and product.key == "openblas" and binary:
        return BlasWidth(library, 64 if constants_hold(binary, b"USE64BITINT") else 32)
    is_the_systems = path.startswith(("/usr/lib/", "/usr/lib64/"))  # distributions put `64` into such a name
    return BlasWidth(library, 32) if is_the_systems and product and product.family == "blas" else None


def _blas_of(sdks: SdkFinder, link: Link) -> LinkedBlas | None:
    """The first on the line answers the calls."""
    library = link.interface or next(iter(link.of_family("blas", "mkl")), None)
    if not library:
        return None
    real = LinkInput("", stem(sdks.describer.real(library.path))) if library.path else library
    library = library._replace(stem=real.stem) if real.family else library  # libblas.so is often a link to another
    sdk = sdks.of_library(sdks.describer.real(library.path)) if library.path else None
    product, threading = product_of(library.stem), link.layer("threading")
    is_layer = mkl.layer_kind(library.stem) == "interface"
    named = [item.stem for item in link.inputs if item.stem in _RUNTIMES]
    return LinkedBlas(
        name=product.titled(None) if product else library.stem,
        version=sdk.version if sdk else None,
        folder=posixpath.dirname(library.path) if library.path else None,
        interface=library.stem.removeprefix("lib") if mkl.is_part(library.stem) else None,
        threading=threading.stem.removeprefix("lib") if threading else None,
        openmp=tuple(dict.fromkeys([*named, *(name for name in _RUNTIMES if name in link.implied)])),
        integer_bits=(64 if mkl.is_ilp64(library.stem) else 32) if is_layer else None,
    )

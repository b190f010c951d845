"""Which BLAS the links of a build take, and in which form."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.sections import LinkedBlas

_RUNTIMES = ("libgomp", "libiomp5", "libomp")


def linked_blases(sdks: SdkFinder, links: Iterable[Link]) -> tuple[LinkedBlas, ...]:
    """Links that agree share an entry."""
    outputs: dict[LinkedBlas, list[str]] = {}
    for link in links:
        if blas := _blas_of(sdks, link):
            outputs.setdefault(blas, []).append(link.name)
    return tuple(blas._replace(outputs=tuple(names)) for blas, names in outputs.items())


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

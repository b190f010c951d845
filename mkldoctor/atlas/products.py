"""Which product a library belongs to, by its file name."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_EARLY_ONEDNN = "MKL-DNN"


class Product(NamedTuple):
    key: str
    title: str
    family: str  # mkl, onednn, blas or openmp; `runtime` for what they merely depend on
    stems: str

    @property
    def is_math(self) -> bool:
        return self.family != "runtime"

    @property
    def titles(self) -> tuple[str, ...]:
        return (self.title, _EARLY_ONEDNN) if self.key == "onednn" else (self.title,)

    def titled(self, version: str | None) -> str:
        """`oneDNN 3.2.0`, under the name that the release had."""
        is_early = self.key == "onednn" and version and re.match(r"0\.|1\.0\b", version)
        return f"{_EARLY_ONEDNN if is_early else self.title} {version or ''}".strip()


PRODUCTS = {
    product.key: product
    for product in (
        Product("mkl", "MKL", "mkl", r"libmkl_\w+"),
        Product("mklml", "MKLML", "mkl", r"libmklml_(intel|gnu)"),
        Product("onednn", "oneDNN", "onednn", r"lib(mkldnn|dnnl|onednn)"),
        Product("openblas", "OpenBLAS", "blas", r"lib(scipy_)?openblas.*"),
        Product("blis", "BLIS", "blas", r"libblis.*"),
        Product("flexiblas", "FlexiBLAS", "blas", r"libflexiblas\w*"),
        Product("atlas", "ATLAS", "blas", r"lib[st]?atlas"),
        Product("blas", "BLAS", "blas", r"lib(c|R|gslc)?blas(64)?"),
        Product("lapack", "LAPACK", "blas", r"libR?lapacke?(64)?"),
        Product("intel-openmp", "Intel OpenMP", "openmp", r"libiomp5"),
        Product("llvm-openmp", "LLVM OpenMP", "openmp", r"libomp"),
        Product("gnu-openmp", "GNU OpenMP", "openmp", r"libgomp"),
        Product("tbb", "TBB", "runtime", r"libtbb"),
        Product("libstdc++", "libstdc++", "runtime", r"libstdc\+\+"),
        Product("libgfortran", "libgfortran", "runtime", r"libgfortran"),
        Product("glibc", "glibc", "runtime", r"lib(c|m|dl|pthread|rt|util|mvec)|ld-linux.*"),
    )
}
_ANY_PRODUCT = re.compile("|".join(f"(?P<p{at}>{product.stems})" for at, product in enumerate(PRODUCTS.values())))

KMP_RUNTIMES = ("intel-openmp", "llvm-openmp")  # one code base, which refuses to start twice
# Drivers and fabrics that the host or the container runtime supplies when the program starts.
HOST_SUPPLIED = re.compile(
    r"lib(cuda|nvidia-[\w-]+|nvcuvid|amdhip64|hsa-runtime64|OpenCL|ze_loader|mpi\w*|fabric|ibverbs|rdmacm|mlx\d"
    r"|uc[mpst]|pmix?\d?|psm\w*)"
)


@lru_cache(maxsize=4096)
def stem(path: str) -> str:
    """`libgomp` for `x.libs/libgomp-a34b3233.so.1.0.0`: no folder, auditwheel hash or suffix."""
    return re.sub(r"(-[0-9a-f]{8})*\.(so|a)(\..*)?$", "", path.rpartition("/")[2], count=1)


def is_renamed(path: str) -> bool:
    """Whether it is a wheel's private copy, whose name auditwheel has given a hash."""
    return path.rpartition("/")[2].startswith(f"{stem(path)}-")


@lru_cache(maxsize=4096)
def product_of(path: str) -> Product | None:
    name = stem(path)
    found = _ANY_PRODUCT.fullmatch(name)
    return list(PRODUCTS.values())[int(found.lastgroup[1:])] if found and found.lastgroup else None


def is_math_library(path: str) -> bool:
    product = product_of(path)
    return product is not None and product.is_math

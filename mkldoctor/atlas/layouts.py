"""Where installers and distributions put libraries and headers. Intel's own layout is in `mkl`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mkldoctor.atlas import mkl

# Under a prefix.
LIBRARY_FOLDERS = (
    "lib",
    "lib64",
    *mkl.LIBRARY_FOLDERS[1:],
    "lib/x86_64-linux-gnu",
    mkl.COMPILER_LIBRARY_FOLDER,
    ".spack-env/view/lib",
)
INCLUDE_FOLDERS = ("include", "include/mkl", "include/openblas", "include/x86_64-linux-gnu")

SPACK_PREFIXES = ("opt/spack/*/*/intel-*/*/latest", "opt/spack/*/intel-*/*/latest", "opt/spack/*/*/onednn-*")

X86_64_TRIPLET = "x86_64-linux-gnu"
# Debian's names for the folders of other architectures, by the ELF machine.
TRIPLETS = {
    "aarch64": "aarch64-linux-gnu",
    "ppc64": "powerpc64le-linux-gnu",
    "s390": "s390x-linux-gnu",
    "riscv": "riscv64-linux-gnu",
    "loongarch": "loongarch64-linux-gnu",
    "i386": "i386-linux-gnu",
    "arm": "arm-linux-gnueabihf",
}
# In the order in which GCC and ld search them.
SYSTEM_INCLUDES = ("/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include")
SYSTEM_LIBRARIES = ("/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib", "/usr/local/lib64")

_SYSTEM_FOLDER = re.compile(r"(/usr)?/lib(64)?(/[\w-]+-linux-gnu\w*)?")
_BELOW_A_PREFIX = re.compile(r"/(lib(64)?|include)(/[^/]+)?/?$")


def library_folders(prefix: str) -> list[str]:
    return [f"{prefix}/{name}" for name in LIBRARY_FOLDERS]


def prefix_of(folder: str) -> str:
    """`/opt/mkl` for `/opt/mkl/lib/intel64` and for `/opt/mkl/include`."""
    return _BELOW_A_PREFIX.sub("", folder)


def is_library_folder(folder: str) -> bool:
    return folder.endswith(tuple(f"/{name}" for name in LIBRARY_FOLDERS))


def is_system_folder(folder: str) -> bool:
    """One that the loader searches by itself."""
    return bool(_SYSTEM_FOLDER.fullmatch(folder))


def own_sites(prefix: str, site_folders: Iterable[str]) -> list[str]:
    """Without the user site and a base Python's."""
    return [site for site in site_folders if site.startswith(f"{prefix}/")]


def main_site(prefix: str, site_folders: Sequence[str]) -> str | None:
    """The one that a report means by `site-packages`."""
    return next(iter(own_sites(prefix, site_folders) or site_folders), None)

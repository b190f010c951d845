"""Switch verbose mode on and off in libraries that this process has already loaded."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.formats.verbose import LibraryKey

Setter = Callable[[int | bytes], object]

_SETTERS: dict[LibraryKey, tuple[str, ...]] = {
    # The last is torch::verbose::_mkldnn_set_verbose(int), which is all that PyTorch exports of its copy.
    "onednn": (
        "dnnl_set_verbose",
        "mkldnn_set_verbose",
        "mkldnn_verbose_set",
        "_ZN5torch7verbose19_mkldnn_set_verboseEi",
    ),
    # The core's own function, because a call to libmkl_rt would make it choose its layers ahead of time.
    "mkl": ("mkl_serv_verbose",),
}
_HOSTS = (mkl.CORE, "libtorch_cpu", "libmxnet", "libtensorflow_cc", "libtensorflow_framework")


def setters(mapped: Iterable[str], library: LibraryKey) -> dict[str, Setter]:
    """For each file that has one, the function that sets its verbosity."""
    return _functions(mapped, _SETTERS[library])


def send_mkl_lines_to(path: str, mapped: Iterable[str]) -> None:
    """MKL reads its variable for that only once."""
    for setter in _functions(mapped, ("mkl_serv_verbose_output_file",)).values():
        setter(os.fsencode(path))


def _functions(mapped: Iterable[str], names: tuple[str, ...]) -> dict[str, Setter]:
    found = {}
    for path in mapped:
        product = product_of(path)
        if stem(path) in _HOSTS or (product and product.key in ("onednn", "mklml")):
            with suppress(OSError):  # it has been deleted
                handle = ctypes.CDLL(path, os.RTLD_NOLOAD | os.RTLD_LAZY)
                if name := next((name for name in names if hasattr(handle, name)), None):
                    found[path] = getattr(handle, name)
    return found

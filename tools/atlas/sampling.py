"""Read one downloaded package into the releases that it holds."""

from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.elf import Binary
from mkldoctor.elf.dynsym import SymbolTable
from mkldoctor.elf.embedded_versions import mkl_version, onednn_version
from mkldoctor.target import Target
from tools.atlas.sources import Source

_LINKER_MARKS = {"_init", "_fini", "_end", "_edata", "__bss_start"}
# Their packages count differently. MKL-DNN before 0.18 does not know its version, and is left out.
_VERSION_READERS = {"onednn": onednn_version, "mklml": mkl_version}
_GPU_ONLY = re.compile(r"libmkl_sycl")


@dataclass
class PackageSample:
    product: str
    version: str
    sampled_from: str
    pins: dict[str, list[str]]
    files: dict[str, tuple[list[str], str | None, list[str]]] = field(default_factory=dict)
    exports: dict[str, set[str]] = field(default_factory=dict)


def sample(source: Source, folder: Path) -> list[PackageSample]:
    binaries = Target.open().binaries
    paths = sorted(path for path in folder.rglob("lib*.so*") if not path.is_symlink())
    samples: dict[tuple[str, str], PackageSample] = {}
    for product in source.products:
        named = (path for path in paths if (found := product_of(path.name)) and found.key == product)
        libraries = {path: binary for path in named if (binary := binaries.get(str(path)))}
        for path, binary in libraries.items():
            if version := _VERSION_READERS[product](binary) if product in _VERSION_READERS else source.version:
                release = PackageSample(product, version, f"{source.package} {source.version}", _pins(source))
                _add(samples.setdefault((product, version), release), binary.soname or path.name, binary)
    return list(samples.values())


def _add(into: PackageSample, soname: str, binary: Binary) -> None:
    if _GPU_ONLY.match(soname):
        return
    versions = set(binary.symbols.versions) - {soname}
    into.files[soname] = list(binary.needed), binary.runpath or binary.rpath, sorted(versions)
    # Only MKL itself calls into its CPU kernels, and they hold most of its symbols.
    if isinstance(binary.symbols, SymbolTable) and not mkl.is_kernel(soname):
        into.exports[stem(soname)] = set(binary.symbols.exported_names()) - _LINKER_MARKS - versions


def _pins(source: Source) -> dict[str, list[str]]:
    if not source.installable:
        return {}
    pins = {source.registry: [source.package, source.version]}
    if source.package == "mkl" and source.version in _conda_versions("mkl"):  # a repack of the same binaries
        pins["conda"] = ["mkl", source.version]
    return pins


@cache
def _conda_versions(package: str) -> set[str]:
    listing = subprocess.check_output(["micromamba", "search", "--json", "-c", "conda-forge", package])
    return {entry["version"] for entry in json.loads(listing)["result"]["pkgs"]}

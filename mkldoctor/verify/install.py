"""Install a package in the model: the atlas stands in for the libraries that it would bring."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from mkldoctor.actions.packages import Install
from mkldoctor.atlas.installers import CONDA_BLAS_SWITCHES, MKL_COMPANIONS
from mkldoctor.atlas.packages import MKL, PATCHELF, Pin
from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import Release, releases, sampled_products
from mkldoctor.elf import Binary, ListedSymbols
from mkldoctor.target import Target


def installed(install: Install, target: Target) -> Target | None:
    """None if the model cannot tell what the installer would do."""
    if not (pins := _with_libraries(install)):
        return target
    prefix = install.destination
    sampled = _releases(install)
    if not prefix or len(sampled) < len(pins) or _is_up_to_the_solver(install, target):
        return None
    if not install.again:
        sampled += _openmp_for(sampled, install, target)
    replaced = [] if install.into else [target.packages.named(pin.name) for pin in pins]
    files: dict[str, bytes | None] = {path: None for package in replaced if package for path in package.libraries}
    stand_ins = {f"{prefix}/lib/{name}": _stand_in(release, name) for release in sampled for name in release.files}
    if install.again:  # a package may keep the file under a longer name, with its soname as a link
        links = [path for path in stand_ins if target.fs.link_target(path)]
        stand_ins |= {real: stand_ins[link] for link in links if (real := target.fs.realpath(link)) in files}
        files = {}  # and whatever else it holds comes back too
    elif install.installer.kind == "conda":
        stand_ins |= _switched(target, files, stand_ins)
    return target.with_files(files | dict.fromkeys(stand_ins, b""), stand_ins)


def breaks_a_dependant(install: Install, target: Target) -> bool:
    """Whether it takes away a library that another package is linked to, be that package checked or not."""
    if install.again or install.into:
        return False
    for release in _releases(install):
        name, version = release.pins[install.installer.registry]
        present = target.packages.named(name)
        gone = present.library_names - set(release.files) if present else set()
        for bound in target.packages.bounds_on(name) if gone else ():
            is_replaced_too = install.installer.kind == "conda" and not bound.allows(version)
            if bound.set_by and not is_replaced_too and gone.intersection(_needs(target, bound.set_by)):
                return True
    return False


def _needs(target: Target, name: str) -> Iterator[str]:
    package = target.packages.named(name)
    for path in package.libraries if package and name not in MKL_COMPANIONS else ():
        if not target.fs.link_target(path) and (binary := target.binaries.get(path)):
            yield from binary.needed


def _with_libraries(install: Install) -> list[Pin]:
    has_mkl = any(pin.name == MKL for pin in install.pins)
    return [pin for pin in install.pins if pin.name != PATCHELF and not (has_mkl and pin.name in MKL_COMPANIONS)]


def _releases(install: Install) -> list[Release]:
    everything = [release for product in sampled_products() for release in releases(product)]
    wanted = [[pin.name, pin.version] for pin in _with_libraries(install)]
    return [release for release in everything if release.pins.get(install.installer.registry) in wanted]


def _is_up_to_the_solver(install: Install, target: Target) -> bool:
    """Whether another package must change too, or the version is known only from another channel."""
    if install.again or install.into:
        return False
    source = install.installer.source
    if install.installer.kind == "conda" and source and not install.within and not source[-1].endswith("conda-forge"):
        return True
    bounds = ((bound, pin) for pin in _with_libraries(install) for bound in target.packages.bounds_on(pin.name))
    following = (*CONDA_BLAS_SWITCHES, *MKL_COMPANIONS)
    return any(bound.set_by not in following and not bound.allows(pin.version or "") for bound, pin in bounds)


def _switched(target: Target, removed: Mapping[str, object], stand_ins: Mapping[str, Binary]) -> dict[str, Binary]:
    """conda's libblas.so.3 and its kin, which lead to the new release afterwards."""
    by_stem = {stem(path): binary for path, binary in stand_ins.items()}
    old = {posixpath.basename(path) for path in removed}
    switches = filter(None, map(target.packages.named, CONDA_BLAS_SWITCHES))
    ends = {path: posixpath.basename(target.fs.realpath(path)) for package in switches for path in package.libraries}
    return {path: by_stem[stem(end)] for path, end in ends.items() if end in old and stem(end) in by_stem}


def _openmp_for(sampled: Sequence[Release], install: Install, target: Target) -> list[Release]:
    """MKL's packages require an OpenMP runtime that answers to libiomp5.so."""
    is_there = not install.into and target.fs.is_file(f"{install.destination}/lib/libiomp5.so")
    return (
        [] if is_there or not any(release.product == "mkl" for release in sampled) else [releases("intel-openmp")[-3]]
    )


def _stand_in(release: Release, soname: str) -> Binary:
    file = release.files[soname]
    symbols = ListedSymbols(partial(release.exports, library=soname), file.versions)
    return Binary(symbols, soname=soname, needed=tuple(file.needed), runpath=file.runpath)

"""Install a package in the model: the atlas stands in for the libraries that it would bring."""

from __future__ import annotations

from functools import partial

from mkldoctor.actions.packages import Install
from mkldoctor.atlas.packages import PATCHELF, Pin
from mkldoctor.atlas.releases import Release, releases, sampled_products
from mkldoctor.elf import Binary, ListedSymbols
from mkldoctor.target import Target


def installed(install: Install, target: Target) -> Target | None:
    pins = [pin for pin in install.pins if pin.name != PATCHELF]
    prefix = install.into or _data_prefix(target)
    found = [_release(pin, install.installer.registry) for pin in pins]
    if not pins:
        return target
    if not prefix or not all(found):
        return None
    sampled = [release for release in found if release]
    if not install.again:
        sampled += _openmp_for(sampled, install, target)
    replaced = [] if install.into else [target.packages.named(pin.name) for pin in pins]
    files: dict[str, bytes | None] = {path: None for package in replaced if package for path in package.libraries}
    stand_ins = {f"{prefix}/lib/{name}": _stand_in(release, name) for release in sampled for name in release.files}
    if install.again:  # a package may keep the file under a longer name, with its soname as a link
        links = [path for path in stand_ins if target.fs.link_target(path)]
        stand_ins |= {real: stand_ins[link] for link in links if (real := target.fs.realpath(link)) in files}
        files = {}  # and whatever else it holds comes back too
    return target.with_files(files | dict.fromkeys(stand_ins, b""), stand_ins)


def _data_prefix(target: Target) -> str | None:
    prefix = target.environment.prefix if target.environment else None
    return "/usr/local" if prefix == "/usr" else prefix


def _release(pin: Pin, registry: str) -> Release | None:
    everything = (release for product in sampled_products() for release in releases(product))
    return next((release for release in everything if release.pins.get(registry) == [pin.name, pin.version]), None)


def _openmp_for(sampled: list[Release], install: Install, target: Target) -> list[Release]:
    """MKL's packages require an OpenMP runtime that answers to libiomp5.so."""
    is_there = not install.into and target.fs.is_file(f"{_data_prefix(target)}/lib/libiomp5.so")
    return (
        [] if is_there or not any(release.product == "mkl" for release in sampled) else [releases("intel-openmp")[-3]]
    )


def _stand_in(release: Release, soname: str) -> Binary:
    file = release.files[soname]
    symbols = ListedSymbols(partial(release.exports, library=soname), file.versions)
    return Binary(symbols, soname=soname, needed=tuple(file.needed), runpath=file.runpath)

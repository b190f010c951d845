"""Say a change of MKL's layers in the options that chose them, so that the next configuring keeps it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.model import BuildSetting

Values = dict[BuildSetting, str]

_PACKAGE_THREADING = {mkl.SEQUENTIAL: "seq", mkl.INTEL_THREAD: "iomp", mkl.GNU_THREAD: "gomp", mkl.TBB_THREAD: "tbb"}
PACKAGES = (
    "mkl-sdl",
    *(f"mkl-dynamic-{width}-{name}" for width in ("lp64", "ilp64") for name in _PACKAGE_THREADING.values()),
)
_PACKAGE = re.compile(r"mkl-(dynamic|static)-(i?lp64)-(\w+)|mkl-sdl")
_VENDOR = re.compile(r"Intel10_64(i?lp)(_seq)?")
_GIVEN_BY_HAND = re.compile(r"(?i).*(FLAGS|_LIBRARIES|_args)")


class LayerChange(NamedTuple):
    """The stems that are to come onto a link line."""

    interface: str | None
    threading: str | None
    blacs: str | None
    keeps_convention: bool  # for complex results


def in_own_options(
    settings: Sequence[BuildSetting], swaps: Mapping[str, tuple[str, ...]], drops: Iterable[str]
) -> Values | None:
    """None if the swaps change no layer, or if no option put those layers on the line."""
    change = _layer_change(swaps)
    if not (change.interface or change.threading or change.blacs):
        return None
    holders = [setting for setting in settings if not swaps.keys().isdisjoint(re.split("[; ]", setting.value))]
    lists = [setting for setting in holders if setting.tool == "cmake" and ";" in setting.value]
    if not any(setting.is_given and _GIVEN_BY_HAND.fullmatch(setting.name) for setting in holders):
        by_name = {setting.name: setting for setting in settings if setting.tool in ("cmake", "meson")}
        for choose in (_for_mkl_config, _for_find_blas, _for_pkg_config):
            if values := choose(by_name, change):
                return values
    return {setting: _changed_list(setting.value, swaps, set(drops), change) for setting in lists} or None


def package_name(*, ilp64: bool, threading: str) -> str:
    """Of one of MKL's files for pkg-config."""
    return f"mkl-dynamic-{'ilp64' if ilp64 else 'lp64'}-{_PACKAGE_THREADING[threading]}"


def _layer_change(swaps: Mapping[str, tuple[str, ...]]) -> LayerChange:
    old = set(map(_stem_of, swaps))
    new = [name for words in swaps.values() for name in map(_stem_of, words) if name not in old]
    interface = next((name for name in new if mkl.layer_kind(name) == "interface"), None)
    conventions = {mkl.is_for_intel_fortran(name) for name in (*old, *new) if mkl.layer_kind(name) == "interface"}
    return LayerChange(
        interface,
        next((name for name in new if mkl.layer_kind(name) == "threading"), None),
        next(filter(mkl.is_blacs, new), None),
        len(conventions) < 2,
    )


def _stem_of(word: str) -> str:
    return stem(re.sub("^-l(?!:)", "lib", word).removeprefix("-l:"))


def _for_mkl_config(settings: Mapping[str, BuildSetting], change: LayerChange) -> Values:
    """MKLConfig.cmake caches each of its choices. MKL_INTERFACE, if it is given, overrules MKL_INTERFACE_FULL."""
    if "MKL_LINK" not in settings:
        return {}
    link, options = settings["MKL_LINK"], {}
    if link.value == "sdl":
        options["MKL_LINK"] = "dynamic"
    if change.threading:
        options["MKL_THREADING"] = change.threading.removeprefix("libmkl_")
    if change.interface and "MKL_INTERFACE" in settings and change.keeps_convention:
        options["MKL_INTERFACE"] = change.interface.rpartition("_")[2]
    elif change.interface:
        options["MKL_INTERFACE_FULL"] = change.interface.removeprefix("libmkl_")
        options |= {"MKL_INTERFACE": ""} if "MKL_INTERFACE" in settings else {}
    if change.blacs and not change.interface:
        options["MKL_MPI"] = change.blacs.split("_")[2]
    return {settings.get(name, link._replace(name=name, value="")): value for name, value in options.items()}


def _for_find_blas(settings: Mapping[str, BuildSetting], change: LayerChange) -> Values:
    """A vendor's name tells the width, and whether there are threads. FindBLAS chooses the rest by the compiler."""
    if change.blacs or not change.keeps_convention or change.threading not in (None, mkl.SEQUENTIAL):
        return {}
    values = {}
    for setting in settings.values():
        if setting.name.endswith("_VENDOR") and (vendor := _VENDOR.fullmatch(setting.value)):
            width = ("ilp" if mkl.is_ilp64(change.interface) else "lp") if change.interface else vendor[1]
            values[setting] = f"Intel10_64{width}{'_seq' if change.threading or vendor[2] else ''}"
    size = settings.get("BLA_SIZEOF_INTEGER")
    if change.interface and size and size.value in ("4", "8"):
        values[size] = "8" if mkl.is_ilp64(change.interface) else "4"
    return values


def _for_pkg_config(settings: Mapping[str, BuildSetting], change: LayerChange) -> Values:
    """MKL's files for pkg-config all name Intel's interface layer."""
    if change.blacs or (change.interface and not mkl.is_for_intel_fortran(change.interface)):
        return {}
    values = {}
    for setting in settings.values():
        if package := _PACKAGE.fullmatch(setting.value):
            width = change.interface.rpartition("_")[2] if change.interface else package[2] or "lp64"
            threading = _PACKAGE_THREADING[change.threading] if change.threading else package[3] or "seq"
            values[setting] = f"mkl-{package[1] or 'dynamic'}-{width}-{threading}"
    if not (values or change.interface) and change.threading and "mkl-threading" in settings:  # NumPy's and SciPy's
        values[settings["mkl-threading"]] = _PACKAGE_THREADING[change.threading]
    return values


def _changed_list(value: str, swaps: Mapping[str, tuple[str, ...]], drops: set[str], change: LayerChange) -> str:
    """Not every target that takes the list has -fopenmp, so it must name the GNU layer's runtime."""
    words = [new for word in value.split(";") if word not in drops for new in swaps.get(word, (word,))]
    if change.threading == mkl.GNU_THREAD and mkl.GNU_OPENMP.stem not in map(_stem_of, words):
        words.append(mkl.GNU_OPENMP.link_flag)
    return ";".join(words)

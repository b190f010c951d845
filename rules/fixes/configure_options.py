"""Edits that lead CMake, Meson or a configure script to a BLAS that it did not find."""

from __future__ import annotations

import posixpath

from mkldoctor.atlas import mkl
from mkldoctor.build import mkl_line
from mkldoctor.build.configure_facts import BlasNotConfigured
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.build.model import BuildSetting, Sdk
from mkldoctor.rules.fixes import own_options
from mkldoctor.rules.fixes.build_edits import BuildEdit
from mkldoctor.text import command_line

_MESON_PREFIXES = {"C": "c", "CXX": "cpp", "Fortran": "fortran"}


def leading_to(fact: BlasNotConfigured, sdk: Sdk) -> BuildEdit | None:
    """None if the tool would not take this SDK."""
    if fact.search.entries:
        return _for_cmake(fact, sdk)
    if fact.search.option:
        return _for_configure(fact, fact.search.option, sdk)
    return _by_pkg_config(fact, sdk) or _by_linker_flags(fact, sdk)


def _choice(fact: BlasNotConfigured) -> MklChoice:
    """The layers that suit the project's compilers, in the form that was asked for."""
    search, asked = fact.search, fact.asked_by.value if fact.asked_by else ""
    wants_threads = search.uses_openmp or asked in ("Intel10_64lp", "Intel10_64ilp")
    has_threads = wants_threads and search.by_gcc and "seq" not in asked
    is_wide = "64ilp" in asked or "ilp64" in asked or _setting(fact, "BLA_SIZEOF_INTEGER").value == "8"
    return MklChoice(search.by_gfortran, is_wide, mkl.GNU_THREAD if has_threads else mkl.SEQUENTIAL)


def _runtime(choice: MklChoice) -> tuple[str, ...]:
    return (mkl.GNU_OPENMP.link_flag,) if choice.threading == mkl.GNU_THREAD else ()


def _setting(fact: BlasNotConfigured, name: str) -> BuildSetting:
    own = (setting for setting in fact.build.settings if setting.tool != "shell" and setting.name == name)
    tool = fact.build.link_flags.tool if fact.build.link_flags else "cmake"
    return next(own, BuildSetting(name, "", tool, fact.folder))


def _added(fact: BlasNotConfigured, name: str, entry: str, separator: str = " ") -> dict[BuildSetting, str | None]:
    setting = _setting(fact, name)
    is_there = f"{separator}{entry}{separator}" in f"{separator}{setting.value}{separator}"
    return {} if is_there else {setting: separator.join(filter(None, (setting.value, entry)))}


def _for_cmake(fact: BlasNotConfigured, sdk: Sdk) -> BuildEdit | None:
    """A module stops at the first file that it misses, so the prefix is given for those that it looks for next."""
    entries, choice = fact.search.entries, _choice(fact)
    by_find_blas = [entry for entry in entries if entry.name.startswith("BLAS_") and entry.name.count("_") > 1]
    by_find_blas = [entry for entry in by_find_blas if entries[entry].startswith("lib")]
    paths = {entry: _path(sdk, wanted) for entry, wanted in entries.items() if entry not in by_find_blas}
    values = {entry: path for entry, path in paths.items() if path} | dict[BuildSetting, str | None]()
    if fact.search.libraries and sdk.lib and not fact.spoilt:
        values |= _added(fact, "CMAKE_PREFIX_PATH", sdk.root, ";")
        values |= _added(fact, "CMAKE_LIBRARY_PATH", sdk.lib, ";") if sdk.lib != f"{sdk.root}/lib" else {}
    if by_find_blas and sdk.main == mkl.RT and not _suits_find_blas(fact, sdk, choice):
        layers = [sdk.file(name) or name for name in choice.stems]
        libraries = [mkl_line.KEEP_ALL, *layers, *_runtime(choice), *mkl_line.SYSTEM_LIBRARIES]
        libraries += mkl_line.run_path(sdk.lib) if sdk.lib else ()  # a project may turn CMake's own off
        values[_setting(fact, "BLAS_LIBRARIES")] = ";".join(libraries)
    if "config" in entries.values() and _runtime(choice):  # its default is Intel's OpenMP, whatever the compiler
        values[_setting(fact, "MKL_THREADING")] = "gnu_thread"
    return BuildEdit(values=values) if values else None


def _suits_find_blas(fact: BlasNotConfigured, sdk: Sdk, choice: MklChoice) -> bool:
    """It sees only plain names. And it takes Intel's OpenMP unless there is gfortran, or the vendor has no threads."""
    has_plain_names = (sdk.file(mkl.CORE) or "").endswith((".so", ".a"))
    is_told = bool(fact.asked_by and fact.asked_by.value.endswith(("_seq", "_dyn")))
    return has_plain_names and (is_told or choice.gfortran or not fact.search.by_gcc)


def _path(sdk: Sdk, wanted: str) -> str | None:
    return {"include": sdk.include, "config": f"{sdk.root}/lib/cmake/mkl"}.get(wanted) or sdk.file(wanted)


def _by_pkg_config(fact: BlasNotConfigured, sdk: Sdk) -> BuildEdit | None:
    """MKL has no `mkl.pc`, so an option that gives that name needs one of those that it has."""
    files = [path for path in fact.package_files if path.startswith(f"{sdk.root}/")]
    folders = {posixpath.basename(path).removesuffix(".pc"): posixpath.dirname(path) for path in files}
    values: dict[BuildSetting, str | None] = {}
    name = next((name for name in fact.search.packages if name in folders), None)
    if not name and sdk.main == mkl.RT:
        choice = _choice(fact)
        name = own_options.package_name(ilp64=choice.ilp64, threading=choice.threading)
        naming = (setting for setting in fact.build.settings if setting.tool == "meson")
        values = {setting: name for setting in naming if setting.value in fact.search.packages}
        name = name if values and name in folders else None
    if not name:
        return None
    if fact.tool == "cmake":
        return BuildEdit(values=_added(fact, "CMAKE_PREFIX_PATH", folders[name].removesuffix("/lib/pkgconfig"), ";"))
    return BuildEdit(values=values | _added(fact, "pkg_config_path", folders[name], ","))


def _by_linker_flags(fact: BlasNotConfigured, sdk: Sdk) -> BuildEdit | None:
    """For Meson's find_library, which does not see a versioned name."""
    paths = [sdk.file(name) for name in fact.search.libraries]
    if not sdk.lib or not any(path and path.endswith((".so", ".a")) for path in paths):
        return None
    values: dict[BuildSetting, str | None] = {}
    for prefix in (_MESON_PREFIXES[language] for language in fact.search.languages):
        values |= _added(fact, f"{prefix}_link_args", command_line([f"-L{sdk.lib}", *mkl_line.run_path(sdk.lib)]))
        values |= _added(fact, f"{prefix}_args", command_line([f"-I{sdk.include}"])) if sdk.include else {}
    return BuildEdit(values=values)


def _for_configure(fact: BlasNotConfigured, option: BuildSetting, sdk: Sdk) -> BuildEdit | None:
    """By -l, since libtool and many scripts mishandle a shared library's path."""
    choice = _choice(fact)
    stems = choice.stems if sdk.main == mkl.RT else [sdk.main]
    files = [posixpath.basename(path) for name in stems if (path := sdk.file(name))]
    if not sdk.lib or len(files) < len(stems):
        return None
    libraries = [f"-l{file[3:].partition('.')[0]}" if file.endswith((".so", ".a")) else f"-l:{file}" for file in files]
    libraries += (*_runtime(choice), *mkl_line.SYSTEM_LIBRARIES) if sdk.main == mkl.RT else ()
    values = _added(fact, "LDFLAGS", command_line([f"-L{sdk.lib}", *mkl_line.run_path(sdk.lib)]))
    values |= _added(fact, "CPPFLAGS", command_line([f"-I{sdk.include}"])) if sdk.include else {}
    kept = option.value if option.name == "LIBS" else ""
    return BuildEdit(values=values | {option: f"{kept} {command_line(libraries)}".strip()})

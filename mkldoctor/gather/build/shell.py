"""What the shell's variables would do to any build that is started from it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from mkldoctor.facts.build import Absent, Build, BuildFact, IgnoredOptions, Input, Link, Linking, Pointer, Setting
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import split_words
from mkldoctor.gather.build import settings
from mkldoctor.gather.build.enquiry import Compilation, Enquiry, Lacks, Need
from mkldoctor.gather.build.kits import Kits
from mkldoctor.gather.build.toolchain import Toolchain
from mkldoctor.target import Target

_CMAKE_ONLY = re.compile(r"_(DNNL|MKLDNN|ONEDNN)_USE_MKL|(DNNL|ONEDNN)_BLAS_VENDOR")
_THEIR_FOLDERS = ("MKLINC", "MKLLIB")  # Makefiles use these names too, so alone they prove nothing
_HEADER_FOLDER = re.compile(r".*/include(/mkl)?")
_LIBRARY_FOLDER = re.compile(r".*/lib(/intel64(_lin)?)?")


class Shell:
    def __init__(self, target: Target) -> None:
        self._target, self._fs = target, target.fs
        self._toolchain, self._kits = Toolchain(target), Kits(target)
        self._settings = {setting.name: setting for setting in settings.shell_settings(target.variables)}
        self._cmake = settings.cmake_options(target.variables.get("CMAKE_ARGS", ""))
        holders = [one for one in self._settings.values() if one.name not in settings.FOLDER_VARIABLES]
        self.unknown = [
            Unknown(one.name, "a quote in it is never closed, so it was read without its quotes")
            for one in holders
            if not _is_balanced(one.value)
        ]
        self._line = self._toolchain.parse(["cc", *(w for one in holders for w in settings.flags_in(one))], target.cwd)
        self._link = self._toolchain.link(self._line)
        places = (self._settings.get(name, Setting(name, "")) for name in ("CPPFLAGS", "LDFLAGS"))
        self._build = Build(self._kits.describer.setup, tuple(self._settings.values()), (), *places)

    def facts(self) -> Iterator[BuildFact]:
        yield from self._ignored_options()
        wrong = next(self._wrong_folders(), None)
        lacks = Lacks()
        if settings.SWITCH in self._line.macros:
            lacks.needs.append(Need((), "mkl", is_compiled=False))
        if wrong:
            yield wrong
        elif self._line.library_folders:  # with none, the build may well add its own
            lacks.libraries = [one for one in self._link.of_family("mkl") if not one.path]
        enquiry = Enquiry(self._toolchain, self._kits, self._build, self._link, [Compilation(self._line, [])])
        yield from enquiry.facts(lacks)
        yield from self._releases()

    def _wrong_folders(self) -> Iterator[Absent]:
        for root, given_by in self._named("MKLROOT"):
            kit = self._kits.under(root)
            if not (kit.include and kit.lib):
                folder = f"{root}/{'lib' if kit.include else 'include'}"
                yield self._absent(Pointer(folder, self._fs.is_dir(folder), (given_by,), root), not kit.include)
        for folder, given_by in self._named("MKLINC"):
            if not self._fs.is_file(f"{folder}/mkl_cblas.h"):
                yield self._absent(Pointer(folder, self._fs.is_dir(folder), (given_by,), folder), True)
        for folders, shape, pattern in (
            (self._include_folders, _HEADER_FOLDER, "mkl*.h"),
            (self._library_folders, _LIBRARY_FOLDER, "libmkl*"),
        ):
            meant = [folder for folder in folders if settings.looks_like_mkl(folder) and shape.fullmatch(folder)]
            is_served = meant and any(self._fs.glob(folder, pattern) for folder in folders)
            if not is_served and (pointer := settings.pointer(self._fs, self._build, meant)):
                yield self._absent(pointer, shape is _HEADER_FOLDER)

    def _absent(self, pointer: Pointer, lacks_headers: bool) -> Absent:
        kits = tuple(self._kits.everywhere(["libmkl_rt"], [pointer.folder]))
        header, libraries = ("mkl.h", ()) if lacks_headers else (None, (Input("-lmkl_rt", "libmkl_rt"),))
        return Absent(self._build, self._link, "mkl", header, libraries, pointer=pointer, kits=kits)

    def _releases(self) -> Iterator[Linking]:
        """The headers and the libraries that a build would come to first."""
        roots = [self._kits.under(root) for root, _ in self._named("MKLROOT")]
        includes = [*(folder for folder, _ in self._named("MKLINC")), *self._include_folders]
        for family, header, library in (("mkl", "mkl_version.h", "libmkl_*"), ("onednn", "dnnl.h", "libdnnl.*")):
            fallback = roots if family == "mkl" else []
            with_headers = (folder for folder in includes if self._fs.is_file(f"{folder}/{header}"))
            folders = [*with_headers, *(kit.include for kit in fallback if kit.include)]
            headers = [self._kits.of_headers(family, folder) for folder in folders]
            files = [path for folder in self._library_folders for path in self._fs.glob(folder, library)[:1]]
            libraries = [*map(self._kits.of_library, files[:1]), *fallback]
            if headers and libraries:
                yield Linking(self._build, Link(self._line), libraries[0], headers[0])

    def _ignored_options(self) -> Iterator[IgnoredOptions]:
        given = {**self._target.variables, **self._line.macros}
        options = {name: value for name, value in given.items() if _CMAKE_ONLY.fullmatch(name) and _asks(name, value)}
        if options and not options.keys() <= self._cmake.keys():
            options |= {name: given[name] for name in _THEIR_FOLDERS if given.get(name)}
            exported = [Setting(name, options[name]) for name in options if name in self._target.variables]
            as_flags = [one for one in self._settings.values() if any(f"-D{name}" in one.value for name in options)]
            caches = self._fs.glob(self._target.cwd, "CMakeCache.txt") + self._fs.glob(
                self._target.cwd, "build/CMakeCache.txt"
            )
            tree = posixpath.dirname(caches[0]) if caches else None
            yield IgnoredOptions(self._build, options, (*exported, *as_flags), tree)

    def _named(self, name: str) -> list[tuple[str, Setting]]:
        """The folder that this name is given, as a variable or as a CMake option."""
        given = [(self._cmake[name], self._settings["CMAKE_ARGS"])] if self._cmake.get(name) else []
        given += [(self._settings[name].value, self._settings[name])] if name in self._settings else []
        return [(self._target.absolute(folder), setting) for folder, setting in given if not folder.startswith("-")]

    @property
    def _include_folders(self) -> list[str]:
        return [*self._line.include_folders, *self._toolchain.listed_in("CPATH")]

    @property
    def _library_folders(self) -> list[str]:
        return [*self._line.library_folders, *self._toolchain.listed_in("LIBRARY_PATH")]


def _asks(name: str, value: str) -> bool:
    return settings.asks_for_mkl(Setting(name, value))


def _is_balanced(value: str) -> bool:
    try:
        split_words(value)
    except ValueError:
        return False
    return True

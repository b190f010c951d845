"""What the shell's variables would do to any build that is started from it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from mkldoctor.atlas import layouts, mkl
from mkldoctor.build import settings
from mkldoctor.build.facts import BuildFact, IgnoredOptions, MathLink, MissingBuildFiles, MklFolderHint
from mkldoctor.build.link_facts import Compilation, LinkFacts, LinkProblems, SymbolNeed
from mkldoctor.build.model import Build, BuildSetting, Link, LinkInput
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.discovery.files import refused_so_far
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import split_words
from mkldoctor.sections import ShellMkl
from mkldoctor.target import Target

_CMAKE_ONLY = re.compile(r"_(DNNL|MKLDNN|ONEDNN)_USE_MKL|(DNNL|ONEDNN)_BLAS_VENDOR")
_MODULE_ROOT = re.compile(r"EBROOTIMKL|\w*MKL_(ROOT|HOME|DIR|BASE)")
_THEIR_FOLDERS = ("MKLINC", "MKLLIB")  # Makefiles use these names too, so alone they prove nothing


class ShellVariables:
    def __init__(self, target: Target) -> None:
        self._target, self._fs = target, target.fs
        self._toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        self._settings = {setting.name: setting for setting in settings.shell_settings(target.variables)}
        self._cmake = settings.cmake_options(target.variables.get("CMAKE_ARGS", ""))
        holders = [setting for setting in self._settings.values() if setting.name not in settings.FOLDER_VARIABLES]
        self.unknown = [
            Unknown(setting.name, "a quote in it is never closed, so it was read without its quotes")
            for setting in holders
            if not _is_balanced(setting.value)
        ]
        self._line = self._toolchain.parse(
            ["cc", *(w for setting in holders for w in settings.flags_in(setting))], target.cwd
        )
        self._link = self._toolchain.link(self._line)
        compile_flags, link_flags = (
            self._settings.get(name, BuildSetting(name, "")) for name in ("CPPFLAGS", "LDFLAGS")
        )
        self._build = Build(self._sdks.describer.setup, tuple(self._settings.values()), (), compile_flags, link_flags)

    def facts(self) -> Iterator[BuildFact]:
        yield from self._ignored_options()
        wrong = next(self._wrong_folders(), None)
        named = [folder for name in ("MKLROOT", "MKLINC") for folder, _ in self._named(name)]
        given = [*named, *self._include_folders, *self._library_folders]
        if wrong and (gaps := refused_so_far(self._target, given)):  # what seems to be missing may be there
            self.unknown += gaps
            return
        problems = LinkProblems()
        if settings.SWITCH in self._line.macros:
            problems.needs.append(SymbolNeed((), "mkl", is_compiled=False))
        if wrong:
            yield wrong
        elif self._line.library_folders:  # with none, the build may well add its own
            problems.libraries = [library for library in self._link.of_family("mkl") if not library.path]
        link_facts = LinkFacts(self._toolchain, self._sdks, self._build, self._link, [Compilation(self._line, [])])
        yield from link_facts.facts(problems)
        yield from self._releases()

    def offered_mkl(self) -> ShellMkl | None:
        for root, named_by in self._roots():
            if (sdk := self._sdks.under(root)).lib:
                return ShellMkl(sdk.version, sdk.lib, sdk.include, named_by)
        return None

    def _roots(self) -> Iterator[tuple[str, str]]:
        """Each site's modules name their folder in another variable, if in any but the search paths."""
        variables = self._target.variables
        modules = [name for name in variables.get("LOADEDMODULES", "").split(":") if "mkl" in name.lower()]
        if root := variables.get("MKLROOT"):
            yield self._target.absolute(root), f"MKLROOT (the module {modules[-1]})" if modules else "MKLROOT"
        if modules:
            roots = [value for name, value in sorted(variables.items()) if _MODULE_ROOT.fullmatch(name) and value]
            roots += map(layouts.prefix_of, self._toolchain.listed_in("LIBRARY_PATH", "LD_LIBRARY_PATH"))
            yield from ((self._target.absolute(root), f"The module {modules[-1]}") for root in roots)

    def _wrong_folders(self) -> Iterator[MissingBuildFiles]:
        for root, given_by in self._named("MKLROOT"):
            sdk = self._sdks.under(root)
            if not (sdk.include and sdk.lib):
                folder = f"{root}/{'lib' if sdk.include else 'include'}"
                yield self._absent(MklFolderHint(folder, self._fs.is_dir(folder), (given_by,), root), not sdk.include)
        for folder, given_by in self._named("MKLINC"):
            if not self._fs.is_file(f"{folder}/mkl_cblas.h"):
                yield self._absent(MklFolderHint(folder, self._fs.is_dir(folder), (given_by,), folder), True)
        for folders, names, pattern in (
            (self._include_folders, layouts.INCLUDE_FOLDERS, "mkl*.h"),
            (self._library_folders, mkl.LIBRARY_FOLDERS, "libmkl*"),
        ):
            endings = tuple(f"/{name}" for name in names)
            meant = [folder for folder in folders if settings.looks_like_mkl(folder) and folder.endswith(endings)]
            is_served = meant and any(self._fs.glob(folder, pattern) for folder in folders)
            if not is_served and (hint := settings.hint(self._fs, self._build, meant)):
                yield self._absent(hint, names is layouts.INCLUDE_FOLDERS)

    def _absent(self, hint: MklFolderHint, lacks_headers: bool) -> MissingBuildFiles:
        sdks = tuple(self._sdks.everywhere([mkl.RT], [hint.folder]))
        header, libraries = ("mkl.h", ()) if lacks_headers else (None, (LinkInput("-lmkl_rt", mkl.RT),))
        return MissingBuildFiles(self._build, self._link, "mkl", header, libraries, hint=hint, sdks=sdks)

    def _releases(self) -> Iterator[MathLink]:
        """The headers and the libraries that a build would come to first."""
        roots = [self._sdks.under(root) for root, _ in self._named("MKLROOT")]
        includes = [*(folder for folder, _ in self._named("MKLINC")), *self._include_folders]
        for family, header, library in (("mkl", "mkl_version.h", "libmkl_*"), ("onednn", "dnnl.h", "libdnnl.*")):
            fallback = roots if family == "mkl" else []
            with_headers = (folder for folder in includes if self._fs.is_file(f"{folder}/{header}"))
            folders = [*with_headers, *(sdk.include for sdk in fallback if sdk.include)]
            headers = [self._sdks.of_headers(family, folder) for folder in folders]
            files = [path for folder in self._library_folders for path in self._fs.glob(folder, library)[:1]]
            libraries = [*map(self._sdks.of_library, files[:1]), *fallback]
            if headers and libraries:
                yield MathLink(self._build, Link(self._line), libraries[0], headers[0])

    def _ignored_options(self) -> Iterator[IgnoredOptions]:
        given = {**self._target.variables, **self._line.macros}
        options = {name: value for name, value in given.items() if _CMAKE_ONLY.fullmatch(name) and _asks(name, value)}
        if options and not options.keys() <= self._cmake.keys():
            options |= {name: given[name] for name in _THEIR_FOLDERS if given.get(name)}
            exported = [BuildSetting(name, options[name]) for name in options if name in self._target.variables]
            as_flags = [
                setting for setting in self._settings.values() if any(f"-D{name}" in setting.value for name in options)
            ]
            caches = self._fs.glob(self._target.cwd, "CMakeCache.txt") + self._fs.glob(
                self._target.cwd, "build/CMakeCache.txt"
            )
            tree = posixpath.dirname(caches[0]) if caches else None
            yield IgnoredOptions(self._build, options, (*exported, *as_flags), tree)

    def _named(self, name: str) -> list[tuple[str, BuildSetting]]:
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
    return settings.asks_for_mkl(BuildSetting(name, value))


def _is_balanced(value: str) -> bool:
    try:
        split_words(value)
    except ValueError:
        return False
    return True

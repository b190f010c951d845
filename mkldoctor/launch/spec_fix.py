"""Add libraries to a frozen app: in its spec file, from where its other libraries came."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from mkldoctor.actions.files import Command
from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.finding import Fix, fix
from mkldoctor.launch.edits import Replacement
from mkldoctor.launch.frozen_app import FrozenApp
from mkldoctor.launch.model import LauncherFile, Span
from mkldoctor.target import Target
from mkldoctor.text import listed

_BINARIES = re.compile(r"^[^#\n]*?\b(binaries *= *)(?=\[|(?!None\b)[\w.]+ *[,)(+])", re.M)
_HEADERS = 4096  # which hold a file's build ID


class SpecFix:
    """`target` is the machine, and not the app's view of it."""

    def __init__(self, target: Target, app: FrozenApp) -> None:
        self._target = target.despite_a_broken_environment()
        self._fs = target.fs
        self._app = app
        self._name = posixpath.basename(app.program)
        output = app.program if app.is_one_file else posixpath.dirname(app.program)
        self._dist = posixpath.dirname(output)

    def sources(self, names: Sequence[str]) -> dict[str, str]:
        """A file for each name that has one. One of MKL's kernels brings the others, for other processors."""
        found: dict[str, str] = {}
        for name in names:
            folders = [folder for folder in self._origins if self._fs.is_file(f"{folder}/{name}")]
            for folder in folders[:1]:
                kernels = filter(mkl.is_kernel, self._fs.glob(folder, f"libmkl_*{mkl.suffix(name)}"))
                paths = [f"{folder}/{name}", *(kernels if mkl.is_kernel(name) else ())]
                found |= {posixpath.basename(path): path for path in paths}
        return {name: path for name, path in found.items() if not self._holds(name)}

    def fixes(self, sources: dict[str, str]) -> Iterator[Fix]:
        paths = sorted(sources.values())
        what = listed(list(sources), limit=2)
        if self._spec and (edit := self._spec_edit(self._spec, paths)):
            rebuild = self._rebuild(self._spec.path)
            steps = [edit.action(), *filter(None, [rebuild])]
            yield fix(f"add {what} to {self._spec.path}, {'and' if rebuild else 'then'} build the app again", *steps)
        if not self._app.is_one_file and Describer(self._target).setup.can_replace(self._app.program):
            copy = Command(("cp", *paths, f"{self._app.folder}/"))
            yield fix(f"copy {what} into the app; its next build needs them in `binaries` or --add-binary", copy)
        yield fix(f"build the app again with {' '.join(f'--add-binary {path!r}:.' for path in self._patterns(paths))}")

    def _holds(self, name: str) -> bool:
        return self._app.target.fs.exists(f"{self._app.folder}/{name}")

    @cached_property
    def _spec(self) -> LauncherFile | None:
        """The one that names this app, near its `dist` folder."""
        project = posixpath.dirname(self._dist)
        names_it = re.compile(rf"""name *= *["']{re.escape(self._name)}["']""")
        for folder in dict.fromkeys((project, self._target.cwd, posixpath.dirname(project))):
            own = f"{folder}/{self._name}.spec"
            for path in sorted(self._fs.glob(folder, "*.spec"), key=own.__ne__):
                text = self._fs.verbatim_text(path)
                if "Analysis(" in text and (path == own or names_it.search(text)):
                    return LauncherFile(self._fs.realpath(path), text)
        return None

    @cached_property
    def _origins(self) -> list[str]:
        """The folders that hold the very math libraries that are in the app. Releases of MKL do not mix."""
        inside, fs = self._app.target.fs, self._fs
        bundled = [path for path in inside.glob(self._app.folder, "lib*.so*") if is_math_library(path)]
        project = posixpath.dirname(self._spec.path if self._spec else self._dist)
        record = "".join(map(fs.verbatim_text, fs.glob(project, "build/*/Analysis-00.toc")))  # PyInstaller's own
        folders = re.findall(r"'(/[^'\n]*)/lib[^/'\n]*'", record)
        folders += [*fs.glob(project, "*/lib"), *self._target.variables.get("LD_LIBRARY_PATH", "").split(":")]
        finder = LibraryFinder(self._target)
        folders += [posixpath.dirname(copy) for path in bundled for copy in finder.installed(stem(path))]
        # Under conda, MKL may be in the app only as libblas.so.3.
        parts = list(filter(mkl.is_part, bundled))
        enough = all if parts else any
        return [
            folder
            for folder in dict.fromkeys(self._target.absolute(folder) for folder in folders if folder)
            if not self._app.holds(f"{folder}/") and enough(self._has_copy(folder, path) for path in parts or bundled)
        ]

    def _has_copy(self, folder: str, bundled: str) -> bool:
        inside, copy = self._app.target.fs, f"{folder}/{posixpath.basename(bundled)}"
        if not (inside.is_file(copy) and inside.is_file(bundled)):
            return False
        if len({(inside.stat(path).st_size, inside.read(path, 0, _HEADERS)) for path in (copy, bundled)}) == 1:
            return True
        own, other = map(Describer(self._app.target).version, (bundled, copy))  # the app's may have been stripped
        return own is not None and own == other

    def _patterns(self, paths: Sequence[str]) -> list[str]:
        """PyInstaller takes wildcards, which keep the line short."""
        shorter = (re.sub(r"(/libmkl_(?:vml_|avx))\w*", r"\1*", path) for path in paths)
        return list(dict.fromkeys(shorter))

    def _spec_edit(self, spec: LauncherFile, paths: Sequence[str]) -> Replacement | None:
        if not (found := _BINARIES.search(spec.text, _analysis_start(spec.text))):
            return None
        added = ""
        for folder, files in groupby(self._patterns(paths), key=posixpath.dirname):
            start = json.dumps(f"{folder}/".removeprefix(f"{posixpath.dirname(spec.path)}/"), ensure_ascii=False)
            added += f'[({start} + name, ".") for name in {json.dumps([*map(posixpath.basename, files)])}] + '
        return Replacement(Span(spec, *found.span(1)), found[1] + added)

    def _rebuild(self, spec: str) -> Command | None:
        """With the PyInstaller of the environment that the libraries came from."""
        programs = (f"{posixpath.dirname(folder)}/bin/pyinstaller" for folder in self._origins)
        if self._target.is_image or not (program := next(filter(self._fs.is_file, programs), None)):
            return None
        project = posixpath.dirname(spec)
        is_usual = self._target.cwd == project and self._dist == f"{project}/dist"
        places = () if is_usual else ("--distpath", self._dist, "--workpath", f"{project}/build")
        return Command((program, "--noconfirm", *places, spec))


def _analysis_start(text: str) -> int:
    """Of the line with that call."""
    return text.rfind("\n", 0, text.find("Analysis(")) + 1

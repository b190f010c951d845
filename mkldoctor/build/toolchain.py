"""Find files as a compiler and its linker would."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

from mkldoctor import limits
from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.build.model import Link, LinkInput, Vendor
from mkldoctor.build.mpi_wrappers import compiler_of, mpi_of
from mkldoctor.elf import ElfError
from mkldoctor.elf.archives import Archive
from mkldoctor.elf.object_files import ObjectFile, read_object
from mkldoctor.errors import InputError
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import CommandLine, Operand, parse_line
from mkldoctor.target import Target

_INCLUDE_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH")
_SMALL_OBJECT = 1 << 15
_KMP_COMPILER = re.compile(r"clang|flang|hipcc")


class Toolchain:
    """`includes` and `libraries` are folders that the compiler is known to search by itself."""

    def __init__(self, target: Target, includes: Sequence[str] = (), libraries: Sequence[str] = ()) -> None:
        self.target, self._fs = target, target.fs
        self._includes = [*self.listed_in(*_INCLUDE_VARIABLES), *includes, *self._system(layouts.SYSTEM_INCLUDES)]
        self._libraries = [*self.listed_in("LIBRARY_PATH"), *libraries]
        self._archives: dict[str, Archive | None] = {}
        self._existing: dict[tuple[str, ...], list[str]] = {}
        self._response_text = limits.Budget(limits.ALL_RESPONSE_TEXT)
        self.unread: dict[str, Unknown] = {}  # the sources and headers that could not be read

    def source_text(self, path: str) -> str:
        """Empty for a file that the build has yet to generate, and for one that is then listed in `unread`."""
        try:
            return self._fs.text_if_any(path) or ""
        except InputError as error:
            self.unread[path] = Unknown(path, f"{error.reason}, so what it includes and calls is unknown")
            return ""

    def parse(self, argv: Sequence[str], cwd: str) -> CommandLine:
        """The line, with its folders made absolute. Its words stay as they are."""
        line = parse_line(argv, lambda path: self._response_file(absolute(cwd, path)))
        return line._replace(
            include_folders=tuple(absolute(cwd, folder) for folder in line.include_folders),
            library_folders=tuple(absolute(cwd, folder) for folder in line.library_folders),
            operands=tuple(
                operand
                if operand.name.startswith("-l")
                else Operand(operand.word, absolute(cwd, operand.name), *operand[2:])
                for operand in line.operands
            ),
        )

    def link(self, line: CommandLine) -> Link:
        folders = self._existing_among(self.library_folders(line))
        inputs = tuple(self._input(operand, folders) for operand in line.operands)
        shared = (
            self.target.binaries.get(library.path)
            for library in inputs
            if library.path and library.stem and not library.is_archive
        )
        needed = {stem(name) for binary in shared if binary for name in binary.needed}
        compiler = compiler_of(self.target, line)
        runtime = _openmp_runtime(line, compiler)
        brought = filter(None, (runtime, *((mkl.RT, "libiomp5") if line.mkl_option else ())))
        by_flags = [self._input(Operand("", f"-l{name[3:]}"), folders) for name in brought]
        # conda's libblas.so may be a link to MKL, and its libgomp.so one to LLVM's runtime.
        behind_links = {
            stem(self._fs.realpath(library.path)) for library in (*inputs, *by_flags) if library.path and library.family
        }
        behind_links -= {library.stem for library in inputs}
        implied = frozenset({*needed, *behind_links, *(library.stem for library in by_flags)})
        gomp_is_llvm = "libgomp" in (runtime, *(item.stem for item in inputs)) and self._gomp_is_llvm(line, inputs)
        return Link(line, inputs, implied, mpi_of(self.target, line, inputs), compiler, runtime, gomp_is_llvm)

    def library_folders(self, line: CommandLine) -> list[str]:
        return [*line.library_folders, *self._libraries, *self._own_folders(line, "lib"), *self._system_libraries]

    def outside_environment(self, paths: Sequence[str]) -> list[str]:
        """An environment may lie in the project's folder, and yet the build puts nothing there."""
        environment = self.target.environment
        return [path for path in paths if not (environment and path.startswith(f"{environment.prefix}/"))]

    def cxx_runtime(self, line: CommandLine) -> str | None:
        """The libstdc++ that the line's driver adds. None for a compiler outside /usr, which may have its own."""
        if not self.is_the_systems(line):
            return None
        folders = (*line.library_folders, *self.listed_in("LIBRARY_PATH"), *self._system_libraries)
        return next(filter(self._fs.is_file, (f"{folder}/libstdc++.so" for folder in folders)), None)

    def is_the_systems(self, line: CommandLine) -> bool:
        """Whether the line's compiler is, and is no wrapper of MPI's. Any other may add folders of its own."""
        named = line.driver_word
        path = named if named.startswith("/") else self.target.which(named) or ""
        return self._fs.resolved(path).startswith(("/usr/bin/", "/usr/lib/")) and not line.driver.startswith("mpi")

    def header_folder(self, line: CommandLine, header: str, beside: str | None = None) -> str | None:
        searched = self._existing_among([*line.include_folders, *self._includes, *self._own_folders(line, "include")])
        folders = [posixpath.dirname(beside), *searched] if beside else searched
        return next((folder for folder in folders if self._fs.is_file(f"{folder}/{header}")), None)

    def defines(self, library: LinkInput, symbol: str) -> bool:
        """By the file if it can be read, and else by what releases of that name have had."""
        if library.path and library.is_archive and (archive := self.archive(library.path)):
            with suppress(ElfError, OSError):
                return archive.defines(symbol.encode())
        if library.path and (binary := self.target.binaries.get(library.path)):
            return binary.symbols.defines(symbol)
        product = product_of(library.stem)
        homes = libraries_with_symbol(symbol)
        if product and product.family == "blas":
            return any(key in homes for key in ("openblas", "blas", "lapack"))
        return any(library.stem in stems for stems in homes.values())

    def archive(self, path: str) -> Archive | None:
        if path not in self._archives:
            self._archives[path] = None
            with suppress(ElfError, OSError):
                self._archives[path] = Archive(partial(self._fs.read, path), self._fs.stat(path).st_size)
        return self._archives[path]

    def object(self, path: str) -> ObjectFile | None:
        try:
            head = self._fs.read(path, 0, _SMALL_OBJECT)
            if len(head) < _SMALL_OBJECT:  # most are, and one read is far quicker than four
                return read_object(lambda offset, size: head[offset : offset + size], len(head))
            return read_object(partial(self._fs.read, path), self._fs.stat(path).st_size)
        except (ElfError, OSError):
            return None

    def _gomp_is_llvm(self, line: CommandLine, inputs: Sequence[LinkInput]) -> bool:
        """By the file that the result will load, which need not be the one that it is linked to."""
        linked = [posixpath.dirname(library.path) for library in inputs if library.path and library.stem == "libgomp"]
        folders = [*self.listed_in("LD_LIBRARY_PATH"), *line.run_folders, *self._own_folders(line, "lib"), *linked]
        path = next(filter(self._fs.is_file, (f"{folder}/{mkl.GNU_OPENMP.soname}" for folder in folders)), None)
        return bool(path and stem(self._fs.realpath(path)) in mkl.KMP_STEMS)

    def _response_file(self, path: str) -> str | None:
        text = None if self._fs.is_dir(path) else self._fs.text_if_any(path, limits.RESPONSE_TEXT)
        self._response_text.spend(len(text or ""), path)
        return text

    def _existing_among(self, folders: Sequence[str]) -> list[str]:
        if (key := tuple(folders)) not in self._existing:
            self._existing[key] = list(filter(self._fs.is_dir, dict.fromkeys(folders)))
        return self._existing[key]

    def _input(self, operand: Operand, folders: Sequence[str]) -> LinkInput:
        name = operand.name
        if not name.startswith("-l") and not re.search(r"\.(a|so[\w.]{0,65})$", name):
            return LinkInput(operand.word, "", name)
        if name.startswith("-l"):
            suffixes = (".a",) if operand.static else (".so", ".a")
            files = [name[3:]] if name.startswith("-l:") else [f"lib{name[2:]}{suffix}" for suffix in suffixes]
            candidates = [f"{folder}/{file}" for folder in folders for file in files]
        else:
            files = candidates = [name]
        path = next(filter(self._fs.is_file, candidates), None)
        file = path or files[0]
        return LinkInput(operand.word, stem(file), path, file.endswith(".a"), operand.as_needed, operand.grouped)

    def _own_folders(self, line: CommandLine, name: str) -> list[str]:
        """A compiler outside /usr, such as conda's, also searches its own prefix."""
        program = line.driver_word
        is_conda = "-conda" in program
        path = program if program.startswith("/") else is_conda and self.target.which(program)
        return [f"{posixpath.dirname(posixpath.dirname(path))}/{name}"] if path and path[:5] != "/usr/" else []

    @cached_property
    def _system_libraries(self) -> list[str]:
        return [*self._fs.glob("/usr/lib/gcc", "*/*"), *self._system(layouts.SYSTEM_LIBRARIES)]

    def _system(self, folders: Sequence[str]) -> list[str]:
        """Those folders of x86-64, as they are named on this machine."""
        return [folder.replace(layouts.X86_64_TRIPLET, self._triplet) for folder in folders]

    @cached_property
    def _triplet(self) -> str:
        """Debian's name for the architecture of the machine's own programs, such as `aarch64-linux-gnu`."""
        shell = self.target.binaries.get("/bin/sh")
        return layouts.TRIPLETS.get(shell.architecture.machine if shell else "", layouts.X86_64_TRIPLET)

    def listed_in(self, *names: str) -> list[str]:
        entries = (entry for name in names for entry in self.target.variables.get(name, "").split(":"))
        return [self.target.absolute(entry) for entry in entries if entry]


def absolute(cwd: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(cwd, path))


def _openmp_runtime(line: CommandLine, compiler: Vendor | None) -> str | None:
    """The stem of the one that the line's OpenMP flag links."""
    if not (flag := line.openmp_flag):
        return None
    is_kmp = compiler in ("llvm", "intel") or _KMP_COMPILER.search(line.driver) or not flag.startswith("-fopenmp")
    named = flag.partition("=")[2]
    return named if named.startswith("lib") else "libiomp5" if is_kmp else "libgomp"

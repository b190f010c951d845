"""Break a math library that an environment really loads."""

from __future__ import annotations

import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from random import Random
from threading import Lock
from typing import NamedTuple

from mkldoctor.atlas.products import is_math_library, product_of, stem
from tools.atlas.sources import Source, unpacked
from tools.wild.environment import BuiltEnvironment

# An environment's breakages take these in turn, so that each sort is tried however rarely it does harm.
SORTS = (
    ("shadow on the path", "shadow by a stray file", "shadow by a preload"),
    ("upgrade", "downgrade"),
    ("remove", "truncate"),
)
_OLD = {
    "mkl": Source("pypi", "mkl", "2021.4.0", ()),
    "intel-openmp": Source("pypi", "intel-openmp", "2018.0.3", ()),
    "llvm-openmp": Source("conda", "llvm-openmp", "8.0.1", ()),
    "gnu-openmp": Source("conda", "libgomp", "7.5.0", ()),
    "openblas": Source("conda", "libopenblas", "0.3.6", ()),
    "onednn": Source("pypi", "onednn-cpu-gomp", "2021.4.0", ()),
    "mklml": Source("pypi", "mxnet-mkl", "1.2.0", ()),
}
_OLD_FORTRAN = Source("conda", "libgfortran4", "7.5.0", ())  # the old OpenBLAS needs it
_DOWNLOADING = Lock()


class Breakage(NamedTuple):
    way: str
    library: Path
    stray: Path | None = None  # where the copy that shadows it goes

    def __str__(self) -> str:
        return f"{self.way}: {'MKL' if self.is_whole_mkl else self.library.name}"

    @property
    def is_whole_mkl(self) -> bool:
        return self.way in ("upgrade", "downgrade") and self.library.resolve().name.startswith("libmkl_")

    @property
    def culprits(self) -> set[str]:
        """A report has found it if it has one of these words."""
        if self.is_whole_mkl:
            return {"libmkl_", "mkl 20"}  # one of its files, or the package with its version
        return {stem(self.library.name), stem(self.library.resolve().name)}


def possible_breakages(built: BuiltEnvironment) -> list[Breakage]:
    """From what the real loader reports while the proof runs: what it loads, and where it looks first."""
    elsewhere = built.work / "home/old-sdk/lib"
    elsewhere.mkdir(parents=True)  # the loader gives up on a folder that is not there
    prefix = shlex.quote(str(built.prefix))
    log = built.shell(
        f"LD_DEBUG=libs LD_LIBRARY_PATH={shlex.quote(str(elsewhere))} {prefix}/bin/{built.bare_proof}"
    ).stderr
    shutil.rmtree(elsewhere.parent)
    loaded, tried = (_paths(log, label) for label in ("calling init: ", "trying file="))
    libraries = [path for path in loaded if is_math_library(path.name) or is_math_library(path.resolve().name)]
    breakages = [breakage for library in libraries for breakage in _breakages_of(library, tried, elsewhere, built)]
    return list({str(breakage): breakage for breakage in breakages}.values())


def _paths(log: str, label: str) -> list[Path]:
    paths = map(Path, re.findall(f"{label}(/.*)", log))
    return sorted({path.parent.resolve() / path.name for path in paths})


def _breakages_of(library: Path, tried: list[Path], elsewhere: Path, built: BuiltEnvironment) -> Iterator[Breakage]:
    yield Breakage("shadow by a preload", library, elsewhere / library.name)
    for path in tried:
        if path == elsewhere / library.name:
            yield Breakage("shadow on the path", library, path)
        elif (
            path.name == library.name
            and path.is_relative_to(built.prefix)
            and path.parent.is_dir()
            and not path.exists()
        ):
            yield Breakage("shadow by a stray file", library, path)
    if library.resolve().is_relative_to(built.prefix):  # the machine's own files are left alone
        yield from (Breakage(way, library) for way in ("remove", "truncate", "downgrade"))
        if built.spec.held and library.resolve().name.startswith("libmkl_"):
            yield Breakage("upgrade", library)


def break_it(built: BuiltEnvironment, breakage: Breakage, random: Random) -> bool:
    """False if it cannot be done, as when a solver refuses."""
    real = breakage.library.resolve()
    if breakage.way in ("remove", "truncate"):
        with real.open("rb") as file:
            head = file.read(random.randint(0, real.stat().st_size // 2))
        real.unlink()
        if breakage.way == "truncate":
            real.write_bytes(head)
        return True
    if breakage.is_whole_mkl:
        change = built.kind.upgrade_mkl if breakage.way == "upgrade" else built.kind.force_mkl(_OLD["mkl"].version)
        return built.shell(change).returncode == 0
    if not (old := _old_copy(real, built.toolbox.cache)):
        return False
    if breakage.stray:
        return _shadow(built, breakage.way, old, breakage.stray)
    real.unlink()
    shutil.copy(old, real)
    return True


def _shadow(built: BuiltEnvironment, way: str, old: Path, stray: Path) -> bool:
    stray.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(old, stray)
    if "openblas" in old.name and not stray.is_relative_to(built.prefix):
        shutil.copy(_downloaded(_OLD_FORTRAN, built.toolbox.cache) / "lib/libgfortran.so.4", stray.parent)
    if way == "shadow on the path":
        built.exports["LD_LIBRARY_PATH"] = str(stray.parent)
    elif way == "shadow by a preload":  # which beats even an RPATH, if it has the soname that is asked for
        built.require(shlex.join(["patchelf", "--set-soname", stray.name, str(stray)]), "patchelf")
        built.exports["LD_PRELOAD"] = str(stray)
    # A preload that stops every program is noticed at once, and would stop mkldoctor too.
    return built.shell("env true").returncode == 0


def _downloaded(source: Source, cache: Path) -> Path:
    folder = cache / f"old-{source.package}"
    with _DOWNLOADING:
        if not folder.exists():
            with unpacked(source, cache) as files:
                shutil.copytree(files, unfinished := folder.with_suffix(".part"), symlinks=True, dirs_exist_ok=True)
            unfinished.rename(folder)
    return folder


def _old_copy(library: Path, cache: Path) -> Path | None:
    product = product_of(library.name)
    if not product or product.key not in _OLD:
        return None
    folder = _downloaded(_OLD[product.key], cache)
    same = (
        path for path in sorted(folder.rglob("lib*.so*")) if product_of(path.name) == product and not path.is_symlink()
    )
    return next((path for path in same if product.key != "mkl" or stem(path.name) == stem(library.name)), None)

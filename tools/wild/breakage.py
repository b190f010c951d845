"""Break a math library that an environment really loads."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from random import Random

from mkldoctor.atlas.products import is_math_library, product_of, stem
from tools.atlas.sources import Source, unpacked
from tools.wild.environment import BuiltEnvironment

WAYS = ("remove", "truncate", "shadow", "downgrade")
_OLD = {
    "mkl": Source("pypi", "mkl", "2021.4.0", ()),
    "intel-openmp": Source("pypi", "intel-openmp", "2018.0.3", ()),
    "llvm-openmp": Source("conda", "llvm-openmp", "8.0.1", ()),
    "gnu-openmp": Source("conda", "libgomp", "7.5.0", ()),
    "openblas": Source("conda", "libopenblas", "0.3.6", ()),
    "onednn": Source("pypi", "onednn-cpu-gomp", "2021.4.0", ()),
    "mklml": Source("pypi", "mxnet-mkl", "1.2.0", ()),
}


def loaded_math_libraries(built: BuiltEnvironment) -> list[Path]:
    """The environment's own, as the real loader reports them while the proof runs."""
    log = built.shell(f"LD_DEBUG=files {built.proof}").stderr
    paths = {Path(path) for path in re.findall(r"calling init: (.*)", log)}
    inside = (path.parent.resolve() / path.name for path in paths if path.resolve().is_relative_to(built.prefix))
    return sorted({path for path in inside if is_math_library(path.name)})


def break_it(built: BuiltEnvironment, library: Path, way: str, random: Random, cache: Path) -> bool:
    """False if this way does not apply to this library."""
    real = library.resolve()
    if way in ("remove", "truncate"):
        with real.open("rb") as file:
            head = file.read(random.randint(0, real.stat().st_size // 2))
        real.unlink()
        if way == "truncate":
            real.write_bytes(head)
        return True
    if not (old := _old_copy(real, cache)):
        return False
    if way == "shadow":
        stray = built.folder / "stray"
        stray.mkdir()
        shutil.copy(old, stray / library.name)
        built.exports["LD_LIBRARY_PATH"] = str(stray)
    elif real.name.startswith("libmkl_"):
        is_conda = built.spec.installer == "conda"
        install = f"micromamba install -qy -p {built.prefix} -c conda-forge" if is_conda else "uv pip install -q"
        return built.shell(f"{install} --no-deps mkl=={_OLD['mkl'].version}").returncode == 0
    else:
        real.unlink()
        shutil.copy(old, real)
    return True


def _old_copy(library: Path, cache: Path) -> Path | None:
    product = product_of(library.name)
    if not product or product.key not in _OLD:
        return None
    folder = cache / f"old-{product.key}"
    if not folder.exists():
        with unpacked(_OLD[product.key], cache) as files:
            shutil.copytree(files, folder, symlinks=True)
    same = (path for path in folder.rglob("lib*.so*") if product_of(path.name) == product and not path.is_symlink())
    return next((path for path in same if product.key != "mkl" or stem(path.name) == stem(library.name)), None)

"""List the frameworks and math libraries among some files."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from mkldoctor.atlas import mkl
from mkldoctor.atlas.frameworks import FRAMEWORKS, Framework
from mkldoctor.atlas.products import PRODUCTS, stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import ElfError
from mkldoctor.elf.embedded_versions import constants_hold, mkl_version, onednn_version
from mkldoctor.sections import Component

_SMALLEST_WITH_MATH_INSIDE = 2 << 20
_MARKS = {b"Math Kernel Library Version": "MKL", b"dnn_verbose,": "oneDNN", b"dnnl_verbose,": "oneDNN"}
_FRONT_DOORS = (mkl.RT, mkl.CORE)


def inventory(describer: Describer, files: Iterable[str], named: Iterable[str] = ()) -> list[Component]:
    """Frameworks first. Only they and the `named` files are searched for a library that is linked in."""
    files = list(dict.fromkeys(files))
    frameworks = _frameworks(files, describer.target.python_path.checked_folders)
    components = [_framework(describer, framework, folder, files) for folder, framework in frameworks.items()]
    hosts = [
        path
        for folder, framework in frameworks.items()
        for core in framework.cores
        for path in describer.target.fs.glob(folder, core)
    ]
    linked_in = [
        found for path in dict.fromkeys([*hosts, *named]) for found in _linked_in(describer, describer.tidy(path))
    ]
    libraries = [
        *_shared(describer, files),
        *{(component.name, component.package): component for component in reversed(linked_in)}.values(),
    ]
    order = [title for product in PRODUCTS.values() for title in product.titles]
    return components + sorted(libraries, key=lambda component: order.index(component.name))


def _frameworks(files: list[str], python_path: list[str]) -> dict[str, Framework]:
    places = "|".join([".*?(?:-packages|/python)", *map(re.escape, python_path)])
    inside = re.compile(rf"(?:{places})/({'|'.join(FRAMEWORKS)})(?=/)")
    return {found[0]: FRAMEWORKS[found[1]] for found in filter(None, map(inside.match, files))}


def _framework(describer: Describer, framework: Framework, folder: str, files: list[str]) -> Component:
    package = describer.package(next(path for path in files if path.startswith(f"{folder}/")))
    if package:
        return Component(framework.title, package.version, "framework", folder, package.name)
    texts = (describer.target.fs.text(f"{folder}/{name}") for name in ("version.py", "libinfo.py", "__init__.py"))
    stated = re.search(r"""^(?:__version__|full_version) *= *['"]([\w.+]+)""", "\n".join(texts), re.M)
    return Component(framework.title, stated[1] if stated else None, "framework", folder, None)


def _shared(describer: Describer, files: list[str]) -> Iterator[Component]:
    """One entry for MKL's thirty files, and one for a library and the links to it."""
    seen = set()
    candidates = [path for path in files if posixpath.basename(path).startswith("lib")]
    for path in sorted(candidates, key=lambda path: (stem(path) not in _FRONT_DOORS, "_rt" not in path)):
        real, product = describer.real(path), describer.product(path)
        if not (product and product.is_math and describer.target.fs.is_file(real)):
            continue
        if (key := (product.key, posixpath.dirname(real) if product.key == "mkl" else real)) not in seen:
            seen.add(key)
            version, package = describer.version(path), describer.package(path)
            name = product.titled(version).removesuffix(f" {version}")
            yield Component(name, version, "shared", path, package.name if package else None)


def _linked_in(describer: Describer, path: str) -> Iterator[Component]:
    binary = describer.target.binaries.get(path)
    if not (binary and binary.image) or describer.product(path) or binary.image.size < _SMALLEST_WITH_MATH_INSIDE:
        return
    package = describer.package(path)
    owner = package.name if package else None
    try:
        versions = {"MKL": mkl_version(binary), "oneDNN": onednn_version(binary)}
        marks = constants_hold(binary, *(mark for mark, name in _MARKS.items() if not versions[name]))
        for name, version in versions.items():
            if version or name in map(_MARKS.get, marks):
                yield Component(name, version, "linked in", path, owner)
    except ElfError:
        return

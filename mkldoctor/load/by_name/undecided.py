"""What can still be said of a package whose import cannot be followed to its end."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mkldoctor.atlas.packages import MATH_PACKAGE
from mkldoctor.atlas.products import is_math_library, product_of
from mkldoctor.formats.bounds import Bound
from mkldoctor.load.by_name.candidates import has_an_opener
from mkldoctor.load.by_name.modules import ModuleSource
from mkldoctor.load.library_names import by_find_library, plain
from mkldoctor.load.roots import Opening
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical

_LIBRARY_NAME = re.compile(r"""["'](lib[\w+-]+\.so[.\d]*)["']|find_library\(\s*["']([\w+-]+)["']""")
_OWN_SEARCH = re.compile(r"\bsys\.(exec_)?prefix\b|\bsysconfig\.get_|\bimportlib[._]metadata\b")


def spelled_out(sources: Iterable[ModuleSource]) -> Iterator[Opening]:
    """The math libraries that these modules name, if they open any library."""
    for source in sources:
        for soname, short in _LIBRARY_NAME.findall(source.text) if has_an_opener(source.text) else ():
            name = soname or by_find_library(short)
            if is_math_library(plain(name)):
                yield Opening(name, through_ctypes=True, opener=source.file)


def with_own_search(opening: Opening, target: Target) -> Opening:
    """Marked, if the file that opens it also works out paths in the environment."""
    return opening._replace(searches=bool(opening.opener and _OWN_SEARCH.search(target.fs.text(opening.opener))))


def lacks_requirement(module: str, library: str, target: Target) -> bool:
    return not all(map(target.packages.named, required_for(module, library, target)))


def required_for(module: str, library: str, target: Target) -> list[str]:
    """The distributions of this library that the module's metadata requires."""
    if not (target.environment and (product := product_of(library))):
        return []
    record = re.compile(rf"^{re.escape(module)}(/|\.py,)", re.M)
    owners = (
        wheel for wheel in target.packages.wheels if wheel.name == canonical(module) or record.search(wheel.listing)
    )
    bounds = filter(None, (Bound.parse(line, owner.name) for owner in owners for line in owner.requirements))
    version = target.environment.version
    required = (canonical(bound.name) for bound in bounds if bound.applies(version) and not bound.is_for_an_extra)
    return [name for name in required if MATH_PACKAGE.fullmatch(name) and name.startswith(product.key)]

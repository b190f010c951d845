"""Edits that bring a release's headers and libraries into a build, installing it if need be."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from mkldoctor.actions import Install, Pin, Run
from mkldoctor.atlas.products import stem
from mkldoctor.facts.base import Setup
from mkldoctor.facts.build import Build, Input, Kit, Link, Pointer, Unresolved
from mkldoctor.rules.remedies import pins
from mkldoctor.rules.remedies.edits import Edit, adding
from mkldoctor.text import command_line, version_key

STATIC_EXTRAS = ("-lpthread", "-lm", "-ldl")
_LIBRARY_FOLDER = r"/lib(64|/intel64\w*)?"
_STATIC_MKL = ("libmkl_intel_lp64", "libmkl_sequential", "libmkl_core")


def run_path(link: Link, folder: str) -> tuple[str, ...]:
    """So that the result also loads, with no LD_LIBRARY_PATH."""
    is_known = folder.startswith(("/usr/lib", "/lib")) or folder in link.line.run_folders
    return () if is_known else (f"-Wl,-rpath,{folder}",)


def linking(link: Link, path: str) -> Edit:
    """By its path, which needs no unversioned name and changes no other library's search."""
    return adding(path, *(() if path.endswith(".a") else run_path(link, posixpath.dirname(path))))


def linking_kit(build: Build, link: Link, kit: Kit) -> Edit | None:
    if main := kit.file(kit.main):
        return linking(link, main) + (threading_for(build, link) if kit.main == "libmkl_rt" else Edit())
    archives = [path for name in _STATIC_MKL if (path := kit.file(name, static=True))]
    is_whole = len(archives) == len(_STATIC_MKL)
    return adding("-Wl,--start-group", *archives, "-Wl,--end-group", *STATIC_EXTRAS) if is_whole else None


def threading_for(build: Build, link: Link) -> Edit:
    """Beside GCC's OpenMP, libmkl_rt must be told not to add Intel's."""
    is_needed = link.uses_gnu_openmp and "MKL_THREADING_LAYER" not in build.setup.variables
    return Edit(before=(build.setup.export("MKL_THREADING_LAYER", "GNU"),) * is_needed)


def linking_mkl(fact: Unresolved) -> tuple[str, Edit | None]:
    """The words and the edit that give a link an MKL: the one whose headers it uses, if that is here."""
    kit, install = next(iter(fact.kits), None), Edit()
    if not kit or (fact.lacks_headers and not kit.include):
        version = (kit or fact.headers or Kit("")).version
        kit, install = offer(fact.build.setup, version, fact.symbols)
    if not kit:
        return "link MKL", adding("-lmkl_rt")
    edit = linking_kit(fact.build, fact.link, kit)
    if edit and fact.lacks_headers:
        edit += pointing(fact.link, kit, fact.pointer)
    others = Edit(drops=tuple(one.word for one in fact.link.of_family("blas")))
    return f"{'install and ' * bool(install.before)}link {kit.title}", edit and install + edit + others


def offer(
    setup: Setup, version: str | None, symbols: Iterable[str] = (), package: str = "mkl-devel"
) -> tuple[Kit | None, Edit]:
    """The MKL that installing a package would give: at the release that is installed, or else at `version`."""
    owner = setup.installed.get("mkl")
    installer = owner.installer if owner else setup.installer
    if not (installer and setup.prefix):
        return None, Edit()
    known = [one for one in pins.sufficient("mkl", symbols=symbols) if installer.registry in one.pins]
    wanted = version_key((owner and owner.pin.version) or version or "")[:2]
    same = [one for one in known if version_key(one.version)[:2] == wanted]
    same_year = [one for one in known if version_key(one.version)[:1] == wanted[:1]]
    if not (release := next(iter(same or same_year or known), None)):
        return None, Edit()
    pin = Pin(package, owner.pin.version if owner and same_year else release.pins[installer.registry][1])
    kit = Kit("libmkl_rt", pin.version, f"{setup.prefix}/include", f"{setup.prefix}/lib", tuple(release.files))
    return kit, Edit(before=(Install(installer, (pin,)),))


def pointing(link: Link, kit: Kit, pointer: Pointer | None) -> Edit:
    """Have the build look in the kit, in place of the folder that it was pointed to."""
    if not pointer:
        return Edit(compile_flags=(f"-I{kit.include}",) if kit.include else ())
    old_root = re.sub(r"/include(/mkl)?$", "", pointer.root)
    named = (posixpath.dirname(one.word) for one in link.of_family("mkl"))
    folders = (*link.line.include_folders, *link.line.library_folders, *link.line.run_folders, *named)
    under = [old for old in folders if re.fullmatch(rf"{re.escape(old_root)}(/mkl)?(/include|{_LIBRARY_FOLDER})", old)]
    news = {old: kit.lib if re.search(f"{_LIBRARY_FOLDER}$", old) else kit.include for old in (pointer.folder, *under)}
    moves = {old: new for old, new in news.items() if new}
    if pointer.root == pointer.folder:
        return Edit(moves=moves)
    root = _new_root(kit, pointer)
    values = {one: root for one in pointer.given_by if one.value.rstrip("/") == pointer.root}
    return Edit(moves=moves | ({pointer.root: root} if pointer.root else {}), values=values)


def _new_root(kit: Kit, pointer: Pointer) -> str:
    """USE_INTEL_PATH names the folder above MKL's own."""
    return kit.root.removesuffix("/mkl") if pointer.folder.startswith(f"{pointer.root}/mkl/") else kit.root


def beyond_root(link: Link, kit: Kit, pointer: Pointer | None, lacks_headers: bool) -> Edit:
    """The flags that a kit still needs where it is laid out differently from the root that it replaces."""
    folders = (pointer.folder, *link.line.include_folders, *link.line.library_folders) if pointer else ()
    reached = {folder.replace(pointer.root, _new_root(kit, pointer), 1) for folder in folders} if pointer else set()
    edit = pointing(link, kit, None) if lacks_headers and kit.include not in reached else Edit()
    is_sought = any(not one.path and (one.word[0] == "-" or one.is_archive) for one in link.of_family("mkl"))
    if kit.lib and is_sought and kit.lib not in reached:
        edit += adding(f"-L{kit.lib}", *run_path(link, kit.lib))
    return edit


def by_file_name(kit: Kit, libraries: Iterable[Input]) -> Edit:
    """`-l:libmkl_rt.so.2` for each `-lmkl_rt` that the kit has no plain name for."""
    return Edit(
        swaps={
            one.word: (f"-l:{posixpath.basename(path)}" if "-l" in one.word[:6] else path,)
            for one, path in _versioned(kit, libraries)
        }
    )


def plain_names(kit: Kit, libraries: Iterable[Input]) -> Edit:
    """The links that a development package would have made."""
    links = (
        ["ln", "-sf", posixpath.basename(path), f"{kit.lib}/{one.stem}.so"] for one, path in _versioned(kit, libraries)
    )
    return Edit(before=tuple(Run(command_line(words)) for words in links))


def sibling(library: Input, other_stem: str) -> str:
    """Another library of the same release, spelled as this one is."""
    head, _, tail = library.word.rpartition(library.stem[3:])
    return head + other_stem[3:] + tail


def _versioned(kit: Kit, libraries: Iterable[Input]) -> list[tuple[Input, str]]:
    paths = {one: kit.file(one.stem) for one in libraries}
    return [
        (one, path)
        for one, path in paths.items()
        if path and not path.endswith((".so", ".a")) and not one.word.endswith(path[path.rfind(stem(path)) :])
    ]

"""Edits that bring a release's headers and libraries into a build, installing it if need be."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence

from mkldoctor.actions.files import Command
from mkldoctor.actions.packages import Install
from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.packages import MKL_DEVELOPMENT, Pin
from mkldoctor.atlas.products import stem
from mkldoctor.build import mkl_line
from mkldoctor.build.facts import MathLink, MklFolderHint, MklStandIn, UndefinedSymbols
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.build.model import Build, Link, LinkInput, Sdk
from mkldoctor.discovery.facts import Setup
from mkldoctor.rules.fixes import installs
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding
from mkldoctor.text import version_key


def run_path(link: Link, folder: str) -> tuple[str, ...]:
    return mkl_line.run_path(folder, link.line.run_folders)


def linking(link: Link, path: str) -> BuildEdit:
    """By its path, which needs no unversioned name and changes no other library's search."""
    return adding(path, *(() if path.endswith(".a") else run_path(link, posixpath.dirname(path))))


def linking_sdk(build: Build, link: Link, sdk: Sdk, symbols: Iterable[str] = ()) -> BuildEdit | None:
    """`symbols` are those that the link wants of it. For MKL, libmkl_rt where its defaults suit the line."""
    main = sdk.file(sdk.main)
    if sdk.main != mkl.RT:
        return linking(link, main) if main else None
    choice = MklChoice.suiting(link)
    takes_a_complex_result = any(symbol.encode() in mkl.COMPLEX_RESULTS for symbol in symbols)
    if not main or choice.ilp64 or choice.static or (choice.gfortran and takes_a_complex_result):
        return linking_layers(link, sdk, choice)
    # Layers fail in a library that is opened privately, as Python opens its modules.
    prefers_layers = not link.is_shared and (choice.gfortran or link.uses_gnu_openmp)
    layers = linking_layers(link, sdk, choice) if prefers_layers else None
    return layers or linking(link, main) + threading_for(build, link)


def linking_layers(link: Link, sdk: Sdk, choice: MklChoice, runtime: Sequence[str] = ()) -> BuildEdit | None:
    if choice.lacking_in(sdk):
        return None
    return adding(*mkl_line.link_flags(sdk, choice, runtime, link.line.run_folders))


def standing_in(fact: MklStandIn, sdk: Sdk, choice: MklChoice, runtime: Sequence[str] = ()) -> BuildEdit | None:
    """MKL's headers and libraries in place of the fact's words. Layers that the line has already are kept."""
    link = fact.link
    folders = {"option": [sdk.include], "blas": []}.get(fact.kind, [fact.include])
    compiles = link.line.sources or not (link.line.links and fact.build.command)
    includes = tuple(f"-I{folder}" for folder in folders if folder and compiles)
    edit = BuildEdit(swaps=dict.fromkeys(fact.words, ()), compile_flags=includes)
    if not link.line.links or (link.of_family("mkl") and not (choice.fortran95 or choice.mpi)):
        return edit
    if link.is_shared and not (choice.gfortran or choice.ilp64 or choice.mpi):
        libraries = linking_sdk(fact.build, link, sdk)
    else:
        libraries = linking_layers(link, sdk, choice, runtime)
    return libraries and edit + BuildEdit(drops=tuple(library.word for library in link.of_family("mkl"))) + libraries


def with_interface(fact: MathLink, interface: str) -> BuildEdit | None:
    """Swap the interface layer, or libmkl_rt for three layers, and each other part for the one of that width."""
    link, is_wide = fact.link, mkl.is_ilp64(interface)
    if not link.interface or (fact.linked and not fact.linked.file(interface)):
        return None
    others = [library for library in link.of_family("mkl") if mkl.of_width(library.stem, is_wide) != library.stem]
    swaps: dict[str, tuple[str, ...]] = {
        library.word: (sibling(library, mkl.of_width(library.stem, is_wide)),) for library in others
    }
    if link.interface.stem == mkl.RT:
        swaps[link.interface.word] = _in_place_of_rt(fact, link.interface, interface)
    else:
        swaps[link.interface.word] = (sibling(link.interface, interface),)
    return BuildEdit(swaps=swaps)


def _in_place_of_rt(fact: MathLink, single: LinkInput, interface: str) -> tuple[str, ...]:
    """libmkl_rt has threads of its own accord, so the layers keep them where GCC's runtime can serve."""
    layers = MklChoice.suiting(fact.link).layers | {"interface": interface}
    is_threaded = mkl.threading_asked_for(fact.build.setup.variables) != "SEQUENTIAL"
    can_be = fact.link.compiler == "gnu" and fact.linked and fact.linked.file(mkl.GNU_THREAD)
    runtime = []
    if layers["threading"] == mkl.SEQUENTIAL and is_threaded and can_be:
        layers["threading"], runtime = mkl.GNU_THREAD, [mkl.GNU_OPENMP.link_flag]
    return (mkl_line.KEEP_ALL, *(sibling(single, name) for name in layers.values()), *runtime)


def threading_for(build: Build, link: Link) -> BuildEdit:
    """Beside GCC's OpenMP, libmkl_rt must be told not to add Intel's."""
    is_needed = link.uses_gnu_openmp and "MKL_THREADING_LAYER" not in build.setup.variables
    return BuildEdit(before=(build.setup.export("MKL_THREADING_LAYER", "GNU"),)) if is_needed else BuildEdit()


def linking_mkl(fact: UndefinedSymbols) -> tuple[str, BuildEdit | None]:
    """The words and the edit that give a link an MKL: the one whose headers it uses, if that is here."""
    sdk, install = next(iter(fact.sdks), None), BuildEdit()
    if not sdk or (fact.lacks_headers and not sdk.include):
        version = (sdk or fact.headers or Sdk("")).version
        sdk, install = offer(fact.build.setup, version, fact.symbols)
    if not sdk:
        return "link MKL", adding("-lmkl_rt")
    edit = linking_sdk(fact.build, fact.link, sdk, fact.symbols)
    if edit and fact.lacks_headers:
        edit += pointing(fact.link, sdk, fact.hint)
    others = BuildEdit(drops=tuple(library.word for library in fact.link.of_family("blas")))
    return f"{'install and link' if install.before else 'link'} {sdk.title}", edit and install + edit + others


def offer(
    setup: Setup, version: str | None, symbols: Iterable[str] = (), package: str = MKL_DEVELOPMENT
) -> tuple[Sdk | None, BuildEdit]:
    """The MKL that installing a package would give: at the release that is installed, or else at `version`."""
    owner = setup.installed.get("mkl")
    installer = owner.installer if owner else setup.installer
    if not (installer and setup.prefix) or installer.refuses:
        return None, BuildEdit()
    known = [offered for offered in installs.sufficient("mkl", symbols=symbols) if installer.registry in offered.pins]
    wanted = version_key((owner and owner.pin.version) or version or "")[:2]
    same = [offered for offered in known if version_key(offered.version)[:2] == wanted]
    same_year = [offered for offered in known if version_key(offered.version)[:1] == wanted[:1]]
    if not (release := next(iter(same or same_year or known), None)):
        return None, BuildEdit()
    pin = Pin(package, owner.pin.version if owner and same_year else release.pins[installer.registry][1])
    prefix = installer.prefix or setup.prefix
    sdk = Sdk(mkl.RT, pin.version, f"{prefix}/include", f"{prefix}/lib", tuple(release.files))
    return sdk, BuildEdit(before=(Install(installer, (pin,)),))


def pointing(link: Link, sdk: Sdk, hint: MklFolderHint | None) -> BuildEdit:
    """Have the build look in the SDK, in place of the folder that it was pointed to."""
    if not hint:
        return BuildEdit(compile_flags=(f"-I{sdk.include}",) if sdk.include else ())
    old_root = re.sub(r"/include(/mkl)?$", "", hint.root)
    named = (posixpath.dirname(library.word) for library in link.of_family("mkl"))
    folders = (*link.line.include_folders, *link.line.library_folders, *link.line.run_folders, *named)
    own = [
        folder
        for root in (old_root, f"{old_root}/mkl")
        for folder in (f"{root}/include", *layouts.library_folders(root))
    ]
    under = [old for old in folders if old in own]
    news = {old: sdk.lib if layouts.is_library_folder(old) else sdk.include for old in (hint.folder, *under)}
    moves = {old: new for old, new in news.items() if new}
    if hint.root == hint.folder:
        return BuildEdit(moves=moves)
    root = _new_root(sdk, hint)
    values = {setting: root for setting in hint.given_by if setting.value.rstrip("/") == hint.root}
    return BuildEdit(moves=moves | ({hint.root: root} if hint.root else {}), values=values)


def _new_root(sdk: Sdk, hint: MklFolderHint) -> str:
    """USE_INTEL_PATH names the folder above MKL's own."""
    return sdk.root.removesuffix("/mkl") if hint.folder.startswith(f"{hint.root}/mkl/") else sdk.root


def beyond_root(link: Link, sdk: Sdk, hint: MklFolderHint | None, lacks_headers: bool) -> BuildEdit:
    """The flags that an SDK still needs where it is laid out differently from the root that it replaces."""
    folders = (hint.folder, *link.line.include_folders, *link.line.library_folders) if hint else ()
    reached = {folder.replace(hint.root, _new_root(sdk, hint), 1) for folder in folders} if hint else set()
    edit = pointing(link, sdk, None) if lacks_headers and sdk.include not in reached else BuildEdit()
    is_sought = any(
        not library.path and (library.word[0] == "-" or library.is_archive) for library in link.of_family("mkl")
    )
    if sdk.lib and is_sought and sdk.lib not in reached:
        edit += adding(f"-L{sdk.lib}", *run_path(link, sdk.lib))
    return edit


def by_file_name(sdk: Sdk, libraries: Iterable[LinkInput]) -> BuildEdit:
    """`-l:libmkl_rt.so.2` for each `-lmkl_rt` that the SDK has no plain name for."""
    return BuildEdit(
        swaps={
            library.word: (f"-l:{posixpath.basename(path)}" if "-l" in library.word[:6] else path,)
            for library, path in _versioned(sdk, libraries)
        }
    )


def plain_names(sdk: Sdk, libraries: Iterable[LinkInput]) -> BuildEdit:
    """The links that a development package would have made."""
    links = (
        ("ln", "-sf", posixpath.basename(path), f"{sdk.lib}/{library.stem}.so")
        for library, path in _versioned(sdk, libraries)
    )
    return BuildEdit(before=tuple(Command(argv) for argv in links))


def sibling(library: LinkInput, other_stem: str) -> str:
    """Another library of the same release, spelled as this one is."""
    head, _, tail = library.word.rpartition(library.stem[3:])
    return head + other_stem[3:] + tail


def _versioned(sdk: Sdk, libraries: Iterable[LinkInput]) -> list[tuple[LinkInput, str]]:
    paths = {library: sdk.file(library.stem) for library in libraries}
    return [
        (library, path)
        for library, path in paths.items()
        if path and not path.endswith((".so", ".a")) and not library.word.endswith(path[path.rfind(stem(path)) :])
    ]

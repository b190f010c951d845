"""The header or library is on the machine, in a folder that the compiler or linker does not search.

oneAPI's `setvars.sh` was not sourced, or `sudo` dropped the `CPATH` and `LIBRARY_PATH` that it set. pip and conda
install into the environment's `include` and `lib`, which the system's compiler does not know. Debian and Ubuntu keep
MKL's headers in `/usr/include/mkl`.

Name the folder with `-I` or `-L`, and with `-Wl,-rpath` so that the result also loads. `LD_LIBRARY_PATH` has no effect
on `-l`.
"""

from mkldoctor.actions.lookups import FindFile, Variable
from mkldoctor.build.facts import MissingBuildFiles
from mkldoctor.build.model import Sdk
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.compiler import HeaderNotFound
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding, change
from mkldoctor.text import listed

rule = Rule(__name__)
_INTEL_FLAGS = (
    "-L",
    Variable("MKLROOT", "/lib"),
    " -L",
    Variable("MKLROOT", "/lib/intel64"),
    " -L",
    Variable("CMPLR_ROOT", "/lib"),
)
_SETVARS = fix("with oneAPI, have it set MKLROOT, CPATH and LIBRARY_PATH", variables.SETVARS)


@rule.on(MissingBuildFiles)
def elsewhere(fact: MissingBuildFiles) -> Finding | None:
    if not (found := build_evidence.holding(fact)):
        return None
    folders = [sdk.include if fact.header else sdk.lib for sdk in found]
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: no {'-I' if fact.header else '-L'} names {folders[0]}",
        evidence=[
            build_evidence.wanted_by(fact),
            *(Evidence.right(f"{at} holds {sdk.title}") for at, sdk in zip(folders, found[:2], strict=False)),
        ],
        fixes=[_search(fact, sdk) for sdk in found[:2]],
        cautions=[] if fact.header else [cautions.NO_LOADER_PATH],
    )


@rule.on(LinkLibrariesNotFound)
def pasted_libraries(fact: LinkLibrariesNotFound) -> Finding | None:
    if not fact.is_math or "/" in fact.names[0]:
        return None
    names = listed([f"-l{name}" for name in fact.names])
    is_intel = any(name.startswith(("mkl_", "iomp")) for name in fact.names)
    return rule.finding(
        fact,
        f"the linker does not search the folder that holds {names}: no -L or LIBRARY_PATH names it",
        evidence=[
            "Under `sudo make install`, sudo drops LIBRARY_PATH: link as yourself, or pass -L." if is_intel else None,
            _finds_it(f"lib{fact.names[0]}.*"),
        ],
        fixes=[
            _in_environment(fact, "LIBRARY_PATH", "lib"),
            _SETVARS if is_intel else fix("name its folder with -L, and with -Wl,-rpath for the loader"),
            fix("name the folders in the flags, which outlive sudo", variables.add_link_flags(*_INTEL_FLAGS))
            if is_intel
            else None,
        ],
        cautions=[cautions.NO_LOADER_PATH],
        likelihood=Likelihood.MEDIUM if is_intel else Likelihood.LOW,
    )


@rule.on(HeaderNotFound)
def pasted_header(fact: HeaderNotFound) -> Finding | None:
    name = fact.header.rpartition("/")[2]
    is_mkl = name.startswith(("mkl.", "mkl_"))
    on_debian = is_mkl and fact.clues.has(Clue.DEBIAN_MKL)
    folder = "mkl" if is_mkl else None
    if name.startswith(("cblas", "lapacke")):
        folder = "openblas"
    packaged = folder and fix(
        f"where the distribution keeps them in /usr/include/{folder}, search that",
        variables.prepend("CPATH", f"/usr/include/{folder}"),
    )
    fixes = [_in_environment(fact, "CPATH", "include"), _SETVARS if is_mkl else None, packaged or None]
    return rule.finding(
        fact,
        f"{fact.header} is in /usr/include/mkl on Debian and Ubuntu, and the build does not search there"
        if on_debian
        else f"the compiler does not search the folder that holds {fact.header}: no -I or CPATH names it",
        evidence=[_finds_it(name)],
        fixes=[*(reversed(fixes) if on_debian else fixes), fix("name its folder with -I")],
        cautions=[cautions.NO_OTHER_HEADERS],
        likelihood=Likelihood.HIGH if on_debian else Likelihood.LOW,
    )


def _search(fact: MissingBuildFiles, sdk: Sdk) -> Fix | None:
    if fact.header:
        return change(fact.build, f"search {sdk.include}", sdks.pointing(fact.link, sdk, None))
    assert sdk.lib
    if fact.source:  # a dependency's dependency: a RUNPATH serves it only once it is linked directly
        paths = (sdk.file(library.stem) or "" for library in fact.libraries)
        return change(
            fact.build, "link it too", adding("-Wl,--no-as-needed", *paths, *sdks.run_path(fact.link, sdk.lib))
        )
    edit = adding(f"-L{sdk.lib}", *sdks.run_path(fact.link, sdk.lib))
    by_path = {
        library.word: (sdk.file(library.stem, static=library.is_archive) or "",)
        for library in fact.libraries
        if library.word[0] != "-"
    }
    named = [library for library in fact.libraries if library.word not in by_path]
    names = (sdks.by_file_name(sdk, named), sdks.plain_names(sdk, named))
    return next(
        filter(None, (change(fact.build, f"search {sdk.lib}", edit + BuildEdit(by_path) + way) for way in names)), None
    )


def _in_environment(fact: Message, variable: str, folder: str) -> Fix | None:
    prefix = fact.setup.prefix
    return (
        fix(f"search the environment's {folder}", variables.prepend(variable, f"{prefix}/{folder}")) if prefix else None
    )


def _finds_it(pattern: str) -> Evidence:
    places = ("/opt", "/usr", Variable("CONDA_PREFIX"), Variable("VIRTUAL_ENV"))
    return Evidence.check_by(FindFile(pattern, places).listing, "finds it")

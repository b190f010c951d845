"""The library is on the machine, but not where the loader looks.

pip puts MKL in the environment's `lib` folder, oneAPI needs its `setvars.sh`, and a source build leaves its libraries
in the build tree. The loader searches none of these unless the program records the folder (an RPATH or RUNPATH) or
`LD_LIBRARY_PATH` names it.

Put the folder on `LD_LIBRARY_PATH`, or link with `-Wl,-rpath,FOLDER` so that no variable is needed. A conda
environment's `lib` does not belong on `LD_LIBRARY_PATH`: it would replace the libraries of every other program.
"""

from posixpath import basename

from mkldoctor.actions.files import Command
from mkldoctor.actions.lookups import CompilerFile, FolderOf
from mkldoctor.atlas.glossary import describe_library
from mkldoctor.atlas.packages import COMPILERS
from mkldoctor.atlas.products import stem
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs, search_path, variables
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(MissingLibrary)
def elsewhere(fact: MissingLibrary) -> Finding | None:
    if not fact.elsewhere:
        return None
    if any(basename(link) != basename(end) for link, end in fact.dangling):  # no search path would lead to it
        return _behind_dangling_links(fact)
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.names[0]} is in {fact.elsewhere[0].folder}, where the loader does not look",
        evidence=[
            load_evidence.wants(fact),
            load_evidence.looked_in(fact),
            *(Evidence.right(f"{copy} is there") for copy in fact.elsewhere),
        ],
        fixes=[fix for copy in fact.elsewhere for fix in search_path.reach(fact.setup, fact.needed_by, copy.folder)],
        cautions=[cautions.NO_SYSTEM_COPY],
    )


def _behind_dangling_links(fact: MissingLibrary) -> Finding:
    copy, links = fact.elsewhere[0], listed([basename(link) for link, _ in fact.dangling])
    relinks = (Command(("ln", "-sfn", f"{copy.folder}/{basename(end)}", link)) for link, end in fact.dangling)
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.dangling[0][1]}, the file behind {links}, is gone",
        evidence=[Evidence.right(f"{copy} is there")],
        fixes=[fix(f"have {links} lead to that copy", *relinks)],
    )


@rule.on(MissingLibrary)
def only_with_a_version(fact: MissingLibrary) -> Finding | None:
    name = fact.names[0]
    if not (fact.opened_by_python and name.endswith(".so") and fact.generations) or fact.elsewhere:
        return None
    present = fact.generations[0]
    if not (fact.setup.prefix and present.path.startswith(f"{fact.setup.prefix}/")):
        return None  # beside the system's libraries, the name is for a development package to add
    link = fix(f"give {present.name} that name too", Command(("ln", "-s", present.name, f"{present.folder}/{name}")))
    ways = [] if present.folder in fact.searched else search_path.reach(fact.setup, [], present.folder)
    return rule.finding(
        fact,
        f"{fact.headline}: it asks for {name}, and {present.folder} has only {present.name}",
        evidence=[load_evidence.wants(fact), load_evidence.looked_in(fact), Evidence.right(f"{present} is there")],
        fixes=[link.then(way) for way in ways] or [link],
        likelihood=Likelihood.HIGH,
    )


@rule.on(LibraryNotOpened)
def hidden_from_condas_linker(fact: LibraryNotOpened) -> Finding | None:
    if "compiler_compat" not in (fact.linker or ""):
        return None
    return rule.finding(
        fact,
        "the system's compiler runs conda's compiler_compat/ld, which does not search the system's folders for "
        f"{fact.soname}",
        evidence=["The undefined references that follow are consequences."],
        fixes=[
            fix(
                "show that linker the compiler's own folder, and build again",
                variables.add_link_flags("-Wl,-rpath-link,", FolderOf(CompilerFile(fact.soname))),
            ),
            *installs.install(fact.setup, COMPILERS),
        ],
        likelihood=Likelihood.HIGH,
        variant="conda-linker",
    )


@rule.on(LibraryNotOpened)
def said_to_be_missing(fact: LibraryNotOpened) -> Finding | None:
    if not (product := fact.product) or product.key == "glibc":
        return None
    name = fact.soname
    folder = FolderOf(variables.nearest(fact, name))
    is_bundled = product.key in ("mklml", "onednn")
    from_intel = product.key in ("mkl", "intel-openmp")
    where = f"comes bundled with {fact.package or 'the wheel, SDK or build tree'}" if is_bundled else "is installed"
    return rule.finding(
        fact,
        f"{name} {where}, but its folder is not on the {'linker' if fact.linker else 'loader'}'s search path",
        evidence=[
            describe_library(stem(name)) if product.key != "mkl" else None,
            load_evidence.origin(name),
            checks.find(name, "finds it" if is_bundled else "finds it; if not, install it, as the next causes say"),
            "The undefined references that follow are consequences." if fact.linker else None,
        ],
        fixes=[
            fix(
                "show the linker its folder",
                variables.add_link_flags("-Wl,-rpath-link,", folder, " -Wl,-rpath,", folder),
            )
            if fact.linker
            else None,
            fix("put its folder on the library path", search_path.put_found_first(fact, name)),
            fix("load oneAPI's variables in this shell, job script or IDE", variables.SETVARS)
            if from_intel and not fact.setup.conda
            else None,
            fix("if it is in /usr/local/lib, refresh the loader's cache, as root", Command(("ldconfig",)))
            if is_bundled
            else None,
            fix("for good: link with -Wl,-rpath and that folder, so that no variable is needed"),
        ],
        cautions=[cautions.NO_SYSTEM_COPY],
        likelihood=Likelihood.HIGH if fact.linker else Likelihood.MEDIUM,
    )


@rule.on(MklCannotLoad)
def layers_apart(fact: MklCannotLoad) -> Finding | None:
    if not fact.wants_layer:
        return None
    return rule.finding(
        fact,
        f"libmkl_rt looks for {fact.names[0]} beside itself and on the library path, and it is in another folder",
        evidence=[
            "A wheel or bundle often carries libmkl_rt alone, while pip puts the rest in the environment's lib folder.",
            checks.find(fact.names[0], "finds it"),
        ],
        fixes=[fix("put its folder on the library path", search_path.put_found_first(fact, fact.names[0]))],
        cautions=[cautions.NO_SYSTEM_COPY],
    )

"""A library that a program needs is nowhere on the machine.

The loader says `NAME: cannot open shared object file: No such file or directory`. mkldoctor has also looked off the
search path: in the package itself, the environment, `MKLROOT`, oneAPI, module and Spack prefixes, and the working
folder. A published package is not sent to a copy in the working folder if an installer can bring one.

Install a release that has this very name. MKL's suffix names its generation, so a bare `install mkl` may bring another.
MKLML (`libmklml_intel.so`) and MKL-DNN 0.x are in no package of their own: they come with the framework or its build
tree.
"""

from mkldoctor.actions.files import Command
from mkldoctor.actions.packages import Install
from mkldoctor.atlas import mkl
from mkldoctor.atlas.glossary import describe_library
from mkldoctor.atlas.packages import runtime_packages
from mkldoctor.atlas.products import HOST_SUPPLIED, product_of, stem
from mkldoctor.atlas.releases import Release, releases_with_file
from mkldoctor.atlas.symbol_history import spans
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs, relink, search_path
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(MissingLibrary)
def nowhere(fact: MissingLibrary) -> Finding:
    name = fact.names[0]
    known = releases_with_file(name)
    product = product_of(name)
    from_host = HOST_SUPPLIED.fullmatch(stem(name))
    return rule.finding(
        fact,
        f"{fact.headline}: {listed(fact.wanted)}{f' ({product.title})' if product else ''} cannot be found",
        evidence=[
            load_evidence.wants(fact),
            load_evidence.looked_in(fact),
            f"{name} comes with {spans(known)}" if known and not fact.takes_any_generation else None,
            "The host's driver or MPI installation supplies it at run time." if from_host else None,
        ],
        fixes=_fixes(fact, product.key) if product else [],
        cautions=[cautions.NO_GOMP_AS_IOMP] if name == "libiomp5.so" else [],
        likelihood=Likelihood.LOW,
    )


@rule.on(LibraryNotOpened)
def said_to_be_missing(fact: LibraryNotOpened) -> Finding | None:
    if not (product := fact.product) or fact.is_renamed:
        return None
    name = fact.soname
    from_distribution = product.key not in ("mkl", "mklml", "onednn", "intel-openmp")
    return rule.finding(
        fact,
        f"{name} ({product.title}) is not installed" if product.is_math else f"{name} is not installed",
        evidence=[
            describe_library(stem(name)) if product.is_math else "It is no part of MKL or oneDNN.",
            load_evidence.origin(name),
            checks.find(name, "prints nothing"),
        ],
        fixes=[*_get(fact, product.key), *([_without_tbb(fact)] if product.key == "tbb" else [])],
        cautions=[cautions.NO_GOMP_AS_IOMP] if name == "libiomp5.so" else [],
        likelihood=Likelihood.MEDIUM if from_distribution else Likelihood.LOW,
    )


@rule.on(SymbolNotFound)
def tbb_symbol(fact: SymbolNotFound) -> Finding | None:
    return None if fact.family else _tbb_is_missing(fact, fact.name)


@rule.on(MklCannotLoad)
def tbb_layer(fact: MklCannotLoad) -> Finding | None:
    return _tbb_is_missing(fact, fact.names[0]) if fact.names else None


def _tbb_is_missing(fact: LoadMessage, layer: str) -> Finding | None:
    runtime = mkl.runtime_of(layer)
    if not runtime or runtime.is_openmp:
        return None
    wanted = runtime.soname
    return rule.finding(
        fact,
        f"MKL was told to thread through TBB, and {wanted} is not installed or not found",
        evidence=[Evidence.check_by("echo $MKL_THREADING_LAYER", "prints TBB, unless the program chooses it itself")],
        fixes=[
            _without_tbb(fact),
            *_reaching(fact, wanted, installs.install(fact.setup, runtime_packages(wanted))[:2]),
        ],
    )


def _fixes(fact: MissingLibrary, product: str) -> list[Fix | None]:
    setup = fact.setup
    candidates = _matching_mkl_first(fact, installs.sufficient(product, fact.names, fact.symbols))
    fixes: list[Fix | None] = []
    if fact.link_name and setup.library_folder and not setup.conda:
        fixes += _installed_and_linked(fact, candidates, setup.library_folder)
    elif product in ("mkl", "onednn") or (product == "intel-openmp" and not setup.conda):
        inside = installs.install_and_reach(setup, candidates, fact.needed_by)
        beside = installs.install_beside(setup, candidates, fact.needed_by)
        if setup.activate_script and any(option and option.actions for option in inside):
            fixes += inside
        elif fact.needed_by[0].owner:
            fixes += [*inside, *beside]
        else:  # a program of the user's own is no reason to change the machine's Python
            fixes += [*beside, *inside]
    elif "-" not in fact.names[0].partition(".so")[0]:  # no package has a wheel's renamed copy
        for install in installs.choices(setup, runtime_packages(fact.names[0])):
            fixes += _with_a_way_to_it(fact, install)
    if fact.opened_by_mkl and product.endswith("openmp"):
        fixes.append(fix("run MKL on one thread, with no OpenMP", setup.export("MKL_THREADING_LAYER", "SEQUENTIAL")))
    fixes.append(relink.default_threading(setup, fact.needed_by[0]))
    if fact.needed_by[0].altered:  # another build's file was copied over the package's own
        fixes.append(installs.reinstall(fact.needed_by[0].owner))
    fixes += [fix(f"put back {end}, to which {link} leads") for link, end in fact.dangling[:1]]
    if not any(fixes):
        fixes.append(fix(f"install {fact.names[0]} from the build or package that {fact.needed_by[0].name} came with"))
    return fixes


def _with_a_way_to_it(fact: MissingLibrary, install: Install) -> list[Fix]:
    """A wheel's libraries go to the environment's lib, where the loader does not look unless a run path leads there."""
    plain, folder = installs.described(fact.setup, install), f"{install.destination}/lib"
    if install.installer.registry != "pypi" or not install.destination or folder in fact.searched:
        return [plain]
    return [plain.then(way) for way in search_path.reach(fact.setup, fact.needed_by, folder)] or [plain]


def _installed_and_linked(fact: MissingLibrary, candidates: list[Release], folder: str) -> list[Fix | None]:
    """MKL's wheels lack the name without a version."""
    install = installs.pin(fact.setup, candidates)
    if not (install and install.actions):
        return [install]
    link = fix(f"name it {fact.link_name} too", Command(("ln", "-s", fact.names[0], f"{folder}/{fact.link_name}")))
    return [install.then(link, ", ").then(way) for way in search_path.reach(fact.setup, [], folder)]


def _matching_mkl_first(fact: MissingLibrary, candidates: list[Release]) -> list[Release]:
    """An OpenMP runtime of MKL's own year is the one that it was tested with."""
    year = (fact.needed_by[0].version or "")[:4] if fact.opened_by_mkl else ""
    return sorted(candidates, key=lambda release: not release.version.startswith(year))


def _without_tbb(fact: LoadMessage) -> Fix:
    return fix(
        "if only MKL wants TBB, go back to its default threading", fact.setup.export("MKL_THREADING_LAYER", None)
    )


def _get(fact: LibraryNotOpened, product: str) -> list[Fix | None]:
    if product in ("mkl", "onednn"):
        pinned = installs.pins(fact.setup, installs.sufficient(product, [fact.soname]))
    else:
        pinned = installs.install(fact.setup, runtime_packages(fact.soname), system_first=product != "intel-openmp")
    pinned = _reaching(fact, fact.soname, pinned)
    return list(pinned) or [
        installs.reinstall(installs.owner_of_module(fact.setup, fact.package)),
        fix(f"get {fact.soname} from the SDK, wheel or build tree that {fact.who} came from: no package has it alone"),
    ]


def _reaching(fact: LoadMessage, soname: str, fixes: list[Fix]) -> list[Fix]:
    """pip puts libraries where no loader looks, and so does conda for any program but its own."""
    reach = fix("put it on the library path", search_path.put_found_first(fact, soname))
    return [
        install if fact.setup.conda or _is_system_wide(install) else install.then(reach, ", and ") for install in fixes
    ]


def _is_system_wide(install: Fix) -> bool:
    return any(isinstance(action, Install) and action.installer.is_system for action in install.actions)

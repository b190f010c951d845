"""The code calls MKL, oneDNN or BLAS, and the library that has the function is not on the link line.

Headers are enough to compile. A program then fails to link with `undefined reference`; a shared library links, and
fails when it is loaded. Some of MKL's functions are in libraries of their own, such as `libmkl_scalapack_lp64`.

Add the library after the objects that use it. Installing a package changes nothing until the line names it.
"""

from dataclasses import replace

from mkldoctor.atlas import mkl
from mkldoctor.atlas.packages import development_packages
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.atlas.symbol_history import presence
from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.build.model import Sdk
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import installs, sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding, change

rule = Rule(__name__)
_TITLES = {"mkl": "MKL", "onednn": "oneDNN", "blas": "BLAS"}


@rule.on(UndefinedSymbols)
def absent_from_the_line(fact: UndefinedSymbols) -> Finding | None:
    family = "mkl" if fact.family == "blas" and fact.headers and fact.headers.main == mkl.RT else fact.family
    is_linked = fact.link.of_family(*(("blas", "mkl") if fact.family == "blas" else (family or "",)))
    if family not in _TITLES or is_linked or fact.is_inside_mkl or not fact.symbols:
        return None
    other_blas = family == "mkl" and fact.link.of_family("blas")
    options = fact.switch.options if fact.switch else ()
    return rule.finding(
        fact,
        f"{fact.link.headline}: it calls {fact.symbols[0]}, and no {_TITLES[family]} is linked",
        evidence=[
            fact.need,
            build_evidence.math_libraries(fact.link),
            *(f"{option} is {option.value}" for option in options),
            *(Evidence.right(f"{sdk.lib} holds {sdk.title}, which has it") for sdk in fact.sdks[:1]),
        ],
        fixes=[
            *_links(fact, family),
            change(fact.build, "build without it", BuildEdit(values=dict.fromkeys(options, "OFF")))
            if options
            else None,
        ],
        cautions=[cautions.NO_OTHER_BLAS if other_blas else cautions.NO_UNDEFINED],
    )


@rule.on(UndefinedSymbols)
def further_part_of_mkl(fact: UndefinedSymbols) -> Finding | None:
    homes = libraries_with_symbol(fact.symbols[0]).get("mkl", []) if fact.symbols and not fact.is_inside_mkl else []
    if (
        not (homes and fact.linked and fact.link.of_family("mkl"))
        or fact.link.stems & set(homes)
        or fact.link.lacking_layers
    ):
        return None
    width = "_ilp64" if any(map(mkl.is_ilp64, fact.link.stems)) else "_lp64"
    if all(map(mkl.is_blacs, homes)):
        return _blacs_missing(fact, fact.linked, width)
    path = fact.linked.file(max(homes, key=lambda name: (name.endswith(width), "_gf_" not in name)))
    return rule.finding(
        fact,
        f"{fact.link.headline}: {fact.symbols[0]} is in a part of MKL that is not linked",
        evidence=[fact.need, build_evidence.math_libraries(fact.link), path and Evidence.right(f"{path} has it")],
        fixes=[change(fact.build, "link that part too", sdks.linking(fact.link, path) if path else None)],
        likelihood=Likelihood.HIGH,
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if fact.family not in _TITLES or fact.is_inside_mkl:
        return None
    symbol = fact.symbols[0]
    known = None if fact.family == "blas" else presence(symbol, fact.family)
    flag = f"-l{_library_for(fact.family, symbol)}"
    packages = installs.install(fact.setup, development_packages("openblas"))[:1] if fact.family == "blas" else []
    return rule.finding(
        fact,
        f"nothing on the link line has {symbol}: no BLAS is linked, or a plain -lblas that lacks the C interface"
        if fact.family == "blas" and symbol.startswith("cblas_")
        else f"{_TITLES[fact.family]} is not linked: the link line lacks {flag}, which has {symbol}",
        evidence=[
            build_evidence.undefined(fact),
            known and f"{symbol} is in {known}",
            Evidence.check_by("make VERBOSE=1", f"(or `ninja -v`) shows a link line without {flag} or its like"),
        ],
        fixes=[
            fix(f"add {flag} after the objects, and rebuild", variables.add_link_flags(f"-Wl,--no-as-needed {flag}")),
            fix("build with the oneDNN submodule that the project pins") if fact.family == "onednn" else None,
            *(install.introduced("if OpenBLAS is not installed, first ") for install in packages),
        ],
        cautions=[cautions.NO_OTHER_BLAS if fact.family == "mkl" else cautions.NO_UNDEFINED],
    )


def _blacs_missing(fact: UndefinedSymbols, sdk: Sdk, width: str) -> Finding:
    known = fact.link.mpi
    fixes = []
    for mpi in [known] if known else mkl.MPI_TITLES:
        if path := sdk.file(f"libmkl_blacs_{mpi}{width}"):
            summary = f"link the BLACS for {mkl.MPI_TITLES[mpi]}" + ("" if known else ", if that is your MPI")
            fixes.append(change(fact.build, summary, sdks.linking(fact.link, path)))
    return rule.finding(
        fact,
        f"{fact.link.headline}: {fact.symbols[0]} is in MKL's BLACS, which is not linked",
        evidence=[
            fact.need,
            build_evidence.math_libraries(fact.link),
            f"the line uses {mkl.MPI_TITLES[known]}"
            if known
            else Evidence.check_by("mpirun --version", "names your MPI"),
        ],
        fixes=fixes,
        cautions=["The BLACS for another MPI links just as well, and crashes."],
        likelihood=Likelihood.HIGH,
    )


def _links(fact: UndefinedSymbols, family: str) -> list[Fix | None]:
    if family == "mkl":
        with_mkl = replace(fact, sdks=tuple(sdk for sdk in fact.sdks if sdk.main == mkl.RT))
        return [change(fact.build, *sdks.linking_mkl(with_mkl))]
    found = [change(fact.build, f"link {sdk.title}", _with_its_runtime(fact, sdk)) for sdk in fact.sdks]
    name = _library_for(family, fact.symbols[0])
    return found[:2] or [change(fact.build, f"link lib{name}, once it is installed", adding(f"-l{name}"))]


def _with_its_runtime(fact: UndefinedSymbols, sdk: Sdk) -> BuildEdit | None:
    edit = sdks.linking_sdk(fact.build, fact.link, sdk, fact.symbols)
    runtimes = [lack.sufficient for lack in fact.cxx_shortfalls if lack.library == sdk.file(sdk.main)]
    return edit and edit + adding(*runtimes)


def _library_for(family: str, symbol: str) -> str:
    if family == "onednn":
        return "mkldnn" if "mkldnn" in symbol else "dnnl"
    if family != "mkl":
        return "openblas"
    homes = libraries_with_symbol(symbol).get("mkl", [mkl.RT])  # libmkl_rt has no internal or cluster function
    return next((home for home in (mkl.RT, mkl.CORE, mkl.SEQUENTIAL) if home in homes), homes[0]).removeprefix("lib")

"""The headers and the library, or the headers and the code, are from different releases.

The headers decide which functions are called: oneDNN 2's C++ header calls `dnnl_memory_desc_init_by_tag`, which
oneDNN 3 dropped, and oneDNN calls MKL's integer GEMM if MKL's *headers* are from 2018 or later. Code for MKL-DNN 0.x
does not compile against 1.0, nor code for oneDNN 2 against 3. A mismatch that links may still misread structures.

Take both from one install, and for oneDNN from the version that the project pins. Installing the latest system-wide
adds one more copy to confuse.
"""

import re
from dataclasses import replace

from mkldoctor.atlas import mkl
from mkldoctor.atlas.symbol_history import presence
from mkldoctor.build.facts import MathLink, UndefinedSymbols
from mkldoctor.build.model import Build, Link, Sdk
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.logs.messages.compiler import UndeclaredNames
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import installs, sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import listed, version_key

rule = Rule(__name__)
_PINNED = "remove the other copy from the include path, and rebuild with the oneDNN submodule that the project pins"
_INCLUDES = {"mkl": "mkl.h", "blas": "cblas.h or lapacke.h", "openmp": "omp.h"}


@rule.on(UndefinedSymbols)
def library_lacks_it(fact: UndefinedSymbols) -> Finding | None:
    linked, headers = fact.linked, fact.headers
    if fact.family not in ("mkl", "onednn") or not (linked and fact.symbols):
        return None
    if fact.holders or fact.is_inside_mkl or fact.link.lacking_layers:
        return None
    known, file = presence(fact.symbols[0], fact.family), fact.link.of_family(fact.family)[0]
    is_mixed = headers and headers.version and _differ(headers, linked, 2)
    if not (is_mixed or known):
        return None
    others = [sdk for sdk in fact.sdks if sdk.lib != linked.lib]
    return rule.finding(
        fact,
        f"{fact.link.headline}: it is compiled against {headers.title}, and linked to {linked.title}"
        if headers and is_mixed
        else f"{fact.link.headline}: {linked.title} does not have {fact.symbols[0]}",
        evidence=[
            fact.need,
            headers and f"the headers in {headers.include} are {headers.title}",
            Evidence.wrong(f"{file.path} ({linked.title}) is linked"),
            known and f"{fact.symbols[0]} is in {known}",
        ],
        fixes=[
            _use_headers(fact.build, fact.link, headers, linked) if is_mixed else None,
            *(_use_libraries(fact, sdk) for sdk in others[:1]),
            change(fact.build, *_install(fact)) if fact.family == "mkl" and not others else None,
            fix(f"link a release that has {fact.symbols[0]}: the one that the headers came with"),
        ],
        cautions=[cautions.NO_OTHER_BLAS] if fact.family == "mkl" else [],
    )


@rule.on(MathLink)
def links_all_the_same(fact: MathLink) -> Finding | None:
    headers, linked, is_shell = fact.headers, fact.linked, fact.build.is_only_a_shell
    if not (headers and linked and (fact.succeeded or is_shell)) or (linked.main == mkl.RT) != (headers.main == mkl.RT):
        return None
    if not _differ(headers, linked, 2 if is_shell and linked.main == mkl.RT else 1):
        return None
    return rule.finding(
        fact,
        f"the headers are from {headers.title}, and the libraries from {linked.title}",
        evidence=[_origin(fact.build, "headers", headers.include), _origin(fact.build, "libraries", linked.lib)],
        fixes=[
            _use_headers(fact.build, fact.link, headers, linked)
            or fix(f"install the headers of {linked.title}, and use those")
        ],
        severity="warning",
        subject="releases",
    )


@rule.on(UndefinedReferences)
def pasted_reference(fact: UndefinedReferences) -> Finding | None:
    if fact.family not in ("mkl", "onednn") or fact.is_inside_mkl:
        return None
    symbol = fact.symbols[0]
    known = presence(symbol, fact.family)
    years = {year for path in fact.clues.paths if "mkl" in path for year in re.findall(r"[_/](20[12]\d)\.\d", path)}
    is_mkl = fact.family == "mkl"
    likelihood = Likelihood.LOW
    if len(years) > 1:
        likelihood = Likelihood.HIGH
    elif known and known.after and "mkldnn" not in symbol:
        likelihood = Likelihood.MEDIUM
    library = "an older MKL or MKLML than its headers" if is_mkl else "a different version of oneDNN than its headers"
    return rule.finding(
        fact,
        f"the build links {library}, one that lacks {symbol}",
        evidence=[
            build_evidence.undefined(fact),
            f"the text names MKL {listed(sorted(years))}" if len(years) > 1 else None,
            known and f"{symbol} is in {known}",
            Evidence.check_by("mkldoctor check build", "compares the two, given the build tree"),
        ],
        fixes=[
            fix(
                "take headers and library from one release, the newer; remove the other from the paths and CMake's "
                "cache, and rebuild"
            )
            if is_mkl
            else fix(_PINNED),
        ],
        cautions=[cautions.NO_OTHER_BLAS] if is_mkl else [],
        likelihood=likelihood,
    )


@rule.on(UndeclaredNames)
def pasted_compile_error(fact: UndeclaredNames) -> Finding:
    names = listed(fact.names)
    known = presence(fact.names[0], fact.family)
    if fact.family != "onednn":
        return rule.finding(
            fact,
            f"the headers in use do not declare {names}: they are older than the code, or another library's",
            evidence=[known and f"{fact.names[0]} is in {known}"],
            fixes=[
                fix(
                    f"include {_INCLUDES[fact.family]} of a release that has it, with its folder first among the -I "
                    "flags"
                )
            ],
        )
    return rule.finding(
        fact,
        f"the code is written for a different version of oneDNN than the headers that it gets, which lack {names}",
        evidence=[
            known and f"{fact.names[0]} is in {known}",
            "MKL-DNN 1.0 removed memory::primitive_desc and the rest of the 0.x API; 1.1 renamed mkldnn to dnnl."
            if any("mkldnn" in name.lower() for name in fact.names)
            else "oneDNN 3.0 removed the operation descriptors (::desc, *_desc_init) of 2.x.",
            Evidence.check_by("-H", "among the compiler's flags shows which dnnl.hpp or mkldnn.hpp it reads"),
        ],
        fixes=[fix(_PINNED)],
    )


def _differ(headers: Sdk, linked: Sdk, digits: int) -> bool:
    if headers.include == linked.include:  # one install, whose packages may number their updates differently
        digits = 1
    versions = [version_key(sdk.version or "")[:digits] for sdk in (headers, linked)]
    return all(versions) and versions[0] != versions[1]


def _origin(build: Build, what: str, folder: str | None) -> str:
    given_by = [
        setting
        for setting in build.settings
        if folder and (folder in setting.value or folder.startswith(f"{setting.value}/"))
    ]
    return f"the {what} are in {folder}" + (f", from {build_evidence.places(given_by)}" if given_by else "")


def _use_headers(build: Build, link: Link, headers: Sdk | None, linked: Sdk) -> Fix | None:
    if not (headers and headers.include) or (build.command and not link.line.sources):
        return None
    summary, include, edit = f"compile against the headers of {linked.title}", linked.include, BuildEdit()
    if include in (None, headers.include):
        if linked.root != build.setup.prefix or not (install := installs.matching_headers(build.setup, linked.main)):
            return None
        summary, include, edit = (
            f"install the headers of {linked.title}",
            f"{linked.root}/include",
            BuildEdit(before=(install,)),
        )
    first = BuildEdit(
        drops=(f"-I{include}",), compile_flags=(f"-I{include}",)
    )  # the old folder may serve other headers
    if build.command:
        return change(build, summary, edit + first)
    moved = BuildEdit(moves={headers.include: include or "", headers.root: linked.root})
    return change(build, summary, edit + moved) or change(build, summary, edit + first)


def _use_libraries(fact: UndefinedSymbols, sdk: Sdk) -> Fix | None:
    edit = sdks.linking_sdk(fact.build, fact.link, sdk, fact.symbols)
    old = BuildEdit(drops=tuple(library.word for library in fact.link.of_family(fact.family or "")))
    moved = BuildEdit(moves={fact.linked.lib: sdk.lib}) if fact.linked and fact.linked.lib and sdk.lib else BuildEdit()
    return change(fact.build, f"link {sdk.title}, from {sdk.lib}", edit and edit + old + moved)


def _install(fact: UndefinedSymbols) -> tuple[str, BuildEdit | None]:
    summary, edit = sdks.linking_mkl(replace(fact, sdks=()))
    return summary, edit and edit + BuildEdit(drops=tuple(library.word for library in fact.link.of_family("mkl")))

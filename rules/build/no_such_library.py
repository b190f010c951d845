"""The line names a library that MKL or oneDNN does not have, so no package will bring it.

Old instructions give `-lmkl`, `-lmkl_em64t`, `-lmkl_lapack`, `-lmkl_solver` or `-lguide`, which went with MKL 10. Their
functions are in today's layers. `-lmkldnn` became `-ldnnl` in 1.1. A misspelt name fails in the same way.

Link today's libraries in their place.
"""

from difflib import get_close_matches

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import releases
from mkldoctor.build.facts import MissingBuildFiles
from mkldoctor.build.model import LinkInput
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change_or_advise
from mkldoctor.text import listed

rule = Rule(__name__)
_AS_ALIKE_AS_A_SLIP = 0.85


@rule.on(MissingBuildFiles)
def retired(fact: MissingBuildFiles) -> Finding | None:
    link, sdk = fact.link, fact.linked or next((sdk for sdk in fact.sdks if sdk.lib), None)
    gone = [library for library in link.inputs if mkl.is_retired_library(library.stem) and not library.path]
    if set(gone).isdisjoint(fact.libraries) or (sdk and sdk.file(gone[0].stem)):
        return None
    edit: BuildEdit | None = BuildEdit(swaps={library.word: () for library in gone})
    if edit and not link.interface:
        todays = sdk and sdks.linking_sdk(fact.build, link, sdk)
        edit = edit + todays if todays else None
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: that is a name from MKL 10 or before",
        evidence=[f"{sdk.title if sdk else 'Today, MKL'} has no {listed([library.stem for library in gone])}"],
        fixes=[
            change_or_advise(fact.build, "link today's libraries", edit)
            or fix("put what `mkldoctor flags` prints in place of those names")
        ],
    )


@rule.on(MissingBuildFiles)
def renamed(fact: MissingBuildFiles) -> Finding | None:
    old = next((library for library in fact.libraries if library.stem == "libmkldnn"), None)
    sdk = next((sdk for sdk in fact.sdks if sdk.lib), None)
    if not (old and sdk) or sdk.file(old.stem):
        return None
    if not (path := sdk.file("libdnnl")):
        return None
    is_searched = sdk.lib in fact.searched and path.endswith(".so")
    words = ("-ldnnl",) if is_searched else sdks.linking(fact.link, path).link_flags
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: that library is called libdnnl in {sdk.title}",
        evidence=[Evidence.right(f"{path} is here")],
        fixes=[change_or_advise(fact.build, "link it by that name", BuildEdit(swaps={old.word: words}))],
    )


@rule.on(MissingBuildFiles)
def misspelt(fact: MissingBuildFiles) -> Finding | None:
    meant = {library: name for library in fact.libraries if (name := _meant(library, fact))}
    if not meant:
        return None
    swaps = {library.word: (sdks.sibling(library, name),) for library, name in meant.items()}
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: MKL has no {listed([library.stem for library in meant])}",
        fixes=[change_or_advise(fact.build, f"link {listed([name[3:] for name in meant.values()])}", BuildEdit(swaps))],
        confidence="likely",
    )


def _meant(library: LinkInput, fact: MissingBuildFiles) -> str | None:
    """Only beside the rest of MKL. Its shared libraries are all in the atlas, and its other archives are known."""
    known = {stem(name) for release in releases("mkl") for name in release.files}
    if not (fact.linked and mkl.is_part(library.stem)) or library.stem in known or mkl.is_optional(library.stem):
        return None
    here = {stem(name) for name in fact.linked.files}
    return next(iter(get_close_matches(library.stem, sorted(here), 1, _AS_ALIKE_AS_A_SLIP)), None)

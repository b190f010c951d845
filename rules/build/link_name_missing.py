"""The library is there under its versioned name only, which `-l` does not look for.

`-lmkl_rt` means `libmkl_rt.so` or `libmkl_rt.a`. A wheel cannot hold links, so pip's MKL has `libmkl_rt.so.2` alone;
distributions keep the plain name for their development packages.

Spell the name out, as `-l:libmkl_rt.so.2`. Where the build's own files give the name, make the link: within one release
that is sound.
"""

import posixpath

from mkldoctor.build.facts import MissingBuildFiles
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.messages.linker import LinkLibrariesNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import change
from mkldoctor.text import listed, quote

rule = Rule(__name__)


@rule.on(MissingBuildFiles)
def versioned_only(fact: MissingBuildFiles) -> Finding | None:
    folders = {*fact.searched, *(posixpath.dirname(library.word) for library in fact.libraries)}
    sdk = next((sdk for sdk in build_evidence.holding(fact) if sdk.lib in folders), None)
    if not sdk or fact.header or fact.source:
        return None
    files = listed([posixpath.basename(sdk.file(library.stem) or "") for library in fact.libraries])
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: {sdk.lib} has only {files}",
        evidence=[f"the linker looks for {listed([f'{library.stem}.so' for library in fact.libraries])}"],
        fixes=[
            change(fact.build, "link it by its full name", sdks.by_file_name(sdk, fact.libraries)),
            change(fact.build, "give it the plain name too", sdks.plain_names(sdk, fact.libraries)),
        ],
        cautions=[cautions.NO_LOADER_PATH],
    )


@rule.on(LinkLibrariesNotFound)
def pasted(fact: LinkLibrariesNotFound) -> Finding | None:
    name = posixpath.basename(fact.names[0]).removeprefix("lib").removesuffix(".so")
    if not name.startswith("mkl_") or "." in name:
        return None
    is_pip = fact.setup.prefix and not fact.setup.conda
    folder = quote(f"{fact.setup.prefix}/lib") if fact.setup.prefix else "$VIRTUAL_ENV/lib"
    return rule.finding(
        fact,
        f"pip's MKL has only lib{name}.so.2 (or .1, .3), and -l{name} looks for lib{name}.so",
        evidence=[Evidence.check_by(f"ls {folder}/lib{name}.*", "shows no name that ends in .so")],
        fixes=[fix(f"spell out the name that is there: -L{folder} -l:lib{name}.so.2")],
        cautions=[cautions.NO_LOADER_PATH],
        likelihood=Likelihood.MEDIUM if is_pip else Likelihood.LOW,
    )

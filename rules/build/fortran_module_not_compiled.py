"""The code says `use mkl_dfti`, or another of MKL's modules, and MKL ships that module only as source.

Each compiler has its own format for `.mod` files, so MKL's `include` folder holds `mkl_dfti.f90`, `mkl_service.f90`,
`mkl_vsl.f90` and their like.

Compile that file with the program, before the code that uses it.
"""

from mkldoctor.build.facts import MissingBuildFiles
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import quote

rule = Rule(__name__)


@rule.on(MissingBuildFiles)
def only_as_source(fact: MissingBuildFiles) -> Finding | None:
    if not (source := fact.module_source):
        return None
    takes_another_source = fact.build.command and fact.link.line.links
    first = BuildEdit(compile_flags=(source,)) if takes_another_source else None
    return rule.finding(
        fact,
        f"{build_evidence.failure(fact)}: MKL ships that module as source, for your compiler to build",
        evidence=[Evidence.right(f"{source} holds it")],
        fixes=[
            change(fact.build, "compile it first", first)
            or fix(f"add {quote(source)} to the build's sources, before those that use it, and link its object")
        ],
    )

"""Evidence that several build rules give in the same words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.build.facts import MissingBuildFiles
from mkldoctor.build.model import BuildSetting, Link, Sdk
from mkldoctor.finding import Evidence, Finding
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.text import listed


def places(settings: Sequence[BuildSetting]) -> str:
    return listed([str(setting) for setting in settings])


def math_libraries(link: Link) -> str:
    names = list(dict.fromkeys(str(library) for library in link.inputs if library.family))
    return f"the link line of {link.name} has {listed(names, limit=6) if names else 'no math library'}"


def on_condition(finding: Finding, condition: str | None, *, fixes_are_safe: bool = False) -> Finding:
    """What the files make likely and cannot prove is a warning, with no steps that could break a correct program."""
    if not condition:
        return finding
    fixes = finding.fixes if fixes_are_safe else tuple(fix.in_words(", if so") for fix in finding.fixes)
    warning = replace(finding, severity="warning", confidence="likely", fixes=fixes)
    return warning.with_evidence(Evidence(f"This holds if {condition}."))


def failure(fact: MissingBuildFiles) -> str:
    if fact.build.is_only_a_shell:
        return f"a build would not find {fact.what}"
    return f"the {'compiler' if fact.header else 'linker'} cannot find {fact.what}"


def wanted_by(fact: MissingBuildFiles) -> str | None:
    return fact.source and f"{fact.source} {'includes' if fact.header else 'depends on'} {fact.what}"


def holding(fact: MissingBuildFiles) -> list[Sdk]:
    """The SDKs that have what is absent: of the release that is linked, where one is."""
    if not fact.header:
        return [
            sdk
            for sdk in fact.sdks
            if all(sdk.file(library.stem, static=library.is_archive) for library in fact.libraries)
        ]
    year = fact.linked.version.partition(".")[0] if fact.linked and fact.linked.version else ""
    sdks = [sdk for sdk in fact.sdks if sdk.include and (sdk.version or year).startswith(year)]
    return sorted(sdks, key=lambda sdk: not sdk.lib)


def undefined(fact: UndefinedReferences) -> str:
    return f"{fact.referrer or 'the code'} needs {listed(fact.symbols)}"


def blas_elsewhere(fact: Message) -> str | None:
    """Where a text about a missing BLAS or LAPACK does not show its system."""
    if len(fact.platforms) == 1:
        return None
    return (
        "On macOS: `brew install openblas`, and give the build the folder that `brew --prefix openblas` prints. "
        "On Windows: `vcpkg install openblas lapack`, with vcpkg's toolchain file."
    )

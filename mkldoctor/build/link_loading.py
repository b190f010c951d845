"""A program that has just been linked into a temporary folder, in the loader model."""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.atlas.products import is_math_library
from mkldoctor.fact import Fact
from mkldoctor.load.facts import FortranClash, MissingLibrary
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.pipeline import judge_facts
from mkldoctor.target import Binaries, Target


def scan_as(target: Target, program: str, name: str) -> Scan:
    """As if it lay where `name` would put it."""
    path = target.absolute(name)
    unread = replace(target, binaries=Binaries(target.fs)).despite_a_broken_environment()
    return Scan(unread.with_files({path: program}), ScanRequest(named=[path]))


def loading_facts(scan: Scan) -> list[Fact]:
    """The gravest first, since they serve as symptoms, of which only one is reported."""
    facts = filter(_is_for_the_load_rules, scan.facts())
    return sorted(facts, key=lambda fact: not is_an_error(fact))


def is_an_error(fact: Fact) -> bool:
    return bool(judge_facts([fact]).count("error"))


def _is_for_the_load_rules(fact: Fact) -> bool:
    """The line shows more of a convention than its output does, and the user knows where their own libraries are."""
    if isinstance(fact, MissingLibrary):
        return any(map(is_math_library, fact.names_involved))
    return not isinstance(fact, FortranClash)

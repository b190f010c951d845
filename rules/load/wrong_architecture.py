"""The only copy on the search path is for another machine: 32-bit instead of 64-bit, or x86-64 instead of Arm.

The loader passes over such a file. It then says `wrong ELF class`, or, for another processor, that there is no such
file.

Point the search path at the right copy; old MKL installations have `lib/ia32` beside `lib/intel64`. MKL exists only for
x86, so on other processors use OpenBLAS builds.
"""

import posixpath

from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary
from mkldoctor.loader.outcomes import Route, Step
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.installer import PackagesUnavailable
from mkldoctor.logs.messages.unusable_library import WrongMachine
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs, search_path
from mkldoctor.text import listed

rule = Rule(__name__)
_WITHOUT_MKL = fix(
    "on Arm or POWER, drop MKL and use OpenBLAS: remove the requirement, or build with -DWITH_MKL=OFF or the like"
)


@rule.on(MissingLibrary)
def for_another_machine(fact: MissingLibrary) -> Finding | None:
    # The cache lists the 32-bit libraries of a multilib system by design.
    foreign = [entry for entry in fact.foreign if entry[2].step not in (Step.CACHE, Step.DEFAULT)]
    if not foreign or not fact.architecture:
        return None
    path, architecture, route = foreign[0]
    is_x86_64 = fact.architecture.machine == "x86-64"
    candidates = installs.sufficient("mkl", fact.names, fact.symbols) if is_x86_64 else []
    return rule.finding(
        fact,
        f"{fact.headline}: {path} is {architecture}, and the process is {fact.architecture}",
        evidence=[
            load_evidence.wants(fact),
            Evidence.wrong(f"{path} is found through {route}, and passed over"),
            *(Evidence.right(f"{copy} is {fact.architecture}") for copy in fact.elsewhere),
        ],
        fixes=[
            installs.reinstall(fact.foreign_owner) if route.step != Step.LIBRARY_PATH else None,
            *(_swap(fact, route, copy.folder) for copy in fact.elsewhere),
            *(
                option
                for copy in fact.elsewhere
                for option in search_path.reach(fact.setup, fact.needed_by, copy.folder)
            ),
            *installs.install_and_reach(fact.setup, candidates, fact.needed_by),
            fix(f"get a build of {posixpath.basename(path)} for {fact.architecture}"),
        ],
    )


@rule.on(WrongMachine)
def said_to_be_foreign(fact: WrongMachine) -> Finding:
    name = fact.name or "a library"
    kind = f"{fact.bits}-bit, and the program is not" if fact.bits else "for another processor than the program"
    return rule.finding(
        fact,
        f"the {name} that is found is {kind}",
        evidence=[
            "Old MKL installations have lib/ia32 beside lib/intel64; MKL exists only for x86."
            if "mkl" in name
            else None,
            Evidence.check_by(
                f"uname -m; file -L {checks.path_of(fact) or ''}".removesuffix("; file -L "), "shows the machine"
            ),
        ],
        fixes=[
            fix("put the 64-bit copy first on the library path", search_path.put_found_first(fact, name))
            if fact.bits == 32 and fact.file and not fact.was_skipped
            else None,
            fix("name the folder for this architecture after -L or in LD_LIBRARY_PATH: for x86-64, lib/intel64 or lib"),
            _WITHOUT_MKL if name.startswith("libmkl") else fix(f"get a build of {name} for this machine"),
        ],
    )


@rule.on(PackagesUnavailable)
def no_package_for_it(fact: PackagesUnavailable) -> Finding | None:
    named = fact.clues.found.get(Clue.OTHER_PROCESSOR, "")
    machine = fact.architecture or named.replace("piwheels", "a Raspberry Pi")
    if fact.clues.has(Clue.OFFERED_VERSIONS) and not machine:
        return None
    return rule.finding(
        fact,
        f"MKL exists only for x86 with glibc, so there is no {listed(fact.requirements, conjunction='or')} for "
        f"{machine or 'this machine'}",
        evidence=[
            None if machine else Evidence.check_by("uname -m; ldd --version", "shows another processor, or musl")
        ],
        fixes=[_WITHOUT_MKL],
        cautions=["Adding amd64 packages cannot help: this processor cannot run them."],
        likelihood=Likelihood.HIGH if machine else Likelihood.LOW,
    )


def _swap(fact: MissingLibrary, route: Route, folder: str) -> Fix | None:
    if route.step != Step.LIBRARY_PATH:
        return None
    entries = [folder if entry == route.entry else entry for entry in search_path.library_path(fact.setup)]
    return fix(f"name the {fact.architecture} folder instead", fact.setup.export("LD_LIBRARY_PATH", ":".join(entries)))

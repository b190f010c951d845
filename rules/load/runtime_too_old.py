"""A library lacks a symbol version, such as `GLIBCXX_3.4.29` or `GOMP_5.0`, and there is no newer copy here.

The program was built with a newer compiler than the one whose libstdc++ or libgomp is installed. In some conda
environments `libgomp.so.1` is a link to LLVM's OpenMP, which lacks some of GCC's versions.

Install a newer runtime in the environment. Overwriting the system's copy can break every other program.
"""

import posixpath

from mkldoctor.actions.packages import Install, Upgrade
from mkldoctor.atlas.gcc_versions import GCC_OF_VERSION
from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.packages import CONDA_GNU_OPENMP, Pin, pins_in, runtime_packages
from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.discovery.facts import Library, Setup
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.load.facts import MissingSymbolVersions
from mkldoctor.logs.messages.missing_symbol import VersionNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs
from mkldoctor.text import listed, quote, version_key

rule = Rule(__name__)
_REAL_LIBGOMP = "switch from LLVM's stand-in to the real libgomp"


@rule.on(MissingSymbolVersions)
def no_newer_copy(fact: MissingSymbolVersions) -> Finding | None:
    if not (loaded := fact.loaded):
        return None
    having = [
        release
        for release in releases_with_file(loaded.name)
        if set(fact.lacking) <= set(release.files[loaded.name].versions)
    ]
    return rule.finding(
        fact,
        f"{fact.headline}: {loaded.path} is too old to have {listed(fact.lacking)}",
        evidence=[
            fact.need,
            load_evidence.winner(fact),
            f"the first sampled release that has it is {having[0]}" if having else None,
        ],
        fixes=[
            _real_libgomp(fact),
            installs.pin(fact.setup, having[::-1], loaded) if fact.setup.conda else None,
            _upgrade(fact.setup, loaded),
            fix(f"rebuild {fact.needed_by[0].name} with this machine's compiler, or use a newer base image"),
        ],
        likelihood=Likelihood.LOW,
    )


@rule.on(VersionNotFound)
def said_to_lack_a_version(fact: VersionNotFound) -> Finding | None:
    if not fact.is_runtime:
        return None
    name = posixpath.basename(fact.library)
    pins = pins_in(runtime_packages(name), "conda")
    newest = max(fact.versions, key=version_key)
    conda = fact.setup.conda
    return rule.finding(
        fact,
        f"{posixpath.normpath(fact.library)} is too old to have {newest}: {fact.who} was built with a newer compiler",
        evidence=[
            f"{newest} came with GCC {GCC_OF_VERSION[newest]}" if newest in GCC_OF_VERSION else None,
            "If it is a link to libgomp, that is the cause." if stem(name) in ("libiomp5", "libomp") else None,
            checks.find(name, "finds no copy that has it", having=newest),
        ],
        fixes=[
            _newest(conda, pins) if conda and pins else None,
            fix(f"rebuild {fact.who} with this machine's compiler, or use a newer base image or compiler module"),
        ],
        cautions=[cautions.NO_SYSTEM_COPY],
    )


@rule.on(VersionNotFound)
def stand_in_for_libgomp(fact: VersionNotFound) -> Finding | None:
    if not (stem(fact.library) == "libgomp" and fact.setup.is_in_conda(fact.library)):
        return None
    return rule.finding(
        fact,
        "this environment's libgomp.so.1 is a link to LLVM's OpenMP, a different library that lacks "
        f"{fact.versions[0]}",
        evidence=[Evidence.check_by(f"readlink -f {quote(posixpath.normpath(fact.library))}", "ends in libomp.so")],
        fixes=[installs.with_conda(fact.setup, _REAL_LIBGOMP, CONDA_GNU_OPENMP)],
        likelihood=Likelihood.HIGH if fact.versions[0].startswith(("OACC", "GOACC")) else Likelihood.MEDIUM,
        variant="llvm",
    )


def _real_libgomp(fact: MissingSymbolVersions) -> Fix | None:
    conda, loaded = fact.setup.conda, fact.loaded
    if not (conda and loaded and loaded.name.startswith("libgomp") and "libomp" in loaded.real_path):
        return None
    return installs.with_conda(fact.setup, _REAL_LIBGOMP, CONDA_GNU_OPENMP)


def _upgrade(setup: Setup, loaded: Library) -> Fix | None:
    if loaded.owner and not loaded.owner.installer.is_system:
        return installs.upgrade(loaded.owner)
    pins = pins_in(runtime_packages(loaded.name), "conda")
    return installs.with_conda(setup, f"install {pins[0].name}", pins[0]) if pins else None


def _newest(conda: Installer, pins: tuple[Pin, ...]) -> Fix:
    """Installing leaves an old one as it is, and updating refuses one that is not there."""
    return fix(f"install the newest {pins[0].name}", Install(conda, pins), Upgrade(conda, pins[0].name))

"""A library lacks a symbol version, such as `GLIBCXX_3.4.29` or `GOMP_5.0`, and there is no newer copy here.

The program was built with a newer compiler than the one whose libstdc++ or libgomp is installed. In some conda
environments `libgomp.so.1` is a link to LLVM's OpenMP, which lacks some of GCC's versions.

Install a newer runtime in the environment. Overwriting the system's copy can break every other program.
"""

import posixpath

from mkldoctor.actions import Install, Installer, Pin, Run
from mkldoctor.atlas.packages import PACKAGES
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.atlas.runtimes import GCC_OF_VERSION
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, Likelihood, fix
from mkldoctor.load.facts import MissingSymbolVersions
from mkldoctor.logs.messages.missing_symbol import VersionNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import load_evidence
from mkldoctor.rules.fixes import from_log, installs
from mkldoctor.text import command_line, listed, quote, version_key

rule = Rule(__name__)


@rule.on(MissingSymbolVersions)
def no_newer_copy(fact: MissingSymbolVersions) -> Finding | None:
    if not (loaded := fact.loaded):
        return None
    having = [
        one for one in releases_with_file(loaded.name) if set(fact.lacking) <= set(one.files[loaded.name].versions)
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
            installs.install(fact.setup, having[::-1], loaded) if fact.setup.conda else None,
            _upgrade(fact),
            fix(f"rebuild {fact.needed_by[0].name} with this machine's compiler, or use a newer base image"),
        ],
        likelihood=Likelihood.LOW,
    )


@rule.on(VersionNotFound)
def said_to_lack_a_version(fact: VersionNotFound) -> Finding | None:
    if not fact.is_runtime:
        return None
    product, name = product_of(fact.library), posixpath.basename(fact.library)
    package = PACKAGES.get(product.key, {}).get("conda") if product else "libgcc-ng"
    newest = max(fact.versions, key=version_key)
    conda = fact.setup.conda
    return rule.finding(
        fact,
        f"{posixpath.normpath(fact.library)} is too old to have {newest}: {fact.who} was built with a newer compiler",
        evidence=[
            f"{newest} came with GCC {GCC_OF_VERSION[newest]}" if newest in GCC_OF_VERSION else None,
            "If it is a link to libgomp, that is the cause." if stem(name) in ("libiomp5", "libomp") else None,
            Evidence.check_by(from_log.find(name, having=newest), "finds no copy that has it"),
        ],
        fixes=[
            _newest(conda, package) if conda and package else None,
            fix(f"rebuild {fact.who} with this machine's compiler, or use a newer base image or compiler module"),
        ],
        cautions=[cautions.NO_SYSTEM_COPY],
    )


@rule.on(VersionNotFound)
def stand_in_for_libgomp(fact: VersionNotFound) -> Finding | None:
    conda = fact.setup.conda
    if not (conda and stem(fact.library) == "libgomp" and from_log.is_in_environment(fact, fact.library)):
        return None
    return rule.finding(
        fact,
        "this environment's libgomp.so.1 is a link to LLVM's OpenMP, a different library that lacks "
        f"{fact.versions[0]}",
        evidence=[Evidence.check_by(f"readlink -f {quote(posixpath.normpath(fact.library))}", "ends in libomp.so")],
        fixes=[_gnu_mutex(conda)],
        likelihood=Likelihood.HIGH if fact.versions[0].startswith(("OACC", "GOACC")) else Likelihood.MEDIUM,
        variant="llvm",
    )


def _real_libgomp(fact: MissingSymbolVersions) -> Fix | None:
    conda, loaded = fact.setup.conda, fact.loaded
    if not (conda and loaded and loaded.name.startswith("libgomp") and "libomp" in loaded.real_path):
        return None
    return _gnu_mutex(conda)


def _upgrade(fact: MissingSymbolVersions) -> Fix | None:
    owner = fact.loaded.owner if fact.loaded else None
    product = product_of(fact.loaded.path) if fact.loaded else None
    if owner and not owner.installer.is_system:
        return fix(f"upgrade {owner.pin.name}", Run(command_line(installs.upgrade(owner.installer, owner.pin.name))))
    name = PACKAGES.get(product.key, {}).get("conda") if product else None
    return fix(f"install {name}", Install(fact.setup.conda, (Pin(name),))) if fact.setup.conda and name else None


def _newest(conda: Installer, package: str) -> Fix:
    """Installing leaves an old one as it is, and updating refuses one that is not there."""
    update = Run(command_line(installs.upgrade(conda, package)))
    return fix(f"install the newest {package}", Install(conda, (Pin(package),)), update)


def _gnu_mutex(conda: Installer) -> Fix:
    return fix("switch from LLVM's stand-in to the real libgomp", Install(conda, (Pin("_openmp_mutex", "*", "*_gnu"),)))

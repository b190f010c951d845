"""Fixes that install a package, at a version that the atlas knows to have what is needed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from mkldoctor.actions import Install, Installer, Pin
from mkldoctor.atlas.packages import PACKAGES
from mkldoctor.atlas.releases import Release, releases
from mkldoctor.discovery.facts import Library, Owner, Setup
from mkldoctor.finding import Fix, fix
from mkldoctor.load.facts import MissingSymbols
from mkldoctor.rules.fixes.search_path import reach


def sufficient(product: str, sonames: Iterable[str] = (), symbols: Iterable[str] = ()) -> list[Release]:
    """The sampled releases that have all these files and symbols, newest first."""
    sonames, symbols = list(sonames), list(symbols)
    return [
        release
        for release in reversed(releases(product))
        if all(name in release.files for name in sonames) and all(map(release.exports, symbols))
    ]


def install(setup: Setup, candidates: Sequence[Release], instead_of: Library | None = None) -> Fix | None:
    """Pin the first candidate that the installer has, preferring one that other packages' requirements allow."""
    owner = instead_of.owner if instead_of else None
    if owner and owner.installer.is_system:
        owner = None
    for installer in filter(None, [owner.installer] if owner else [setup.conda, setup.pip]):
        offers = [
            (Pin(*release.pins[installer.registry]), release)
            for release in candidates
            if installer.registry in release.pins
        ]
        offers.sort(
            key=lambda offer: (owner is not None and offer[0].name != owner.pin.name, not _is_allowed(setup, offer[0]))
        )
        for pin, release in offers[:1]:
            present = setup.installed.get(pin.name)
            if owner and owner.pin.name.startswith("onednn-cpu-") and pin.name.startswith("onednn-cpu-"):
                pin = pin._replace(name=owner.pin.name)  # keep its threading variant
            return fix(f"install {release}", Install(present.installer if present else installer, (pin,)))
    return None


def install_and_reach(
    setup: Setup, candidates: Sequence[Release], files: Sequence[Library], instead_of: Library | None = None
) -> list[Fix | None]:
    """Install into the environment; then, in case the files do not look there, that and a way to it."""
    plain = install(setup, candidates, instead_of)
    if not plain or not setup.prefix:
        return [plain]
    return [plain, *reach(setup, files, f"{setup.prefix}/lib", plain.actions, f"{plain.summary} and ")]


def install_beside(setup: Setup, candidates: Sequence[Release], files: Sequence[Library]) -> list[Fix | None]:
    """A release in a folder of its own, which leaves the installed one to those that need it."""
    release = next((release for release in candidates if "pypi" in release.pins), None)
    if not (release and setup.pip):
        return []
    home = setup.prefix if setup.prefix and setup.activate_script else setup.variables.get("HOME", "") + "/.local"
    folder = f"{home}/opt/{release.product}-{release.version}"
    action = Install(setup.pip, (Pin(*release.pins["pypi"]),), into=folder)
    return reach(setup, files, f"{folder}/lib", [action], f"install {release} beside what is there and ")


def another_release(fact: MissingSymbols, product: str, *, oldest_first: bool = False) -> list[Fix | None]:
    """One of the same generation that has the symbols: in place of the installed one, or else beside it."""
    candidates = sufficient(product, [fact.loaded.name] if fact.loaded else [], fact.lacking)[
        :: -1 if oldest_first else 1
    ]
    instead = install_and_reach(fact.setup, candidates, fact.needed_by, fact.loaded)
    return [*instead, *install_beside(fact.setup, candidates, fact.needed_by)]


def install_named(setup: Setup, product: str) -> list[Fix]:
    """The package that holds a library of which any version will do: the environment's first, then the system's."""
    names = PACKAGES.get(product, {})
    installers = [one for one in (setup.conda, setup.pip, setup.system) if one and one.registry in names]
    return [fix(f"install {names[one.registry]}", Install(one, (Pin(names[one.registry]),))) for one in installers]


def reinstall(owner: Owner | None) -> Fix | None:
    return owner and fix(f"put back the files of {owner.pin.name}", Install(owner.installer, (owner.pin,), again=True))


def upgrade(installer: Installer, name: str) -> list[str]:
    """The words that bring one package to its newest release."""
    verbs = {"pip": "install --upgrade", "uv": "install --upgrade", "conda": "update -y", "apk": "upgrade"}
    verb = verbs.get(installer.kind, "install -y" if installer.kind == "apt" else "update -y")
    return [*installer.program, *verb.split(), *installer.where, *installer.source, name]


def _is_allowed(setup: Setup, pin: Pin) -> bool:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        bounds = setup.bounds[pin.name]
    except KeyError:
        return True
    for bound in bounds:
        words = re.sub(r"\s*([,<>=!~]+)\s*", r"\1", bound).split()[0]  # conda adds a build after a space
        try:
            if not SpecifierSet(f"=={words}" if words[0].isdigit() else words).contains(
                pin.version or "", prereleases=True
            ):
                return False
        except InvalidSpecifier:
            continue
    return True

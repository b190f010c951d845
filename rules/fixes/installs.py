"""Fixes that install, reinstall or upgrade a package. Where a log leaves the installer open, one for each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mkldoctor.actions.packages import Install, ReinstallPresent, Upgrade
from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.packages import MKL_HEADERS, PackageNames, Pin, package_of_module, pins_in, product_for_development
from mkldoctor.atlas.releases import Release, releases
from mkldoctor.discovery.facts import Library, Owner, Setup
from mkldoctor.finding import Fix, fix
from mkldoctor.rules.fixes import search_path

if TYPE_CHECKING:
    from mkldoctor.load.facts import MissingSymbols

_SYSTEMS = {"apt": "Debian or Ubuntu", "dnf": "Fedora or Red Hat", "apk": "Alpine"}
ONLY_WHEELS = ("--only-binary", ":all:")


def sufficient(product: str, sonames: Iterable[str] = (), symbols: Iterable[str] = ()) -> list[Release]:
    """The sampled releases that have all these files and symbols, newest first."""
    sonames, symbols = list(sonames), list(symbols)
    return [
        release
        for release in reversed(releases(product))
        if all(name in release.files for name in sonames) and all(map(release.exports, symbols))
    ]


def pins(setup: Setup, candidates: Sequence[Release], *, conda_first: bool = False) -> list[Fix]:
    """The best of these releases with each possible installer."""
    found = (_pin(setup, installer, candidates, None) for installer in setup.installers(conda_first=conda_first))
    return list(filter(None, found))


def pin(setup: Setup, candidates: Sequence[Release], instead_of: Library | None = None) -> Fix | None:
    """The best of these releases, with the installer of the library that it replaces or else the first that has one."""
    owner = instead_of.owner if instead_of else None
    if owner and not owner.installer.is_system:
        return _pin(setup, owner.installer, candidates, owner)
    return next(iter(pins(setup, candidates)), None)


def _pin(setup: Setup, installer: Installer, candidates: Sequence[Release], owner: Owner | None) -> Fix | None:
    """The first that the installer has; by preference the owner's package, and one that other packages allow."""
    registry = installer.registry
    offers = [(Pin(*release.pins[registry]), release) for release in candidates if registry in release.pins]
    if not offers:
        return None

    def drawbacks(offer: tuple[Pin, Release]) -> tuple[bool, bool]:
        return owner is not None and offer[0].name != owner.pin.name, not _is_allowed(setup, offer[0])

    chosen, release = min(offers, key=drawbacks)
    present = setup.installed.get(chosen.name)
    if owner and owner.pin.name.startswith("onednn-cpu-") and chosen.name.startswith("onednn-cpu-"):
        chosen = chosen._replace(name=owner.pin.name)  # keep its threading variant
    how = "" if setup.is_seen else f", pinned, with {installer.kind}"
    return fix(f"install {release}{how}", Install(present.installer if present else installer, (chosen,)))


def install_and_reach(
    setup: Setup, candidates: Sequence[Release], files: Sequence[Library], instead_of: Library | None = None
) -> list[Fix | None]:
    """Install into the environment; then, in case the files do not look there, that and a way to it."""
    plain = pin(setup, candidates, instead_of)
    if not plain or not setup.prefix:
        return [plain]
    return [plain, *(plain.then(way) for way in search_path.reach(setup, files, f"{setup.prefix}/lib"))]


def install_beside(setup: Setup, candidates: Sequence[Release], files: Sequence[Library]) -> list[Fix | None]:
    """A release in a folder of its own, which leaves the installed one to those that need it."""
    release = next((release for release in candidates if "pypi" in release.pins), None)
    if not (release and setup.pip):
        return []
    home = setup.prefix if setup.prefix and setup.activate_script else setup.variables.get("HOME", "") + "/.local"
    folder = f"{home}/opt/{release.product}-{release.version}"
    action = Install(setup.pip, (Pin(*release.pins["pypi"]),), into=folder)
    beside = fix(f"install {release} beside what is there", action)
    return [beside.then(way) for way in search_path.reach(setup, files, f"{folder}/lib")]


def another_release(fact: MissingSymbols, product: str, *, oldest_first: bool = False) -> list[Fix | None]:
    """One of the same generation that has the symbols: in place of the installed one, or else beside it."""
    candidates = sufficient(product, [fact.loaded.name] if fact.loaded else [], fact.lacking)
    if oldest_first:
        candidates.reverse()
    instead = install_and_reach(fact.setup, candidates, fact.needed_by, fact.loaded)
    return [*instead, *install_beside(fact.setup, candidates, fact.needed_by)]


def install(setup: Setup, names: PackageNames, *, system_first: bool = False) -> list[Fix]:
    """For packages of which any version will do: one fix with each installer that has them."""
    return [described(setup, action) for action in choices(setup, names, system_first=system_first)]


def choices(setup: Setup, names: PackageNames, *, system_first: bool = False) -> list[Install]:
    own, systems = setup.installers(), setup.system_installers()
    installers = [*systems, *own] if system_first and not setup.conda else [*own, *systems]
    return [Install(installer, found) for installer in installers if (found := pins_in(names, installer.registry))]


def described(setup: Setup, action: Install) -> Fix:
    installer = action.installer
    summary = f"install {' '.join(map(installer.spell, action.pins))}"
    if not setup.is_seen:
        summary += f" on {_SYSTEMS[installer.kind]}" if installer.is_system else f" with {installer.kind}"
    return fix(summary, action)


def with_conda(setup: Setup, summary: str, build: Pin) -> Fix | None:
    return fix(summary, Install(setup.conda, (build,))) if setup.conda else None


def guessed_owner(setup: Setup, package: str) -> Owner:
    """For a package that a log shows to be installed, at a version that it does not show."""
    return Owner(Pin(package), setup.installers()[0])


def owner_of_module(setup: Setup, module: str | None, *, as_wheel: bool = False) -> Owner | None:
    installer = setup.pip if as_wheel else setup.installers()[0]
    return Owner(Pin(package_of_module(module, installer.registry)), installer) if module and installer else None


def reinstall(owner: Owner | None, options: tuple[str, ...] = ()) -> Fix | None:
    if not owner:
        return None
    name = owner.pin.name
    if owner.pin.version is None:
        return fix(f"reinstall {name} at the version that is there", ReinstallPresent(owner.installer, name, options))
    return fix(f"put back the files of {name}", Install(owner.installer, (owner.pin,), again=True, options=options))


def upgrade(owner: Owner | None, why: str = "") -> Fix | None:
    return owner and fix(f"upgrade {owner.pin.name} {why}".strip(), Upgrade(owner.installer, owner.pin.name))


def matching_headers(setup: Setup, name: str) -> Install | None:
    """The headers of the MKL or oneDNN that the environment has, at that very version."""
    product = product_for_development(name)
    owner = next((owner for package, owner in setup.installed.items() if package.startswith(product)), None)
    if owner and product == "mkl":
        return Install(owner.installer, (Pin(MKL_HEADERS, owner.pin.version),))
    if owner and product == "onednn" and owner.installer.registry == "pypi":  # conda's comes with its headers
        return Install(owner.installer, (Pin(owner.pin.name.replace("onednn", "onednn-devel"), owner.pin.version),))
    return None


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

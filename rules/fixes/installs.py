"""Fixes that install, reinstall or upgrade a package. Where a log leaves the installer open, one for each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from mkldoctor.actions.packages import Install, ReinstallPresent, Upgrade
from mkldoctor.atlas.installers import MKL_COMPANIONS, Installer
from mkldoctor.atlas.packages import (
    MKL_HEADERS,
    PackageNames,
    Pin,
    caveat,
    package_of_module,
    pins_in,
    product_for_development,
)
from mkldoctor.atlas.releases import Release, releases
from mkldoctor.discovery.facts import Library, Owner, Setup
from mkldoctor.finding import Fix, fix
from mkldoctor.formats.bounds import Bound
from mkldoctor.rules.fixes import search_path, version_ranges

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

    def drawbacks(offer: tuple[Pin, Release]) -> tuple[bool, bool, bool]:
        is_another = owner is not None and offer[0].name != owner.pin.name
        return is_another, bool(_forbidding(setup, installer, offer[0])), bool(_against(setup, offer[0]))

    chosen, release = min(offers, key=drawbacks)
    if present := setup.installed.get(chosen.name):
        if present.installer.registry != registry:  # the two would overwrite each other
            return None
        installer = present.installer
    if forbidding := _forbidding(setup, installer, chosen):
        return fix(f"install {release}, if you can do without {_origin(forbidding[0])}")
    if present and present.pin.version == chosen.version:
        return reinstall(present)
    if owner and owner.pin.name.startswith("onednn-cpu-") and chosen.name.startswith("onednn-cpu-"):
        chosen = chosen._replace(name=owner.pin.name)  # keep its threading variant
    companions = [Pin(name, chosen.version) for name in MKL_COMPANIONS if name in _setters(_against(setup, chosen))]
    within = version_ranges.to_keep(release, candidates, registry, present) if installer.keeps_a_range else ""
    action = Install(installer, (chosen, *companions), within=within)
    if within:
        place = "the project" if installer.project or installer.package_list else "this environment"
        return fix(f"install {release}, and hold {place} to {chosen.name}{within}", action)
    return fix(f"install {release}" + ("" if setup.is_seen else f", pinned, with {installer.kind}"), action)


def _against(setup: Setup, pin: Pin) -> list[Bound]:
    return [bound for bound in setup.bounds_on(pin.name) if not bound.allows(pin.version or "")]


def _forbidding(setup: Setup, installer: Installer, pin: Pin) -> list[Bound]:
    """The bounds that cannot give way. conda takes another build of a package, unless the user has pinned it."""
    bounds = [bound for bound in _against(setup, pin) if bound.set_by not in MKL_COMPANIONS]
    if installer.project and installer.project.name != "pixi":  # one lock has to serve every system
        elsewhere = (bound for bound in setup.bounds_on(pin.name, here=False) if not bound.is_for_an_extra)
        bounds += [bound for bound in elsewhere if not bound.allows(pin.version or "")]
    if installer.kind != "conda":
        return bounds
    return [bound for bound in bounds if not bound.set_by or _is_held(setup, bound.set_by)]


def _is_held(setup: Setup, package: str) -> bool:
    """Whether a pin of the user's leaves the solver only one build of it."""
    return any(not bound.set_by and bound.is_one_build for bound in setup.bounds_on(package))


def _setters(bounds: Iterable[Bound]) -> set[str | None]:
    return {bound.set_by for bound in bounds}


def _origin(bound: Bound) -> str:
    if bound.set_by:
        return f"{bound.set_by}, which asks for {bound.name} {bound.versions}"
    return f"your pin `{bound.name} {bound.versions}` in conda-meta/pinned"


def install_and_reach(
    setup: Setup, candidates: Sequence[Release], files: Sequence[Library], instead_of: Library | None = None
) -> list[Fix | None]:
    """Install into the environment; then, in case the files do not look there, that and a way to it."""
    plain = pin(setup, candidates, instead_of)
    if not (plain and plain.actions and setup.library_folder):
        return [plain]
    return [plain, *(plain.then(way) for way in search_path.reach(setup, files, setup.library_folder))]


def install_beside(setup: Setup, candidates: Sequence[Release], files: Sequence[Library]) -> list[Fix | None]:
    """A release in a folder of its own, which leaves the installed one to those that need it."""
    release = next((release for release in candidates if "pypi" in release.pins), None)
    if not (release and setup.pip):
        return []
    if release.product in setup.installed and any(setup.is_in_conda(file.path) for file in files):
        return []  # conda's NumPy loads the installed one, so the process would have two
    action = Install(
        setup.pip.unrecorded(),
        (Pin(*release.pins["pypi"]),),
        into=search_path.own_prefix(setup, f"{release.product}-{release.version}"),
    )
    beside = fix(f"install {release} beside what is there", action)
    return [beside.then(way) for way in search_path.reach(setup, files, f"{action.destination}/lib")]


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
    offers = ((installer, pins_in(names, installer.registry, setup.distribution)) for installer in installers)
    return [Install(installer, found) for installer, found in offers if found]


def described(setup: Setup, action: Install) -> Fix:
    installer = action.installer
    summary = f"install {' '.join(map(installer.spell, action.pins))}"
    if not setup.is_seen:
        summary += f" on {_SYSTEMS[installer.kind]}" if installer.is_system else f" with {installer.kind}"
    return fix(summary + caveat(action.pins), action)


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
    if not owner:
        return None
    action = Upgrade(owner.installer, owner.pin.name, if_present=owner.pin.version is None)
    return fix(f"upgrade {owner.pin.name} {why}".strip(), action)


def matching_headers(setup: Setup, name: str) -> Install | None:
    """The headers of the MKL or oneDNN that the environment has, at that very version."""
    product = product_for_development(name)
    owner = next((owner for package, owner in setup.installed.items() if package.startswith(product)), None)
    if owner and product == "mkl":
        return Install(owner.installer, (Pin(MKL_HEADERS, owner.pin.version),))
    if owner and product == "onednn" and owner.installer.registry == "pypi":  # conda's comes with its headers
        return Install(owner.installer, (Pin(owner.pin.name.replace("onednn", "onednn-devel"), owner.pin.version),))
    return None

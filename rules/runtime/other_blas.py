"""MKL was expected, but the program's linear algebra goes to another BLAS.

Having MKL installed is not enough. In conda the build of `libblas` decides; NumPy and SciPy from PyPI carry an OpenBLAS
of their own; and a program calls whichever library it is linked to first, or has preloaded.

Choose conda's MKL variant, or link the caller to `libmkl_rt`. `mkldoctor bench` shows whether that pays on this CPU.
"""

from collections.abc import Iterator

from mkldoctor.actions.base import Action
from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.actions.variables import SetVariable
from mkldoctor.atlas import mkl
from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.packages import ANACONDA_MKL_BLAS, CONDA_MKL_BLAS, MKL_DEVELOPMENT, Pin
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.discovery.facts import Library, Owner, Setup
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.rules.fixes import installs, search_path
from mkldoctor.rules.fixes.relink import link_to
from mkldoctor.runtime.facts import OtherBlas, UnmetExpectation
from mkldoctor.text import listed

rule = Rule(__name__)
_BUILT_WITH_MESON = ("numpy", "scipy")


@rule.on(UnmetExpectation)
def in_its_place(fact: UnmetExpectation) -> Finding | None:
    if (fact.usage and fact.usage.calls) or (fact.is_loaded and fact.capture_gap):
        return None
    suspects = [other for other in fact.other_blas if _preloads(fact, other)] or [
        other
        for other in fact.other_blas
        if not fact.context.frameworks or _serves_a_framework(fact, other)  # the one inside NumPy is then a bystander
    ]
    if not suspects:
        return None
    blas = suspects[0]
    callers = listed(
        list(dict.fromkeys(library.owner.pin.name if library.owner else library.name for library in blas.callers))
    )
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: {blas.library.title} does the linear algebra{f' of {callers}' if callers else ''}",
        evidence=[
            Evidence.wrong(f"{blas.library} is loaded" + (", through LD_PRELOAD" if _preloads(fact, blas) else "")),
            f"conda's {_spelled(blas.chosen_by)} selects it"
            if blas.chosen_by and _is_from_conda(blas.library)
            else None,
            *fact.where_loaded,
            f"{fact.spare_mkl} is installed, but not loaded" if fact.spare_mkl and not fact.is_loaded else None,
        ],
        fixes=_fixes(fact, blas),
    )


def _fixes(fact: UnmetExpectation, blas: OtherBlas) -> Iterator[Fix | None]:
    setup = fact.context.setup
    if entries := _preloads(fact, blas):
        yield fix("stop preloading it", search_path.take_out(setup, "LD_PRELOAD", entries))
        return
    owners = list(dict.fromkeys(library.owner for library in blas.callers if library.owner))
    wheels = [owner for owner in owners if owner.installer.registry == "pypi" and owner.pin.name in _BUILT_WITH_MESON]
    if setup.conda and (wheels or _is_from_conda(blas.library)):
        yield _conda_variant(setup.conda, blas.chosen_by, [] if _is_from_conda(blas.library) else wheels)
    elif wheels and (obstacle := wheels[0].installer.obstacle) and wheels[0].installer.refuses:
        yield fix(f"build {listed([owner.pin.name for owner in wheels])} on MKL ({obstacle.reason})")
    elif wheels:
        yield _rebuilt(fact, wheels[0].installer, [owner.pin for owner in wheels])
    else:
        yield from _relinked(fact, blas)


def _conda_variant(conda: Installer, chooser: Owner | None, wheels: list[Owner]) -> Fix:
    if chooser and chooser.pin.name == "libblas":
        variant = CONDA_MKL_BLAS._replace(version=chooser.pin.version)
    else:
        variant = ANACONDA_MKL_BLAS if "defaults" in conda.source else CONDA_MKL_BLAS
    names = tuple(owner.pin.name for owner in wheels)
    switch = Install(chooser.installer if chooser else conda, (variant, *(owner.pin for owner in wheels)))
    if not wheels:
        return fix("switch the environment's BLAS to MKL", switch)
    return fix(f"take {listed(names)} from conda, on MKL", Uninstall(wheels[0].installer, names), switch)


def _rebuilt(fact: UnmetExpectation, installer: Installer, pins: list[Pin]) -> Fix:
    """Their OpenBLAS has renamed symbols, so preloading MKL cannot replace it."""
    prefix, present = fact.context.setup.prefix, fact.context.setup.installed.get("mkl")
    sources = [word for pin in pins for word in ("--no-binary", pin.name)]
    options = ["-Csetup-args=-Dblas=mkl-sdl", "-Csetup-args=-Dlapack=mkl-sdl"]
    variables = {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LDFLAGS": f"-Wl,-rpath,{prefix}/lib"}
    return fix(
        f"build {listed([pin.name for pin in pins])} on MKL (PyPI has no such wheel; needs compilers and some minutes)",
        Install(installer, (Pin(MKL_DEVELOPMENT, present and present.pin.version),)),
        Install(installer, tuple(pins), again=True, options=(*sources, *options), variables=tuple(variables.items())),
    )


def _relinked(fact: UnmetExpectation, blas: OtherBlas) -> Iterator[Fix | None]:
    setup, command = fact.context.setup, fact.context.command
    dispatcher, before = (fact.spare_mkl, ()) if fact.spare_mkl else _mkl_to_install(setup)
    if dispatcher and (own := [library for library in blas.callers if not library.owner]):
        yield link_to(
            setup, own, dispatcher, [name for library in own for name in library.needed if _is_blas(name)], before
        )
    if dispatcher and command:
        yield fix(
            "preload MKL, for this command only", *before, SetVariable("LD_PRELOAD", dispatcher.path, only_for=command)
        )
    yield fix("rebuild it with -lmkl_rt in place of the other BLAS")


def _mkl_to_install(setup: Setup) -> tuple[Library | None, tuple[Action, ...]]:
    registry = setup.installer and setup.installer.registry
    release = next((other for other in installs.sufficient("mkl") if registry in other.pins), None)
    if not (release and setup.activate_script and (installed := installs.pin(setup, [release])) and installed.actions):
        return None, ()
    name = next(name for name in release.files if stem(name) == mkl.RT)
    return Library(f"{setup.library_folder}/{name}"), installed.actions


def _preloads(fact: UnmetExpectation, blas: OtherBlas) -> list[str]:
    entries = search_path.preloads(fact.context.setup)
    return [entry for entry in entries if (product := product_of(entry)) and product == blas.library.product]


def _serves_a_framework(fact: UnmetExpectation, blas: OtherBlas) -> bool:
    return any(caller.owner in fact.context.frameworks.values() for caller in blas.callers)


def _is_from_conda(library: Library) -> bool:
    return bool(library.owner and library.owner.installer.kind == "conda")


def _is_blas(name: str) -> bool:
    product = product_of(name)
    return bool(product and product.family == "blas")


def _spelled(owner: Owner) -> str:
    return owner.installer.spell(owner.pin)

"""Fixes that make BAD like GOOD in one respect.

Either may be a stranger's snapshot. So a value goes into a command only if it has the plain form of its kind, and a
snapshot cannot have a library preloaded, a file moved, or an unknown package installed that is not there already.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from mkldoctor.actions.files import Command
from mkldoctor.actions.packages import Install
from mkldoctor.atlas.installers import CONDA_BLAS_SWITCHES, MKL_COMPANIONS, Installer
from mkldoctor.atlas.packages import CONDA_GNU_OPENMP, INTEL_OPENMP, MKL, Pin
from mkldoctor.errors import unhandled
from mkldoctor.finding import Fix, fix
from mkldoctor.rules.fixes import search_path
from mkldoctor.snapshot.causes import (
    Cause,
    ChangedFile,
    ChangedMachine,
    ChangedPackage,
    ChangedPathEntry,
    ChangedVariable,
)
from mkldoctor.snapshot.facts import Contrast, Side
from mkldoctor.snapshot.model import RecordedPackage
from mkldoctor.text import listed

_SWITCHES = (*CONDA_BLAS_SWITCHES, CONDA_GNU_OPENMP.name)  # whose build chooses an implementation
_IN_BOTH_REGISTRIES = (MKL, *MKL_COMPANIONS, "mkl-service", INTEL_OPENMP, "tbb", "numpy", "scipy")
_ONLY_IN_CONDA = (*_SWITCHES, "libopenblas", "llvm-openmp", "libgomp")
_PACKAGE_NAME = re.compile(r"\w[\w-]*", re.A)
_RELEASE = re.compile(r"(?!.*\.(whl|zip|tar|tgz|conda))[0-9][\w.!+]*", re.A | re.I)  # or it is taken for a file
_BUILD = re.compile(r"[\w+]*", re.A)
_SETTING = re.compile(r"[\w,.:=@{}\[\] +-]{0,200}", re.A)  # no path


def undo(fact: Contrast, cause: Cause) -> Fix:
    match cause:
        case ChangedVariable():
            return set_variables(fact, [cause])
        case ChangedPathEntry():
            return _mend_path(fact, cause)
        case ChangedFile():
            return _put_back(fact, cause)
        case ChangedPackage():
            return _install(fact, cause)
        case ChangedMachine(_, good, _):
            return fix(f"run it on a machine or in an image with {good}, or build it for this one")
    raise unhandled(cause)


def set_variables(fact: Contrast, variables: Iterable[ChangedVariable]) -> Fix:
    values = {variable.name: variable.good for variable in variables}
    steps = [f"unset {name}" if value is None else f"set {name} to {value}" for name, value in values.items()]
    summary = f"{listed(steps, limit=len(steps))}, as in {fact.good.name}"
    if not all(_SETTING.fullmatch(value or "") for value in values.values()):
        return fix(summary)
    return fix(summary, *(fact.bad.setup.export(name, value) for name, value in values.items()))


def _mend_path(fact: Contrast, cause: ChangedPathEntry) -> Fix:
    setup = fact.bad.setup
    if cause.is_surplus:
        return fix(
            f"take {cause.entry} off {cause.variable}", search_path.take_out(setup, cause.variable, [cause.entry])
        )
    summary = f"put {cause.entry} first on {cause.variable}, as in {fact.good.name}"
    if cause.variable == "LD_PRELOAD" or not cause.entry.startswith("/"):
        return fix(summary)
    return fix(summary, search_path.put_first(setup, cause.entry))


def _put_back(fact: Contrast, cause: ChangedFile) -> Fix:
    good, bad = cause.library
    if cause.is_stray and bad:
        move = [Command(("mv", bad.path, f"{bad.path}.stray"))] if fact.bad.setup.is_seen else []
        return fix(f"set the stray {bad.path} aside", *move)
    owner = fact.bad.owner(cause.package)
    if owner and _is_plain(owner.pin):
        is_trusted = fact.bad.setup.is_seen or _is_well_known(cause.package, owner.installer)
        action = Install(owner.installer, (owner.pin,), again=True, if_present=not is_trusted)
        return fix(f"put back the files of {cause.package}", action)
    if not good:
        return fix(f"do without {bad}, as {fact.good.name} does")
    if good.package:
        return fix(f"install {good.package} as {fact.good.name} has it, with {good}")
    return fix(f"copy or mount {good.path} as {fact.good.name} has it")


def _install(fact: Contrast, cause: ChangedPackage) -> Fix:
    wanted = cause.good
    summary = f"install {wanted}, as in {fact.good.name}"
    installer = _installer(fact.bad, wanted)
    present = fact.bad.snapshot.packages.get(wanted.name)
    if not (installer and _is_plain(Pin(wanted.name, wanted.version, wanted.build))):
        return fix(summary)
    is_trusted = fact.good.setup.is_seen or _is_well_known(wanted.name, installer)
    if not (present or is_trusted):
        return fix(summary)
    pin = Pin(wanted.name, wanted.version, _build(wanted, present) if installer.kind == "conda" else "")
    # Each companion requires its own version of MKL.
    companions = [name for name in MKL_COMPANIONS if wanted.name == MKL and name in fact.bad.snapshot.packages]
    action = Install(
        installer,
        (pin, *(Pin(name, wanted.version) for name in companions), *_switched_to(fact, cause, installer)),
        within=f"=={wanted.version}" if installer.pin_file and not pin.build else "",
        if_present=not (is_trusted or fact.bad.setup.is_seen),
    )
    return fix(summary, action)


def _switched_to(fact: Contrast, cause: ChangedPackage, installer: Installer) -> list[Pin]:
    """GOOD's release of the library behind one of conda's switches, which alone would bring the newest."""
    library = cause.library and cause.library.good
    package = fact.good.snapshot.packages.get(library.package) if library else None
    if not package or cause.good.name not in _SWITCHES or package.name in _SWITCHES:
        return []
    pin = Pin(package.name, package.version)
    return [pin] if _is_plain(pin) and _is_well_known(pin.name, installer) else []


def _installer(bad: Side, wanted: RecordedPackage) -> Installer | None:
    """Whichever put the package there; for a new one, that of the registry where GOOD has it from."""
    if owner := bad.owner(wanted.name):
        return owner.installer
    if wanted.registry == "conda" and not bad.setup.conda:
        return bad.setup.pip if wanted.name in _IN_BOTH_REGISTRIES else None
    return bad.setup.conda if wanted.registry == "conda" else bad.setup.pip


def _build(wanted: RecordedPackage, present: RecordedPackage | None) -> str:
    """Only as much of it as makes the difference, since it is also pinned."""
    if wanted.name in _SWITCHES:
        return "*" + wanted.build.rpartition("_")[2] if wanted.build else ""
    return wanted.build if present and present.version == wanted.version else ""


def _is_plain(pin: Pin) -> bool:
    """No option, address or file can pass for it."""
    return all(map(re.fullmatch, (_PACKAGE_NAME, _RELEASE, _BUILD), (pin.name, pin.version or "", pin.build)))


def _is_well_known(package: str, installer: Installer) -> bool:
    return package in _IN_BOTH_REGISTRIES or (installer.kind == "conda" and package in _ONLY_IN_CONDA)

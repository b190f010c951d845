"""A wheel was built for another Python, processor, system or C library.

pip says `NAME.whl is not a supported wheel on this platform`, or `requires a different Python`. The last three parts of
a wheel's name say what it needs: `cp311-cp311-manylinux_2_28_x86_64` is CPython 3.11 on x86-64 with glibc 2.28 or
later.

Get the build for this machine, or change the base image. MKL exists only for x86 with glibc, so on Arm and on Alpine
use a package's OpenBLAS build.
"""

from mkldoctor.actions.packages import Install
from mkldoctor.atlas.packages import Pin
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.install.facts import IncompatibleWheel
from mkldoctor.rules import cautions

rule = Rule(__name__)

NO_RENAMING = "Renaming the wheel only gets it past the installer: the code inside stays the same."


@rule.on(IncompatibleWheel)
def refused(fact: IncompatibleWheel) -> Finding:
    return rule.finding(
        fact,
        f"{fact.pin.name} {fact.pin.version} will not install: its wheel is for {fact.made_for}, and this is "
        f"{fact.here}",
        evidence=[
            Evidence.wrong(f"{fact.path}: {fact.stated_by}"),
            Evidence.right(f"{fact.fitting} fits") if fact.fitting else None,
        ],
        fixes=[_other_build(fact), fix(_other_machine(fact))],
        cautions=[NO_RENAMING, *([cautions.NO_NEW_GLIBC] if fact.differs_in == "glibc" else [])],
    )


def _other_build(fact: IncompatibleWheel) -> Fix | None:
    if not fact.installer:
        return None
    if fact.fitting:
        return fix("install the wheel beside it instead", Install(fact.installer, (Pin(fact.fitting),)))
    # Every build of one version has the same Requires-Python.
    pin = Pin(fact.pin.name) if "Requires-Python" in fact.stated_by else fact.pin
    return fix(
        f"if {pin.name} is on your index, let the installer pick its build for this machine instead",
        Install(fact.installer, (pin,)),
    )


def _other_machine(fact: IncompatibleWheel) -> str:
    if fact.differs_in in ("system", "processor"):
        return f"build {fact.pin.name} for {fact.here}"
    return f"use an environment or base image with {fact.made_for}, or build {fact.pin.name} here"

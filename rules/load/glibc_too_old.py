"""A binary was built for a newer glibc than this system has.

The loader says ``version `GLIBC_2.28' not found``. glibc is the one library that an environment cannot bring along.

Use a newer system or base image, or an older release of the package, or build it here.
"""

from mkldoctor.actions.packages import Install
from mkldoctor.atlas.packages import Pin
from mkldoctor.atlas.products import product_of
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import MissingSymbolVersions
from mkldoctor.logs.messages.missing_symbol import VersionNotFound
from mkldoctor.rules import cautions
from mkldoctor.text import version_key

rule = Rule(__name__)


@rule.on(MissingSymbolVersions)
def built_for_newer(fact: MissingSymbolVersions) -> Finding | None:
    if not (wanted := [version for version in fact.lacking if version.startswith("GLIBC_")]):
        return None
    newest, file = max(wanted, key=version_key), fact.needed_by[0]
    owner = file.owner if file.owner and not file.owner.installer.is_system else None
    return rule.finding(
        fact,
        f"{fact.headline}: {file.name} needs {newest}, and this system has {fact.libc}",
        evidence=[f"{fact.requesters_need} {newest}", f"it comes from {owner}" if owner else None],
        fixes=[
            owner
            and fix(
                f"let the installer pick a build of {owner.pin.name} for this system",
                Install(owner.installer, (Pin(owner.pin.name),), again=True),
            ),
            fix(
                f"use a system or base image with {newest.replace('GLIBC_', 'glibc ')} or later, or build {file.name} "
                "here"
            ),
        ],
        cautions=[cautions.NO_NEW_GLIBC],
    )


@rule.on(VersionNotFound)
def said_to_be_newer(fact: VersionNotFound) -> Finding | None:
    product = product_of(fact.library)
    if not (product and product.key == "glibc"):
        return None
    newest = max(fact.versions, key=version_key)
    return rule.finding(
        fact,
        f"{fact.who} needs {newest}, and this system's glibc is older",
        evidence=[Evidence.check_by("ldd --version", "shows the one that it has")],
        fixes=[
            fix(f"use a system or base image with {newest.replace('GLIBC_', 'glibc ')} or later"),
            fix(f"install an older release of {fact.package or fact.who}, or rebuild it on this system"),
        ],
        cautions=[cautions.NO_NEW_GLIBC],
    )

"""Two packages installed the same library, so one overwrote the other.

`mxnet` over `mxnet-mkl` silently turns MKL-DNN off. pip's `mkl` over conda's works until either is upgraded or removed,
which takes the other's files along. It is an error when the copy that won lacks something that is needed.

Remove the one that is not wanted, then reinstall the other, since removing either deletes the shared files.
"""

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.discovery.facts import Owner
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, Likelihood, fix
from mkldoctor.load.facts import PackageOverlap, WrongCopy
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(PackageOverlap)
def same_files(fact: PackageOverlap) -> Finding:
    from_conda = next((owner for owner in fact.owners if owner.installer.kind == "conda"), None)
    kept = from_conda or fact.with_math or fact.on_disk or fact.owners[0]
    is_off = fact.with_math and fact.on_disk and fact.on_disk != fact.with_math
    return rule.finding(
        fact,
        f"{listed([str(owner) for owner in fact.owners])} overwrite each other's libraries"
        + (", and the build without MKL or oneDNN is the one in use" if is_off else ""),
        evidence=[
            f"both list {listed(fact.paths, limit=2)}",
            f"the copy on disk is that of {fact.on_disk}" if fact.on_disk else None,
        ],
        fixes=[_keep_only(fact, kept)],
        severity="warning",
    )


@rule.on(WrongCopy)
def overwritten_by_a_lesser_copy(fact: WrongCopy) -> Finding | None:
    if not (fact.overlap and fact.loaded):
        return None
    winner = fact.overlap.on_disk
    losers = [owner for owner in fact.overlap.owners if owner != winner]
    kept = fact.needed_by[0].owner if fact.needed_by[0].owner in losers else None
    kept = kept or losers[0]
    return rule.finding(
        fact,
        f"{fact.headline}: {winner} overwrote the {fact.loaded.name} of {kept}, and its copy lacks {fact.lacking[0]}",
        evidence=[fact.need, f"both list {listed(fact.overlap.paths, limit=2)}"],
        fixes=[_keep_only(fact.overlap, kept)],
        likelihood=Likelihood.HIGH,
    )


def _keep_only(overlap: PackageOverlap, kept: Owner) -> Fix:
    removals = [Uninstall(owner.installer, (owner.pin.name,)) for owner in overlap.owners if owner != kept]
    return fix(f"keep only {kept}", *removals, Install(kept.installer, (kept.pin,), again=True))

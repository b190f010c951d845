"""Two packages installed the same library, so one overwrote the other.

`mxnet` over `mxnet-mkl` silently turns MKL-DNN off. pip's `mkl` over conda's works until either is upgraded or removed,
which takes the other's files along.

Remove the one that is not wanted, then reinstall the other, since removing either deletes the shared files.
"""

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import PackageOverlap
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(PackageOverlap)
def same_files(fact: PackageOverlap) -> Finding:
    from_conda = next((owner for owner in fact.owners if owner.installer.kind == "conda"), None)
    kept = from_conda or fact.with_math or fact.on_disk or fact.owners[0]
    others = [owner for owner in fact.owners if owner != kept]
    is_off = fact.with_math and fact.on_disk and fact.on_disk != fact.with_math
    removals = [Uninstall(owner.installer, (owner.pin.name,)) for owner in others]
    return rule.finding(
        fact,
        f"{listed([str(owner) for owner in fact.owners])} overwrite each other's libraries"
        + (", and the build without MKL or oneDNN is the one in use" if is_off else ""),
        evidence=[
            f"both list {listed(fact.paths, limit=2)}",
            f"the copy on disk is that of {fact.on_disk}" if fact.on_disk else None,
        ],
        fixes=[fix(f"keep only {kept}", *removals, Install(kept.installer, (kept.pin,), again=True))],
        severity="warning",
    )

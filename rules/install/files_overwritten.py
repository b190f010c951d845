"""An install would write over files that belong to another package.

pip and uv do this without a word. The other package then runs a mix of two builds, and removing either deletes files
that both need. It is a warning where one of the files is linked to MKL, oneDNN, BLAS or OpenMP, and a notice otherwise.

Such packages are usually variants of one another, such as a CPU and a GPU build. Keep one.
"""

from mkldoctor.actions.packages import Uninstall
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.install.facts import OverwrittenFiles
from mkldoctor.text import counted, listed

rule = Rule(__name__)


@rule.on(OverwrittenFiles)
def same_paths(fact: OverwrittenFiles) -> Finding:
    newcomer, owner = fact.newcomer, fact.owner
    return rule.finding(
        fact,
        f"{newcomer.name} {newcomer.version} would overwrite {counted(len(fact.paths), 'file')} of {owner}",
        evidence=[f"both have {listed(fact.paths, limit=2)}, with different contents"],
        fixes=[
            fix(f"keep only {newcomer.name}", Uninstall(owner.installer, (owner.pin.name,))),
            fix(f"keep only {owner.pin.name}: leave {newcomer.name} out of the install"),
        ],
    )

"""`-qmkl` or `-mkl` is given to a compiler that is not Intel's.

The option stands for MKL's header folder, its three layers and a threading runtime. GCC and Clang do not know it, and
MPI wrappers such as `mpif90` usually run GCC.

Spell those out. `mkldoctor flags` prints them for any compiler.
"""

from mkldoctor.atlas import mkl
from mkldoctor.atlas.packages import MKL_DEVELOPMENT
from mkldoctor.build.facts import MklStandIn
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change

rule = Rule(__name__)


@rule.on(MklStandIn)
def spelled_out(fact: MklStandIn) -> Finding | None:
    if fact.kind != "option":
        return None
    sdk, install = (fact.sdk, BuildEdit()) if fact.sdk else sdks.offer(fact.build.setup, None)
    choice, runtime = _meant_by(fact)
    edit = sdk and sdks.standing_in(fact, sdk, choice, runtime)
    if edit and fact.what.partition("=")[0].endswith("-ilp64"):
        edit += BuildEdit(compile_flags=("-DMKL_ILP64",))
    summary = f"{'install and name' if install.before else 'name'} MKL's own files in its place"
    return rule.finding(
        fact,
        f"{fact.link.line.driver} does not know {fact.what}, with which Intel's compilers link MKL",
        evidence=[fact.sdk and Evidence.right(f"{fact.sdk.root} holds {fact.sdk.title}")],
        fixes=[
            change(fact.build, summary, edit and install + edit),
            fix(f"replace it with what `mkldoctor flags` prints{'' if sdk else f', once {MKL_DEVELOPMENT} is there'}"),
        ],
    )


def _meant_by(fact: MklStandIn) -> tuple[MklChoice, tuple[str, ...]]:
    """The layers, and the flag for their runtime."""
    link = fact.link
    name, _, mode = fact.what.partition("=")
    choice = MklChoice.suiting(link._replace(implied=frozenset(filter(None, [link.flag_runtime]))))
    choice = choice._replace(ilp64=choice.ilp64 or name.endswith("-ilp64"))
    if mode in ("sequential", "cluster"):
        return choice._replace(threading=mkl.SEQUENTIAL, mpi=link.mpi if mode == "cluster" else None), ()
    if link.compiler == "gnu" and choice.threading == mkl.SEQUENTIAL:
        return choice._replace(threading=mkl.GNU_THREAD), (mkl.GNU_OPENMP.link_flag,)
    return choice, ()

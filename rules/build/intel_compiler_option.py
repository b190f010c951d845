"""`-qmkl` or `-mkl` is given to a compiler that is not Intel's.

The option stands for MKL's header folder, its three layers and a threading runtime. GCC and Clang do not know it, and
MPI wrappers such as `mpif90` usually run GCC.

Spell those out. `mkldoctor flags` prints them for any compiler. The fix also translates the options that usually come
with it, such as `-qopenmp`, `-i8` and `-xHost`.
"""

from mkldoctor.atlas import mkl
from mkldoctor.atlas.packages import MKL_DEVELOPMENT
from mkldoctor.build.facts import MklStandIn
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change
from mkldoctor.text import listed

rule = Rule(__name__)
# What GCC and Clang call Intel's other options.
_SPELLINGS = {
    "-qopenmp": ("-fopenmp",),
    "-fiopenmp": ("-fopenmp",),
    "-qopenmp-simd": ("-fopenmp-simd",),
    "-i8": ("-fdefault-integer-8",),
    "-r8": ("-fdefault-real-8", "-fdefault-double-8"),
    "-fpp": ("-cpp",),
    "-xHost": ("-march=native",),
    "-xhost": ("-march=native",),
    "-ipo": ("-flto",),
    "-traceback": (),
    "-static-intel": (),
    "-shared-intel": (),
}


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
    if edit and (others := {word: _SPELLINGS[word] for word in fact.link.line.argv if word in _SPELLINGS}):
        edit += BuildEdit(swaps=others)
        summary += f", and translate {listed(list(others))}"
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
    choice = MklChoice.suiting(link)
    choice = choice._replace(ilp64=choice.ilp64 or name.endswith("-ilp64"), threading=mkl.SEQUENTIAL)
    if mode in ("sequential", "cluster"):
        return choice._replace(mpi=link.mpi if mode == "cluster" else None), ()
    named = {library.stem for library in link.of_family("openmp")}
    if named & set(mkl.KMP_STEMS) or (link.compiler != "gnu" and link.flag_runtime in mkl.KMP_STEMS):
        return choice._replace(threading=mkl.INTEL_THREAD), ()
    if link.compiler == "gnu" or "libgomp" in (*named, link.flag_runtime):
        has_runtime = named or link.line.openmp_flag
        return choice._replace(threading=mkl.GNU_THREAD), () if has_runtime else (mkl.GNU_OPENMP.link_flag,)
    if fact.intel_openmp:
        return choice._replace(threading=mkl.INTEL_THREAD), (fact.intel_openmp,)
    return choice, ()

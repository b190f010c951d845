"""MKL's BLACS for one MPI is linked to another MPI.

Open MPI's handles are pointers, and those of Intel MPI and MPICH are integers. The functions have the same names, so
either BLACS links cleanly, and the wrong one crashes in the first ScaLAPACK or BLACS call.

Link `mkl_blacs_openmpi_lp64` under Open MPI, and `mkl_blacs_intelmpi_lp64` under Intel MPI, MPICH and MVAPICH.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change_or_advise

rule = Rule(__name__)


@rule.on(MathLink)
def of_another_mpi(fact: MathLink) -> Finding | None:
    link = fact.link
    blacs = next((library for library in link.inputs if mkl.is_blacs(library.stem)), None)  # the first one answers
    if not (blacs and link.mpi) or blacs in fact.dropped:
        return None
    made_for = mkl.mpi_of_blacs(blacs.stem)
    if not made_for or made_for == link.mpi:
        return None
    right = mkl.blacs(link.mpi, mkl.is_ilp64(blacs.stem))
    return rule.finding(
        fact,
        f"{link.name} will crash in BLACS: {blacs.stem[3:]} is for {mkl.MPI_TITLES[made_for]}, "
        f"and the line uses {mkl.MPI_TITLES[link.mpi]}",
        evidence=[build_evidence.math_libraries(link), "The two pass MPI's handles in different ways."],
        fixes=[
            change_or_advise(
                fact.build, f"link {right[3:]}", BuildEdit(swaps={blacs.word: (sdks.sibling(blacs, right),)})
            )
        ],
        subject="blacs",
    )

"""The build wants FFTW, `-llapack`, `-lscalapack` or `use lapack95`, and here only MKL has that.

MKL holds BLAS, LAPACK, ScaLAPACK and FFTW 3's functions, and `fftw3.h` in `include/fftw`. It has no
files under those libraries' names. Its Fortran 95 modules and archives are compiled by Intel Fortran: gfortran cannot
read the modules, and passes arrays to the archives in another way.

Link MKL in their place. For `lapack95` under gfortran, call the Fortran 77 routines, or build the interface from the
sources that oneAPI has in `share/mkl/interfaces`.
"""

from mkldoctor.build.facts import MklStandIn
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import change

rule = Rule(__name__)
_TITLES = {"fftw": "FFTW", "blas": "BLAS and LAPACK"}


@rule.on(MklStandIn)
def under_another_name(fact: MklStandIn) -> Finding | None:
    if fact.kind not in _TITLES or not fact.sdk:
        return None
    title, sdk, choice = _TITLES[fact.kind], fact.sdk, MklChoice.suiting(fact.link)
    if fact.with_scalapack:
        title, choice = "ScaLAPACK" if fact.kind == "blas" else title, choice._replace(mpi=fact.link.mpi)
    return rule.finding(
        fact,
        f"{fact.link.line.driver} cannot find {fact.what}: the only {title} here is inside {sdk.title}",
        evidence=[Evidence.right(f"{sdk.root} holds {sdk.title}, which has the same functions")],
        fixes=[
            change(fact.build, f"use MKL's {title}", sdks.standing_in(fact, sdk, choice)),
            fix(f"install the development package of another {title}"),
        ],
    )


@rule.on(MklStandIn)
def fortran_95(fact: MklStandIn) -> Finding | None:
    if fact.kind != "fortran95":
        return None
    link, sdk = fact.link, fact.sdk
    if link.compiler != "intel":
        return rule.finding(
            fact,
            f"{fact.what} is of MKL's Fortran 95 interface, which comes compiled only for Intel Fortran",
            evidence=[fact.include and Evidence.wrong(f"{link.line.driver} cannot read the modules in {fact.include}")],
            fixes=[
                fix("call the Fortran 77 routines, such as dgesv for gesv, which MKL has for every compiler"),
                fix(
                    f"build share/mkl/interfaces/lapack95 of a oneAPI install with FC={link.line.driver}, and link that"
                ),
            ],
        )
    choice = MklChoice.suiting(link)._replace(ilp64=link.wants_ilp64, fortran95=True)
    edit = sdks.standing_in(fact, sdk, choice) if sdk and fact.include else None
    return rule.finding(
        fact,
        f"{fact.what} is of MKL's Fortran 95 interface, whose modules and archives must be named",
        fixes=[change(fact.build, "name them", edit) or fix("add what `mkldoctor flags --with lapack95` prints")],
    )

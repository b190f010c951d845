"""A gfortran program calls `zdotc` or one of its kin in MKL's interface layer for Intel Fortran.

The two compilers return a complex number in different ways, so `cdotc`, `cdotu`, `zdotc` and `zdotu` crash. Every other
call works, which hides the mistake. C code that passes a hidden result argument, and code compiled with `-ff2c`, are
right as they are. So this is an error only where the program's symbols and debugging information rule those out.

Link `libmkl_gf_lp64` in place of `libmkl_intel_lp64`, or, behind `libmkl_rt`, add `GNU` to `MKL_INTERFACE_LAYER`.
"""

from dataclasses import replace

from mkldoctor.atlas import mkl
from mkldoctor.discovery.facts import Library
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.load.facts import FortranClash
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import installs, relink

rule = Rule(__name__)
_CONDITIONS = {
    "likely": "it was compiled without -ff2c, which only a build with -g records",
    "possible": "the call is in Fortran that was compiled without -ff2c; C code with a hidden result argument is right",
}


@rule.on(FortranClash)
def complex_result(fact: FortranClash) -> Finding:
    layer, setup = fact.layer, fact.setup
    value = "GNU,ILP64" if mkl.is_ilp64(layer.name) else "GNU,LP64"
    for_gfortran = Library(mkl.sibling(layer.path, mkl.interface_layer(gfortran=True, ilp64=mkl.is_ilp64(layer.name))))
    if fact.chosen_at_run_time:
        switch: Fix | None = fix("have MKL take gfortran's layer", setup.export("MKL_INTERFACE_LAYER", value))
    else:
        switch = relink.link_to(setup, fact.needed_by, for_gfortran, [layer.name])
    # Not every release has that layer. Where the installed one does, the model keeps the switch alone.
    release = installs.pin(setup, installs.sufficient("mkl", [for_gfortran.name]), layer) if layer.owner else None
    finding = rule.finding(
        fact,
        f"{fact.who} {'will' if fact.certainty == 'certain' else 'may'} crash at a complex dot product: "
        f"it has gfortran's code, and {layer.name} is for Intel Fortran",
        evidence=[f"{fact.requesters_need} libgfortran, and takes a complex result from {layer}"],
        fixes=[switch, release.then(switch, ", and ") if switch and release and release.actions else None],
    )
    finding = build_evidence.on_condition(finding, _CONDITIONS.get(fact.certainty))
    return replace(finding, severity="info", confidence="possible") if fact.certainty == "possible" else finding

"""`flags`: what do I write to build against the MKL that is here?"""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.build.compiler_identity import identify
from mkldoctor.build.mkl_flags import FlagsRequest, MklFlags
from mkldoctor.build.probe import NOT_ASKED_FOR, run_probe
from mkldoctor.errors import InputError, require_linux
from mkldoctor.fact import Collected
from mkldoctor.finding import Report
from mkldoctor.formats.flags import lenient_words
from mkldoctor.pipeline import judge
from mkldoctor.target import Target
from mkldoctor.verify.linker import without_patches


def flags(compiler: str | None, request: FlagsRequest, *, probing: bool = True) -> Report:
    """Flags that the probe has seen to fail are not given."""
    require_linux()
    target = Target.open().despite_a_broken_environment()
    if not (argv := lenient_words(_default_compiler(target, request) if compiler is None else compiler)):
        raise InputError("--compiler", "it names no program")
    advisor = MklFlags(target, identify(target, argv), request)
    found = advisor.flags()
    if not probing:
        return Report(details={"flags": found, "probe": NOT_ASKED_FOR})
    probe, cause = run_probe(advisor.plan(found), target)
    report = judge(Collected([cause] if cause else []), lambda findings, _: without_patches(findings))
    if report.count("error"):
        return report
    found = found._replace(tried="run" if probe.outcome == "right" else "link")
    return replace(report, details={"flags": found, "probe": probe})


def _default_compiler(target: Target, request: FlagsRequest) -> str:
    if "lapack95" in request.parts:
        return target.variables.get("FC") or ("ifx" if target.which("ifx") else "gfortran")
    if "scalapack" in request.parts:
        return "mpicc"
    return target.variables.get("CC") or ("gcc" if target.which("gcc") else "cc")

"""MKL's CPU kernel libraries are missing.

MKL picks `libmkl_avx512`, `libmkl_avx2` or `libmkl_def` for the CPU and opens it at the first call, beside
`libmkl_core`. Nothing links to these files, so PyInstaller, auditwheel and image slimming leave them out, and MKL stops
with `Cannot load libmkl_avx2.so or libmkl_def.so`. It may work on one CPU and fail on another.

Ship all the kernels of the same release beside `libmkl_core`.
"""

from mkldoctor.actions import Run
from mkldoctor.facts.load_messages import MklCannotLoad
from mkldoctor.facts.process import MissingKernels
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import advice, paths, pins, unseen
from mkldoctor.text import command_line, listed

rule = Rule(__name__)


@rule.on(MissingKernels)
def none_for_this_cpu(fact: MissingKernels) -> Finding:
    core = fact.needed_by[0]
    same = [
        release for release in pins.sufficient("mkl", [core.name]) if release.version.startswith(core.version or "?")
    ]
    copies = [Run(command_line(["cp", *fact.sources, f"{core.folder}/"]))] if fact.sources else []
    return rule.finding(
        fact,
        f"{fact.headline} at its first MKL call: {listed(fact.missing, most=2)} missing from {core.folder}",
        evidence=[
            f"{core} opens a kernel library for the CPU at run time",
            f"missing: {listed(fact.missing, most=12)}",
            f"{fact.lost_by} installed them" if fact.lost_by else None,
        ],
        fixes=[
            pins.reinstall(fact.lost_by),
            fix("copy the kernels of that release beside the core", *copies) if copies else None,
            *(
                fix(f"let MKL find them in {copy.folder}", paths.put_first(fact.setup, copy.folder))
                for copy in fact.complete
            ),
            *([] if fact.lost_by else pins.install_beside(fact.setup, same, [core])),
        ],
        cautions=[advice.NO_SYSTEM_COPY],
    )


@rule.on(MklCannotLoad)
def left_out(fact: MklCannotLoad) -> Finding | None:
    is_bundle = unseen.is_bundle(fact)
    if not (fact.wants_kernel or (fact.wants_layer and is_bundle)):
        return None
    wanted = fact.names[-1] if fact.names else "libmkl_def.so*"
    in_wheel = bool(fact.clues.search(r"\.libs/libmkl"))
    return rule.finding(
        fact,
        f"{listed(fact.names, conjunction='or') or 'the kernel for this CPU'} was left out when MKL was bundled or "
        "copied",
        evidence=[
            "MKL opens it at run time, so PyInstaller, auditwheel and image slimming miss it; some CPUs may still "
            "work.",
            unseen.tell(unseen.find("libmkl_*"), "shows a libmkl_core or libmkl_rt without it"),
        ],
        fixes=[
            fix("let MKL find it in a full installation of the same release", unseen.find_and_reach(fact, wanted)),
            unseen.upgrade(fact.clues, unseen.package_of(fact), "to a complete wheel", by_pip=True)
            if in_wheel
            else None,
            fix("ship every libmkl_*.so* of that release beside libmkl_core; in PyInstaller, with --add-binary"),
        ],
        cautions=[advice.NO_SYSTEM_COPY],
        likelihood=80 if is_bundle else 62,
    )

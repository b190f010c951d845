"""MKL's CPU kernel libraries are missing.

MKL picks `libmkl_avx512`, `libmkl_avx2` or `libmkl_def` for the CPU and opens it at the first call, beside
`libmkl_core`. Nothing links to these files, so PyInstaller, auditwheel and image slimming leave them out, and MKL stops
with `Cannot load libmkl_avx2.so or libmkl_def.so`. It may work on one CPU and fail on another. Vector math has
kernels of its own, `libmkl_vml_*`, and `MKL_CBWR` changes the choice: `COMPATIBLE` needs `libmkl_vml_cmpt`.

Ship all the kernels of the same release beside `libmkl_core`.
"""

from mkldoctor.actions.files import Command
from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, Likelihood, fix
from mkldoctor.load.bundle_facts import KernelsLeftOut
from mkldoctor.load.facts import MissingKernels
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks
from mkldoctor.rules.fixes import installs, search_path
from mkldoctor.text import listed, version_key

rule = Rule(__name__)


@rule.on(MissingKernels)
def none_for_this_cpu(fact: MissingKernels) -> Finding:
    core = fact.needed_by[0]
    same = [
        release
        for release in installs.sufficient("mkl", [core.name])
        if release.version.startswith(core.version or "?")
    ]
    copies = [Command(("cp", *fact.sources, f"{core.folder}/"))] if fact.sources else []
    return rule.finding(
        fact,
        f"{fact.headline} at its first MKL call: {listed(fact.missing, limit=2)} missing from {core.folder}",
        evidence=[
            f"{core} opens a kernel library for the CPU at run time",
            _chosen_by_branch(fact),
            f"missing: {listed(fact.missing, limit=12)}",
            f"{fact.lost_by} installed them" if fact.lost_by else None,
        ],
        fixes=[
            installs.reinstall(fact.lost_by),
            None if fact.lost_by else _without_that_core(fact),
            fix("copy the kernels of that release beside the core", *copies) if copies else None,
            *(
                fix(f"let MKL find them in {copy.folder}", search_path.put_first(fact.setup, copy.folder))
                for copy in fact.complete
            ),
            *([] if fact.lost_by else installs.install_beside(fact.setup, same, [core])),
            fix(f"ship every libmkl_*.so* of that release in {core.folder}, since each CPU takes another kernel"),
        ],
        cautions=[cautions.NO_SYSTEM_COPY],
    )


@rule.on(KernelsLeftOut)
def none_for_other_cpus(fact: KernelsLeftOut) -> Finding:
    outcome = f"fail on {listed(fact.fails_on)}" if fact.fails_on else f"be slow on {listed(fact.slow_on)}"
    return rule.finding(
        fact,
        f"{fact.app} will {outcome}: it lacks {listed(fact.names, limit=2)}",
        evidence=[
            f"{fact.core} opens a kernel library for the CPU at run time",
            f"on {listed(fact.slow_on)}, MKL falls back to its generic kernel" if fact.slow_on else None,
            f"missing: {listed(fact.names, limit=12)}",
        ],
    )


@rule.on(MklCannotLoad)
def left_out(fact: MklCannotLoad) -> Finding | None:
    is_bundle = fact.clues.has(Clue.BUNDLE)
    if not (fact.wants_kernel or (fact.wants_layer and is_bundle)):
        return None
    wanted = fact.names[-1] if fact.names else "libmkl_def.so*"
    in_wheel = fact.clues.has(Clue.MKL_IN_A_WHEEL)
    return rule.finding(
        fact,
        f"{listed(fact.names, conjunction='or') or 'the kernel for this CPU'} was left out when MKL was bundled or "
        "copied",
        evidence=[
            "MKL opens it at run time, so PyInstaller, auditwheel and image slimming miss it; some CPUs may still "
            "work.",
            checks.find("libmkl_*", "shows a libmkl_core or libmkl_rt without it"),
        ],
        fixes=[
            fix(
                "let MKL find it in a full installation of the same release", search_path.put_found_first(fact, wanted)
            ),
            installs.upgrade(installs.owner_of_module(fact.setup, fact.package, as_wheel=True), "to a complete wheel")
            if in_wheel
            else None,
            fix("ship every libmkl_*.so* of that release beside libmkl_core; in PyInstaller, with --add-binary"),
        ],
        cautions=[cautions.NO_SYSTEM_COPY],
        likelihood=Likelihood.HIGH if is_bundle else Likelihood.MEDIUM,
    )


def _without_that_core(fact: MissingKernels) -> Fix | None:
    """A lone core that is preloaded may stand in front of a whole MKL. The trial of the fix shows that."""
    core, setup = fact.needed_by[0], fact.setup
    if core.path not in search_path.preloads(setup):
        return None
    return fix(f"stop preloading {core.name}", search_path.take_out(setup, "LD_PRELOAD", [core.path]))


def _chosen_by_branch(fact: MissingKernels) -> str | None:
    variables, release = fact.setup.variables, version_key(fact.needed_by[0].version or "")
    if not (branch := mkl.branch_asked_for(variables, release)):
        return None
    kernels = [mkl.kernel_of_branch(branch, release, vector_math=vector_math) for vector_math in (False, True)]
    if stem(fact.missing[0]) not in kernels:
        return None
    return f"MKL_CBWR={variables['MKL_CBWR']} makes it open {fact.missing[0]} and no other"

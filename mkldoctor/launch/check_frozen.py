"""Will a PyInstaller app load here, and on other people's machines?"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from mkldoctor.actions.variables import SetVariable
from mkldoctor.atlas import mkl
from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.discovery.files import folder_files
from mkldoctor.finding import Evidence, Finding, Fix, Proof, Report, fix, merged
from mkldoctor.launch.frozen_app import FrozenApp, open_app
from mkldoctor.launch.spec_fix import SpecFix
from mkldoctor.load.bundle_facts import BorrowedLibraries, BundleGap, KernelsLeftOut
from mkldoctor.load.check import LoadCheck
from mkldoctor.load.mkl_dlopen import NoKernel
from mkldoctor.load.roots import Root
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.loader.outcomes import NotFound
from mkldoctor.pipeline import judge, judge_facts
from mkldoctor.sections import Checked
from mkldoctor.target import Target
from mkldoctor.target.packages import is_library_name
from mkldoctor.text import listed

# Those that are in use: whether each is Intel's, and the flags by which MKL picks its kernel.
_PROCESSORS = {
    "AMD processors": (False, set()),
    "Intel processors with AVX2": (True, {"avx2"}),
    "Intel processors with AVX-512": (True, {"avx2", "avx512f"}),
}
_MAX_ROUNDS = 5  # of adding what is missing: the core, the layers, their runtime, the kernels


def check_frozen(target: Target, path: str, *, tree: bool = False) -> Report:
    return check_app(target, open_app(target, path), tree=tree)


def check_app(target: Target, app: FrozenApp, *, tree: bool = False) -> Report:
    listing = folder_files(app.target, app.folder)
    libraries = [file for file in listing.files if is_library_name(file)]
    bootloader = Root(app.program, app.program, app.program, named=True)
    request = ScanRequest(libraries, roots=[bootloader], with_frameworks=True, first_extensions=FIRST_EXTENSIONS)
    check = LoadCheck(app.target, request)
    report = check.report(tree=tree)
    if not report.count("error"):
        report = merged([report, judge_facts(_gaps(app, check.scan))])
    if any(finding.severity != "info" for finding in report.findings):
        report = replace(report, findings=tuple(_with_fixes_for_the_app(target, app, check, report)))
    return merged([report, Report(unknown=tuple(listing.unknown))]).covering(Checked("frozen apps", 1))


def _gaps(app: FrozenApp, scan: Scan) -> Iterator[BundleGap]:
    # A run path may lead to the environment that built the app. Elsewhere it leads nowhere, and the app's copy loads.
    loaded = filter(is_math_library, scan.loaded_paths)
    own = {path: path if app.holds(path) else f"{app.folder}/{posixpath.basename(path)}" for path in loaded}
    if outside := [path for path, copy in own.items() if not scan.target.fs.is_file(copy)]:
        libraries = tuple(map(scan.describer.library, outside))
        yield BorrowedLibraries(app.program, tuple(library.name for library in libraries), libraries)
    elif core := next((path for path in own.values() if stem(path) == mkl.CORE), None):
        yield from _kernels_left_out(app, scan, core)


def _kernels_left_out(app: FrozenApp, scan: Scan, core: str) -> Iterator[KernelsLeftOut]:
    fs, folders = scan.target.fs, (posixpath.dirname(core), app.folder)
    held = {stem(name) for folder in folders for name in fs.names(folder) if name.endswith(mkl.suffix(core))}
    uses_vector_math = any(name.startswith("libmkl_vml_") for name in held)
    missing: list[str] = []
    fails_on: list[str] = []
    slow_on: list[str] = []
    for processors, (is_intel, flags) in _PROCESSORS.items():
        choices = [
            mkl.kernels_for(flags, is_intel=is_intel, vector_math=vector_math, variables=scan.target.variables)
            for vector_math in {False, uses_vector_math}
        ]
        if lacking := [kernels for kernels in choices if kernels[0] not in held]:
            missing += [kernels[0] + mkl.suffix(core) for kernels in lacking]
            (fails_on if any(map(held.isdisjoint, lacking)) else slow_on).append(processors)
    if missing:
        names = tuple(dict.fromkeys(missing))
        yield KernelsLeftOut(app.program, names, scan.describer.library(core), tuple(fails_on), tuple(slow_on))


def _with_fixes_for_the_app(target: Target, app: FrozenApp, check: LoadCheck, report: Report) -> Iterator[Finding]:
    """Installing or patching would change this machine, or this one build. MKL's own variables still serve."""
    spec = SpecFix(target, app)
    sources, remaining = _completed(app, check, spec)
    for finding in report.findings:
        if finding.severity == "info":
            yield replace(finding, fixes=())
            continue
        fixes = [option for option in finding.fixes if _only_sets_mkl_variables(option)]
        if sources and not (remaining and finding.key in remaining):
            proof: Proof | None = "model" if remaining == set() else None
            fixes = [*(one.proven_by(proof) if one.actions else one for one in spec.fixes(sources)), *fixes]
        elif absent := _absent(app, check.scan):
            fixes.append(
                fix(f"add {listed(absent)} to `binaries` in its spec file, from the release it was built with")
            )
        elif not fixes:
            fixes.append(fix("correct this in the environment that the app is built from, and build it again"))
        inside = Evidence(f"{app.program} is a PyInstaller app, and its own files are in {app.folder}")
        yield replace(finding, fixes=tuple(fixes)).with_evidence(inside)


def _completed(app: FrozenApp, check: LoadCheck, spec: SpecFix) -> tuple[dict[str, str], set[str] | None]:
    """The files to add, and the keys of the problems that are then left; None if that cannot be tried."""
    scan, sources = check.scan, dict[str, str]()
    for _ in range(_MAX_ROUNDS):
        if not (more := spec.sources(_absent(app, scan))).keys() - sources.keys():
            break
        sources |= more
        try:
            files = {f"{app.folder}/{name}": app.target.fs.host_path(path) for name, path in sources.items()}
        except OSError:  # they lie in a saved image
            return sources, None
        scan = check.scan.again(app.target.with_files(files))
    after = merged([judge(check.collected_on(scan.target)), judge_facts(_gaps(app, scan))]) if sources else Report()
    return sources, {finding.key for finding in after.findings if finding.severity != "info"}


def _absent(app: FrozenApp, scan: Scan) -> list[str]:
    names = [name for gap in _gaps(app, scan) for name in gap.names]
    for failure in (failure for run in scan.runs if not run.root.is_spare_layer for failure in run.failures):
        if isinstance(failure, NoKernel):
            names += failure.names
        elif isinstance(failure, NotFound) and is_math_library(failure.name):
            names.append(posixpath.basename(failure.name))
    return list(dict.fromkeys(names))


def _only_sets_mkl_variables(option: Fix) -> bool:
    settings = [action for action in option.actions if isinstance(action, SetVariable)]
    return 0 < len(settings) == len(option.actions) and not any(one.name.startswith("LD_") for one in settings)

"""Will these files load, and if not, why?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mkldoctor.discovery.files import environment_files
from mkldoctor.discovery.inventory import inventory
from mkldoctor.elf import ElfError
from mkldoctor.fact import Collected
from mkldoctor.finding import Finding, Fix, Report, Unknown
from mkldoctor.load.by_name.candidates import candidates
from mkldoctor.load.coverage import coverage
from mkldoctor.load.machine_state import machine_facts
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.pipeline import Diagnose, judge, judge_facts
from mkldoctor.sections import Details
from mkldoctor.target import Target


def check_loading(
    target: Target,
    request: ScanRequest,
    *,
    also_mapped: Sequence[str] = (),
    tree: bool = False,
    is_undone: Callable[[Fix], bool] = lambda fix: False,
) -> Report:
    """Run the request through the loader model and the rules, and try each fix in the model."""
    scan = Scan(target, request)
    components = inventory(scan.describer, [*request.scanned, *scan.loaded_paths, *also_mapped], request.named)

    def collect(scan: Scan) -> Collected:
        return Collected([*scan.facts(), *machine_facts(scan.describer, components)], scan.unknown)

    def try_fixes(findings: list[Finding], diagnose: Diagnose) -> list[Finding]:
        from mkldoctor.verify.model import try_in_model

        try:
            return try_in_model(findings, target, lambda changed: diagnose(collect(scan.again(changed))), is_undone)
        except ElfError:  # a file with a damaged table takes part, so no trial can vouch for a fix
            return findings

    details = Details(libraries=components)
    if tree:
        from mkldoctor.load.dependency_tree import load_trees

        details["tree"] = load_trees(scan.describer, scan.runs)
    return replace(judge(collect(scan), try_fixes), details=details).covering(*coverage(scan))


def check_environment(
    target: Target, *, tree: bool = False, is_undone: Callable[[Fix], bool] = lambda fix: False
) -> Report:
    if not target.environment:
        return Report(unknown=(Unknown("Python", "there is none on PATH, so no environment was checked"),))
    listing = environment_files(target)
    request = ScanRequest(listing.files, with_frameworks=True, imports=list(candidates(target)))
    report = check_loading(target, request, tree=tree, is_undone=is_undone)
    return replace(report, unknown=(*listing.unknown, *report.unknown))


def check_binaries(target: Target, paths: Sequence[str], *, tree: bool = False) -> Report:
    """Programs and libraries that the user named. One in a Python package may count on its neighbours."""
    sites = target.environment.site_folders if target.environment else ()
    beside = environment_files(target).files if any(path.startswith(sites) for path in paths) else []
    return check_loading(target, ScanRequest(named=paths, beside=beside), tree=tree)


def check_process(pid: int) -> Report:
    from mkldoctor.load.running_process import RunningProcess

    process = RunningProcess(pid)
    components = inventory(process.describer, [file.path for file in process.mapped])
    report = judge_facts([*process.facts(), *machine_facts(process.describer, components)])
    return replace(report, details={"libraries": components})

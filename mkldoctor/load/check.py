"""Will these files load, and if not, why?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.discovery.files import environment_files, refused_so_far
from mkldoctor.discovery.inventory import inventory
from mkldoctor.elf import ElfError
from mkldoctor.fact import Collected
from mkldoctor.finding import Finding, Fix, Report, Unknown
from mkldoctor.fs.host import assuming_no_change
from mkldoctor.load.by_name.candidates import candidates
from mkldoctor.load.coverage import coverage
from mkldoctor.load.machine_state import machine_facts
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.pipeline import Diagnose, judge, judge_facts
from mkldoctor.sections import Details
from mkldoctor.target import Target


class LoadCheck:
    """A request that has been run through the loader model."""

    def __init__(self, target: Target, request: ScanRequest, also_mapped: Sequence[str] = ()) -> None:
        self.scan = scan = Scan(target, request)
        self._is_whole_environment = request.with_frameworks
        files = [*scan.files, *scan.loaded_paths, *also_mapped]
        self._components = inventory(scan.describer, files, request.named)

    def report(self, *, tree: bool = False, is_undone: Callable[[Fix], bool] = lambda fix: False) -> Report:
        """Have the rules judge it, and try each fix in the model."""
        scan = self.scan

        def try_fixes(findings: list[Finding], diagnose: Diagnose) -> list[Finding]:
            from mkldoctor.load.uncovering_fixes import with_uncovering_fixes
            from mkldoctor.verify.model import try_in_model

            findings = with_uncovering_fixes(findings, scan.describer)
            try:
                return try_in_model(findings, scan.target, lambda new: diagnose(self.collected_on(new)), is_undone)
            except ElfError:  # a file with a damaged table takes part, so no trial can vouch for a fix
                return findings

        details = Details(libraries=self._components)
        if tree:
            from mkldoctor.load.dependency_tree import load_trees

            details["tree"] = load_trees(scan.describer, scan.runs)
        return replace(judge(self._collected(scan), try_fixes), details=details).covering(*coverage(scan))

    def collected_on(self, changed: Target) -> Collected:
        """The facts once a fix has been applied."""
        has_other_path = changed.python_path.checked_folders != self.scan.target.python_path.checked_folders
        request = environment_request(changed)[0] if has_other_path and self._is_whole_environment else None
        return self._collected(self.scan.again(changed, request))

    def _collected(self, scan: Scan) -> Collected:
        return Collected([*scan.facts(), *machine_facts(scan.describer, self._components)], scan.unknown)


@assuming_no_change()
def check_loading(
    target: Target,
    request: ScanRequest,
    *,
    also_mapped: Sequence[str] = (),
    tree: bool = False,
    is_undone: Callable[[Fix], bool] = lambda fix: False,
) -> Report:
    """Run the request through the loader model and the rules, and try each fix in the model."""
    return LoadCheck(target, request, also_mapped).report(tree=tree, is_undone=is_undone)


@assuming_no_change()
def check_environment(
    target: Target, *, tree: bool = False, is_undone: Callable[[Fix], bool] = lambda fix: False
) -> Report:
    request, unknown = environment_request(target)
    if not target.environment:
        return Report(unknown=tuple(unknown))
    report = check_loading(target, request, tree=tree, is_undone=is_undone)
    gaps = (*unknown, *report.unknown)
    own = (*target.environment.site_folders, f"{target.environment.prefix}/conda-meta")
    return replace(report, unknown=(*gaps, *refused_so_far(target, own, gaps)))


@assuming_no_change()
def environment_request(target: Target) -> tuple[ScanRequest, tuple[Unknown, ...]]:
    """All that there is to inspect in the target's environment, and what of it could not be listed."""
    if not target.environment:
        return ScanRequest(), (Unknown("Python", "there is none on PATH, so no environment was checked"),)
    listing = environment_files(target)
    request = ScanRequest(
        listing.files,
        with_frameworks=True,
        imports=list(candidates(target)),
        first_extensions=FIRST_EXTENSIONS,
        skips_hidden=True,
    )
    return request, tuple(listing.unknown)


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

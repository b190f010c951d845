"""What happens when these modules are really imported?"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.atlas.products import is_math_library
from mkldoctor.discovery.files import environment_files
from mkldoctor.finding import Evidence, Report
from mkldoctor.load.check import check_loading
from mkldoctor.load.real_import import import_for_real
from mkldoctor.load.roots import Opening, Root
from mkldoctor.load.scan import ScanRequest
from mkldoctor.pipeline import judge_facts
from mkldoctor.target import Target


def check_import(target: Target, modules: Sequence[str], seconds: float, *, tree: bool = False) -> Report:
    imported = import_for_real(target, modules, seconds)
    report = check_loading(target, ScanRequest(roots=[imported.root]), also_mapped=imported.mapped, tree=tree)
    if not (failure := imported.failure) or report.count("error"):
        return report
    scanned = check_loading(target, _whole_package(target, failure.module, imported.root), tree=tree)
    if scanned.count("error"):
        return scanned
    from mkldoctor.logs.check import findings_in

    outcome = Evidence(f"import {failure.module} {failure.outcome}")
    logged = findings_in(f"{imported.output}\n{failure.outcome}")
    causes = [cause.with_evidence(outcome, first=True) for cause in logged if cause.severity == "error"]
    return replace(report, findings=(*(causes or judge_facts([failure]).findings), *report.findings))


def _whole_package(target: Target, module: str, root: Root) -> ScanRequest:
    """For a failure that the import's own record misses.

    Python 2 does not tell what it opens, a library may open others that Python never hears of, and a package that
    looks for its library first may fail without opening anything.
    """
    folder = f"/{module.partition('.')[0]}"
    files = environment_files(target).files
    own = [path for path in files if f"{folder}/" in path or f"{folder}." in path]
    recorded = (path for package in target.packages.installed for path in package.libraries if is_math_library(path))
    gone = [Opening(path) for path in recorded if f"{folder}/" in path and not target.fs.exists(path)]
    roots = [root._replace(file=gone[0].path, openings=tuple(gone))] if gone else []
    return ScanRequest(own, roots=roots, beside=files)

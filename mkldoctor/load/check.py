"""Will this load, and if not, why?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mkldoctor.atlas.products import is_math_library
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.inventory import inventory
from mkldoctor.engine import diagnose
from mkldoctor.fact import Fact
from mkldoctor.finding import Finding, Report
from mkldoctor.load.roots import Opening
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.sections import Component
from mkldoctor.target import Target

_STEERING = ("MKL_", "KMP_")


def examine(target: Target, request: ScanRequest, *, also_mapped: Sequence[str] = (), tree: bool = False) -> Report:
    """Run the question through the loader model and the rules, and try each fix."""
    scan = Scan(target, request)
    files = [*request.scanned, *scan.loaded_paths, *also_mapped]
    components = inventory(scan.describer, files, request.named)

    def judge(seen: Scan) -> list[Finding]:
        return diagnose([*seen.facts(), *_settings(seen.describer, components)], "load")

    findings = judge(scan)
    if any(finding.severity != "info" for finding in findings):
        from mkldoctor.verify import verified

        findings = verified(findings, target, lambda changed: judge(scan.again(changed)))
    details: dict[str, object] = {"libraries": components}
    if tree:
        from mkldoctor.load.dependency_tree import load_trees

        details["tree"] = load_trees(scan.describer, scan.runs)
    return Report(tuple(findings), tuple(scan.unknown), details)


def examine_import(target: Target, modules: Sequence[str], seconds: float, *, tree: bool = False) -> Report:
    from mkldoctor.discovery.files import environment_files
    from mkldoctor.load.real_import import import_for_real

    imported = import_for_real(target, modules, seconds)
    report = examine(target, ScanRequest(roots=[imported.root]), also_mapped=imported.mapped, tree=tree)
    if not imported.failure or report.count("error"):
        return report
    # Python 2 does not tell what it opens, a library may open others that Python never hears of,
    # and a package that looks for its library first may fail without opening anything.
    package = f"/{imported.failure.module.partition('.')[0]}"
    files = environment_files(target).files
    own = [path for path in files if f"{package}/" in path or f"{package}." in path]
    recorded = (path for one in target.packages.installed for path in one.libraries if is_math_library(path))
    gone = [Opening(path) for path in recorded if f"{package}/" in path and not target.fs.exists(path)]
    roots = [imported.root._replace(file=gone[0].path, openings=tuple(gone))] if gone else []
    scanned = examine(target, ScanRequest(own, roots=roots, beside=files), tree=tree)
    if scanned.count("error"):
        return scanned
    from mkldoctor.explanations.log import findings_in

    failure = imported.failure
    said = [one for one in findings_in(f"{imported.output}\n{failure.outcome}") if one.severity == "error"]
    causes = [replace(one, evidence=(f"import {failure.module} {failure.outcome}", *one.evidence)) for one in said]
    return replace(report, findings=(*(causes or diagnose([failure], "load")), *report.findings))


def examine_process(pid: int) -> Report:
    from mkldoctor.load.running_process import RunningProcess

    process = RunningProcess(pid)
    components = inventory(process.describer, [file.path for file in process.mapped])
    findings = diagnose([*process.facts(), *_settings(process.describer, components)], "load")
    return Report(tuple(findings), details={"libraries": components})


def _settings(describer: Describer, components: Sequence[Component]) -> Iterable[Fact]:
    if any(name.startswith(_STEERING) for name in describer.target.variables):
        from mkldoctor.load.facts import MklVariables

        versions = dict.fromkeys(one.version for one in components if one.name in ("MKL", "MKLML") and one.version)
        has_kmp_runtime = any(one.name in ("Intel OpenMP", "LLVM OpenMP") for one in components)
        yield MklVariables(describer.setup, tuple(versions), has_kmp_runtime)

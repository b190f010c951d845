"""What happens when these modules are really imported?"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.atlas.products import is_math_library, product_of
from mkldoctor.discovery.files import environment_files
from mkldoctor.finding import Evidence, Finding, Fix, Report
from mkldoctor.load.by_name.candidates import candidates
from mkldoctor.load.check import LoadCheck, check_loading
from mkldoctor.load.facts import FailedImport
from mkldoctor.load.real_import import ImportResult, import_for_real
from mkldoctor.load.roots import Opening, Root
from mkldoctor.load.scan import ScanRequest
from mkldoctor.pipeline import judge, judge_facts
from mkldoctor.target import Target
from mkldoctor.text import listed
from mkldoctor.verify.apply import applied

_NOT_OPENED = re.compile(r"(?<![\w/.-])(lib[\w.+-]+): cannot open shared object file")


def check_import(target: Target, modules: Sequence[str], seconds: float, *, tree: bool = False) -> Report:
    imported = import_for_real(target, modules, seconds)
    report = check_loading(target, ScanRequest(roots=[imported.root]), also_mapped=imported.mapped, tree=tree)
    if not (failure := imported.failure):
        return report
    if report.count("error"):
        report = _with_fixes_tried_further(report, target, failure.module, imported.root)
        return _with_fixes_tried_in_source(report, target, failure.module, imported.root)
    for request in _other_explanations(target, failure.module, imported):
        if (scanned := check_loading(target, request, tree=tree)).count("error"):
            return scanned
    from mkldoctor.logs.check import findings_in

    outcome = Evidence(f"import {failure.module} {failure.outcome}")
    logged = findings_in(f"{imported.output}\n{failure.outcome}")
    causes = [cause.with_evidence(outcome, first=True) for cause in logged if cause.severity == "error"]
    return replace(report, findings=(*(causes or _unexplained(target, failure, imported)), *report.findings))


def _with_fixes_tried_further(report: Report, target: Target, module: str, root: Root) -> Report:
    """A record ends where the import failed. A fix keeps its mark only if the rest of the package loads after it."""
    if not any(fix.verified for finding in report.findings for fix in finding.fixes):
        return report
    package = LoadCheck(target, _whole_package(target, module, root))

    def tried(fix: Fix, finding: Finding) -> Fix:
        if not (fix.verified and (changed := applied(fix.actions, target))):
            return fix
        others = {other.key for other in report.findings} - {finding.key}
        left = {found.key for found in judge(package.collected_on(changed)).findings if found.severity == "error"}
        return fix if left <= others else fix.proven_by(None)

    findings = (replace(one, fixes=tuple(tried(fix, one) for fix in one.fixes)) for one in report.findings)
    return replace(report, findings=tuple(findings))


def _with_fixes_tried_in_source(report: Report, target: Target, module: str, root: Root) -> Report:
    """A record replays the same opens after any fix. Following the source shows a fix that changes what is opened."""
    if _verified(report) or not any(opening.opener for opening in root.openings):
        return report
    verified = _verified(check_loading(target, _whole_package(target, module, root)))
    return replace(report, findings=tuple(verified.get(finding.key, finding) for finding in report.findings))


def _verified(report: Report) -> dict[str, Finding]:
    return {finding.key: finding for finding in report.findings if finding.fixes and finding.fixes[0].verified}


def _unexplained(target: Target, failure: FailedImport, imported: ImportResult) -> Sequence[Finding]:
    leads = [Evidence(lead) for lead in _leads(target, imported)]
    return [finding.with_evidence(*leads) for finding in judge_facts([failure]).findings]


def _leads(target: Target, imported: ImportResult) -> Iterator[str]:
    if imported.refused:
        yield f"Before that it tried in vain to open {listed(imported.refused)}, which may be the cause."
    used = [imported.raised_in or "", *(opening.path for opening in imported.root.openings)]
    for hidden in target.python_path.hidden():
        if any(path.startswith(f"{hidden.taken_instead}/") for path in used):
            yield f"It got {hidden.taken_instead}, which hides {hidden.folder} and may not suit the other packages."


def _other_explanations(target: Target, module: str, imported: ImportResult) -> Iterator[ScanRequest]:
    yield _whole_package(target, module, imported.root)
    raised_in = target.absolute(imported.raised_in) if imported.raised_in else ""
    for package in FIRST_EXTENSIONS:  # Python opens no module that is gone or for another Python
        if (folder := target.python_path.folder_of(package)) and raised_in.startswith(f"{folder}/"):
            yield _whole_package(target, package, imported.root)._replace(first_extensions=[package])
    # Compiled code that calls dlopen itself leaves only the loader's message.
    names = tuple(filter(product_of, _NOT_OPENED.findall(imported.output)))
    if names:
        root = imported.root
        opening = Opening(names[-1], opener=imported.raised_in)
        yield ScanRequest(roots=[root._replace(openings=(*root.openings, opening))])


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
    imports = [top for top in candidates(target) if top.removesuffix(".py").endswith(folder)]
    return ScanRequest(own, roots=roots, imports=imports, beside=files, skips_hidden=True)

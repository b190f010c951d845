"""Would this work here if I installed it?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.doctor.checking import StrPath, check, check_environment, require_linux, unanswered
from mkldoctor.doctor.loading import examine
from mkldoctor.errors import InputError, reason_of
from mkldoctor.facts.install import Arrival
from mkldoctor.finding import Finding, Report, Unknown, merged
from mkldoctor.formats.requirements import Request
from mkldoctor.gather.install.destination import Destination
from mkldoctor.gather.install.layout import laid_over, placed
from mkldoctor.gather.install.needs import installed
from mkldoctor.gather.install.overwrites import overwrites
from mkldoctor.gather.install.plan import Plan, plan_alone, plan_install
from mkldoctor.gather.install.scratch import Progress, scratch_space
from mkldoctor.gather.load.files import environment_files
from mkldoctor.gather.load.inspection import Question
from mkldoctor.rules import diagnose
from mkldoctor.target import Target
from mkldoctor.target.packages import is_library_name

_MAY_SHIP_MATH = re.compile("|".join(["mkl|intel|dnn|openmp|tbb|blas|lapack", *FRAMEWORKS.keys() - {"numpy", "scipy"}]))
_ABOUT_ABSENCE = ("library-not-found", "library-off-path", "soname-mismatch", "symbol-too-new", "symbol-removed")


def preinstall(
    *requirements: StrPath,
    requirement_files: Sequence[StrPath] = (),
    constraint_files: Sequence[StrPath] = (),
    keep: StrPath | None = None,
    python: StrPath | None = None,
    root: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Would these wheels and requirements work here if they were installed? With none: does what is here work?

    Nothing is installed and no package's code runs. Downloads are left in the folder `keep`, if one is given.
    """
    if not (requirements or requirement_files):
        return check(python=python, root=root, env=env)
    wanted, files, limits = map(_texts, (requirements, requirement_files, constraint_files))
    arguments = [*wanted, *(f"--requirement={file}" for file in files), *(f"--constraint={file}" for file in limits)]
    try:
        require_linux()
        target = Target.open(python=_text(python), root=_text(root), variables=env)
        destination = Destination(target)
        request = _request(wanted, files, limits, _installer_variables(env or {}))
        with scratch_space(progress) as scratch:
            plan = plan_install(request, destination, scratch, _made(keep))
            return _judge(plan, request, arguments, destination)
    except InputError as error:
        return unanswered(error)


def check_wheel(target: Target, path: str) -> Report:
    """The wheel's own files, as if it alone were installed. Nothing is fetched."""
    destination = Destination(target)
    with scratch_space() as scratch:
        plan = plan_alone(target.fs.host_path(path), destination, scratch)
        if not plan.parcels:
            return Report(tuple(diagnose(plan.misfits, "install")), tuple(plan.unknown))
        after = laid_over(destination, plan.parcels)
        own = [*filter(is_library_name, placed(plan.parcels[0], destination))]
        report = examine(after, Question(own, beside=environment_files(after).files))
        report = _with_install_rules(report, plan, target, after)
        return _for_now(report, plan, Request({}), [path], destination, after)


def _request(wanted: list[str], files: list[str], limits: list[str], variables: Mapping[str, str]) -> Request:
    request = Request(variables)
    for argument in wanted:
        request.add(argument)
    for file in files:
        request.add_file(file)
    for file in (*limits, *filter(os.path.isfile, variables.get("PIP_CONSTRAINT", "").split())):
        request.add_file(file, constrains=True)
    return request


def _installer_variables(assumed: Mapping[str, str]) -> dict[str, str]:
    """The installer runs here and now, so of the variables to assume it gets only those meant for it."""
    return {**os.environ, **{name: value for name, value in assumed.items() if name.startswith(("PIP_", "UV_"))}}


def _text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _texts(paths: Sequence[StrPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _made(folder: StrPath | None) -> str | None:
    try:
        if folder is not None:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(str(folder), reason_of(error)) from None
    return None if folder is None else os.path.abspath(folder)


def _judge(plan: Plan, request: Request, arguments: Sequence[str], destination: Destination) -> Report:
    after = laid_over(destination, plan.parcels)
    present = installed(destination.target)
    arrivals = [
        Arrival(p.name, p.version, present[p.name].version if p.name in present else None) for p in plan.parcels
    ]
    header = Report(details={"environment": after.environment, "install": arrivals})
    report = _with_install_rules(check_environment(after), plan, destination.target, after)
    reports = [header, _for_now(report, plan, request, arguments, destination, after)]
    if plan.builds:
        from mkldoctor.doctor.building import check_shell

        reports.append(check_shell(after))
    return merged(reports)


def _with_install_rules(report: Report, plan: Plan, before: Target, after: Target) -> Report:
    told = {finding.subject for finding in report.findings if finding.rule == "package-overlap"}
    overwritten = overwrites(before, after, [parcel.name for parcel in plan.parcels])
    facts = [*plan.misfits, *(fact for fact in overwritten if told.isdisjoint(fact.paths))]
    findings, unknown = diagnose(facts, "install"), [*plan.unknown, *report.unknown]
    for finding in report.findings:
        if _may_yet_arrive(finding, plan):
            unknown.append(Unknown(finding.subject, "not here yet, but a package that was not seen may bring it"))
        else:
            findings.append(finding)
    return Report(tuple(findings), tuple(unknown), report.details)


def _may_yet_arrive(finding: Finding, plan: Plan) -> bool:
    if finding.rule not in _ABOUT_ABSENCE:
        return False
    return any(finding.severity == "info" or _MAY_SHIP_MATH.search(os.path.basename(name)) for name in plan.unseen)


def _for_now(
    report: Report, plan: Plan, request: Request, arguments: Sequence[str], destination: Destination, after: Target
) -> Report:
    """Say what part the install plays in each finding, and give fixes that can be pasted before it."""
    if not (plan.parcels and (report.count("error") or report.count("warning"))):
        return report
    from mkldoctor.doctor.beforehand import Beforehand, retried

    beforehand = Beforehand(request, arguments, plan.parcels, destination)
    findings = list(report.findings)
    if any(beforehand.is_undone(fix) for finding in findings for fix in finding.fixes):
        findings = retried(findings, after, beforehand.is_undone)
    already = {finding.summary for finding in check_environment(destination.target).findings}
    present = installed(destination.target)

    def part_played(finding: Finding) -> Iterator[str]:
        if finding.summary in already:
            yield "This is so already, without the install."
            return
        said = " ".join([finding.summary, *finding.evidence])
        for parcel in plan.parcels:
            title = f"{parcel.name} {parcel.version}"
            if title in said or any(path in said for path in placed(parcel, destination) if is_library_name(path)):
                instead = f" in place of {present[parcel.name].version}" if parcel.name in present else ""
                because = "".join(f": {demand}" for demand in beforehand.demands(parcel.name)[:1])
                yield f"The install brings {title}{instead}{because}"

    told = (replace(finding, evidence=(*finding.evidence, *part_played(finding))) for finding in findings)
    return replace(report, findings=tuple(map(beforehand.adapted, told)))

"""Would this work here if I installed it?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from mkldoctor.doctor.beforehand import Beforehand
from mkldoctor.doctor.checking import StrPath, check, check_environment, path_text, require_linux, unanswered
from mkldoctor.doctor.loading import examine
from mkldoctor.doctor.unseen import may_yet_arrive
from mkldoctor.errors import InputError, reason_of
from mkldoctor.facts.install import Arrival
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.formats.requirements import Request
from mkldoctor.gather.install.destination import Destination
from mkldoctor.gather.install.layout import laid_over, libraries_of
from mkldoctor.gather.install.needs import installed
from mkldoctor.gather.install.overwrites import overwrites
from mkldoctor.gather.install.plan import Plan, plan_alone, plan_install
from mkldoctor.gather.install.scratch import Progress, scratch_space
from mkldoctor.gather.load.files import environment_files
from mkldoctor.gather.load.inspection import Question
from mkldoctor.rules import diagnose
from mkldoctor.target import Target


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
    try:
        require_linux()
        target = Target.open(python=path_text(python), root=path_text(root), variables=env)
        destination = Destination(target)
        request = _request(wanted, files, limits, _installer_variables(env or {}))
        with scratch_space(progress) as scratch:
            plan = plan_install(request, destination, scratch, _made(keep))
            return _judge(plan, request, destination)
    except InputError as error:
        return unanswered(error)


def check_wheel(target: Target, path: str) -> Report:
    """The wheel's own files, as if it alone were installed. Nothing is fetched."""
    destination, wheel = Destination(target), target.fs.host_path(path)
    with scratch_space() as scratch:
        plan = plan_alone(wheel, destination, scratch)
        if not plan.parcels:
            return Report(tuple(diagnose(plan.misfits, "install")), tuple(plan.unknown))
        after = laid_over(destination, plan.parcels)
        own = libraries_of(plan.parcels[0], destination)
        report = examine(after, Question(own, beside=environment_files(after).files))
        report = _with_install_rules(report, plan, destination, after)
        request = Request({}, [wheel])
        request.add(wheel)
        return Beforehand(request, plan.parcels, destination, after).reworded(report)


def _request(wanted: list[str], files: list[str], limits: list[str], variables: Mapping[str, str]) -> Request:
    arguments = [*wanted, *(f"--requirement={file}" for file in files), *(f"--constraint={file}" for file in limits)]
    request = Request(variables, arguments)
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


def _texts(paths: Sequence[StrPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _made(folder: StrPath | None) -> str | None:
    try:
        if folder is not None:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(str(folder), reason_of(error)) from None
    return None if folder is None else os.path.abspath(folder)


def _judge(plan: Plan, request: Request, destination: Destination) -> Report:
    after = laid_over(destination, plan.parcels)
    present = installed(destination.target)
    arrivals = [
        Arrival(p.name, p.version, present[p.name].version if p.name in present else None) for p in plan.parcels
    ]
    header = Report(details={"environment": after.environment, "install": arrivals})
    report = _with_install_rules(check_environment(after), plan, destination, after)
    reports = [header, Beforehand(request, plan.parcels, destination, after).reworded(report)]
    if plan.builds:
        from mkldoctor.doctor.building import check_shell

        reports.append(check_shell(after))
    return merged(reports)


def _with_install_rules(report: Report, plan: Plan, destination: Destination, after: Target) -> Report:
    told = {finding.subject for finding in report.findings if finding.rule == "package-overlap"}
    overwritten = overwrites(destination.target, after, [parcel.name for parcel in plan.parcels])
    facts = [*plan.misfits, *(fact for fact in overwritten if told.isdisjoint(fact.paths))]
    findings, unknown = diagnose(facts, "install"), [*plan.unknown, *report.unknown]
    for finding in report.findings:
        if may_yet_arrive(finding, plan, destination, after):
            unknown.append(Unknown(finding.subject, "not here yet, but a package that was not seen may bring it"))
        else:
            findings.append(finding)
    return Report(tuple(findings), tuple(unknown), report.details)

"""Would this work here if I installed it?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from mkldoctor.commands.check import StrPath, check, check_environment, path_text, require_linux, unanswered
from mkldoctor.discovery.files import environment_files
from mkldoctor.engine import diagnose
from mkldoctor.errors import InputError, reason_of
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.install.adapt_fixes import FixAdapter
from mkldoctor.install.dependencies import installed
from mkldoctor.install.destination import Destination
from mkldoctor.install.overlay import laid_over, libraries_of
from mkldoctor.install.overwrites import overwrites
from mkldoctor.install.plan import Plan, plan_alone, plan_install
from mkldoctor.install.scratch import Progress, scratch_space
from mkldoctor.install.uninspected import may_yet_arrive
from mkldoctor.load.check import examine
from mkldoctor.load.scan import ScanRequest
from mkldoctor.sections import PlannedPackage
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
        if not plan.packages:
            return Report(tuple(diagnose(plan.incompatible, "install")), tuple(plan.unknown))
        after = laid_over(destination, plan.packages)
        own = libraries_of(plan.packages[0], destination)
        report = examine(after, ScanRequest(own, beside=environment_files(after).files))
        report = _with_install_rules(report, plan, destination, after)
        request = InstallRequest({}, [wheel])
        request.add(wheel)
        return FixAdapter(request, plan.packages, destination, after).reworded(report)


def _request(wanted: list[str], files: list[str], limits: list[str], variables: Mapping[str, str]) -> InstallRequest:
    arguments = [*wanted, *(f"--requirement={file}" for file in files), *(f"--constraint={file}" for file in limits)]
    request = InstallRequest(variables, arguments)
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


def _judge(plan: Plan, request: InstallRequest, destination: Destination) -> Report:
    after = laid_over(destination, plan.packages)
    present = installed(destination.target)
    planned = [
        PlannedPackage(p.name, p.version, present[p.name].version if p.name in present else None) for p in plan.packages
    ]
    header = Report(details={"environment": after.environment, "install": planned})
    report = _with_install_rules(check_environment(after), plan, destination, after)
    reports = [header, FixAdapter(request, plan.packages, destination, after).reworded(report)]
    if plan.builds:
        from mkldoctor.build.check import check_shell

        reports.append(check_shell(after))
    return merged(reports)


def _with_install_rules(report: Report, plan: Plan, destination: Destination, after: Target) -> Report:
    told = {finding.subject for finding in report.findings if finding.rule == "package-overlap"}
    overwritten = overwrites(destination.target, after, [package.name for package in plan.packages])
    facts = [*plan.incompatible, *(fact for fact in overwritten if told.isdisjoint(fact.paths))]
    findings, unknown = diagnose(facts, "install"), [*plan.unknown, *report.unknown]
    for finding in report.findings:
        if may_yet_arrive(finding, plan, destination, after):
            unknown.append(Unknown(finding.subject, "not here yet, but a package that was not seen may bring it"))
        else:
            findings.append(finding)
    return Report(tuple(findings), tuple(unknown), report.details)

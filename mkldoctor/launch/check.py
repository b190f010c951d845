"""Will the programs that a launcher starts load, with the variables that it gives them?"""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mkldoctor.actions.variables import SetVariable
from mkldoctor.errors import InputError, reason_of
from mkldoctor.finding import Evidence, Finding, Report, Unknown, fix, merged, unanswered
from mkldoctor.formats.unknown_text import is_known, result_of, spelled_out
from mkldoctor.launch.follow import follow_command, follow_script, is_python
from mkldoctor.launch.model import LOADER_VARIABLES, Followed, Launch
from mkldoctor.launch.r_session import r_modules, with_renviron
from mkldoctor.launch.recognize import is_frozen_app, is_kernel_spec
from mkldoctor.load.check import check_binaries, check_environment, check_loading
from mkldoctor.load.coverage import environment_header
from mkldoctor.load.roots import Root
from mkldoctor.load.scan import ScanRequest
from mkldoctor.sections import Checked
from mkldoctor.target import Target

Follow = Callable[[Target], Followed]
_THREADING = "MKL_THREADING_LAYER"
_ENTRY_POINT = "the image's entry point"


def check_launcher(target: Target, given: str, *, tree: bool = False) -> list[Report]:
    """One report for each program, since they may lie in different environments."""
    path = target.absolute(given)
    if is_frozen_app(target.fs, path):
        from mkldoctor.launch.check_frozen import check_frozen

        return [_answered(partial(check_frozen, target, path, tree=tree), given)]
    if is_kernel_spec(target.fs, path):
        from mkldoctor.launch.kernel_spec import follow_kernel

        return _check_followed(target, given, partial(follow_kernel, path=path), tree)
    return _check_followed(target, given, partial(follow_script, path=path), tree)


def check_entry_point(target: Target, *, tree: bool = False) -> list[Report]:
    """What a container of the image starts. Nobody named it, so what cannot be followed is only listed."""
    if not (target.image and (argv := list(target.image.config.command))):
        return []
    reports = _check_followed(target, _ENTRY_POINT, partial(follow_command, argv=argv, subject=_ENTRY_POINT), tree)
    return [replace(one, unknown=tuple(gap._replace(named=False) for gap in one.unknown)) for one in reports]


def _check_followed(target: Target, name: str, follow: Follow, tree: bool) -> list[Report]:
    def follow_fully(target: Target) -> Followed:
        followed = follow(target)
        return followed._replace(launches=[with_renviron(target.fs, launch) for launch in followed.launches])

    try:
        launches, unknown = follow_fully(target)
    except InputError as error:
        return [unanswered(error)]
    except OSError as error:
        return [unanswered(InputError(name, f"a file that it uses cannot be read: {reason_of(error)}"))]
    if not launches:
        nothing = Unknown(name, "no program that it starts could be told, so nothing was checked")
        return [Report(unknown=tuple(gap._replace(named=True) for gap in dict.fromkeys(unknown or [nothing])))]
    reports = [_answered(partial(_check_launch, target, launch, follow_fully, tree), name) for launch in launches]
    return [merged([reports[0], Report(unknown=tuple(unknown))]).covering(Checked("launchers", 1)), *reports[1:]]


def _answered(run_check: Callable[[], Report], name: str) -> Report:
    try:
        return run_check()
    except InputError as error:
        return unanswered(error)
    except OSError as error:
        return unanswered(InputError(name, reason_of(error)))


def _check_launch(target: Target, launch: Launch, follow: Follow, tree: bool) -> Report:
    started = _as_started(target, launch)
    report = _check_program(started, launch, tree)
    if gaps := _unevaluated(launch):
        findings = tuple(map(_in_doubt, report.findings))
        return replace(report, findings=findings, unknown=(*gaps, *report.unknown))
    if not any(finding.severity != "info" for finding in report.findings):
        return report
    from mkldoctor.launch.launcher_fixes import LauncherFixes

    if _THREADING in launch.settings and _THREADING in started.variables and report.count("error"):
        report = _with_default_threading(report, started, launch)
    fixes = LauncherFixes(target, launch, follow)
    adapted = (finding if finding.severity == "info" else fixes.adapted(finding) for finding in report.findings)
    return replace(report, findings=tuple(adapted if launch.is_certain else map(_on_a_condition, adapted)))


def _with_default_threading(report: Report, started: Target, launch: Launch) -> Report:
    """Where the launcher's choice of a layer is all that fails, dropping it is the smallest fix."""
    drop = SetVariable(_THREADING, None)
    without = _check_program(started.with_variables({_THREADING: None}), launch, tree=False)
    left = {finding.key for finding in without.findings if finding.severity != "info"}
    if left - {finding.key for finding in report.findings}:
        return report
    first = fix(f"drop {_THREADING}={started.variables[_THREADING]}", drop).proven_by("model")

    def with_it_first(finding: Finding) -> Finding:
        if finding.key in left or finding.severity != "error":
            return finding
        others = (other for other in finding.fixes if other.commands != first.commands)
        return replace(finding, fixes=(first, *others))

    return replace(report, findings=tuple(map(with_it_first, report.findings)))


def _as_started(target: Target, launch: Launch) -> Target:
    """With all that is known of its variables."""
    variables = {name: value for name, value in launch.variables.items() if is_known(value)}
    for name in ("PATH", "LD_LIBRARY_PATH"):
        if name in launch.variables:
            variables[name] = ":".join(filter(is_known, launch.variables[name].split(":")))
    cwd = launch.cwd if is_known(launch.cwd) else target.cwd
    return replace(target, variables=variables, cwd=cwd, default=None, nearby=_nearby(target, launch))


def _nearby(target: Target, launch: Launch) -> tuple[str, ...]:
    """What the launcher is shipped with, and the library path of the shell that it may have replaced."""
    own = [posixpath.dirname(launch.command.span.source.path).removesuffix("/bin")] if launch.command else []
    folders = (*own, *target.variables.get("LD_LIBRARY_PATH", "").split(":"))
    return tuple(target.absolute(folder) for folder in folders if folder not in ("", "/", "/usr"))


def _check_program(target: Target, launch: Launch, tree: bool) -> Report:
    program = launch.program
    if is_python(program) or is_python(target.fs.realpath(program)):
        target = replace(target, python=program)
        header = environment_header(target)
        checked = [entry._replace(why="the launcher starts") for entry in header.details.get("checked", ())]
        return merged(
            [replace(header, details=header.details | {"checked": checked}), check_environment(target, tree=tree)]
        )
    if is_frozen_app(target.fs, program):
        from mkldoctor.launch.check_frozen import check_frozen

        return check_frozen(target, program, tree=tree)
    target = target.in_environment_of([program])
    if modules := r_modules(target.fs, launch):
        return check_loading(target, ScanRequest(roots=[Root("R", program, program, modules, named=True)]), tree=tree)
    return check_binaries(target, [program], tree=tree)


def _unevaluated(launch: Launch) -> list[Unknown]:
    """The variables that decide what it loads, and that only running the launcher would give."""
    values = {name: launch.variables.get(name, "") for name in LOADER_VARIABLES}
    if not is_python(launch.program):
        del values["PYTHONPATH"]
    if any(entry and not entry.startswith("/") for entry in values["LD_LIBRARY_PATH"].split(":")):
        values["the working folder"] = launch.cwd
    return [
        Unknown(launch.program, f"{name} depends on `{spelled_out(result_of(value))}`, which was not evaluated", True)
        for name, value in values.items()
        if not is_known(value)
    ]


def _in_doubt(finding: Finding) -> Finding:
    if finding.severity == "info":
        return finding
    doubted = finding.introduced("unless what was not evaluated prevents it, ")
    return replace(doubted, severity="info", confidence="possible", fixes=())


def _on_a_condition(finding: Finding) -> Finding:
    if finding.severity != "error":
        return finding
    doubt = Evidence("The launcher starts it only under a condition that was not evaluated.")
    return replace(finding, severity="warning", confidence="possible").with_evidence(doubt)

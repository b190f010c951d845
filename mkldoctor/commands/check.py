"""`check`: tell what each argument is, and run the check that suits it."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.decoding import text_of
from mkldoctor.discovery.files import environment_files, folder_files
from mkldoctor.elf import ElfError, NotElfError
from mkldoctor.errors import InputError, reason_of, require_linux
from mkldoctor.finding import Report, Unknown, merged, side_by_side, unanswered
from mkldoctor.load.check import check_binaries, check_environment, check_loading, check_process
from mkldoctor.load.check_project import about_mismatch, as_activated
from mkldoctor.load.coverage import environment_header
from mkldoctor.load.image_layers import as_in_image
from mkldoctor.load.scan import ScanRequest
from mkldoctor.load.subjects import Subject, subjects
from mkldoctor.report.redaction import without_secrets
from mkldoctor.sections import Checked
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment
from mkldoctor.target.opening import is_saved_image
from mkldoctor.target.packages import is_library_name
from mkldoctor.target.target import Choice
from mkldoctor.text import StrPath, path_text

SECONDS_FOR_A_CHILD = 120.0


class CheckRequest(NamedTuple):
    paths: Sequence[str] = ()
    pythons: Sequence[str] = ()
    imports: Sequence[str] = ()
    pid: int | None = None
    smoke: bool = False
    root: str | None = None
    env: Mapping[str, str] | None = None
    timeout: float = SECONDS_FOR_A_CHILD
    tree: bool = False
    callers_prefix: str | None = None  # of the Python that calls the API

    @property
    def is_plain(self) -> bool:
        return not (self.paths or self.imports or self.smoke or self.pid is not None)


def check(
    *paths: StrPath,
    python: StrPath | None = None,
    imports: Sequence[str] = (),
    pid: int | None = None,
    smoke: bool = False,
    root: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = SECONDS_FOR_A_CHILD,
    tree: bool = False,
) -> Report:
    """Will this load and build, and if not, why? With no argument: the environment and the shell's variables.

    The environment is the active one, else the caller's own, else the project's. Only `imports` and `smoke` run the
    target's code, in a child. What cannot be read is listed under `unknown`.
    """
    request = CheckRequest(
        paths=[os.fspath(path) for path in paths],
        pythons=[os.fspath(python)] if python else [],
        imports=imports.split(",") if isinstance(imports, str) else imports,
        pid=pid,
        smoke=smoke,
        root=path_text(root),
        env=env,
        timeout=timeout,
        tree=tree,
        callers_prefix=sys.prefix,
    )
    return without_secrets(_answered(partial(answer, request)), env)


def answer(request: CheckRequest) -> Report:
    require_linux()
    if request.root is not None and (request.imports or request.smoke or request.pid is not None):
        raise InputError(request.root, "an image's code cannot be run; check its files instead")
    target = Target.open(root=request.root, variables=request.env)
    if request.callers_prefix and not target.is_image and is_environment(target.fs, request.callers_prefix):
        target = replace(target, default=Choice(request.callers_prefix, "caller"))
    launchers = _launchers(target, request.paths)
    paths = [path for path in request.paths if path not in launchers]
    reports = _check_launchers(target, launchers, request)
    if paths or request.imports or request.smoke or request.is_plain:
        # An environment that the entry point starts has been checked, with the variables that it really gets.
        started = {report.details.get("environment") for report in reports if request.is_plain} - {None}
        for subject in subjects(target, request.pythons, paths):
            is_done = started and subject.target.despite_a_broken_environment().environment in started
            has_only_a_program = (
                target.image and request.is_plain and _has_judged(reports) and not subject.target.choice
            )
            if not (is_done or has_only_a_program):
                reports.append(_check_subject(subject, request))
    if request.pid is not None:
        reports.append(_answered(partial(_check_process, request.pid)))
    return as_in_image(side_by_side(reports), target)


def _has_judged(reports: Sequence[Report]) -> bool:
    return any("checked" in report.details for report in reports)


def _launchers(target: Target, paths: Sequence[str]) -> list[str]:
    if not paths:
        return []
    from mkldoctor.launch.recognize import is_launcher

    return [path for path in dict.fromkeys(paths) if is_launcher(target.fs, target.absolute(path))]


def _check_launchers(target: Target, paths: Sequence[str], request: CheckRequest) -> list[Report]:
    has_entry_point = request.is_plain and target.image and not request.pythons
    if not (paths or has_entry_point):
        return []
    from mkldoctor.launch.check import check_entry_point, check_launcher

    if has_entry_point:
        return check_entry_point(target, tree=request.tree)
    return [report for path in paths for report in check_launcher(target, path, tree=request.tree)]


def _check_subject(subject: Subject, request: CheckRequest) -> Report:
    target = subject.target
    checks: list[Callable[[], Report]] = []
    if subject.is_environment and (request.is_plain or request.paths):
        checks.append(partial(check_environment, target, tree=request.tree))
    if request.is_plain:
        checks.append(partial(_check_shell, target))
    if subject.paths:
        checks.append(partial(_check_paths, subject, request.tree))
    if request.imports:
        checks.append(partial(_check_import, target, request.imports, request.timeout, request.tree))
    if request.smoke:
        checks.append(partial(_check_smoke, target, request.timeout))
    checks.append(partial(about_mismatch, target, subject.project))
    header = environment_header(target, is_asked_about=subject.is_environment or bool(request.imports) or request.smoke)
    return as_activated(merged([header, *map(_answered, checks)]), target)


def _answered(run_check: Callable[[], Report]) -> Report:
    try:
        return run_check()
    except InputError as error:
        return unanswered(error)


def _check_paths(subject: Subject, tree: bool) -> Report:
    target, paths = subject.target, subject.paths
    binaries: list[str] = []
    reports = [_answered(partial(_check_path, subject, path, binaries, tree)) for path in paths]
    if binaries:
        reports.append(check_binaries(target, binaries, tree=tree))
    return merged(reports)


def _check_path(subject: Subject, given: str, binaries: list[str], tree: bool) -> Report:
    """Programs and libraries are added to `binaries`, to be judged together."""
    target = subject.target
    if given == "-":
        return _check_standard_input(target)
    path = target.absolute(given)
    try:
        mode = target.fs.stat(path).st_mode
        if stat.S_ISREG(mode):
            target.binaries.read(path)
    except OSError as error:
        end = target.fs.link_target(path)
        raise InputError(given, f"a link to {end}: {reason_of(error)}" if end else reason_of(error)) from None
    except ElfError as error:
        if isinstance(error, NotElfError) and not is_library_name(path):
            return _check_other_file(target, given, str(error))
        if not is_library_name(path):
            raise InputError(given, str(error)) from None
    if stat.S_ISDIR(mode):
        return _check_folder(subject, given, tree)
    if not stat.S_ISREG(mode):
        raise InputError(given, "not a regular file")
    binaries.append(path)
    return Report()


def _check_folder(subject: Subject, given: str, tree: bool) -> Report:
    from mkldoctor.build.check import check_build_tree, is_build_tree
    from mkldoctor.launch.folders import check_apps_among

    target, folder = subject.target, subject.target.absolute(given)
    if is_build_tree(target, folder):
        return check_build_tree(target, folder)
    # A project's environment has had its turn, and others in there are not asked about.
    listing = folder_files(target, folder, with_environments=not subject.project)
    apps, files = check_apps_among(target, listing.files, tree=tree)
    report = merged([Report(unknown=tuple(listing.unknown)), *apps])
    if files:
        beside = environment_files(target).files if "-packages" in folder else []
        report = merged([report, check_loading(target, ScanRequest(files, beside=beside), tree=tree)])
    is_judged = subject.is_environment or "checked" in report.details or report.status != "healthy"
    return report if is_judged else merged([report, _empty(target, given)])


def _empty(target: Target, given: str) -> Report:
    folder = target.absolute(given)
    if is_saved_image(target.fs, folder) or target.fs.glob(folder, "*/layer.tar"):
        reason = "an image whose layers are still packed: give it to --root"
    else:
        reason = "it holds no program, extension module or build tree that could be judged, so nothing was checked"
    return Report(unknown=(Unknown(given, reason, named=True),))


def _check_other_file(target: Target, given: str, what_it_is: str) -> Report:
    from mkldoctor.build.check import check_build_file, check_make_output, is_build_file

    path = target.absolute(given)
    if path.endswith(".whl") and target.image:
        raise InputError(given, "a wheel in a saved image is not read; give a copy of it to `preinstall --root`")
    if path.endswith((".tar", ".tar.gz", ".tgz", ".tar.zst")) and not target.is_image:
        raise InputError(given, "an archive; if it is a saved image, give it to --root")
    if path.endswith(".whl"):
        from mkldoctor.install.check import check_wheel

        return check_wheel(target, path)
    if is_build_file(target, path):
        return check_build_file(target, path)
    if path.endswith((".txt", ".log", ".out")) and (report := check_make_output(target, given, target.fs.text(path))):
        return report
    raise InputError(given, what_it_is)


def _check_standard_input(target: Target) -> Report:
    from mkldoctor.build.check import check_make_output

    name = "standard input"
    data = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read(limits.TEXT_FILE.most + 1)
    limits.TEXT_FILE.enforce(len(data), name)
    if not (report := check_make_output(target, name, text_of(data))):
        raise InputError(name, "it holds no compiler line; give it the output of `make -Bnw`")
    return report


def _check_process(pid: int) -> Report:
    from mkldoctor.runtime.check_running import check_running

    return merged([check_process(pid), check_running(pid)]).covering(Checked("processes", 1))


def _check_shell(target: Target) -> Report:
    from mkldoctor.build.check import check_shell

    return check_shell(target)


def _check_import(target: Target, modules: Sequence[str], seconds: float, tree: bool) -> Report:
    from mkldoctor.load.check_import import check_import

    return check_import(target, modules, seconds, tree=tree).covering(Checked("real imports", len(modules)))


def _check_smoke(target: Target, seconds: float) -> Report:
    from mkldoctor.runtime.check_smoke import check_smoke

    return check_smoke(target, seconds)

"""`check`: work out what each argument is, and put the right question."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mkldoctor.discovery.files import environment_files, folder_files
from mkldoctor.elf import ElfError, NotElfError
from mkldoctor.errors import InputError, reason_of
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.load.check import examine, examine_import, examine_process
from mkldoctor.load.scan import ScanRequest
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment
from mkldoctor.target.packages import is_library_name

SECONDS_FOR_A_CHILD = 120.0
StrPath = str | os.PathLike[str]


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
    """Will this load and build, and if not, why? With no argument: the active environment and the shell's variables.

    Only `imports` and `smoke` run the target's code, in a child. What cannot be read is listed under `unknown`.
    """
    try:
        require_linux()
        if root is not None and (imports or smoke or pid is not None):
            raise InputError(os.fspath(root), "an image's code cannot be run; check its files instead")
        target = Target.open(python=path_text(python), root=path_text(root), variables=env)
    except InputError as error:
        return unanswered(error)
    questions: list[Callable[[], Report]] = []
    if paths:
        if not python:
            target = _home_of(target, paths) or target.despite_a_broken_environment()
        questions.append(partial(_check_paths, target, [os.fspath(path) for path in paths], tree))
    if imports:
        modules = imports.split(",") if isinstance(imports, str) else imports
        questions.append(partial(examine_import, target, modules, timeout, tree=tree))
    if pid is not None:
        questions.append(partial(examine_process, pid))
    if smoke:
        questions.append(partial(_check_smoke, target, timeout))
    if not questions:
        questions += [partial(check_environment, target, tree), partial(_check_shell, target)]
    reports = [_answered(request) for request in questions]
    return merged([_header(target), *reports] if pid is None else reports)


def check_environment(target: Target, tree: bool = False) -> Report:
    if not target.environment:
        return Report(unknown=(Unknown("Python", "there is none on PATH, so no environment was checked"),))
    listing = environment_files(target)
    report = examine(target, ScanRequest(listing.files, with_frameworks=True), tree=tree)
    return replace(report, unknown=(*listing.unknown, *report.unknown))


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise InputError(sys.platform, "only Linux binaries are supported; `mkldoctor explain` works here too")


def unanswered(error: InputError) -> Report:
    return Report(unknown=(Unknown(error.subject, error.reason, named=True),))


def path_text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _answered(request: Callable[[], Report]) -> Report:
    try:
        return request()
    except InputError as error:
        return unanswered(error)


def _home_of(target: Target, paths: Sequence[StrPath]) -> Target | None:
    """The environment that holds all these paths, which need not be the active one."""
    folder = os.path.commonpath([target.absolute(os.fspath(path)) for path in paths])
    while folder.strip("/") and not is_environment(target.fs, folder):
        folder = os.path.dirname(folder)
    home = replace(target, python=folder).despite_a_broken_environment() if folder.strip("/") else None
    return home if home and home.environment else None


def _header(target: Target) -> Report:
    try:
        return Report(details={"environment": target.environment} if target.environment else {})
    except InputError:
        return Report()


def _check_paths(target: Target, paths: Sequence[str], tree: bool) -> Report:
    binaries: list[str] = []
    reports = [_answered(partial(_check_path, target, path, binaries, tree)) for path in paths]
    if binaries:
        sites = target.environment.site_folders if target.environment else ()
        beside = environment_files(target).files if any(path.startswith(sites) for path in binaries) else []
        reports.append(examine(target, ScanRequest(named=binaries, beside=beside), tree=tree))
    return merged(reports)


def _check_path(target: Target, given: str, binaries: list[str], tree: bool) -> Report:
    """Programs and libraries are added to `binaries`, to be judged together."""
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
        return merged(_check_folder(target, path, tree))
    if not stat.S_ISREG(mode):
        raise InputError(given, "not a regular file")
    binaries.append(path)
    return Report()


def _check_folder(target: Target, folder: str, tree: bool) -> Iterator[Report]:
    if is_environment(target.fs, folder):
        inside = replace(target, python=folder)
        yield from (check_environment(inside, tree), _header(inside))
        return
    from mkldoctor.build.check import check_build_tree, is_build_tree

    if is_build_tree(target, folder):
        yield check_build_tree(target, folder)
        return
    listing = folder_files(target, folder)
    beside = environment_files(target).files if "-packages" in folder else []
    yield Report(unknown=tuple(listing.unknown))
    yield examine(target, ScanRequest(listing.files, beside=beside), tree=tree)


def _check_other_file(target: Target, given: str, what_it_is: str) -> Report:
    from mkldoctor.build.check import check_build_file, is_build_file

    path = target.absolute(given)
    if path.endswith(".whl"):
        from mkldoctor.commands.preinstall import check_wheel

        return check_wheel(target, path)
    if is_build_file(target, path):
        return check_build_file(target, path)
    raise InputError(given, what_it_is)


def _check_shell(target: Target) -> Report:
    from mkldoctor.build.check import check_shell

    return check_shell(target)


def _check_smoke(target: Target, seconds: float) -> Report:
    from mkldoctor.runtime.check_smoke import check_smoke

    return check_smoke(target, seconds)

"""`check`: tell what each argument is, and run the check that suits it."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mkldoctor.discovery.files import environment_files, folder_files
from mkldoctor.elf import ElfError, NotElfError
from mkldoctor.errors import InputError, reason_of, require_linux
from mkldoctor.finding import Report, merged, unanswered
from mkldoctor.load.check import check_binaries, check_environment, check_loading, check_process
from mkldoctor.load.scan import ScanRequest
from mkldoctor.report.redaction import without_secrets
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment
from mkldoctor.target.packages import is_library_name
from mkldoctor.text import StrPath, path_text

SECONDS_FOR_A_CHILD = 120.0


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
        return without_secrets(unanswered(error), env)
    checks: list[Callable[[], Report]] = []
    if paths:
        if not python:
            target = target.in_environment_of([os.fspath(path) for path in paths])
        checks.append(partial(_check_paths, target, [os.fspath(path) for path in paths], tree))
    if imports:
        modules = imports.split(",") if isinstance(imports, str) else imports
        checks.append(partial(_check_import, target, modules, timeout, tree))
    if pid is not None:
        checks.append(partial(check_process, pid))
    if smoke:
        checks.append(partial(_check_smoke, target, timeout))
    if not checks:
        checks += [partial(check_environment, target, tree=tree), partial(_check_shell, target)]
    reports = [_answered(run_check) for run_check in checks]
    return without_secrets(merged([_header(target), *reports] if pid is None else reports), env)


def _answered(run_check: Callable[[], Report]) -> Report:
    try:
        return run_check()
    except InputError as error:
        return unanswered(error)


def _header(target: Target) -> Report:
    try:
        return Report(details={"environment": target.environment} if target.environment else {})
    except InputError:
        return Report()


def _check_paths(target: Target, paths: Sequence[str], tree: bool) -> Report:
    binaries: list[str] = []
    reports = [_answered(partial(_check_path, target, path, binaries, tree)) for path in paths]
    if binaries:
        reports.append(check_binaries(target, binaries, tree=tree))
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
        yield from (check_environment(inside, tree=tree), _header(inside))
        return
    from mkldoctor.build.check import check_build_tree, is_build_tree

    if is_build_tree(target, folder):
        yield check_build_tree(target, folder)
        return
    listing = folder_files(target, folder)
    beside = environment_files(target).files if "-packages" in folder else []
    yield Report(unknown=tuple(listing.unknown))
    yield check_loading(target, ScanRequest(listing.files, beside=beside), tree=tree)


def _check_other_file(target: Target, given: str, what_it_is: str) -> Report:
    from mkldoctor.build.check import check_build_file, is_build_file

    path = target.absolute(given)
    if path.endswith(".whl"):
        from mkldoctor.install.check import check_wheel

        return check_wheel(target, path)
    if is_build_file(target, path):
        return check_build_file(target, path)
    raise InputError(given, what_it_is)


def _check_shell(target: Target) -> Report:
    from mkldoctor.build.check import check_shell

    return check_shell(target)


def _check_import(target: Target, modules: Sequence[str], seconds: float, tree: bool) -> Report:
    from mkldoctor.load.check_import import check_import

    return check_import(target, modules, seconds, tree=tree)


def _check_smoke(target: Target, seconds: float) -> Report:
    from mkldoctor.runtime.check_smoke import check_smoke

    return check_smoke(target, seconds)

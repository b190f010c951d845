"""`preinstall`: would this work here if I installed it?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from mkldoctor.build.check import check_shell
from mkldoctor.errors import InputError, reason_of, require_linux
from mkldoctor.finding import Report, merged, unanswered
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.install.check import check_install
from mkldoctor.install.destination import Destination
from mkldoctor.install.plan import plan_install
from mkldoctor.install.projects.source import Invocation
from mkldoctor.install.temporary_folder import Progress, Scratch, scratch_space
from mkldoctor.load.check import check_environment
from mkldoctor.load.coverage import environment_header, image_coverage
from mkldoctor.target import Target
from mkldoctor.text import StrPath, path_text

_PROJECT_SUFFIXES = (".lock", ".toml", ".yml", ".yaml")
_FOR_INSTALLERS = ("PIP_", "UV_", "CONDA_", "MAMBA_", "PIXI_")


def preinstall(
    *requirements: StrPath,
    requirement_files: Sequence[StrPath] = (),
    constraint_files: Sequence[StrPath] = (),
    conda: bool = False,
    channels: Sequence[str] = (),
    keep: StrPath | None = None,
    python: StrPath | None = None,
    root: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Would these wheels and requirements work here if they were installed? With none: does what is here work?

    They may instead be one project's folder, or manifests and lock files. With `conda`, they are conda's specs.
    Nothing is installed and no package's code runs. Downloads are left in the folder `keep`, if one is given.
    """
    wanted, files, limits = map(_texts, (requirements, requirement_files, constraint_files))
    try:
        require_linux()
        target = Target.open(python=path_text(python), root=path_text(root), variables=env)
        if not (wanted or files):
            return _check_as_it_is(target).covering(*image_coverage(target))
        invocation = Invocation(target, _installer_variables(env or {}), _made(keep))
        with scratch_space(progress) as scratch:
            if conda:
                return _check_conda_specs(wanted, channels, invocation, scratch)
            if not (files or limits or target.is_image) and _may_be_projects(wanted):
                from mkldoctor.install.projects.check import check_projects

                if report := check_projects(wanted, invocation, scratch):
                    return report
            destination = Destination(target)
            request = _request(wanted, files, limits, invocation.variables)
            plan = plan_install(request, destination, scratch, invocation.keep)
            return check_install(plan, request, destination).covering(*image_coverage(target))
    except InputError as error:
        return unanswered(error)


def _check_as_it_is(target: Target) -> Report:
    return merged([environment_header(target), check_environment(target), check_shell(target)])


def _check_conda_specs(specs: list[str], channels: Sequence[str], invocation: Invocation, scratch: Scratch) -> Report:
    from mkldoctor.install.projects.check import check_source
    from mkldoctor.install.projects.conda_sources import CondaSpecs

    return check_source(CondaSpecs(specs, channels, invocation), scratch)


def _may_be_projects(arguments: Sequence[str]) -> bool:
    """A quick guess, so that wheels and requirements do not wait for the readers of lock files to be imported."""
    return all(not at.endswith(".whl") and (at.endswith(_PROJECT_SUFFIXES) or os.path.exists(at)) for at in arguments)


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
    return {**os.environ, **{name: value for name, value in assumed.items() if name.startswith(_FOR_INSTALLERS)}}


def _texts(paths: Sequence[StrPath]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _made(folder: StrPath | None) -> str | None:
    try:
        if folder is not None:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(str(folder), reason_of(error)) from None
    return None if folder is None else os.path.abspath(folder)

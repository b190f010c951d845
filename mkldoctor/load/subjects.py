"""Sort what `check` was given by environment: each is checked, and reported, by itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from mkldoctor.fs.host import assuming_no_change
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment
from mkldoctor.target.project import Project, nearest_project, project_named


@dataclass
class Subject:
    target: Target
    paths: list[str] = field(default_factory=list)  # as given, without those that stand for the environment
    is_environment: bool = False  # the whole of it is asked about
    project: Project | None = None  # the one that the user is in, or named


@assuming_no_change()
def subjects(target: Target, pythons: Sequence[str], paths: Sequence[str]) -> list[Subject]:
    found: dict[str | None, Subject] = {}
    choices: Sequence[str | None] = pythons
    for python in choices or [None]:
        for subject in _subjects(replace(target, python=python), paths):
            first = found.setdefault(_place(subject.target), subject)
            first.paths += [path for path in subject.paths if path not in first.paths]
            first.is_environment |= subject.is_environment
            first.project = first.project or subject.project
    return list(found.values())


def _place(target: Target) -> str | None:
    environment = target.despite_a_broken_environment().environment
    return environment.prefix if environment else target.python


def _subjects(target: Target, paths: Sequence[str]) -> Iterator[Subject]:
    here = nearest_project(target.fs, target.variables, target.cwd)
    if not paths:
        yield Subject(target.in_project(here).activated(), is_environment=True, project=here)
    for given in paths:
        path = target.absolute(given)
        if is_environment(target.fs, path):
            yield Subject(replace(target, python=path), is_environment=True)
        elif project := project_named(target.fs, target.variables, path):
            yield _of_project(target, given, project, is_here=project == here)
        elif target.python:
            yield Subject(target, [given])
        else:
            yield Subject(target.in_project(here).in_environment_of([path]), [given])


def _of_project(target: Target, given: str, project: Project, *, is_here: bool) -> Subject:
    if project.prefix and not is_here:  # to name another project is to ask about it, whatever is active
        target = replace(target, default=None).with_variables({"VIRTUAL_ENV": None, "CONDA_PREFIX": None})
    target = target.in_project(project).activated()
    if not target.choice or target.choice.reason == "path":  # that Python has nothing to do with the project
        return Subject(replace(target, has_environment=False), [given], project=project)
    return Subject(target, [given], is_environment=True, project=project)

"""Lock each project's dependency list with the real tool, ask `preinstall`, really install it, and ask `check`.

The two agree if they give the same status and the same errors and warnings. Beyond that, they should have seen the same
libraries and as many files. Lists are locked as of today. PATTERNS choose projects by release or by kind. Needs
micromamba and Python 3.11; the other tools are installed into the cache, which `tools.wild` shares.
"""

from __future__ import annotations

import json
import shlex
import sys
import tempfile
import time
from collections import Counter
from fnmatch import fnmatch
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any, NamedTuple

import click
from packaging.requirements import Requirement

from tools.benchmark.measure import MKLDOCTOR
from tools.locks.projects import PROJECTS, PublishedProject
from tools.locks.workflows import WORKFLOWS, DependencyList
from tools.wild.toolbox import PYTHON, Toolbox, run_script, tail


class ReportSummary(NamedTuple):
    status: str
    problems: list[str]
    seen: list[str]

    @classmethod
    def of(cls, report: dict[str, Any]) -> ReportSummary:
        problems = [f"{one['severity']} {one['key']}" for one in report["findings"] if one["severity"] != "info"]
        libraries = [f"{one['name']} {one['version']}" for one in report.get("libraries", ())]
        counts = [f"{entry['count']} {entry['what']}" for entry in report.get("checked", ())]
        return cls(report["status"], sorted(problems), sorted(libraries + counts))

    @property
    def verdict(self) -> str:
        return ", ".join([self.status, *self.problems])


class LockTrial:
    def __init__(self, project: PublishedProject, work: Path, toolbox: Toolbox) -> None:
        self._project, self._workflow = project, WORKFLOWS[project.kind]
        self._folder = work / "project"
        self._folder.mkdir()
        self._variables = toolbox.variables | {
            "BASE_PYTHON": toolbox.python,
            "MAMBA_ROOT_PREFIX": f"{work}/mamba",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "CONDA_REGISTER_ENVS": "false",
            "MAMBA_REGISTER_ENVS": "false",
            "PIP_NO_COMPILE": "0",  # pip reads this one inverted
        }

    def run(self) -> tuple[ReportSummary, ReportSummary]:
        self._shell(self._workflow.lock(self._on_conda_forge() if self._workflow.is_for_conda else self._on_pypi()))
        before = self._ask("preinstall", self._workflow.file)
        self._shell(self._workflow.install)
        return before, self._ask("check")

    def _on_pypi(self) -> DependencyList:
        """With the release itself, as its users have it."""
        release = self._project.release
        self._shell(f'uv pip install -q -p "$BASE_PYTHON" --no-deps --target ../published {release}')
        published = PathDistribution(next(self._folder.parent.glob("published/*.dist-info"))).requires or []
        required = [str(Requirement(line)) for line in published if "extra" not in line]
        return DependencyList([], [release, *required, *self._project.choices.split()])

    def _on_conda_forge(self) -> DependencyList:
        project = self._project
        asked = [f"python={PYTHON}", project.release, *project.choices.split()]
        solving = f"micromamba create -qy --dry-run --json -p ../unmade -c conda-forge {shlex.join(asked)}"
        records = {record["name"]: record for record in json.loads(self._shell(solving))["actions"]["LINK"]}
        # A list names each package once, and no virtual one.
        specs = {spec.split()[0]: spec for spec in records[project.release.partition("=")[0]]["depends"]}
        specs |= {spec.replace("<", "=").partition("=")[0]: spec for spec in asked}
        listed = [spec for name, spec in specs.items() if not name.startswith("__")]
        return DependencyList(listed, project.from_pypi.split())

    def _ask(self, command: str, *arguments: str) -> ReportSummary:
        asking = shlex.join([MKLDOCTOR, command, "--format", "json", *arguments])
        done = run_script(asking, self._folder, self._variables)
        if not done.stdout:
            raise click.ClickException(f"{command} gave no report: {tail(done)}")
        return ReportSummary.of(json.loads(done.stdout))

    def _shell(self, script: str) -> str:
        if (done := run_script(script, self._folder, self._variables)).returncode:
            raise click.ClickException(tail(done))
        return done.stdout


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-wild", help="Where downloads stay.")
def main(patterns: tuple[str, ...], cache: Path) -> None:
    chosen = [one for one in PROJECTS if any(fnmatch(one.release, at) or one.kind == at for at in patterns or ["*"])]
    if not chosen:
        raise click.UsageError("no project matches")
    toolbox, counts = Toolbox(cache.resolve()), Counter[str]()
    toolbox.install()
    for project in chosen:
        start = time.monotonic()
        outcomes, words = _compare(project, toolbox)
        counts.update(outcomes)
        click.echo(f"{project.kind:16}{project} ({time.monotonic() - start:.0f} s): {words}")
    click.echo(f"""
projects                        {len(chosen)} ({counts["unfinished"]} unfinished)
  same verdict                  {counts["agreed"]} ({counts["healthy"]} healthy, {counts["error"]} with an error)
  same libraries and counts     {counts["saw the same"]}""")
    sys.exit(counts["agreed"] < len(chosen))


def _compare(project: PublishedProject, toolbox: Toolbox) -> tuple[list[str], str]:
    """What to count, and what to say."""
    with tempfile.TemporaryDirectory(prefix="locks-") as work:
        try:
            before, after = LockTrial(project, Path(work).resolve(), toolbox).run()
        except click.ClickException as error:
            return ["unfinished"], f"UNFINISHED: {error.message}"
    if before.verdict != after.verdict or after.status == "unknown":
        return [], f"DIFFERENT: preinstall says {before.verdict}; check says {after.verdict}"
    if unshared := sorted(set(before.seen) ^ set(after.seen)):
        return ["agreed", after.status], f"{after.verdict}; only one of them saw {', '.join(unshared)}"
    return ["agreed", after.status, "saw the same"], after.verdict


if __name__ == "__main__":
    main()

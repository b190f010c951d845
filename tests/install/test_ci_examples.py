"""The pre-commit hook, the GitHub workflow, and the Dockerfiles of projects."""

import re
import shlex
import shutil
import sys

import pytest

from mkldoctor.formats.yaml import parse_yaml
from tests.fixes.packages import OLD, must, needs
from tests.install.projects import with_only, write_pyproject
from tests.install.test_conda_projects import write_environment
from tests.sandbox import CHECKOUT

WORKFLOW = CHECKOUT / "examples/github/mkldoctor.yml"


def run_line(sandbox, line):
    return sandbox.shell(re.sub(r"python3? \S*mkldoctor\.pyz", f"{shlex.quote(sys.executable)} -m mkldoctor", line))


def lines_of(example):
    return re.findall(
        r"python mkldoctor\.pyz [^\\\n]+", (CHECKOUT / f"examples/docker/{example}/Dockerfile").read_text()
    )


def test_the_hook_judges_each_file_that_it_is_given(project):
    (hook,) = parse_yaml((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    for folder, dependency in (("sound", "modern"), ("broken", "solver")):
        write_pyproject(project, [dependency], folder=folder)
        must(project, f"uv lock -q --project {folder}")
    changed = ["sound/uv.lock", "broken/uv.lock", "broken/pyproject.toml", "my-environment.yml"]
    done = project.run(*hook["entry"].split(), *(name for name in changed if re.search(hook["files"], name)))
    assert (done.returncode, done.stdout.count("/.venv (venv"), done.stdout.count("error[")) == (1, 2, 1)


@needs("actionlint")
def test_actionlint_passes_the_workflow(sandbox):
    done = sandbox.run(shutil.which("actionlint"), WORKFLOW)
    assert done.returncode == 0, done.stdout


def test_the_uv_examples_stop_a_broken_lock_and_pass_a_sound_one(project):
    steps = parse_yaml(WORKFLOW.read_text())["jobs"]["preinstall"]["steps"]
    (in_workflow,) = (step["run"] for step in steps if "mkldoctor.pyz" in step.get("run", ""))
    before, after = lines_of("uv")
    write_pyproject(project, ["solver"])
    must(project, "uv lock -q")
    assert run_line(project, in_workflow).returncode == 1
    assert "soname-mismatch" in (project.folder / steps[-1]["with"]["sarif_file"]).read_text()
    must(project, f"uv lock -q -P mkl=={OLD}")
    assert run_line(project, f"{before}\nuv sync --locked\n{after}").returncode == 0


@needs("micromamba")
@pytest.mark.parametrize(("mkl", "status"), [("mkl", 1), ("mkl<2026", 0)])
def test_the_conda_example_stops_a_broken_solve_and_passes_a_sound_one(project, releases, mkl, status):
    with_only(project, "micromamba")
    write_environment(project, releases.channel, "app", mkl)
    before, after = lines_of("environment-yml")
    done = run_line(project, f"{before}\nmicromamba create -qy -p ./env -f environment.yml\n{after}")
    assert (done.returncode, (project.folder / "env").exists()) == (status, not status)

"""`check` finds a project's environment without activation, and reports several environments apart."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.sandbox import Sandbox

PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.10"\n'


def broken_environment(box, path):
    """A virtualenv, not active, in which `import fast` lacks its BLAS."""
    inside = Sandbox(box.folder)
    inside.prefix = box.folder / path
    inside.venv()
    gone = inside.library("gone/libopenblas.so.0", ["cblas_dgemm"])
    inside.extension("fast", ["cblas_dgemm"], links=[gone])
    shutil.rmtree(gone.parent)
    return str(inside.prefix)


def conda_environment(box, path):
    prefix = broken_environment(box, path)
    box.write(f"{path}/conda-meta/history", "")
    return prefix


def rules_of(report):
    return [finding["rule"] for finding in report["findings"]]


def why(report):
    return next(entry["why"] for entry in report["checked"] if entry["what"] == "environments")


@pytest.fixture
def box(sandbox):
    """A sandbox with a home folder of its own."""
    kept = {name: value for name, value in sandbox.variables.items() if not name.startswith(("XDG_", "MAMBA_"))}
    sandbox.variables = kept | {"HOME": str(sandbox.folder / "home")}
    return sandbox


@pytest.mark.parametrize(
    ("files", "path", "title"),
    [
        ({}, ".venv", "the project"),
        ({"requirements.txt": ""}, "venv", "the project"),
        ({"pyproject.toml": PYPROJECT, "uv.lock": ""}, ".venv", "the uv project"),
        ({"pyproject.toml": PYPROJECT, "poetry.lock": ""}, ".venv", "the Poetry project"),
        ({"pyproject.toml": PYPROJECT, "pdm.lock": "", ".pdm-python": "far/bin/python"}, "far", "the PDM project"),
    ],
)
@pytest.mark.parametrize("arguments", [(), (".",)])
def test_a_virtualenv_is_found(box, files, path, title, arguments):
    for name, text in files.items():
        box.write(name, text)
    prefix = broken_environment(box, path)
    report = box.report("check", *arguments)
    assert (report["environment"]["prefix"], rules_of(report), report["exit"]) == (prefix, ["library-not-found"], 1)
    assert why(report) == f"belongs to {title} {box.folder}"


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"pixi.toml": ""}, ".pixi/envs/default"),
        ({"pyproject.toml": "[tool.pixi.workspace]\n"}, ".pixi/envs/gpu"),
        ({"environment.yml": "name: 'search'  # ours\r\n"}, "home/miniforge3/envs/search"),
        ({"environment.yaml": "\ufeffprefix: ./made\n"}, "made"),
    ],
)
def test_a_conda_environment_is_found(box, files, path):
    for name, text in files.items():
        box.write(name, text)
    prefix = conda_environment(box, path)
    assert box.report("check")["environment"]["prefix"] == prefix


def test_conda_knows_where_a_named_environment_is(box):
    box.write("environment.yml", "name: search\n")
    prefix = conda_environment(box, "disk/search")
    box.write("home/.conda/environments.txt", f"/removed/search\n{prefix}\n")
    assert box.report("check")["environment"]["prefix"] == prefix


def test_the_environment_that_real_uv_makes_elsewhere_is_found_from_a_subfolder(box):
    box.write("pyproject.toml", PYPROJECT)
    box.write("src/module.py", "")
    box.variables["UV_PROJECT_ENVIRONMENT"] = "build/env"
    assert box.run("uv", "sync", "--offline", "--python", sys.executable).returncode == 0
    done = box.shell(f"cd src; {sys.executable} -m mkldoctor check --format json")
    assert json.loads(done.stdout)["environment"]["prefix"] == f"{box.folder}/build/env"


def test_poetry_names_its_environment_after_the_path_of_the_project(box):
    """The name is the one that Poetry 2.5 gives to a project in /srv/shop."""
    box.write("image/srv/shop/pyproject.toml", PYPROJECT)
    box.write("image/srv/shop/poetry.lock", "")
    shared = "/root/.cache/pypoetry/virtualenvs"
    for name in ("shop-58fqC6Q1-py3.11", "shop-58fqC6Q1-py3.12", "shop-AAAAAAAA-py3.13"):
        box.write(f"image{shared}/{name}/pyvenv.cfg", f"version = {name[-4:]}")
        box.write(f"image{shared}/{name}/bin/python", "")
    box.write(f"image{shared}/envs.toml", '[shop-58fqC6Q1]\nminor = "3.11"\n')
    report = box.report("check", "--root", "image", "/srv/shop")
    assert report["environment"]["prefix"] == f"{shared}/shop-58fqC6Q1-py3.11"


@pytest.mark.parametrize("arguments", [(), (".",)])
def test_an_active_environment_wins_and_the_mismatch_is_pointed_out(box, arguments):
    box.prefix = box.folder / "home/other"
    active, own = box.venv(), broken_environment(box, ".venv")
    report = box.report("check", *arguments)
    assert (report["environment"]["prefix"], why(report)) == (str(active), "is active")
    assert rules_of(report) == ["project-not-checked"]
    assert f"mkldoctor check --python {own}" in report["findings"][0]["summary"]


def test_a_project_that_is_named_from_outside_wins_over_the_active_environment(box):
    box.venv()
    prefix = broken_environment(box, "shop/.venv")
    assert box.report("check", "shop")["environment"]["prefix"] == prefix


def test_a_project_without_an_environment_gets_no_all_clear(box):
    box.write("pyproject.toml", PYPROJECT)
    box.write("uv.lock", "")
    done = box.doctor("check", ".")
    assert done.returncode == 3
    assert "`uv sync` makes it" in done.stdout
    assert "No problems" not in done.stdout


def test_a_virtualenv_in_the_home_folder_is_no_project(box):
    broken_environment(box, "home/.venv")
    box.write("home/notes/todo.txt", "")
    done = box.shell(f"cd home/notes; {sys.executable} -m mkldoctor check --format json")
    assert why(json.loads(done.stdout)).startswith("is first on PATH")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pixi.toml", '[activation.env]\nLD_LIBRARY_PATH = "$PIXI_PROJECT_ROOT/sdk:$LD_LIBRARY_PATH"\n'),
        (
            ".pixi/envs/default/etc/conda/activate.d/ours.sh",
            "export LD_LIBRARY_PATH=$CONDA_PREFIX/../../../sdk${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n",
        ),
    ],
)
def test_what_activation_sets_counts(box, file, text):
    box.write("pixi.toml", "")
    conda_environment(box, ".pixi/envs/default")
    box.library("sdk/libopenblas.so.0", ["cblas_dgemm"])
    assert box.report("check")["exit"] == 1
    box.write(file, text)
    assert not [rule for rule in rules_of(box.report("check")) if rule.startswith("library-")]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pixi.toml", '[activation.env]\nLD_PRELOAD = "/nowhere/libmkl_core.so"\n'),
        (".pixi/envs/default/etc/conda/activate.d/ours.sh", "export LD_PRELOAD=/nowhere/libmkl_core.so\n"),
    ],
)
def test_a_variable_that_activation_sets_is_changed_in_its_file(box, file, text):
    box.write("pixi.toml", "")
    conda_environment(box, ".pixi/envs/default")
    box.write(file, text)
    [finding] = [one for one in box.problems("check") if one["rule"] == "preload-ignored"]
    assert box.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert "preload-ignored" not in rules_of(box.report("check"))


def test_the_api_looks_at_the_environment_of_its_caller(box):
    prefix = broken_environment(box, "home/elsewhere")
    box.variables["PYTHONPATH"] = os.pathsep.join(sys.path)
    code = "import mkldoctor; report = mkldoctor.check(); print(report.details['environment'].prefix, report.status)"
    output = subprocess.check_output([f"{prefix}/bin/python", "-c", code], env=box.variables, cwd=box.folder, text=True)
    assert output.split() == [prefix, "error"]


@pytest.mark.parametrize("arguments", [("a", "b"), ("--python", "a", "--python", "b/bin/python")])
def test_several_environments_are_reported_apart(box, arguments):
    broken = broken_environment(box, "a")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", box.folder / "b"], check=True)
    report = box.report("check", *arguments)
    assert [part["environment"]["prefix"] for part in report["environments"]] == [broken, f"{box.folder}/b"]
    assert [finding["environment"] for finding in report["findings"]] == [broken]
    text = box.doctor("check", *arguments).stdout
    assert text.index(f"{broken} (venv") < text.index("error[") < text.index(f"{box.folder}/b (venv")


def test_an_image_is_said_to_be_judged_for_this_cpu(box):
    box.program("image/app", flags=["-static"])
    assert "this machine's CPU" in box.doctor("check", "--root", "image", "/app").stdout


@pytest.mark.parametrize(("file", "hint"), [("notes.txt", "nothing was checked"), ("oci-layout", "still packed")])
def test_a_folder_with_nothing_to_judge_gets_no_all_clear(box, file, hint):
    box.write(f"folder/{file}", "")
    report = box.report("check", "folder")
    assert (report["exit"], hint in report["unknown"][0]["reason"]) == (3, True)


@pytest.mark.parametrize("name", ["python3.14", "python3.14t"])
def test_an_ordinary_and_a_free_threaded_python_keep_their_own_packages(box, name):
    for either in ("python3.14", "python3.14t"):
        box.write(f"prefix/bin/{either}", "")
        box.write(f"prefix/lib/{either}/site-packages/README.txt", "")
    sites = box.report("check", "--python", f"prefix/bin/{name}")["environment"]["site_folders"]
    assert sites == [f"{box.folder}/prefix/lib/{name}/site-packages"]


def test_an_all_clear_says_how_much_it_covers(box):
    box.venv()
    box.extension(
        "one",
        ["cblas_dgemm"],
        links=[box.library("env/lib/libopenblas.so.0", ["cblas_dgemm"])],
        rpath=box.prefix / "lib",
    )
    box.extension("two")
    counts = {entry["what"]: entry["count"] for entry in box.report("check")["checked"]}
    assert (counts["environments"], counts["extension modules"]) == (1, 2)
    assert "No problems found in 2 extension modules and " in box.doctor("check").stdout


def test_the_python_on_path_is_not_shown_as_that_of_a_project_without_one(box):
    box.write("pyproject.toml", PYPROJECT)
    box.write("uv.lock", "")
    assert not box.report("check", ".").get("environment")


def test_preinstall_says_why_it_chose_the_environment(box):
    box.venv()
    assert why(box.report("preinstall")) == "is active"


def test_the_search_ends_with_the_repository(box):
    prefix = broken_environment(box, ".venv")
    box.write("clone/.git/HEAD", "")
    box.folder /= "clone"
    assert box.report("check")["environment"]["prefix"] != prefix

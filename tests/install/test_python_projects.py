"""`preinstall` on uv's and Poetry's projects, pylock.toml and a plain pyproject.toml."""

import json

import pytest

from tests.fixes.packages import NEW, OLD, must, needs
from tests.install.projects import first_fix, judged, refusal, versions, with_only, write_pyproject
from tests.install.wheelhouse import pack


def test_a_uv_lock_is_judged_as_locked_and_its_fix_is_solved_again(project):
    write_pyproject(project, ["solver"])
    must(project, f"uv lock -q -P mkl=={OLD}")
    assert (judged(project, "uv.lock")["status"], versions(judged(project, "."))["mkl"]) == ("healthy", OLD)
    must(project, "uv sync -q -P mkl")
    report = judged(project, "uv.lock")
    assert report["findings"][0]["key"] == project.finding("soname-mismatch", "check")["key"]
    assert (first_fix(report)["commands"], first_fix(report)["tried"]) == (["uv add 'mkl<2026'"], "solve")
    project.assert_cures(report["findings"][0], "uv run -q python -c 'import solver'")


def test_an_environment_that_is_there_hides_nothing(project):
    write_pyproject(project, ["solver"])
    must(project, f"uv sync -q -P mkl=={OLD}", "uv lock -q -P mkl")
    assert judged(project, "uv.lock")["exit"] == 1


def test_a_fix_that_does_not_solve_is_not_offered_to_paste(project):
    write_pyproject(project, ["solver"], '[dependency-groups]\nlater = ["picky"]\n[tool.uv]\n')
    (finding,) = judged(project, "pyproject.toml")["findings"]
    (pin,) = (fix for fix in finding["fixes"] if "mkl<2026" in fix["summary"])
    assert (pin["commands"], pin["verified"], "picky" in pin["summary"]) == ([], False, True)


def test_markers_extras_groups_and_members_are_those_of_the_real_sync(project):
    extras = '[project.optional-dependencies]\nfast = ["mkl-devel"]\nslow = ["picky"]\n'
    write_pyproject(project, ["solver; sys_platform == 'win32'"], extras, "parts/core")
    settings = '[tool.uv.workspace]\nmembers = ["parts/*"]\n[tool.uv.sources]\ncore = {workspace = true}\n'
    write_pyproject(project, ["core[fast]"], f'[dependency-groups]\ndev = ["modern"]\ndocs = ["portable"]\n{settings}')
    solved = judged(project, "pyproject.toml")
    must(project, "uv lock -q")
    assert versions(solved) == versions(judged(project, "uv.lock")) == {"mkl": NEW, "mkl-devel": NEW, "modern": "1.0"}
    assert (solved["exit"], [gap["subject"] for gap in solved["unknown"]]) == (0, [f"{project.folder}/parts/core"])


@pytest.mark.parametrize("dynamic", ["version", "dependencies"])
def test_no_build_backend_runs(project, dynamic):
    project.write("backend.py", f"open({str(project.folder / 'a build ran')!r}, 'w')\n")
    stated = 'dependencies = ["modern"]' if dynamic == "version" else 'version = "1"'
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    project.write("pyproject.toml", f'[project]\nname = "a"\n{stated}\ndynamic = ["{dynamic}"]\n{backend}[tool.uv]\n')
    report = judged(project, "pyproject.toml")
    assert (report["exit"], "install" in report) == (0, dynamic == "version")


def test_a_lock_needs_no_uv_but_a_manifest_does(project):
    write_pyproject(project, ["solver"])
    must(project, "uv lock -q")
    with_only(project)
    fix = first_fix(judged(project, "uv.lock"))
    assert (fix["commands"], fix["verified"]) == (["uv add 'mkl<2026'"], False)
    assert "uv is needed" in refusal(judged(project, "pyproject.toml"))


def test_a_wheel_that_is_not_the_locked_one_is_refused(project):
    pack(project.folder / "wheels", "local", "1.0")
    write_pyproject(project, ["local"], '[tool.uv.sources]\nlocal = {path = "wheels/local-1.0-py3-none-any.whl"}\n')
    pack(project.folder / "wheels", "local", "1.0", tag="py3-none-any")
    assert versions(judged(project, "pyproject.toml")) == {"local": "1.0"}
    must(project, "uv lock -q")
    pack(project.folder / "wheels", "local", "1.0", {"other.py": b""}, tag="py3-none-any")
    assert "hash" in refusal(judged(project, "uv.lock")).lower()


def test_pylock(project):
    must(project, "echo solver | uv pip compile -q - -o pylock.toml")
    report = judged(project, "pylock.toml")
    assert versions(report) == {"mkl": NEW, "solver": "1.0"}
    assert (first_fix(report)["commands"], f"mkl=={OLD}" in first_fix(report)["summary"]) == ([], True)


@needs("poetry")
def test_poetry(project, releases):
    source = f'[[tool.poetry.source]]\nname = "own"\nurl = "{releases.address}"\n'
    write_pyproject(project, ["solver", "picky; os_name == 'nt'"], f"[tool.poetry]\npackage-mode = false\n{source}")
    must(project, "poetry lock -q")
    assert versions(judged(project, ".")) == {"mkl": NEW, "solver": "1.0"}


def poetry_entry(name, version, more=""):
    return f'[[package]]\nname = "{name}"\nversion = "{version}"\npython-versions = "*"\nfiles = []\n{more}\n'


def test_an_older_poetry_lock_is_followed_from_the_manifest(project):
    manifest = '[tool.poetry.dependencies]\npython = "^3.10"\na = {version = "^1.0", extras = ["x"]}\n'
    project.write("pyproject.toml", manifest + '[tool.poetry.group.b]\noptional = true\ndependencies = {b = "*"}\n')
    edges = 'c = {version = "*", markers = \'os_name == "nt"\'}\nd = {version = "*", optional = true}\n'
    edges += 'e = {version = "*", optional = true, markers = \'extra == "x"\'}\n'
    entries = [poetry_entry("a", "1.2", f'[package.dependencies]\n{edges}[package.extras]\nx = ["e (>=1)"]\ny = ["d"]')]
    entries += [poetry_entry(name, "1") for name in "bcde"]
    project.write("poetry.lock", "".join(entries) + '[metadata]\nlock-version = "2.0"\npython-versions = "^3.10"\n')
    assert [gap["subject"] for gap in judged(project, "poetry.lock")["unknown"]] == ["a", "e"]


@pytest.mark.parametrize("dependencies", [["solver"], ["solver", "mkl>=2024; os_name == 'posix'"]])
def test_a_plain_manifest_is_edited(project, dependencies):
    project.venv()
    manifest = write_pyproject(project, dependencies)
    fix = first_fix(judged(project, "."))
    assert fix["tried"] == "solve"
    must(project, *fix["commands"], "uv pip install -q -r pyproject.toml", "python -c 'import solver'")
    assert manifest.read_text().count("mkl") == 1


def test_sarif_points_at_the_line_that_brings_the_failing_file(project):
    project.venv()
    write_pyproject(project, ["portable", "solver"], "[tool.uv]\n")
    project.write("requirements.txt", "# solver\nportable\nsolver\n")
    for arguments, place in ((["."], ("pyproject.toml", 7)), (["-r", "requirements.txt"], ("requirements.txt", 3))):
        (run,) = json.loads(project.doctor("preinstall", "--format", "sarif", *arguments).stdout)["runs"]
        (result,), (rule,) = run["results"], run["tool"]["driver"]["rules"]
        location = result["locations"][0]["physicalLocation"]
        assert (location["artifactLocation"]["uri"], location["region"]["startLine"]) == place
        assert result["partialFingerprints"]["primaryLocationLineHash"]
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))


def test_a_failed_solve_gives_the_reason_and_only_a_folder_keeps_status_0(project):
    write_pyproject(project, ["picky", "mkl<2026"], "[tool.uv]\n")
    reason = refusal(judged(project, "pyproject.toml"))
    assert reason.startswith("uv says: ") and "picky" in reason
    folder = judged(project, ".")
    assert (folder["exit"], folder["unknown"][0]["reason"]) == (0, reason)

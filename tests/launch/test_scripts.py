"""Wrapper scripts, R, kernel specs and entry points: the verdict, and a fix in the launcher that cures."""

import json
import shutil
from pathlib import Path

import pytest

from tests.image.saved_images import base_layer, image_of
from tests.load.mini_mkl import MiniMkl
from tests.sandbox import Sandbox, text_of

HERE = 'here=$(cd "$(dirname "$0")" && pwd)'


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("built"))
    mkl = MiniMkl(sandbox, sandbox.folder / "lib", "2024.2.2", recorded=False)
    sandbox.program("bin/solve", ["cblas_dgemm"], links=[mkl.files["rt"]])
    return sandbox.folder


@pytest.fixture
def app(sandbox, built):
    return shutil.copytree(built, sandbox.folder / "my app")


def script(sandbox, *lines, path="my app/run.sh"):
    sandbox.write(path, "\n".join(["#!/bin/sh", *lines, ""])).chmod(0o755)
    return path


def paste_edit(sandbox, finding):
    commands = finding["fixes"][0]["commands"]
    assert all(command.startswith("sed ") for command in commands), commands
    assert sandbox.shell(*commands).returncode == 0


def test_a_launcher_that_brings_the_libraries_is_quiet_and_is_not_run(sandbox, app):
    usage = "[ $# -ge 1 ] || { echo usage; exit 2; }"
    run = script(
        sandbox, usage, HERE, "touch ran", 'export LD_LIBRARY_PATH="$here/lib"', '"$here/bin/solve" "$@" | tee log'
    )
    report = sandbox.report("check", run)
    assert (report["exit"], report["findings"], report["unknown"]) == (0, [], [])
    assert {"what": "programs", "count": 1} in report["checked"]
    assert not (sandbox.folder / "ran").exists()


@pytest.mark.parametrize(
    "lines",
    [
        ['export LD_LIBRARY_PATH="$here/lib/intel64"', 'exec "$here/bin/solve"'],
        ['LD_LIBRARY_PATH="$here/lib64:$LD_LIBRARY_PATH" "$here/bin/solve"'],
        ['exec env LD_LIBRARY_PATH=/gone "$here/bin/solve"'],
        ['LD_LIBRARY_PATH="$here/lib"', 'exec "$here/bin/solve"'],
        ['cd "$here" && exec bin/solve'],
    ],
)
def test_the_fix_is_in_the_script_and_moves_with_it(sandbox, app, lines):
    finding = sandbox.finding("library-off-path", "check", script(sandbox, HERE, *lines))
    assert finding["fixes"][0]["verified"]
    sandbox.assert_cures(finding, "env -i 'my app/run.sh'")
    app.rename(sandbox.folder / "moved")
    assert sandbox.shell("env -i moved/run.sh").returncode == 0
    assert not sandbox.problems("check", "moved/run.sh")


def test_the_launchers_own_folder_is_searched_from_anywhere(sandbox, app):
    (app / "third-party").mkdir()
    (app / "lib").rename(app / "third-party/mkl")
    run = sandbox.folder / script(sandbox, HERE, 'exec "$here/bin/solve"')
    elsewhere = Sandbox(app / "bin")
    elsewhere.assert_cures(elsewhere.finding("library-off-path", "check", str(run)), f"'{run}'")


def test_a_folder_that_the_fix_installs_into_reaches_the_script(sandbox, app):
    shutil.rmtree(app / "lib")
    run = script(sandbox, HERE, 'export LD_LIBRARY_PATH="$here/lib"', 'exec "$here/bin/solve"')
    sandbox.venv()
    edit = sandbox.finding("library-not-found", "check", run)["fixes"][0]["commands"][-1]
    assert edit.startswith("sed ")
    sandbox.shell(edit)
    assert f'LD_LIBRARY_PATH="{sandbox.prefix}/' in (sandbox.folder / run).read_text()


def test_conda_activate_brings_the_environments_programs_and_scripts(sandbox, app):
    sandbox.write("my app/conda-meta/history", "")
    sandbox.write("my app/etc/conda/activate.d/mkl.sh", 'export LD_LIBRARY_PATH="$CONDA_PREFIX/lib"\n./helper\n')
    report = sandbox.report("check", script(sandbox, HERE, 'conda activate "$here"', "mpirun -np 2 solve"))
    assert (report["exit"], report["findings"], report["unknown"]) == (0, [], [])


def test_a_sourced_file_is_named_where_it_sets_the_variable(sandbox, app):
    sandbox.write("my app/env.sh", 'export LD_LIBRARY_PATH="$here/lib"\nexport MKL_THREADING_LAYER=TBB\n')
    finding = sandbox.problems("check", script(sandbox, HERE, '. "$here/env.sh"', 'exec "$here/bin/solve"'))[0]
    assert "env.sh:2 sets MKL_THREADING_LAYER=TBB" in text_of(finding)
    paste_edit(sandbox, finding)
    assert not sandbox.problems("check", "my app/run.sh")


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("export LD_LIBRARY_PATH=$(pkg-config --variable=libdir mkl)", "depends on `$(pkg-config"),
        ("module load mkl", "depends on `module load mkl`"),
        ('exec "$(cat where)"', "which program it starts"),
        ("exec ./gone", "./gone, which is not there"),
        ("exec uv run solve", "what uv starts"),
        ("exit", "nothing was checked"),
        ('echo "never closed', "cannot be read as a shell script"),
        ("f() { f; }; f", "levels of nesting"),
        ('. "$0"', "levels of nesting"),
        ("x=ab; while :; do x=$x$x; done", "for all that variables expand to"),
    ],
)
def test_what_cannot_be_followed_is_neither_healthy_nor_broken(sandbox, app, line, reason):
    report = sandbox.report("check", script(sandbox, HERE, line, 'exec "$here/bin/solve"'))
    assert report["exit"] == 3
    assert reason in text_of(report["unknown"])


def test_a_program_under_an_unknown_condition_is_a_warning(sandbox, app):
    run = script(sandbox, HERE, 'if grep -q avx512 /proc/cpuinfo; then exec "$here/bin/solve"; fi')
    assert sandbox.finding("library-off-path", "check", run)["severity"] == "warning"


def test_r_gets_its_renviron(sandbox, app):
    shutil.copytree(app / "bin", app / "R/bin/exec")
    (app / "R/bin/exec/solve").rename(app / "R/bin/exec/R")
    run = script(sandbox, HERE, 'export LD_LIBRARY_PATH="$here/lib"', 'exec "$here/R/bin/exec/R"', path="my app/R.sh")
    renviron = sandbox.write(".Renviron", "TZ=UTC\nMKL_THREADING_LAYER=TBB\n")
    finding = sandbox.problems("check", run)[0]
    assert ".Renviron:2 sets MKL_THREADING_LAYER=TBB" in text_of(finding)
    paste_edit(sandbox, finding)
    assert renviron.read_text().split() == ["TZ=UTC"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("variables", [None, {}, {"A": "b"}, {"LD_LIBRARY_PATH": "${HOME}/gone"}])
def test_a_kernel_spec_gets_the_variable(sandbox, app, variables, indent):
    spec = {"argv": [str(app / "bin/solve"), "{connection_file}"]} | ({} if variables is None else {"env": variables})
    path = sandbox.write("kernel/kernel.json", json.dumps(spec, indent=indent))
    paste_edit(sandbox, sandbox.finding("library-off-path", "check", "kernel"))
    assert json.loads(path.read_text())["env"] == (variables or {}) | {"LD_LIBRARY_PATH": str(app / "lib")}


@pytest.mark.parametrize("indent", [None, 1])
def test_a_kernel_spec_loses_the_variable(sandbox, app, indent):
    kept = {"LD_LIBRARY_PATH": str(app / "lib")}
    spec = {"argv": [str(app / "bin/solve")], "env": kept | {"MKL_THREADING_LAYER": "TBB"}}
    path = sandbox.write("kernel.json", json.dumps(spec, indent=indent))
    paste_edit(sandbox, sandbox.problems("check", "kernel.json")[0])
    assert json.loads(path.read_text())["env"] == kept


def test_a_kernel_is_checked_in_the_environment_that_it_is_installed_in(sandbox):
    active = dict(sandbox.variables)
    sandbox.venv()
    sandbox.variables = active
    path = sandbox.write("env/share/jupyter/kernels/python3/kernel.json", '{"argv": ["python", "-m", "ipykernel"]}')
    assert sandbox.report("check", str(path))["environment"]["prefix"] == str(sandbox.prefix)


@pytest.mark.parametrize("text", ["{", "[]", '{"argv": []}', '{"argv": ["a"], "env": {"A": 1}}', '{"argv": ["/gone"]}'])
def test_a_bad_kernel_spec_gets_one_line(sandbox, text):
    sandbox.write("kernel.json", text)
    report = sandbox.report("check", "kernel.json")
    assert (report["exit"], len(report["unknown"])) == (3, 1)


@pytest.mark.parametrize(("folder", "status"), [("/app/lib", 0), ("/app/lib64", 1)])
def test_an_images_entry_point_is_followed_to_its_command(sandbox, built, folder, status):
    files = {f"app/{path.relative_to(built)}": path.read_bytes() for path in built.glob("*/*")}
    files["entry.sh"] = f'#!/bin/sh\nexport LD_LIBRARY_PATH={folder}\nexec "$@"\n'.encode()
    layers = base_layer(Path("/bin/sh")), files
    sandbox.write("image.tar", image_of(*layers, Entrypoint=["/entry.sh"], Cmd=["bin/solve"], WorkingDir="/app"))
    report = sandbox.report("check", "--root", "image.tar")
    assert report["exit"] == status
    assert {"what": "programs", "count": 1} in report["checked"]

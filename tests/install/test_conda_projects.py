"""`preinstall` on environment.yml, pixi's files, explicit lists and `--conda`."""

import hashlib
import io
import json
import sys
import tarfile
from pathlib import Path

import pytest

from tests.fixes.packages import NEW, OLD, must, needs
from tests.install.projects import VERSION, first_fix, judged, refusal, versions, with_only

PLACEHOLDER = "/opt/build/" + "placehold_" * 24
TOOLS = [pytest.param(tool, marks=needs(tool)) for tool in ("micromamba", "conda", "pixi")]


def write_environment(sandbox, channel, *specs):
    listed = "".join(f"  - {spec}\n" for spec in specs)
    return sandbox.write("environment.yml", f"channels:\n  - {channel.as_uri()}\ndependencies:\n{listed}")


def conda_package(sandbox, name, version, files, *, relocated=(), **index):
    """Adds it to the channel in `channel`, and returns its line of an explicit list."""
    index = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], **index}
    index["subdir"] = "noarch" if "noarch" in index else "linux-64"
    rows = [
        {"_path": path, "path_type": "hardlink", "size_in_bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}
        | ({"prefix_placeholder": PLACEHOLDER, "file_mode": "binary"} if path in relocated else {})
        for path, data in files.items()
    ]
    info = {"info/index.json": index, "info/paths.json": {"paths_version": 1, "paths": rows}}
    archive = sandbox.write(f"channel/{index['subdir']}/{name}-{version}-0.tar.bz2", "")
    with tarfile.open(archive, "w:bz2", compresslevel=1) as tar:
        for path, data in (files | {path: json.dumps(value).encode() for path, value in info.items()}).items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(data), 0o755
            tar.addfile(entry, io.BytesIO(data))
    md5 = hashlib.md5(archive.read_bytes()).hexdigest()
    for subdir in ("linux-64", "noarch"):
        listing = sandbox.folder / f"channel/{subdir}/repodata.json"
        known = json.loads(listing.read_text())["packages"] if listing.exists() else {}
        known |= (
            {archive.name: index | {"md5": md5, "size": archive.stat().st_size}} if subdir == index["subdir"] else {}
        )
        sandbox.write(listing, json.dumps({"info": {"subdir": subdir}, "packages": known}))
    return f"{archive.as_uri()}#{md5}"


def python_package(sandbox):
    files = {"bin/python": Path(sys.executable).read_bytes(), f"lib/python{VERSION}/os.py": b""}
    return conda_package(sandbox, "python", f"{VERSION}.0", files)


@pytest.mark.parametrize("tool", TOOLS[:2])
def test_environment_yml_is_solved_and_edited(project, releases, tool):
    with_only(project, tool)
    write_environment(project, releases.channel, "app", "mkl >=2025  # any")
    fix = first_fix(judged(project, "environment.yml"))
    assert fix["tried"] == "solve"
    must(project, *fix["commands"])
    assert "  - mkl<2026  # any\n" in (project.folder / "environment.yml").read_text()
    assert not (project.folder / ".home/.conda/environments.txt").exists()
    must(project, f"{tool} env create -qy -p ./made -f environment.yml", "made/bin/app")


@needs("micromamba")
def test_specs_meet_the_environment_and_its_pins(project, releases):
    with_only(project, "micromamba")
    must(project, f"micromamba create -qy -p ./env mkl={NEW}")
    asking = ("--python", "env", "--conda", "app")
    report = judged(project, *asking)
    assert (versions(report).keys(), first_fix(report)["tried"]) == ({"app", "libblas"}, "solve")
    project.write("env/conda-meta/pinned", "mkl <2026\n")
    pinned = judged(project, *asking)
    assert pinned["status"] == "healthy"
    assert {"name": "mkl", "version": OLD, "replaces": NEW} in pinned["install"]


@needs("pixi")
def test_pixi(project, releases):
    workspace = f'[workspace]\nchannels = ["{releases.channel.as_uri()}"]\nplatforms = ["linux-64"]\n'
    project.write("pixi.toml", f'{workspace}[dependencies]\napp = "*"\n')
    assert versions(judged(project, "."))["mkl"] == NEW
    must(project, "pixi lock -q")
    report = judged(project, "pixi.lock")
    assert (first_fix(report)["commands"], first_fix(report)["tried"]) == (["pixi add 'mkl<2026'"], "solve")
    project.assert_cures(report["findings"][0], "pixi run -q app")


@pytest.mark.parametrize("tool", TOOLS)
def test_packages_bring_their_prefix_and_run_no_script(project, tool):
    library = project.library("built/libdnnl.so.3", ["dnnl_sgemm"])
    project.site = project.folder / "built"
    module = project.extension("engine", ["dnnl_sgemm"], links=[library], runpath=f"{PLACEHOLDER}/opt/lib")
    place, script = f"site-packages/{module.name}", f": > '{project.folder}/a script ran'\n".encode()
    files = {"opt/lib/libdnnl.so.3": library.read_bytes(), "bin/.onednn-post-link.sh": script}
    lines = [
        python_package(project),
        conda_package(project, "onednn", "3.1", files),
        conda_package(project, "engine", "1", {place: module.read_bytes()}, relocated=[place], noarch="python"),
    ]
    project.write("explicit.txt", "\n".join(["# platform: linux-64", "@EXPLICIT", *lines]))
    project.write(".pixi/config.toml", 'run-post-link-scripts = "insecure"\n')
    with_only(project, tool)
    report = judged(project, "explicit.txt")
    assert (report["status"], report["findings"]) == ("healthy", []), report["unknown"]
    assert {"what": "extension modules", "count": 1} in report["checked"]
    assert [one["path"] for one in report["libraries"]] == [f"{project.folder}/.conda/opt/lib/libdnnl.so.3"]


@pytest.mark.parametrize("tool", [TOOLS[0], TOOLS[2]])
def test_the_manifests_own_variables_count(project, tool):
    library = project.library("built/libdnnl.so.3", ["dnnl_sgemm"])
    project.site = project.folder / "built"
    module = project.extension("engine", ["dnnl_sgemm"], links=[library])
    python_package(project), conda_package(project, "pip", "25.0", {"share/pip": b""})
    conda_package(project, "engine", "1", {f"site-packages/{module.name}": module.read_bytes()}, noarch="python")
    channel = project.folder / "channel"
    if tool == "pixi":
        workspace = f'[workspace]\nchannels = ["{channel.as_uri()}"]\nplatforms = ["linux-64"]\n'
        manifest = project.write("pixi.toml", f'{workspace}[dependencies]\npython = "*"\nengine = "*"\n')
        setting = f'[activation.env]\nLD_LIBRARY_PATH = "{library.parent}"\n'
    else:
        manifest = write_environment(project, channel, "python", "engine")
        setting = f"variables:\n  LD_LIBRARY_PATH: {library.parent}\n"
    with_only(project, tool)
    assert first_fix(judged(project, manifest), "library-off-path")
    project.write(manifest, manifest.read_text() + setting)
    assert judged(project, manifest)["status"] == "healthy"


@needs("micromamba")
def test_the_pip_section_goes_over_condas_packages(project):
    with_only(project, "micromamba", "uv")
    python_package(project), conda_package(project, "pip", "25.0", {"share/pip": b""})
    manifest = write_environment(project, project.folder / "channel", "python", "pip:\n    - solver\n    - -e .")
    report = judged(project, "environment.yml")
    assert (versions(report)["mkl"], first_fix(report)["tried"]) == (NEW, "solve")
    must(project, *first_fix(report)["commands"])
    assert manifest.read_text().endswith(f"    - -e .\n    - mkl=={OLD}\n")


@pytest.mark.parametrize("tool", TOOLS[:2])
def test_a_failed_solve_gives_the_solvers_reason(project, releases, tool):
    with_only(project, tool)
    write_environment(project, releases.channel, "nonesuch")
    reason = refusal(judged(project, "environment.yml"))
    assert reason.startswith(f"{tool} says: ") and "nonesuch" in reason


@needs("micromamba")
def test_a_channels_password_is_not_printed(project, releases):
    with_only(project, "micromamba")
    channel = releases.address.replace("://", "://me:hunter2secret@") + "nothing"
    project.write("environment.yml", f"channels: ['{channel}']\ndependencies: [nonesuch]\n")
    done = project.doctor("preinstall", "environment.yml")
    assert (done.returncode, "hunter2secret" in done.stdout + done.stderr) == (3, False)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("environment.yml", "dependencies: [app]\n", "conda, mamba or micromamba is needed"),
        ("pixi.toml", "[workspace]\n", "pixi is needed"),
        ("list.txt", "@EXPLICIT\nfile:///channel/noarch/a-1-0.conda\n", "pixi, conda, mamba or micromamba is needed"),
    ],
)
def test_a_missing_solver_is_named(project, name, text, said):
    with_only(project)
    project.write(name, text)
    assert said in refusal(judged(project, name))

"""A fix uses what this machine and this user have, and harms no other package."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import mkldoctor
from mkldoctor.actions.elf import EditElf
from mkldoctor.atlas.installers import Installer
from mkldoctor.discovery.facts import Library, Patchelf, Setup
from mkldoctor.discovery.installers import system_installer
from mkldoctor.discovery.machine_setup import read_setup
from mkldoctor.formats.bounds import Bound
from mkldoctor.rules.fixes import search_path
from mkldoctor.target import Target
from tests.fixes.packages import OLD, must
from tests.sandbox import PYTHON

IMPORT = "python -c 'import solver'"


def environment_with(sandbox, releases, *packages):
    releases.serve(sandbox)
    sandbox.venv()
    must(sandbox, f"uv pip install -q {' '.join(packages)}")


def first_fix(sandbox, *arguments):
    finding = sandbox.finding("soname-mismatch", "check", *arguments)
    return finding, finding["fixes"][0]


def test_another_packages_bound_is_respected(sandbox, releases):
    environment_with(sandbox, releases, "solver", "picky")
    finding, fix = first_fix(sandbox)
    assert fix["verified"]
    sandbox.assert_cures(finding, f"{IMPORT}\nuv pip check")


def test_a_bound_for_another_system_is_none_and_development_files_move_along(sandbox, releases):
    environment_with(sandbox, releases, "solver", "portable", "mkl-devel")
    finding, fix = first_fix(sandbox)
    assert fix["verified"]
    assert fix["commands"][0].endswith(f" mkl=={OLD} mkl-devel=={OLD}")
    sandbox.assert_cures(finding, f"{IMPORT}\nuv pip check")


def test_a_package_that_was_not_checked_is_not_broken(sandbox, releases):
    environment_with(sandbox, releases, "modern")
    sandbox.write("env/bin/app", releases.app).chmod(0o755)
    finding, _ = first_fix(sandbox, "env/bin/app")
    sandbox.assert_cures(finding, "app\npython -c 'import modern'")


def test_a_virtualenv_with_no_installer_gets_pip_first(sandbox, releases):
    environment_with(sandbox, releases, "solver")
    sandbox.write("tools/keep", "")
    (sandbox.folder / "tools/bash").symlink_to(shutil.which("bash"))
    sandbox.variables["PATH"] = f"{sandbox.prefix}/bin:{sandbox.folder}/tools"
    finding, fix = first_fix(sandbox)
    assert fix["verified"]
    sandbox.assert_cures(finding, IMPORT)


@pytest.mark.skipif(
    not (list(Path("/usr/lib").glob("python3*/EXTERNALLY-MANAGED")) and Path("/usr/bin/pip").exists()),
    reason="the system has no externally managed Python with pip",
)
def test_an_externally_managed_python_installs_beside(sandbox, releases):
    releases.serve(sandbox)
    sandbox.variables["PATH"] = "/usr/bin:/bin"
    sandbox.write("bin/app", releases.app).chmod(0o755)
    finding = sandbox.finding("library-not-found", "check", "bin/app")
    assert finding["fixes"][0]["verified"]
    assert all("--prefix" in line for fix in finding["fixes"] for line in fix["commands"] if "pip install" in line)
    sandbox.assert_cures(finding, "bin/app")


def test_nothing_is_installed_where_the_user_cannot_write(sandbox, releases, monkeypatch):
    environment_with(sandbox, releases, "solver")
    monkeypatch.chdir(sandbox.folder)
    monkeypatch.setenv("HOME", sandbox.variables["HOME"])
    monkeypatch.setenv("PATH", sandbox.variables["PATH"])
    # The tests may run as root, whom no permission stops.
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(sandbox.prefix)))
    (finding,) = mkldoctor.check(python=sandbox.prefix).findings
    assert finding.fixes[0].verified
    assert f"--prefix {sandbox.variables['HOME']}/.local/opt/" in finding.fixes[0].commands[0]
    assert not any("patchelf" in line for fix in finding.fixes for line in fix.commands)
    must(sandbox, *finding.fixes[0].commands, IMPORT)


@pytest.mark.parametrize(
    ("present", "program"), [(["dnf", "yum"], "dnf"), (["yum"], "yum"), (["microdnf"], "microdnf")]
)
def test_red_hats_installer_is_the_one_that_is_there(sandbox, present, program):
    sandbox.write("etc/os-release", 'ID="centos"\nVERSION_ID="7"\n')
    for name in present:
        sandbox.write(f"usr/bin/{name}", "")
    setup = read_setup(Target.open(root=str(sandbox.folder)))
    assert (setup.system.program, setup.system.obstacle, setup.distribution) == ((program,), None, "centos 7")


@pytest.mark.parametrize(
    ("address", "channel"),
    [
        ("https://conda.anaconda.org/conda-forge", "conda-forge"),
        ("https://conda.anaconda.org/t/tk-123/intel/label/dev", "intel/label/dev"),
        ("https://software.repos.intel.com/python/conda", "https://software.repos.intel.com/python/conda"),
        ("https://me:secret@mirror.example/cloud/conda-forge", "https://mirror.example/cloud/conda-forge"),
        ("https://repo.anaconda.com/pkgs/main", "defaults"),
    ],
)
def test_a_conda_package_keeps_its_whole_channel(sandbox, address, channel):
    record = {"channel": "short", "url": f"{address}/linux-64/mkl-{OLD}-0.conda"}
    sandbox.write(f"env/conda-meta/mkl-{OLD}-0.json", json.dumps(record))
    setup = read_setup(Target.open(python=str(sandbox.prefix)))
    assert setup.installed["mkl"].installer.source == ("-c", channel)


@pytest.mark.parametrize(
    ("line", "allowed", "refused"),
    [
        ("mkl (>=2024, <2026)", "2025.3.1", "2026.0.0"),
        ("mkl >=2025.3.0,<2026.0a0", "2025.3.1", "2026.0.0"),
        ("mkl 2024.2.2 ha770c72_17", "2024.2.2", "2024.1.0"),
        ("conda-forge::mkl=2024=h1_0", "2024.2.2", "2025.0.1"),
        ("mkl 2021.*|>=2024", "2021.4.0", "2023.2.0"),
        ("mkl[fast] == 2024.0.0 ; os_name == 'posix'", "2024.0.0", "2024.1.0"),
    ],
)
def test_bounds_of_pip_and_conda(line, allowed, refused):
    bound = Bound.parse(line)
    assert (bound.name, bound.allows(allowed), bound.allows(refused)) == ("mkl", True, False)


@pytest.mark.parametrize(
    "marks", [["CACHEDIR.TAG"], ["pyvenv.cfg"], ["conda-meta/history"], ["urls.txt", "cache/index.json"]]
)
def test_nothing_is_borrowed_from_a_cache_or_another_environment(sandbox, marks):
    library = sandbox.library("other/deep/lib/libmklml_intel.so", ["cblas_sgemm"])
    sandbox.program("app", ["cblas_sgemm"], links=[library])
    for mark in marks:
        sandbox.write(f"other/{mark}", "")
    finding = sandbox.finding("library-not-found", "check", "./app")
    assert not any(str(library.parent) in line for fix in finding["fixes"] for line in fix["commands"])


def test_a_patchelf_is_judged_by_its_options(sandbox):
    sandbox.write("old/patchelf", b"\x7fELF --set-rpath --add-needed")
    for folder, clears in ((sandbox.folder / "old", False), (Path(sys.executable).parent, True)):
        assert read_setup(Target.open(variables={"PATH": str(folder)})).patchelf == Patchelf(clears)


def test_an_old_patchelf_makes_only_the_edits_that_it_can():
    pip = Installer("pip", (f"/env/bin/{PYTHON}", "-m", "pip"), prefix="/env")
    setup = Setup(prefix="/env", pip=pip, patchelf=Patchelf(False), is_seen=True)
    (by_old,) = search_path.patch(setup, "", [EditElf("/a.so", "/lib")]).commands
    install, by_new = search_path.patch(setup, "", [EditElf("/a.so", clear_executable_stack=True)]).commands
    assert "&& patchelf --set-rpath" in by_old
    assert install.endswith(" 'patchelf>=0.18'")
    assert "&& /env/bin/patchelf --clear-execstack" in by_new


def test_condas_padding_is_left_out_of_a_run_path():
    padded = f"/build/_h_env{'_placehold' * 25}/lib:/env/lib{'/' * 200}:$ORIGIN"
    edit = search_path.searching_first(Library("/env/lib/a.so", search_path=padded), "/new")
    assert edit.search_path == "/new:/env/lib/:$ORIGIN"


def test_pip_is_not_misled_by_a_record_on_pythonpath(sandbox, releases):
    environment_with(sandbox, releases, "solver")
    must(sandbox, "python -m ensurepip")
    must(sandbox, f"uv pip install -q --target vendor --no-deps mkl=={OLD}")
    sandbox.variables["PYTHONPATH"] = str(sandbox.folder / "vendor")
    sandbox.write(next(sandbox.site.glob("mkl-*.dist-info")) / "INSTALLER", "pip")
    finding, fix = first_fix(sandbox)
    assert " -E -m pip install " in fix["commands"][0]
    sandbox.assert_cures(finding, IMPORT)


@pytest.mark.parametrize("has_sudo", [False, True])
def test_a_user_installs_system_packages_only_with_sudo(sandbox, monkeypatch, has_sudo):
    sandbox.write("bin/sudo" if has_sudo else "bin/other", "").chmod(0o755)
    monkeypatch.setenv("PATH", str(sandbox.folder / "bin"))
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    if not (installer := system_installer(Target.open())):
        pytest.skip("needs a distribution's package manager")
    assert bool(installer.refuses) != has_sudo

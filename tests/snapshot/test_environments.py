"""`diff` on real environments, and on snapshots of them."""

import json
import shutil

import pytest

import mkldoctor
from tests.manual import assert_printed
from tests.snapshot.scenes import alarms, commands_in, only_alarm


def other_onednn(scene, folder, *defines):
    return scene.sandbox.library(f"{folder}/libdnnl.so.3", defines or ["dnnl_other"])


def test_another_prefix_is_no_difference(scene):
    report = scene.sandbox.report("diff", "good", "bad")
    assert (report["exit"], report["findings"]) == (0, [])
    assert [(group["role"], group["differences"]) for group in report["groups"]] == [("good", []), ("bad", [])]


def test_unrelated_packages_are_only_counted(scene):
    scene.upgrade("six", "1.17.0")
    scene.upgrade("solver", "1.1")
    (finding,) = mkldoctor.diff(scene.good, scene.bad).findings
    assert (finding.rule, finding.severity) == ("other-differences", "info")
    assert finding.evidence == ("package six: 1.16.0 -> 1.17.0", "package solver: 1.0 -> 1.1")


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "LD_PRELOAD"])
def test_a_variable_that_shadows_a_library(scene, variable):
    old = other_onednn(scene, "old")
    entry = str(old if variable == "LD_PRELOAD" else old.parent)
    scene.upgrade("six", "1.17.0")
    finding = only_alarm(mkldoctor.diff(scene.stored("good"), scene.stored("bad", **{variable: entry})), "new-failure")
    assert f"{variable} brings in {old}" in finding.summary
    scene.sandbox.variables[variable] = entry
    scene.sandbox.assert_cures({"fixes": [{"commands": finding.fixes[0].commands}]}, "bad/bin/python -c 'import net'")


def test_a_folder_that_only_good_has_on_its_path(scene):
    for prefix in (scene.good, scene.bad):
        (prefix / "sdk").mkdir()
        shutil.move(next(prefix.rglob("libdnnl.so.3")), prefix / "sdk")
    good = scene.stored("good", LD_LIBRARY_PATH=f"{scene.good}/sdk")
    finding = scene.sandbox.finding("new-failure", "diff", good, "bad")
    assert f"LD_LIBRARY_PATH does not lead to {scene.bad}/sdk" in finding["summary"]
    assert finding["fixes"][0]["tried"] == "model"
    scene.sandbox.assert_cures(finding, "bad/bin/python -c 'import net'")


def test_the_order_of_folders_counts_only_where_it_changes_what_loads(scene):
    sound, old = other_onednn(scene, "sound", "dnnl_sgemm").parent, other_onednn(scene, "old").parent
    good = scene.stored("good", LD_LIBRARY_PATH=f"{sound}:{old}:/nowhere")
    assert not mkldoctor.diff(good, scene.stored("bad", LD_LIBRARY_PATH=f"/nowhere:{sound}:{old}")).findings
    report = mkldoctor.diff(good, scene.bad, env={"LD_LIBRARY_PATH": f"{old}:{sound}:/nowhere"})
    assert only_alarm(report, "new-failure").fixes[0].commands == [f"export LD_LIBRARY_PATH={sound}:{old}:/nowhere"]


@pytest.mark.parametrize(
    ("harm", "words"),
    [(lambda file: file.unlink(), "is not there"), (lambda file: file.write_bytes(b""), "is not the file that mkl")],
)
def test_a_file_that_is_gone_or_damaged(scene, harm, words):
    harm(scene.bad / "lib/libmkl_core.so.2")
    scene.upgrade("solver", "1.1")
    for bad in (scene.bad, scene.stored("bad")):
        finding = only_alarm(mkldoctor.diff(scene.good, bad), "new-failure")
        assert "libmkl_core.so.2" in finding.summary
        assert words in finding.summary
        assert f"{scene.bad}/bin/python" in finding.fixes[0].commands[0]
        assert finding.fixes[0].commands[0].endswith(" mkl==2024.2.2")


def test_a_stray_file_is_moved_only_where_it_was_seen(scene):
    for prefix in (scene.good, scene.bad):
        (module,) = prefix.rglob("net/_core*.so")
        assert scene.sandbox.run("patchelf", "--set-rpath", "$ORIGIN/first:$ORIGIN", module).returncode == 0
    other_onednn(scene, scene.sandbox.site / "net/first")
    assert commands_in(mkldoctor.diff(scene.good, scene.stored("bad"))) == []
    finding = scene.sandbox.finding("new-failure", "diff", "good", "bad")
    assert "a stray" in finding["summary"]
    scene.sandbox.assert_cures(finding, "bad/bin/python -c 'import net'")


def test_a_newer_package_that_needs_what_is_not_there(scene):
    newer = scene.sandbox.library("libdnnl.so.4", ["dnnl_sgemm"])
    scene.sandbox.extension("net._core", ["dnnl_sgemm"], links=[newer], runpath="$ORIGIN")
    scene.upgrade("net", "2.0")
    scene.upgrade("six", "1.17.0")
    finding = only_alarm(mkldoctor.diff(scene.good, scene.bad), "new-failure")
    assert "net 2.0 in place of 1.0" in finding.summary
    assert finding.fixes[0].commands[0].endswith(" net==1.0")


def test_a_failure_of_both_or_of_good_is_told_and_is_no_error(scene):
    (scene.good / "lib/libmkl_core.so.2").unlink()
    notice = mkldoctor.diff(scene.good, scene.bad).findings[0]
    assert (notice.rule, notice.severity) == ("good-fails-too", "info")
    assert f"it is {scene.good}, and not {scene.bad}" in notice.summary
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    text = scene.sandbox.doctor("diff", "good", "bad").stdout
    assert "both good and bad report error[deleted-library]" in text
    assert "No problems found" not in text
    assert "new-failure" not in text


def test_another_threading_layer(scene):
    report = mkldoctor.diff(scene.stored("good"), scene.stored("bad", MKL_THREADING_LAYER="SEQUENTIAL"))
    finding = only_alarm(report, "threading-differs")
    assert "solver runs on libmkl_sequential" in finding.summary
    assert (finding.severity, finding.fixes[0].commands) == ("warning", ["unset MKL_THREADING_LAYER"])


def test_a_variable_that_names_the_default_layer_is_only_counted(scene):
    assert not alarms(mkldoctor.diff(scene.stored("good"), scene.stored("bad", MKL_THREADING_LAYER="INTEL")))


def test_another_blas_that_is_preloaded(scene):
    blas = scene.sandbox.library("libopenblas.so.0", ["cblas_dgemm"])
    finding = only_alarm(
        mkldoctor.diff(scene.stored("good"), scene.stored("bad", LD_PRELOAD=str(blas))), "blas-differs"
    )
    assert "OpenBLAS" in finding.summary
    assert finding.fixes[0].summary == f"take {blas} off LD_PRELOAD"


def test_another_release_that_works(scene):
    scene.upgrade("intel_openmp", "2025.0.0")
    assert not alarms(mkldoctor.diff(scene.good, scene.bad))
    scene.upgrade("mkl", "2025.3.1")
    finding = only_alarm(mkldoctor.diff(scene.good, scene.bad), "library-differs")
    assert "mkl 2025.3.1 in place of 2024.2.2" in finding.summary
    assert finding.fixes[0].commands[0].endswith(" mkl==2024.2.2")


def test_another_build_of_the_same_size(scene):
    library = scene.sandbox.site / "net/libdnnl.so.3"
    size = library.stat().st_size
    scene.sandbox.library(library, ["dnnl_sgemm"], flags=[f"-Wl,--build-id=0x{'ab' * 20}"])
    assert library.stat().st_size == size
    finding = only_alarm(mkldoctor.diff(scene.good, scene.bad), "library-differs")
    assert "libdnnl.so.3 is not the file that net installed" in finding.summary


def test_a_package_that_is_not_installed(scene):
    for folder in scene.sandbox.site.glob("solver*"):
        shutil.rmtree(folder)
    assert (
        only_alarm(mkldoctor.diff(scene.good, scene.bad), "package-absent").fixes[0].commands[0].endswith("solver==1.0")
    )
    assert commands_in(mkldoctor.diff(scene.stored("good"), scene.bad)) == []  # a file could name any package


def test_a_python_and_a_project_stand_for_their_environment(scene):
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    scene.sandbox.write("shop/pyproject.toml", '[project]\nname = "shop"\nversion = "1"\ndependencies = ["mkl"]\n')
    scene.sandbox.write("shop/uv.lock", '[[package]]\nname = "mkl"\n')
    scene.bad.rename("shop/.venv")
    stored = mkldoctor.take_snapshot(python="shop/.venv")
    for bad in ("shop", stored):
        command = only_alarm(mkldoctor.diff("good/bin/python", bad), "new-failure").fixes[0].commands[0]
        assert command.startswith(f"uv sync --project {scene.sandbox.folder}/shop ")


def test_stored_reports_are_compared_for_what_they_hold(scene):
    scene.upgrade("mkl", "2025.3.1")
    for name in ("good", "bad"):
        scene.sandbox.write(f"{name}.report", scene.sandbox.doctor("check", "--format", "json", name).stdout)
    for good in ("good.report", "good", scene.stored("good")):
        report = mkldoctor.diff(good, "bad.report")
        assert only_alarm(report, "library-differs").fixes[0].commands[0].endswith("install mkl==2024.2.2")
        assert "were not compared" in report.unknown[-1].reason
    same = mkldoctor.diff(json.loads((scene.sandbox.folder / "good.report").read_text()), "good")
    assert (same.status, same.findings) == ("healthy", ())


def test_the_manuals_example(scene):
    scene.stored("good")
    scene.upgrade("six", "1.17.0")
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    output = scene.sandbox.doctor("diff", "good.json", scene.bad).stdout
    assert_printed("diff.md", 0, output.replace(str(scene.bad), "/srv/env"))


def test_a_package_that_pythonpath_hides(scene):
    good = scene.stored("good")
    scene.sandbox.write("tools/helpers/__init__.py", "")
    scene.sandbox.variables["PYTHONPATH"] = str(scene.sandbox.folder / "tools")
    assert scene.sandbox.problems("diff", good, "bad") == []
    scene.sandbox.write("tools/solver/__init__.py", "raise ImportError")
    finding = scene.sandbox.finding("package-shadowed", "diff", good, "bad")
    scene.sandbox.assert_cures(finding, "bad/bin/python -c 'import solver'")


def test_a_package_that_the_user_site_hides(scene):
    for prefix in (scene.good, scene.bad):
        (prefix / "pyvenv.cfg").unlink()
        (prefix / "conda-meta").mkdir()
    scene.sandbox.write(f"home/.local/lib/{scene.sandbox.site.parent.name}/site-packages/solver/__init__.py", "")
    report = mkldoctor.diff(scene.stored("good"), scene.stored("bad", HOME=str(scene.sandbox.folder / "home")))
    assert only_alarm(report, "package-shadowed").fixes[0].commands[0] == "export PYTHONNOUSERSITE=1"


def test_what_a_preloaded_mkl_opens_beside_itself_is_no_stray(scene):
    other = shutil.copytree(scene.good / "lib", scene.sandbox.folder / "other", symlinks=True)
    scene.sandbox.library(other / "libmkl_def.so.2", ["another_build"])
    report = mkldoctor.diff(scene.stored("good"), scene.bad, env={"LD_PRELOAD": f"{other}/libmkl_core.so.2"})
    assert commands_in(report) == ["unset LD_PRELOAD"]

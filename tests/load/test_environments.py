"""Which files of an environment count, and how loudly."""

import os
import shutil
import sys

import pytest

from mkldoctor.finding import NOT_ABOUT_MATH, Evidence, Finding, Report
from mkldoctor.report import Style, render
from mkldoctor.target.environment import Environment
from tests.sandbox import PYTHON, text_of


def broken_module(sandbox, module="pkg._core", library="libdnnl.so.3"):
    needed = sandbox.library(f"gone/{library}", ["function"])
    path = sandbox.extension(module, ["function"], links=[needed])
    shutil.rmtree(needed.parent)
    return path


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("from . import _core", "error"),
        ("try:\n    from . import _core\nexcept ImportError as error:\n    raise RuntimeError from error", "error"),
        ("try:\n    from . import _core\nexcept ImportError:\n    _core = None", "info"),
        ("from . import (\n    other,\n    _core,\n)", "error"),
        ("def backend():\n    from pkg._core import run", "info"),
    ],
)
def test_an_optional_plug_in_is_a_notice(sandbox, source, severity):
    sandbox.venv()
    broken_module(sandbox)
    sandbox.write(sandbox.site / "pkg/__init__.py", source)
    sandbox.write(sandbox.site / "pkg/other.py", "")
    assert (sandbox.shell("python -c 'import pkg'").returncode != 0) == (severity == "error")
    assert [finding["severity"] for finding in sandbox.report("check")["findings"]] == [severity]


def test_an_unrelated_failure_is_an_error_only_when_named(sandbox):
    sandbox.venv()
    module = broken_module(sandbox, "viewer", "libwidgets.so.1")
    assert [finding["severity"] for finding in sandbox.report("check")["findings"]] == ["info"]
    for arguments in ([module], ["--import", "viewer"]):
        assert "nothing to do with MKL" in text_of(sandbox.finding("library-not-found", "check", *arguments))


def test_a_library_that_the_package_opens_first_is_not_missing(sandbox):
    sandbox.venv()
    library = sandbox.library(sandbox.site / "pkg/libs/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.extension("pkg._core", ["dnnl_sgemm"], links=[library])
    sandbox.write(sandbox.site / "pkg/__init__.py", "from . import _core")
    sandbox.finding("library-off-path", "check")
    preload = "import ctypes\nctypes.CDLL(__path__[0] + '/libs/libdnnl.so.3')\nfrom . import _core"
    sandbox.write(sandbox.site / "pkg/__init__.py", preload)
    assert sandbox.shell("python -c 'import pkg'").returncode == 0
    assert sandbox.report("check")["findings"] == sandbox.report("check", "--import", "pkg")["findings"] == []


def test_a_library_that_an_imported_package_brings_is_not_missing(sandbox):
    sandbox.venv()
    library = sandbox.library(sandbox.site / "base/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.extension("base._core", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    sandbox.write(sandbox.site / "base/__init__.py", "from . import _core")
    sandbox.extension("addon._ops", ["dnnl_sgemm"], links=[library])
    sandbox.write(sandbox.site / "addon/__init__.py", "import base\nfrom . import _ops")
    assert sandbox.shell("python -c 'import addon'").returncode == 0
    assert sandbox.report("check")["findings"] == []


def test_a_packages_own_engine_counts_though_ctypes_opens_it(sandbox):
    sandbox.venv()
    runtime = sandbox.library("gone/libomp.so.99")
    sandbox.library(sandbox.site / "booster/lib/lib_booster.so", links=[runtime])
    runtime.unlink()
    assert "import booster" in sandbox.finding("library-not-found", "check")["summary"]


def test_one_cause_is_one_finding(sandbox):
    sandbox.venv()
    for module in ("one", "two", "three"):
        broken_module(sandbox, module)
    sandbox.finding("library-not-found", "check")


def test_a_named_library_is_judged_in_the_process_that_loads_it(sandbox):
    sandbox.venv()
    mklml = sandbox.library(sandbox.site / "pkg/libmklml_intel.so", ["cblas_sgemm"])
    onednn = sandbox.library(sandbox.site / "pkg/libmkldnn.so.0", calls=["cblas_sgemm"], links=[mklml])
    sandbox.extension("pkg._core", links=[onednn], rpath="$ORIGIN")
    assert sandbox.problems("check", onednn) == []


@pytest.mark.parametrize("how", ["pth", "finder", "PYTHONPATH"])
def test_source_installs_are_found(sandbox, how):
    sandbox.venv()
    site, sandbox.site = sandbox.site, sandbox.folder / "checkout"
    broken_module(sandbox)
    sandbox.write("checkout/pkg/__init__.py", "from . import _core")
    assert sandbox.problems("check") == []
    if how == "PYTHONPATH":
        sandbox.variables[how] = "checkout"
    elif how == "pth":
        sandbox.write(site / "easy-install.pth", f"# comment\nimport os\n{sandbox.site}\n")
    else:
        sandbox.write(
            site / "__editable___pkg_1_0_finder.py", f"MAPPING: dict[str, str] = {{'pkg': '{sandbox.site}/pkg'}}\n"
        )
    sandbox.finding("library-not-found", "check")


def test_the_user_site_is_seen_unless_the_virtualenv_hides_it(sandbox):
    sandbox.venv()
    sandbox.site = sandbox.folder / f"user/lib/{PYTHON}/site-packages"
    module = broken_module(sandbox, "solver")
    sandbox.variables["PYTHONUSERBASE"] = str(sandbox.folder / "user")
    assert str(module) not in text_of(sandbox.report("check"))
    assert str(module) in text_of(sandbox.report("check", "--python", os.path.realpath(sys.executable)))


def test_python_outranks_the_activated_environment(sandbox):
    sandbox.venv()
    sandbox.variables["VIRTUAL_ENV"] = str(sandbox.folder / "other")
    for named in (sandbox.prefix, sandbox.prefix / "bin/python", "env", "env/lib/../bin/python"):
        assert sandbox.report("check", "--python", named)["environment"]["prefix"] == str(sandbox.prefix)


def test_the_report_opens_with_what_is_there(sandbox, mkl):
    assert sandbox.report("check")["libraries"] == [
        {"name": "MKL", "version": "2024.2.2", "kind": "shared", "path": str(mkl.files["rt"]), "package": "mkl"},
        {"name": "Intel OpenMP", "version": None, "kind": "shared", "path": str(mkl.openmp), "package": None},
    ]


def test_verbose_draws_how_each_library_was_found(sandbox):
    inner = sandbox.library("lib/libiomp5.so")
    sandbox.program("app", links=[sandbox.library("lib/libdnnl.so.3", links=[inner])], rpath="$ORIGIN/lib")
    lines = sandbox.doctor("check", "--verbose", "./app").stdout.splitlines()
    assert f"├─ libdnnl.so.3  {sandbox.folder}/lib/libdnnl.so.3 [the RPATH of app]" in lines
    assert (
        f"│  ├─ libiomp5.so  {inner} [the RPATH of app]" in lines
        or f"│  └─ libiomp5.so  {inner} [the RPATH of app]" in lines
    )


def test_checking_changes_nothing(sandbox, mkl):
    sandbox.write(sandbox.site / "plain.py", "")
    before = {path: path.lstat().st_mtime_ns for path in sandbox.folder.rglob("*")}
    sandbox.report("check")
    sandbox.report("check", "--import", "plain")
    assert {path: path.lstat().st_mtime_ns for path in sandbox.folder.rglob("*")} == before


def test_a_named_file_is_judged_in_the_environment_that_holds_it(sandbox, mkl):
    module = sandbox.extension("solver", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    del sandbox.variables["VIRTUAL_ENV"]
    sandbox.variables["PATH"] = "/nowhere"
    report = sandbox.report("check", module)
    assert (report["findings"], report["libraries"][0]["package"]) == ([], "mkl")


def test_what_a_framework_opens_at_its_first_computation_must_be_there(sandbox):
    sandbox.venv()
    mklml = sandbox.library(sandbox.site / "paddle/libs/libmklml_intel.so")
    core = sandbox.library(sandbox.site / "paddle/base/libpaddle.so")
    sandbox.write(sandbox.site / "paddle/__init__.py", f"import ctypes\nctypes.CDLL({str(core)!r})")
    sandbox.record("paddlepaddle", "3.0.0", [mklml, core])
    assert sandbox.problems("check") == []
    mklml.unlink()
    sandbox.finding("deleted-library", "check")
    sandbox.finding("deleted-library", "check", "--import", "paddle")


def test_onednn_that_is_linked_in_shows_with_its_version(sandbox):
    record = """static const struct { int numbers[3]; const char *commit; unsigned cpu, gpu; } version
        = {{3, 7, 1}, "N/A", 2, 0};
        const void *hidden(void) { return &version; }
        const char ballast[3 << 20] = "onednn_verbose,";"""
    sandbox.library("libengine.so", source=record)
    (found,) = sandbox.report("check", "libengine.so")["libraries"]
    assert (found["name"], found["version"], found["kind"]) == ("oneDNN", "3.7.1", "linked in")


def numpy_in(sandbox, folder, *tags):
    module = sandbox.extension("numpy._core._multiarray_umath")
    sandbox.write(sandbox.site / "numpy/__init__.py", "from numpy._core import _multiarray_umath")
    shutil.copytree(sandbox.site / "numpy", sandbox.folder / folder / "numpy")
    copy = sandbox.folder / folder / "numpy/_core" / module.name
    for tag in tags:
        shutil.copy(copy, copy.with_name(f"_multiarray_umath.{tag}.so"))
    return copy


def test_a_framework_for_another_python_on_the_python_path(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu").unlink()
    sandbox.variables["PYTHONPATH"] = "tools:apps"
    finding = sandbox.finding("built-for-another-python", "check")
    assert "a copy for Python 3.8" in finding["summary"]
    assert finding["fixes"][0]["verified"]
    sandbox.assert_cures(finding, "python -c 'import numpy'")

    shutil.rmtree(sandbox.site / "numpy")
    assert sandbox.finding("built-for-another-python", "check")["fixes"][0]["commands"] == []


def test_one_that_is_also_built_for_this_python_or_comes_later_is_fine(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "both", "cpython-38-x86_64-linux-gnu")
    numpy_in(sandbox, "later", "cpython-38-x86_64-linux-gnu").unlink()
    sandbox.variables["PYTHONPATH"] = "both:later"
    assert sandbox.shell("python -c 'import numpy'").returncode == 0
    assert sandbox.problems("check") == []


def test_every_foreign_copy_is_taken_off_at_once(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "a", "cpython-38-x86_64-linux-gnu").unlink()
    numpy_in(sandbox, "b", "cpython-39-x86_64-linux-gnu").unlink()
    sandbox.variables["PYTHONPATH"] = "a:a/:b"
    sandbox.assert_cures(sandbox.finding("built-for-another-python", "check"), "python -c 'import numpy'")


@pytest.mark.parametrize(("options", "fails"), [("-I", False), ("-sE", False), ("-s", True)])
def test_a_launcher_may_have_python_ignore_its_path(sandbox, options, fails):
    sandbox.venv()
    numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu").unlink()
    sandbox.write("run.sh", f"#!/bin/sh\nexport PYTHONPATH=apps\nexec python {options} -c 'import numpy' -E\n")
    assert bool(sandbox.shell("sh run.sh").returncode) == bool(sandbox.problems("check", "run.sh")) == fails


@pytest.mark.parametrize(("age", "rules"), [(-60, ["library-off-path"]), (60, [])])
def test_a_module_that_was_added_to_a_package_is_wanted_and_a_leftover_is_not(sandbox, age, rules):
    sandbox.venv()
    own = sandbox.extension("solver.own")
    sandbox.record("solver", "1.0", [own, sandbox.write(sandbox.site / "solver/__init__.py", "")])
    onednn = sandbox.library(sandbox.prefix / "lib/libdnnl.so.3", ["dnnl_sgemm"])
    added = sandbox.extension("solver.added", ["dnnl_sgemm"], links=[onednn])
    os.utime(added, (own.stat().st_mtime - age,) * 2)
    assert [finding["rule"] for finding in sandbox.problems("check")] == rules


def solver_with_its_blas(sandbox):
    sandbox.venv()
    blas = sandbox.library(sandbox.site / "solver.libs/libscipy_openblas-0123abcd.so", ["scipy_dgemm_"])
    module = sandbox.extension("solver.core", ["scipy_dgemm_"], links=[blas], rpath="$ORIGIN/../solver.libs")
    start = sandbox.write(sandbox.site / "solver/__init__.py", "import solver.core")
    sandbox.record("solver", "1.0", [blas, module, start])
    return blas


def test_a_copy_of_a_package_gets_nothing_from_the_original(sandbox):
    solver_with_its_blas(sandbox)
    shutil.copytree(sandbox.site / "solver", sandbox.folder / "patched/solver")
    sandbox.variables["PYTHONPATH"] = "patched"
    sandbox.assert_cures(sandbox.finding("library-off-path", "check"), "python -c 'import solver'")


def test_a_library_that_was_replaced_by_a_link_to_another_packages(sandbox):
    blas = solver_with_its_blas(sandbox)
    wide = sandbox.library(sandbox.site / "wide.libs/libscipy_openblas64_.so", [f"scipy_{n}_64_" for n in range(200)])
    sandbox.record("wide", "1.0", [wide])
    blas.unlink()
    blas.symlink_to(wide)
    assert sandbox.finding("damaged-library", "check")["fixes"][0]["commands"][-1].endswith("solver==1.0")


def test_a_module_of_another_build_is_put_back(sandbox):
    solver_with_its_blas(sandbox)
    gone = sandbox.library("libscipy_openblas-4567cdef.so", ["scipy_dgemm_"])
    sandbox.extension("solver.core", ["scipy_dgemm_"], links=[gone], source="char ballast[9000] = {1};")
    gone.unlink()
    assert sandbox.finding("library-not-found", "check")["fixes"][0]["commands"][-1].endswith("solver==1.0")


def test_a_package_that_was_copied_from_another_python_is_installed_anew(sandbox):
    sandbox.venv()
    module = sandbox.site / "numpy/_core" / numpy_in(sandbox, "unused").name
    foreign = module.rename(module.with_name("_multiarray_umath.cpython-38-x86_64-linux-gnu.so"))
    assert sandbox.finding("built-for-another-python", "check")["fixes"][0]["commands"] == []
    sandbox.record("numpy", "1.24.4", [foreign])
    assert sandbox.finding("built-for-another-python", "check")["fixes"][0]["commands"][-1].endswith("numpy==1.24.4")


def test_a_path_file_may_bring_one_too(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu").unlink()
    sandbox.write(sandbox.site / "apps.pth", f"{sandbox.folder}/apps\n")
    assert sandbox.problems("check") == []
    shutil.rmtree(sandbox.site / "numpy")
    sandbox.finding("built-for-another-python", "check")


def test_the_module_that_an_import_needs_is_gone(sandbox):
    sandbox.venv()
    module = sandbox.site / "numpy/_core" / numpy_in(sandbox, "whole").name
    sandbox.record("numpy", "2.2.6", [module])
    module.unlink()
    assert sandbox.finding("deleted-library", "check")["fixes"][0]["commands"][-1].endswith("numpy==2.2.6")
    sandbox.variables["PYTHONPATH"] = "whole"
    assert sandbox.problems("check") == []


def test_a_package_that_is_a_link_is_checked(sandbox):
    blas = solver_with_its_blas(sandbox)
    for name in ("solver", "solver.libs"):
        (sandbox.site / name).symlink_to((sandbox.site / name).rename(sandbox.folder / name))
    assert sandbox.problems("check") == []
    blas.unlink()
    assert sandbox.shell("cd env; python -c 'import solver'").returncode
    sandbox.finding("deleted-library", "check")


@pytest.mark.parametrize("folder", ["solver.bak", "~olver"])
def test_a_folder_that_python_cannot_import_raises_no_alarm(sandbox, folder):
    solver_with_its_blas(sandbox).unlink()
    (sandbox.site / "solver").rename(sandbox.site / folder)
    assert sandbox.problems("check") == []


def test_an_egg_is_checked(sandbox):
    solver_with_its_blas(sandbox).unlink()
    (sandbox.site / "solver-1.0.egg").mkdir()
    (sandbox.site / "solver").rename(sandbox.site / "solver-1.0.egg/solver")
    sandbox.write(sandbox.site / "easy-install.pth", "./solver-1.0.egg\n")
    assert sandbox.problems("check")


def test_no_other_module_loads_a_library_for_the_first(sandbox):
    sandbox.venv()
    blas = sandbox.library(sandbox.site / "numpy.libs/libopenblas-0123abcd.so", ["cblas_dgemm"])
    sandbox.extension("numpy._core._multiarray_umath", ["cblas_dgemm"], links=[blas])
    sandbox.extension("numpy.linalg._umath_linalg", ["cblas_dgemm"], links=[blas], rpath="$ORIGIN/../../numpy.libs")
    sandbox.write(sandbox.site / "numpy/__init__.py", "from numpy._core import _multiarray_umath")
    sandbox.write(sandbox.site / "numpy/about.py", "BLAS = 'openblas'\ndef load(name): return CDLL(name)")
    sandbox.assert_cures(sandbox.finding("library-off-path", "check"), "python -c 'import numpy'")


def test_links_to_a_library_that_is_gone_are_led_to_another_copy(sandbox):
    sandbox.venv()
    lib = sandbox.library(sandbox.prefix / "lib/libopenblas.so.0", ["cblas_dgemm"]).parent
    cblas = sandbox.library(lib / "libcblas.so.3", ["cblas_dgemm"])
    sandbox.extension("solver", ["cblas_dgemm"], links=[cblas], runpath=str(lib))
    cblas.unlink()
    cblas.symlink_to(sandbox.folder / "gone/libopenblas.so.0")
    sandbox.assert_cures(sandbox.finding("library-off-path", "check"), "python -c 'import solver'")


@pytest.mark.parametrize(
    ("start", "is_hidden"),
    [
        ("", True),
        ("__path__ = __import__('pkgutil').extend_path(__path__, __name__)\nimport solver.core", False),
        (None, False),
    ],
)
def test_a_broken_package_behind_another_copy_raises_no_alarm(sandbox, start, is_hidden):
    solver_with_its_blas(sandbox).unlink()
    sandbox.write("ahead/solver/notes.py" if start is None else "ahead/solver/__init__.py", start or "")
    sandbox.variables["PYTHONPATH"] = "ahead"
    assert (sandbox.shell("python -c 'import solver'").returncode == 0) == is_hidden
    assert (sandbox.problems("check") == []) == is_hidden
    assert sandbox.problems("check", sandbox.site / "solver")


def test_a_link_to_a_package_does_not_hide_it(sandbox):
    solver_with_its_blas(sandbox).unlink()
    (sandbox.folder / "ahead").mkdir()
    (sandbox.folder / "ahead/solver").symlink_to(sandbox.site / "solver")
    sandbox.variables["PYTHONPATH"] = "ahead"
    assert sandbox.problems("check")


def test_the_report_shows_the_copy_that_python_takes(sandbox):
    solver_with_its_blas(sandbox)
    for name in ("solver", "solver.libs"):
        shutil.copytree(sandbox.site / name, sandbox.folder / "ahead" / name)
    sandbox.variables["PYTHONPATH"] = "ahead"
    (blas,) = sandbox.report("check")["libraries"]
    assert blas["path"].startswith(f"{sandbox.folder}/ahead/")


def test_a_fix_that_uncovers_a_broken_copy_is_not_verified(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu").unlink()
    broken_module(sandbox, "numpy._core._multiarray_umath")
    sandbox.variables["PYTHONPATH"] = "apps"
    for arguments in ([], ["--import", "numpy"]):
        assert not sandbox.finding("built-for-another-python", "check", *arguments)["fixes"][0]["verified"]


def test_a_real_import_names_a_first_module_that_is_foreign_or_gone(sandbox):
    sandbox.venv()
    copy = numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu")
    copy.unlink()
    module = sandbox.site / "numpy/_core" / copy.name
    sandbox.record("numpy", "2.2.6", [module])
    sandbox.write(sandbox.site / "model.py", "import numpy")
    sandbox.variables["PYTHONPATH"] = "apps"
    finding = sandbox.finding("built-for-another-python", "check", "--import", "model")
    sandbox.assert_cures(finding, "python -c 'import model'")

    sandbox.variables["PYTHONPATH"] = ""
    module.unlink()
    finding = sandbox.finding("deleted-library", "check", "--import", "model")
    assert finding["fixes"][0]["commands"][-1].endswith("numpy==2.2.6")


def test_one_cure_for_math_and_other_libraries_is_not_called_unrelated():
    other = Finding("deleted-library", "error", "libgfortran is gone", (NOT_ABOUT_MATH,))
    math = Finding("deleted-library", "error", "OpenBLAS is gone", (Evidence("it was installed"),))
    assert other.absorbing(math).evidence == math.absorbing(other).evidence == math.evidence
    assert other.absorbing(other).evidence == (NOT_ABOUT_MATH,)


def test_a_bare_folder_neither_hides_nor_is_hidden(sandbox):
    """scikit-build-core installs an editable package's modules so, and leads Python to them with a hook."""
    solver_with_its_blas(sandbox).unlink()
    (sandbox.site / "solver/__init__.py").unlink()
    sandbox.write("src/solver/__init__.py", "")
    sandbox.variables["PYTHONPATH"] = "src"
    assert sandbox.report("check")["findings"]

    shutil.rmtree(sandbox.site / "solver")
    shutil.rmtree(sandbox.site / "solver-1.0.dist-info")
    (sandbox.site / "solver").mkdir()
    sandbox.write("src/solver/__init__.py", "import ctypes\nctypes.CDLL('libmkl_rt.so.2')")
    sandbox.write(sandbox.site / "solver.pth", f"{sandbox.folder}/src\n")
    del sandbox.variables["PYTHONPATH"]
    sandbox.finding("library-not-found", "check")


def test_a_framework_on_the_python_path_is_listed_and_an_unbuilt_one_is_unknown(sandbox):
    sandbox.venv()
    module = numpy_in(sandbox, "src")
    sandbox.variables["PYTHONPATH"] = "src"
    assert [row["path"] for row in sandbox.report("check")["libraries"]] == [f"{sandbox.folder}/src/numpy"]
    module.unlink()
    assert [gap["subject"] for gap in sandbox.report("check")["unknown"]] == [f"{sandbox.folder}/src/numpy"]


def test_a_real_import_blames_no_package_that_it_never_reached(sandbox):
    sandbox.venv()
    numpy_in(sandbox, "apps", "cpython-38-x86_64-linux-gnu").unlink()
    sandbox.write("numpy/notes/model.py", "raise ValueError")
    sandbox.variables["PYTHONPATH"] = "apps:numpy/notes"
    sandbox.finding("import-failed", "check", "--import", "model")


def test_a_failed_import_gets_leads_and_none_of_the_probes_frames(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "vision/__init__.py", "")
    operators = sandbox.write("ahead/vision/operators.so", "no library")
    start = f"import ctypes\ntry:\n    ctypes.CDLL('{operators}')\nexcept OSError:\n    pass\nraise LookupError"
    sandbox.write("ahead/vision/__init__.py", start)
    sandbox.variables["PYTHONPATH"] = "ahead"
    text = text_of(sandbox.finding("import-failed", "check", "--import", "vision"))
    assert f"in vain to open {operators}" in text
    assert f"which hides {sandbox.site}/vision" in text
    assert "<string>" not in text


def test_site_packages_in_a_report_is_the_environments_own():
    site = f"/env/lib/{PYTHON}/site-packages"
    environment = Environment("conda", "/env", None, "", (f"/home/me/.local/lib/{PYTHON}/site-packages", site), ())
    finding = Finding("library-not-found", "error", " and ".join(f"{at}/numpy" for at in environment.site_folders))
    text = render(Report((finding,), details={"environment": environment}), "text", Style())
    assert f"{environment.site_folders[0]}/numpy and site-packages/numpy" in text


def stale_copy_of_solver(sandbox, folder):
    solver_with_its_blas(sandbox)
    site, sandbox.site = sandbox.site, sandbox.folder / folder
    broken_module(sandbox, "solver.core", "libmkl_rt.so.2")
    sandbox.write(sandbox.site / "solver/__init__.py", "import solver.core")
    return site


@pytest.mark.parametrize("place", ["PYTHONPATH", "user site"])
def test_a_stale_copy_is_set_aside_before_anything_is_installed(sandbox, place):
    if place == "PYTHONPATH":
        site = stale_copy_of_solver(sandbox, "old")
        sandbox.variables["PYTHONPATH"] = "old"
    else:  # which comes first only outside a virtualenv
        site = stale_copy_of_solver(sandbox, f"user/lib/{PYTHON}/site-packages")
        (sandbox.prefix / "pyvenv.cfg").unlink()
        (sandbox.prefix / "bin/python").unlink()
        shutil.copy(os.path.realpath(sys.executable), sandbox.prefix / "bin/python")
        sandbox.variables["PYTHONUSERBASE"] = str(sandbox.folder / "user")
        sandbox.variables.pop("PYTHONNOUSERSITE", None)
    finding = sandbox.finding("library-not-found", "check")
    assert f"which hides {site}/solver" in text_of(finding)
    assert finding["fixes"][0]["verified"]
    if place == "PYTHONPATH":
        sandbox.assert_cures(finding, "python -c 'import solver'")
    else:
        assert finding["fixes"][0]["commands"] == ["export PYTHONNOUSERSITE=1"]


@pytest.mark.parametrize("obstacle", ["another module there", "the hidden copy is broken too"])
def test_a_stale_copy_is_not_set_aside_at_a_loss(sandbox, obstacle):
    site = stale_copy_of_solver(sandbox, "old")
    sandbox.variables["PYTHONPATH"] = "old"
    if obstacle == "another module there":
        sandbox.write("old/helpers.py", "")
    else:
        shutil.rmtree(site / "solver.libs")
    fixes = sandbox.finding("library-not-found", "check")["fixes"]
    assert not any("PYTHONPATH" in fix["summary"] and fix["verified"] for fix in fixes)
    assert "PYTHONPATH" not in fixes[0]["summary"]


def test_a_broken_editable_install_behind_a_checkout_raises_no_alarm(sandbox):
    site = stale_copy_of_solver(sandbox, "src")
    (sandbox.folder / "new").mkdir()
    for name in ("solver", "solver.libs"):
        (site / name).rename(sandbox.folder / "new" / name)
    shutil.rmtree(site / "solver-1.0.dist-info")
    sandbox.write(site / "solver.pth", f"{sandbox.folder}/src\n")
    assert sandbox.problems("check")
    sandbox.variables["PYTHONPATH"] = "new"
    assert sandbox.shell("python -c 'import solver'").returncode == 0
    assert sandbox.problems("check") == []


def test_a_module_that_links_one_generation_decides_for_code_that_takes_any(sandbox):
    sandbox.venv()
    tries = "for name in ('libmkl_rt.so.2', 'libmkl_rt.so.1'):\n    try:\n        ctypes.CDLL(name)\n        break"
    ending = "    except OSError:\n        pass\nelse:\n    raise ImportError"
    sandbox.write(sandbox.site / "opener/__init__.py", f"import ctypes\n{tries}\n{ending}")
    assert "more than one of its versions" in text_of(sandbox.finding("library-not-found", "check"))
    broken_module(sandbox, "solver", "libmkl_rt.so.2")
    assert "libmkl_rt.so.2 (MKL) cannot be found" in sandbox.finding("library-not-found", "check")["summary"]


def test_a_dangling_link_that_no_install_reaches_still_gets_advice(sandbox):
    sandbox.venv()
    blas = sandbox.library("base/lib/libblas.so.3", ["cblas_dgemm"])
    sandbox.extension("solver", ["cblas_dgemm"], links=[blas], rpath=str(blas.parent), flags=["-Wl,-z,nodefaultlib"])
    blas.unlink()
    blas.symlink_to("libmkl_rt.so.2")
    fixes = sandbox.finding("library-not-found", "check")["fixes"]
    assert f"put back {blas.parent}/libmkl_rt.so.2" in fixes[-1]["summary"]


def test_a_hidden_checkout_does_not_hide_what_python_finds_inside_it(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "project/__init__.py", "")
    sandbox.write("work/project/__init__.py", "")
    sandbox.write(sandbox.site / "work.pth", f"{sandbox.folder}/work\n{sandbox.folder}/work/project/vendor\n")
    sandbox.site = sandbox.folder / "work/project/vendor"
    broken_module(sandbox, "solver")
    assert sandbox.problems("check")


def test_a_way_around_the_first_failure_of_an_import_is_not_verified_if_a_later_module_fails(sandbox):
    sandbox.venv()
    onednn = sandbox.library(sandbox.site / "solver/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.library(sandbox.prefix / "lib/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.extension("solver.first", ["dnnl_sgemm"], links=[onednn], runpath="$ORIGIN")
    sandbox.write(sandbox.site / "solver/__init__.py", "import solver.first")
    onednn.unlink()
    assert sandbox.finding("library-off-path", "check", "--import", "solver")["fixes"][0]["verified"]
    broken_module(sandbox, "solver.second", "libiomp5.so")
    sandbox.write(sandbox.site / "solver/__init__.py", "import solver.first, solver.second")
    fixes = sandbox.finding("library-off-path", "check", "--import", "solver")["fixes"]
    assert not any(fix["verified"] for fix in fixes)

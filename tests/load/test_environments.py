"""Which files of an environment count, and how loudly."""

import os
import shutil
import sys

import pytest

from tests.workshop import PYTHON, words


def broken_module(shop, module="pkg._core", library="libdnnl.so.3"):
    needed = shop.library(f"gone/{library}", ["function"])
    path = shop.extension(module, ["function"], links=[needed])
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
def test_an_optional_plug_in_is_a_notice(shop, source, severity):
    shop.venv()
    broken_module(shop)
    shop.write(shop.site / "pkg/__init__.py", source)
    shop.write(shop.site / "pkg/other.py", "")
    assert (shop.shell("python -c 'import pkg'").returncode != 0) == (severity == "error")
    assert [finding["severity"] for finding in shop.report("check")["findings"]] == [severity]


def test_an_unrelated_failure_is_an_error_only_when_named(shop):
    shop.venv()
    module = broken_module(shop, "viewer", "libwidgets.so.1")
    assert [finding["severity"] for finding in shop.report("check")["findings"]] == ["info"]
    for arguments in ([module], ["--import", "viewer"]):
        assert "nothing to do with MKL" in words(shop.finding("library-not-found", "check", *arguments))


def test_a_library_that_the_package_opens_first_is_not_missing(shop):
    shop.venv()
    library = shop.library(shop.site / "pkg/libs/libdnnl.so.3", ["dnnl_sgemm"])
    shop.extension("pkg._core", ["dnnl_sgemm"], links=[library])
    shop.write(shop.site / "pkg/__init__.py", "from . import _core")
    shop.finding("library-off-path", "check")
    preload = "import ctypes\nctypes.CDLL(__path__[0] + '/libs/libdnnl.so.3')\nfrom . import _core"
    shop.write(shop.site / "pkg/__init__.py", preload)
    assert shop.shell("python -c 'import pkg'").returncode == 0
    assert shop.report("check")["findings"] == shop.report("check", "--import", "pkg")["findings"] == []


def test_a_library_that_an_imported_package_brings_is_not_missing(shop):
    shop.venv()
    library = shop.library(shop.site / "base/libdnnl.so.3", ["dnnl_sgemm"])
    shop.extension("base._core", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    shop.write(shop.site / "base/__init__.py", "from . import _core")
    shop.extension("addon._ops", ["dnnl_sgemm"], links=[library])
    shop.write(shop.site / "addon/__init__.py", "import base\nfrom . import _ops")
    assert shop.shell("python -c 'import addon'").returncode == 0
    assert shop.report("check")["findings"] == []


def test_a_packages_own_engine_counts_though_ctypes_opens_it(shop):
    shop.venv()
    runtime = shop.library("gone/libomp.so.99")
    shop.library(shop.site / "booster/lib/lib_booster.so", links=[runtime])
    runtime.unlink()
    assert "import booster" in shop.finding("library-not-found", "check")["summary"]


def test_one_cause_is_one_finding(shop):
    shop.venv()
    for module in ("one", "two", "three"):
        broken_module(shop, module)
    shop.finding("library-not-found", "check")


def test_a_named_library_is_judged_in_the_process_that_loads_it(shop):
    shop.venv()
    mklml = shop.library(shop.site / "pkg/libmklml_intel.so", ["cblas_sgemm"])
    onednn = shop.library(shop.site / "pkg/libmkldnn.so.0", calls=["cblas_sgemm"], links=[mklml])
    shop.extension("pkg._core", links=[onednn], rpath="$ORIGIN")
    assert shop.troubles("check", onednn) == []


@pytest.mark.parametrize("how", ["pth", "finder", "PYTHONPATH"])
def test_source_installs_are_found(shop, how):
    shop.venv()
    site, shop.site = shop.site, shop.folder / "checkout"
    broken_module(shop)
    shop.write("checkout/pkg/__init__.py", "from . import _core")
    assert shop.troubles("check") == []
    if how == "PYTHONPATH":
        shop.variables[how] = "checkout"
    elif how == "pth":
        shop.write(site / "easy-install.pth", f"# comment\nimport os\n{shop.site}\n")
    else:
        shop.write(site / "__editable___pkg_1_0_finder.py", f"MAPPING: dict[str, str] = {{'pkg': '{shop.site}/pkg'}}\n")
    shop.finding("library-not-found", "check")


def test_the_user_site_is_seen_unless_the_virtualenv_hides_it(shop):
    shop.venv()
    shop.site = shop.folder / f"user/lib/{PYTHON}/site-packages"
    module = broken_module(shop, "solver")
    shop.variables["PYTHONUSERBASE"] = str(shop.folder / "user")
    assert str(module) not in words(shop.report("check"))
    assert str(module) in words(shop.report("check", "--python", os.path.realpath(sys.executable)))


def test_python_outranks_the_activated_environment(shop):
    shop.venv()
    shop.variables["VIRTUAL_ENV"] = str(shop.folder / "other")
    for named in (shop.prefix, shop.prefix / "bin/python", "env", "env/lib/../bin/python"):
        assert shop.report("check", "--python", named)["environment"]["prefix"] == str(shop.prefix)


def test_the_report_opens_with_what_is_there(shop, mkl):
    assert shop.report("check")["libraries"] == [
        {"name": "MKL", "version": "2024.2.2", "kind": "shared", "path": str(mkl.files["rt"]), "package": "mkl"},
        {"name": "Intel OpenMP", "version": None, "kind": "shared", "path": str(mkl.openmp), "package": None},
    ]


def test_verbose_draws_how_each_library_was_found(shop):
    inner = shop.library("lib/libiomp5.so")
    shop.program("app", links=[shop.library("lib/libdnnl.so.3", links=[inner])], rpath="$ORIGIN/lib")
    lines = shop.doctor("check", "--verbose", "./app").stdout.splitlines()
    assert f"├─ libdnnl.so.3  {shop.folder}/lib/libdnnl.so.3 [the RPATH of app]" in lines
    assert (
        f"│  ├─ libiomp5.so  {inner} [the RPATH of app]" in lines
        or f"│  └─ libiomp5.so  {inner} [the RPATH of app]" in lines
    )


def test_checking_changes_nothing(shop, mkl):
    shop.write(shop.site / "plain.py", "")
    before = {path: path.lstat().st_mtime_ns for path in shop.folder.rglob("*")}
    shop.report("check")
    shop.report("check", "--import", "plain")
    assert {path: path.lstat().st_mtime_ns for path in shop.folder.rglob("*")} == before


def test_a_named_file_is_judged_in_the_environment_that_holds_it(shop, mkl):
    module = shop.extension("solver", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    del shop.variables["VIRTUAL_ENV"]
    shop.variables["PATH"] = "/nowhere"
    report = shop.report("check", module)
    assert (report["findings"], report["libraries"][0]["package"]) == ([], "mkl")


def test_what_a_framework_opens_at_its_first_computation_must_be_there(shop):
    shop.venv()
    mklml = shop.library(shop.site / "paddle/libs/libmklml_intel.so")
    core = shop.library(shop.site / "paddle/base/libpaddle.so")
    shop.write(shop.site / "paddle/__init__.py", f"import ctypes\nctypes.CDLL({str(core)!r})")
    shop.record("paddlepaddle", "3.0.0", [mklml, core])
    assert shop.troubles("check") == []
    mklml.unlink()
    shop.finding("deleted-library", "check")
    shop.finding("deleted-library", "check", "--import", "paddle")


def test_onednn_that_is_linked_in_shows_with_its_version(shop):
    record = """static const struct { int numbers[3]; const char *commit; unsigned cpu, gpu; } version
        = {{3, 7, 1}, "N/A", 2, 0};
        const void *hidden(void) { return &version; }
        const char ballast[3 << 20] = "onednn_verbose,";"""
    shop.library("libengine.so", source=record)
    (found,) = shop.report("check", "libengine.so")["libraries"]
    assert (found["name"], found["version"], found["kind"]) == ("oneDNN", "3.7.1", "linked in")

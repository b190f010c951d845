import shutil

import pytest

from tests.workshop import words


def test_a_program_whose_libraries_resolve_is_quiet(shop):
    library = shop.library("lib/libdnnl.so.3", ["dnnl_sgemm"])
    shop.program("app", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN/lib")
    report = shop.report("check", "./app")
    assert (report["status"], report["findings"], report["exit"]) == ("healthy", [], 0)


def test_library_not_found_pins_a_release_with_that_soname(shop):
    shop.venv()
    library = shop.library("gone/libmkl_rt.so.1", ["cblas_dgemm"])
    shop.program("app", ["cblas_dgemm"], links=[library], runpath=str(shop.prefix / "lib"))
    library.unlink()
    fix = shop.finding("library-not-found", "check", "./app")["fixes"][0]
    assert fix["verified"]
    assert fix["commands"][0].endswith(" mkl==2021.4.0")


def test_every_missing_library_is_reported_at_once(shop):
    libraries = [shop.library(f"gone/{name}") for name in ("libdnnl.so.3", "libother.so")]
    shop.program("app", links=libraries)
    shutil.rmtree(shop.folder / "gone")
    math, other = shop.troubles("check", "./app")
    assert "libdnnl.so.3" in math["summary"]
    assert "libother.so" in other["summary"]
    assert "nothing to do with MKL" in words(other)
    assert "nothing to do with MKL" not in words(math)


@pytest.mark.parametrize("place", ["deps/deep/lib", "env/lib", "../elsewhere/mkl/lib/intel64"])
def test_library_off_path(shop, place):
    shop.venv()
    shop.folder = shop.write("work/keep", "").parent
    shop.variables["MKLROOT"] = str(shop.folder.parent / "elsewhere/mkl")
    folder = shop.prefix / "lib" if place == "env/lib" else shop.folder / place
    library = shop.library(folder / "libmklml_intel.so", ["cblas_sgemm"])
    shop.program("app", ["cblas_sgemm"], links=[library])
    finding = shop.finding("library-off-path", "check", "./app")
    assert finding["fixes"][0]["verified"]
    shop.assert_cures(finding, "./app")


def test_libraries_that_one_fix_reaches_are_one_finding(shop):
    libraries = [shop.library(f"build/{name}") for name in ("libmklml_intel.so", "libiomp5.so")]
    shop.program("app", links=libraries)
    assert "libiomp5.so" in words(shop.finding("library-off-path", "check", "./app"))


def test_soname_mismatch(shop, mkl):
    old = shop.library("old/libmkl_rt.so.1", ["cblas_dgemm"])
    shop.extension("solver", ["cblas_dgemm"], links=[old], runpath=str(mkl.folder))
    old.unlink()
    finding = shop.finding("soname-mismatch", "check")
    assert "libmkl_rt.so.2" in finding["summary"]
    assert finding["fixes"][0]["commands"][0].endswith(" mkl==2021.4.0")


def test_a_pin_that_would_break_another_package_is_not_offered(shop, mkl):
    old = shop.library("old/libmkl_rt.so.1", ["cblas_dgemm"])
    shop.extension("old_solver", ["cblas_dgemm"], links=[old], runpath=str(mkl.folder))
    shop.extension("new_solver", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    old.unlink()
    fix = shop.finding("soname-mismatch", "check")["fixes"][0]
    assert fix["verified"]
    assert "--prefix" in fix["commands"][0]


def test_deleted_library_is_put_back_by_its_installer(shop, mkl):
    shop.program("app", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    mkl.files["intel_lp64"].unlink()
    finding = shop.finding("deleted-library", "check", "./app")
    assert "libmkl_intel_lp64.so.2" in finding["summary"]
    assert "reinstall" in finding["fixes"][0]["commands"][0]


def test_a_deleted_library_that_nothing_loads_is_quiet(shop, mkl):
    mkl.files["gnu_thread"].unlink()
    assert shop.troubles("check") == []


def test_a_dangling_link_names_both_ends(shop, mkl):
    blas = shop.library("build/libblas.so.3", ["cblas_dgemm"])
    shop.extension("solver", ["cblas_dgemm"], links=[blas], runpath=str(mkl.folder))
    blas.unlink()
    (mkl.folder / "libblas.so.3").symlink_to("libmkl_rt.so.2")
    assert shop.troubles("check") == []
    mkl.files["rt"].unlink()
    assert "libblas.so.3 is a dangling link" in words(shop.finding("deleted-library", "check"))


def test_wrong_architecture(shop):
    right = shop.library("intel64/libdnnl.so.3", ["dnnl_sgemm"])
    shop.library("ia32/libdnnl.so.3", ["dnnl_sgemm"], flags=["-m32", "-nostdlib"])
    shop.program("app", ["dnnl_sgemm"], links=[right])
    shop.variables["LD_LIBRARY_PATH"] = f"{shop.folder}/ia32"
    finding = shop.finding("wrong-architecture", "check", "./app")
    assert "32-bit" in finding["summary"]
    shop.assert_cures(finding, "./app")
    shop.variables["LD_LIBRARY_PATH"] += f":{right.parent}"
    assert shop.troubles("check", "./app") == []


@pytest.mark.parametrize("size", [0, 20, 3000])
def test_damaged_library(shop, size):
    shop.venv()
    library = shop.library(shop.site / "net/libdnnl.so.3", ["dnnl_sgemm"])
    module = shop.extension("net.core", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    shop.record("net", "1.0", [library, module])
    library.write_bytes(library.read_bytes()[:size])
    finding = shop.finding("damaged-library", "check")
    assert str(library) in finding["summary"]
    assert finding["fixes"][0]["commands"][0].endswith(" net==1.0")


def test_a_library_that_lost_only_its_section_table_is_not_damaged(shop):
    library = shop.library("libdnnl.so.3", ["dnnl_sgemm"])
    shop.program("app", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    library.write_bytes(library.read_bytes()[:-500])
    assert shop.shell("./app").returncode == 0
    assert shop.troubles("check", "./app") == []


def test_what_the_host_supplies_is_a_notice(shop):
    driver = shop.library("gone/libcuda.so.1")
    shop.program("app", links=[driver])
    driver.unlink()
    report = shop.report("check", "./app")
    assert ([finding["severity"] for finding in report["findings"]], report["exit"]) == (["info"], 0)


def test_an_overwritten_library_is_blamed_for_what_it_cannot_find(shop):
    shop.venv()
    library = shop.library(shop.site / "net/libopenblas.so.0")
    shop.record("net", "1.0", [library, shop.extension("net.core", links=[library], runpath="$ORIGIN")])
    fortran = shop.library("gone/libgfortran.so.2")
    shop.library(library, source="char pad[9999] = {1};", links=[fortran])
    fortran.unlink()
    assert "reinstall" in shop.finding("damaged-library", "check")["fixes"][0]["commands"][0]

"""Trees whose configuring failed, or found no BLAS, as CMake, Meson and autoconf really leave them."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.sandbox import text_of

MAIN = "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }\n"
CMAKE = """cmake_minimum_required(VERSION 3.18)
project(p C)
{search}
add_executable(app main.c)
target_include_directories(app PRIVATE ${{BLAS_INCLUDE_DIR}})
target_link_libraries(app ${{BLAS_LIBRARIES}})
"""
CONFIGURE_AC = """AC_INIT([p], [1])
AC_PROG_CC
AC_CHECK_HEADERS([essl.h])
AC_ARG_WITH([blas], [AS_HELP_STRING([--with-blas=LIBS], [the BLAS])], [BLAS_LIBS=$withval], [BLAS_LIBS=-lblas_of_old])
AC_CHECK_LIB([openblas_of_old], [cblas_dgemm])
LIBS="$BLAS_LIBS $LIBS"
AC_LINK_IFELSE([AC_LANG_CALL([], [cblas_dgemm])], [], [AC_MSG_ERROR([cannot link to the BLAS])])
test -z "$STOP" || AC_MSG_ERROR([no frobnicator])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""
MESON = str(Path(sys.executable).with_name("meson"))
needs_meson = pytest.mark.skipif(not Path(MESON).exists(), reason="needs Meson")
needs_autoconf = pytest.mark.skipif(not shutil.which("autoconf"), reason="needs autoconf")


def cure(sandbox, rule, tree, *build):
    finding = sandbox.finding(rule, "check", tree)
    fixed = sandbox.shell(*finding["fixes"][0]["commands"], *build)
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    assert sandbox.report("check", tree)["status"] == "healthy"
    return finding


def cmake(sandbox, search, *options, main=MAIN):
    sandbox.write("main.c", main)
    sandbox.write("CMakeLists.txt", CMAKE.format(search=search))
    return sandbox.run("cmake", "-GNinja", "-S", ".", "-B", "out", *options)


def meson(sandbox, dependency, *options):
    sandbox.write("main.c", MAIN)
    sandbox.write("meson.build", f"project('p', 'c')\nexecutable('app', 'main.c', dependencies: {dependency})\n")
    sandbox.write(
        "meson_options.txt", "option('blas', type: 'string', value: 'openblas')\noption('other', type: 'string')"
    )
    return sandbox.run(MESON, "setup", "out", *options)


def write_package_file(sandbox, name, *layers):
    libraries = " ".join(f"-lmkl_{layer}" for layer in layers)
    fields = f"Libs: -L{sandbox.prefix}/lib {libraries}\nCflags: -I{sandbox.prefix}/include\n"
    sandbox.write(f"{sandbox.prefix}/lib/pkgconfig/{name}.pc", f"Name: mkl\nDescription: -\nVersion: 2024.2\n{fields}")


@pytest.fixture
def configure(sandbox):
    sandbox.write("main.c", "int cblas_dgemm(void); int main(void) { return cblas_dgemm(); }")
    sandbox.write("configure.ac", CONFIGURE_AC)
    sandbox.write("Makefile.in", "app: main.c ; @CC@ @LDFLAGS@ main.c -o $@ @LIBS@\n")
    assert sandbox.run("autoconf").returncode == 0
    return lambda *arguments: sandbox.run("./configure", *arguments)


def test_find_blas_does_not_see_pips_mkl(sandbox, pip_mkl):
    main = "int sgemm_(void); int main(void) { return sgemm_(); }"
    failed = cmake(sandbox, "find_package(BLAS REQUIRED)", "-DBLA_VENDOR=Intel10_64lp_seq", main=main)
    (from_log,) = sandbox.report("explain", "-", stdin=failed.stdout + failed.stderr)["findings"]
    finding = cure(sandbox, "package-not-found", "out", "cmake --build out && out/app")
    assert (finding["severity"], finding["fixes"]) == ("error", from_log["fixes"])
    assert "versioned names" in text_of(finding)


def test_cmake_stops_for_headers_and_later_for_something_else(sandbox, mkl):
    search = (
        "find_package(BLAS REQUIRED)\nfind_path(BLAS_INCLUDE_DIR mkl.h NO_DEFAULT_PATH REQUIRED)\n"
        "if(STOP)\nmessage(FATAL_ERROR frobnicator)\nendif()"
    )
    cmake(sandbox, search, "-DBLA_VENDOR=Intel10_64lp_seq", f"-DCMAKE_PREFIX_PATH={mkl}")
    assert "BLAS_INCLUDE_DIR" in cure(sandbox, "package-not-found", "out", "cmake --build out && out/app")["summary"]
    assert sandbox.report("check", "out")["builds"][0]["blas"] == [
        {
            "name": "MKL",
            "version": "2024.2",
            "folder": f"{mkl}/lib",
            "interface": "mkl_intel_lp64",
            "threading": "mkl_sequential",
            "openmp": [],
            "integer_bits": 32,
            "outputs": ["app"],
        }
    ]
    assert sandbox.run("cmake", "-DSTOP=ON", "out").returncode != 0
    report = sandbox.report("check", "out")
    assert (report["findings"], report["exit"]) == ([], 3)


def test_an_optional_blas_is_a_warning_and_is_not_blamed_for_another_error(sandbox, mkl):
    search = "set(BLA_VENDOR Intel10_64lp_seq)\nset(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)\nfind_package(BLAS)\n"
    cmake(sandbox, search + "find_package(Frobnicator REQUIRED)", main="int main(void) { return 0; }")
    report = sandbox.report("check", "out")
    assert (report["findings"], report["exit"]) == ([], 3)
    cmake(
        sandbox,
        search + 'if(NOT BLAS_FOUND)\nset(BLAS_LIBRARIES "")\nendif()',
        "-DUSE_BLAS=ON",
        main="int main(void) {}",
    )
    assert "will link no BLAS" in sandbox.shell("mkldoctor check out").stdout
    assert cure(sandbox, "package-not-found", "out", "cmake --build out")["severity"] == "warning"


def test_the_width_is_changed_by_the_vendors_name(sandbox, mkl):
    options = ("-DBLA_VENDOR=Intel10_64ilp_seq", f"-DCMAKE_PREFIX_PATH={mkl}", f"-DBLAS_INCLUDE_DIR={mkl}/include")
    cmake(sandbox, "find_package(BLAS REQUIRED)", *options)
    finding = cure(sandbox, "ilp64-mismatch", "out", "cmake --build out && out/app")
    assert finding["fixes"][0]["commands"] == [f"cmake -DBLA_VENDOR=Intel10_64lp_seq {sandbox.folder}/out"]


def test_intels_option_breaks_cmakes_test_of_gcc(sandbox, mkl):
    assert cmake(sandbox, "", "-DCMAKE_C_FLAGS=-O1 -qmkl=sequential").returncode != 0
    cure(sandbox, "intel-compiler-option", "out", "cmake --build out && out/app")


def test_a_library_in_ldflags_breaks_cmakes_test_of_gcc(sandbox, mkl):
    sandbox.variables["LDFLAGS"] = "-Wl,--no-as-needed -lmkl_rt"
    assert cmake(sandbox, "", f"-DBLAS_INCLUDE_DIR={mkl}/include").returncode != 0
    cure(sandbox, "search-path-missing", "out", "cmake --build out && out/app")


def test_cmake_asks_pkg_config(sandbox, mkl):
    write_package_file(sandbox, "mkl-sdl", "rt")
    search = "find_package(PkgConfig)\npkg_check_modules(MATH REQUIRED IMPORTED_TARGET mkl-sdl)\n"
    assert cmake(sandbox, search + "set(BLAS_LIBRARIES PkgConfig::MATH)").returncode != 0
    assert "mkl-sdl" in text_of(cure(sandbox, "package-not-found", "out", "cmake --build out && out/app"))


@needs_meson
def test_meson_is_given_a_name_that_pkg_config_knows(sandbox, mkl):
    write_package_file(sandbox, "mkl-dynamic-lp64-seq", "intel_lp64", "sequential", "core")
    write_package_file(sandbox, "mkl-dynamic-ilp64-seq", "intel_ilp64", "sequential", "core")
    failed = meson(sandbox, "dependency(get_option('blas'), method: 'pkg-config')", "-Dblas=mkl", "-Dother=a b")
    for log, text in (("-", failed.stdout), ("out/meson-logs/meson-log.txt", None)):
        (from_log,) = sandbox.report("explain", log, stdin=text)["findings"]
        assert "-Dblas=mkl-dynamic-lp64-seq" in text_of(from_log)
    assert "'-Dother=a b'" in text_of(cure(sandbox, "package-not-found", "out", "ninja -C out && out/app"))
    sandbox.run(MESON, "setup", "--reconfigure", "out", "-Dblas=mkl-dynamic-ilp64-seq")
    assert "-Dblas=mkl-dynamic-lp64-seq" in text_of(cure(sandbox, "ilp64-mismatch", "out", "ninja -C out && out/app"))


@needs_meson
def test_mesons_find_library_is_given_the_folder(sandbox, mkl):
    meson(sandbox, "meson.get_compiler('c').find_library('mkl_rt')")
    cure(sandbox, "package-not-found", "out", "ninja -C out")


@needs_meson
def test_meson_stops_for_something_else(sandbox, mkl):
    meson(sandbox, "[dependency('mkl-sdl', required: false, method: 'pkg-config'), error('no frobnicator')]")
    report = sandbox.report("check", "out")
    assert (report["findings"], report["exit"]) == ([], 3)
    assert "no frobnicator" in report["unknown"][0]["reason"]


@needs_autoconf
def test_the_cause_in_config_log_is_told_from_its_probes(sandbox, mkl, configure):
    sandbox.variables["LDFLAGS"] = f"-L{mkl}/lib -Wl,-rpath,{mkl}/lib"
    configure("--with-blas=-lmkl_intel_lp64 -lmkl_core", "--prefix=/a b")
    del sandbox.variables["LDFLAGS"]
    failed = (sandbox.folder / "config.log").read_text()
    assert "cannot link to the BLAS" in text_of(cure(sandbox, "mkl-layer-not-linked", ".", "make && ./app"))
    passed = (sandbox.folder / "config.log").read_text()
    assert "--prefix=/a b" in passed
    assert sandbox.report("explain", "-", stdin=passed)["findings"] == []
    (elsewhere,) = sandbox.report("explain", "-", stdin=failed)["findings"]
    assert (elsewhere["rule"], elsewhere["fixes"][0]["commands"]) == ("mkl-layer-not-linked", [])


@needs_autoconf
def test_configure_is_told_of_the_mkl_that_is_here(sandbox, mkl, configure):
    configure()
    assert "--with-blas=-lmkl_intel_lp64" in text_of(cure(sandbox, "package-not-found", ".", "make && ./app"))
    configure(f"--with-blas=-L{mkl}/lib -lmkl_rt", "STOP=yes")
    report = sandbox.report("check", ".")
    assert (report["findings"], report["exit"]) == ([], 3)


@needs_autoconf
def test_a_test_program_that_links_and_cannot_start(sandbox, mkl, configure):
    configure(f"LDFLAGS=-L{mkl}/lib -Wl,--no-as-needed", "LIBS=-lmkl_rt", "--with-blas=-lmkl_rt")
    assert "cannot run" in text_of(cure(sandbox, "run-path-missing", ".", "make && ./app"))


def test_a_log_that_names_no_tree_leads_to_the_one_nearby(sandbox, mkl):
    sandbox.write("main.c", MAIN)
    sandbox.write("CMakeLists.txt", CMAKE.format(search=f"set(BLAS_LIBRARIES {mkl}/lib/libmkl_rt.so)"))
    sandbox.run("cmake", "-B", "build")
    log = sandbox.write("build.log", sandbox.run("cmake", "--build", "build").stderr)
    sandbox.assert_cures(sandbox.finding("search-path-missing", "explain", log), "cmake --build build")


def test_turning_down_the_bundled_blas_asks_for_another(sandbox, mkl):
    search = 'set(CMAKE_SKIP_RPATH ON)\nfind_package(BLAS)\nif(NOT BLAS_FOUND)\nmessage(FATAL_ERROR "lacking")\nendif()'
    options = ["-DP_USE_INTERNAL_BLAS=OFF", "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/", f"-DBLAS_INCLUDE_DIR={mkl}/include"]
    assert cmake(sandbox, search, *options).returncode
    cure(sandbox, "package-not-found", "out", "ninja -C out", "out/app")


def test_a_kernel_that_is_named_like_a_blas_is_none(sandbox, mkl):
    sandbox.write("sgemm.cpp", "")
    search = "enable_language(CXX)\nadd_library(own sgemm.cpp)\nfind_package(BLAS)"
    cmake(sandbox, search, "-DBLA_VENDOR=Intel10_64lp_seq", main="int main(void) { return 0; }")
    assert "goes without" in sandbox.finding("package-not-found", "check", "out")["summary"]

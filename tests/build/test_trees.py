"""`check BUILD_DIR`, on trees that CMake really made."""

import shutil

import pytest

from tests.manual import assert_printed
from tests.sandbox import text_of

KERNEL = """#ifdef USE_MKL
#include "mkl_cblas.h"
int kernel(void) { return cblas_gemm_s8u8s32(); }
#else
int kernel(void) { return 0; }
#endif
"""
ALWAYS = "#include <mkl.h>\nint kernel(void) { return cblas_dgemm(); }\n"
STATIC = "add_library(kernel STATIC kernel.c)\nadd_executable(app main.c)\ntarget_link_libraries(app kernel)\n"
SHARED = STATIC.replace("STATIC", "SHARED")
OPTION = "if(_DNNL_USE_MKL)\nadd_definitions(-DUSE_MKL)\ninclude_directories(${MKLINC})\nendif()\n"
BUILD = "cmake --build out && out/app"


def configure(sandbox, project, *options, kernel=KERNEL, generator="Ninja", build=True):
    sandbox.write("kernel.c", kernel)
    sandbox.write("main.c", "int kernel(void); int main(void) { return kernel(); }")
    # Skipping the compiler's tests takes most of the time off each configuring.
    sandbox.write(
        "CMakeLists.txt",
        f"cmake_minimum_required(VERSION 3.13)\nset(CMAKE_C_COMPILER_FORCED ON)\nproject(p C)\n{project}",
    )
    sandbox.run("cmake", "-G", generator, "-S", ".", "-B", "out", *options)
    if build:
        sandbox.run("cmake", "--build", "out")


def cure(sandbox, rule, number=0):
    finding = sandbox.finding(rule, "check", "out")
    assert sandbox.shell(BUILD).returncode != 0
    fixed = sandbox.shell(*finding["fixes"][number]["commands"], "mkldoctor check out", BUILD, "mkldoctor check out")
    assert fixed.returncode == 0, fixed.stdout + fixed.stderr
    return finding


@pytest.mark.parametrize(("generator", "way_out"), [("Ninja", 0), ("Unix Makefiles", 0), ("Unix Makefiles", 1)])
def test_a_flag_that_lives_on_in_the_cache(sandbox, mkl, generator, way_out):
    configure(sandbox, STATIC, f"-DCMAKE_C_FLAGS=-O1 -D USE_MKL=0 -I{mkl}/include", generator=generator)
    finding = cure(sandbox, "use-mkl-unlinked", way_out)
    assert "CMAKE_C_FLAGS" in text_of(finding)
    assert "cblas_gemm_s8u8s32" in text_of(finding)
    assert "CMAKE_C_FLAGS:STRING=-O1 " in (sandbox.folder / "out/CMakeCache.txt").read_text()


def test_it_is_foreseen_before_anything_is_compiled(sandbox, mkl):
    sandbox.variables["CFLAGS"] = f"-DUSE_MKL -I{mkl}/include"
    sandbox.write("blas.h", KERNEL)
    configure(sandbox, STATIC, kernel='#include "blas.h"\n', build=False)
    assert cure(sandbox, "use-mkl-unlinked")["fixes"][0]["commands"][0] == f"export CFLAGS=-I{mkl}/include"


def test_objects_of_link_time_optimisation(sandbox, mkl):
    configure(sandbox, STATIC, f"-DCMAKE_C_FLAGS=-flto -DUSE_MKL -I{mkl}/include")
    assert " needs cblas_gemm_s8u8s32" in text_of(cure(sandbox, "use-mkl-unlinked"))


def test_an_option_is_cured_by_linking_mkl(sandbox, mkl):
    configure(sandbox, OPTION + SHARED, "-D_DNNL_USE_MKL=FULL", f"-DMKLINC={mkl}/include")
    finding = cure(sandbox, "use-mkl-unlinked")
    assert "libmkl_rt" in finding["fixes"][0]["commands"][0]
    assert "-D_DNNL_USE_MKL=OFF" in finding["fixes"][1]["commands"][0]


def test_an_option_with_neither_headers_nor_library(sandbox, mkl):
    configure(sandbox, OPTION + SHARED, "-D_DNNL_USE_MKL=ON", f"-DMKLINC={sandbox.folder}/gone")
    cure(sandbox, "use-mkl-unlinked")


def test_mklinc_without_headers(sandbox, mkl):
    linked = f"-DCMAKE_C_STANDARD_LIBRARIES={mkl}/lib/libmkl_rt.so -Wl,-rpath,{mkl}/lib"
    configure(sandbox, OPTION + SHARED, "-D_DNNL_USE_MKL=ON", f"-DMKLINC={sandbox.folder}/gone", linked)
    assert "MKLINC" in cure(sandbox, "wrong-mkl-folder")["summary"]


@pytest.mark.parametrize("use", ["${MKLLIB}", "$<BUILD_INTERFACE:${MKLLIB}>"])
def test_find_library_misses_pips_mkl(sandbox, pip_mkl, miniatures, use):
    shutil.copytree(miniatures / "mkl/include", pip_mkl / "include", dirs_exist_ok=True)
    search = (
        f"find_library(MKLLIB mkl_rt PATHS ${{MKLINC}}/../lib NO_DEFAULT_PATH)\ntarget_link_libraries(kernel {use})"
    )
    configure(sandbox, OPTION + STATIC + search, "-D_DNNL_USE_MKL=ON", f"-DMKLINC={pip_mkl}/include")
    assert "MKLLIB" in cure(sandbox, "package-not-found")["summary"]


def test_a_library_in_the_linker_flags_comes_too_early(sandbox, mkl):
    early = f"-DCMAKE_EXE_LINKER_FLAGS=-Wl,--as-needed -L{mkl}/lib -Wl,-rpath,{mkl}/lib -lmkl_rt"
    configure(sandbox, STATIC, f"-DCMAKE_C_FLAGS=-I{mkl}/include", early, kernel=ALWAYS)
    cure(sandbox, "link-order")


@pytest.mark.parametrize(
    ("rule", "libraries"),
    [
        ("mkl-layer-not-linked", "{lib}/libmkl_intel_lp64.so {lib}/libmkl_core.so"),
        ("threading-layer-unpaired", "{lib}/libmkl_intel_lp64.so {lib}/libmkl_intel_thread.so {lib}/libmkl_core.so"),
        ("archives-not-grouped", "{lib}/libmkl_intel_lp64.a {lib}/libmkl_sequential.a {lib}/libmkl_core.a"),
        ("search-path-missing", "mkl_rt"),
        ("library-not-linked", "m"),
    ],
)
def test_a_line_from_the_projects_own_files(sandbox, mkl, rule, libraries):
    linked = f"target_link_libraries(app {libraries.format(lib=mkl / 'lib')})"
    configure(sandbox, f"include_directories({mkl}/include)\n{STATIC}{linked}", kernel=ALWAYS)
    cure(sandbox, rule)


def test_ilp64_in_the_cache(sandbox, mkl):
    layers = " ".join(f"{mkl}/lib/libmkl_{name}.so" for name in ("intel_lp64", "sequential", "core"))
    configure(
        sandbox,
        f"{STATIC}target_link_libraries(app {layers})",
        f"-DCMAKE_C_FLAGS=-DMKL_ILP64 -I{mkl}/include",
        kernel=ALWAYS,
    )
    other_layer, narrower = sandbox.finding("ilp64-mismatch", "check", "out")["fixes"]
    assert "libmkl_intel_ilp64.so" in other_layer["summary"]  # first, since the code may rest on 64 bits
    assert sandbox.shell(*narrower["commands"], BUILD, "mkldoctor check out").returncode == 0


def test_two_causes_are_cured_together(sandbox, mkl):
    kernel = ALWAYS + "int omp_get_max_threads(void); int threads(void) { return omp_get_max_threads(); }"
    configure(sandbox, f"include_directories({mkl}/include)\n{STATIC}", kernel=kernel)
    findings = sandbox.problems("check", "out")
    assert {finding["rule"] for finding in findings} == {"library-not-linked", "openmp-flag-missing"}
    assert (
        sandbox.shell(*(line for finding in findings for line in finding["fixes"][0]["commands"]), BUILD).returncode
        == 0
    )


def test_mkl_is_asked_for_and_openblas_is_linked(sandbox, miniatures):
    project = f"{STATIC}target_link_libraries(app {miniatures}/openblas/lib/libopenblas.so)"
    configure(sandbox, project, "-DBLA_VENDOR=Intel10_64lp", build=False)
    assert sandbox.finding("cmake-option-ignored", "check", "out")["severity"] == "warning"


@pytest.mark.parametrize(
    ("project", "flags", "kernel"),
    [
        (STATIC + "target_link_libraries(kernel {mkl}/lib/libmkl_rt.so)", "-DUSE_MKL", KERNEL),
        (SHARED + "target_link_libraries(app {mkl}/lib/libmkl_rt.so)", "-DUSE_MKL", KERNEL),
        (STATIC, "-DUSE_MKLDNN -DMSHADOW_USE_MKL=0", KERNEL),
        (STATIC, "-DUSE_MKL -UUSE_MKL", KERNEL),
        (STATIC, "-DUSE_MKL=0", KERNEL.replace("#ifdef", "#if")),
        (STATIC, "-DUSE_MKL", "int kernel(void) { return 0; }"),
        ("add_library(kernel STATIC kernel.c)", "-DUSE_MKL", KERNEL),
    ],
    ids=["linked", "linked by the program", "other names", "undefined again", "zero under #if", "unused", "no link"],
)
def test_look_alikes_are_quiet_before_and_after_building(sandbox, mkl, project, flags, kernel):
    configure(sandbox, project.format(mkl=mkl), f"-DCMAKE_C_FLAGS={flags} -I{mkl}/include", kernel=kernel, build=False)
    assert sandbox.problems("check", "out") == []
    assert sandbox.run("cmake", "--build", "out").returncode == 0
    assert sandbox.problems("check", "out") == []


def test_a_call_that_may_not_be_compiled_is_unknown_until_it_is(sandbox, mkl):
    kernel = "#include <stdio.h>\n#ifdef FAST\nint f(void) { return cblas_dgemm(); }\n#endif\nint kernel(void) {}\n"
    configure(sandbox, STATIC, kernel=kernel, build=False)
    report = sandbox.report("check", "out")
    assert (report["findings"], "cblas_dgemm" in report["unknown"][0]["reason"]) == ([], True)
    assert sandbox.run("cmake", "--build", "out").returncode == 0
    assert sandbox.report("check", "out")["unknown"] == []


def test_a_function_that_another_source_defines(sandbox, mkl):
    sandbox.write("own.c", "int cblas_dgemm(void) { return 0; }")
    project = STATIC.replace("kernel.c", "kernel.c own.c")
    configure(sandbox, project, f"-DCMAKE_C_FLAGS=-I{mkl}/include", kernel=ALWAYS, build=False)
    assert sandbox.problems("check", "out") == []


def test_an_archive_member_that_nobody_needs(sandbox, mkl):
    sandbox.write("spare.c", ALWAYS.replace("kernel", "spare"))
    configure(sandbox, STATIC.replace("kernel.c", "kernel.c spare.c"), f"-DCMAKE_C_FLAGS=-I{mkl}/include")
    (sandbox.folder / "out/app").unlink()
    assert sandbox.problems("check", "out") == []


def test_a_moved_tree_with_a_damaged_cache_is_still_read(sandbox, mkl):
    configure(sandbox, STATIC, f"-DCMAKE_C_FLAGS=-DUSE_MKL -I{mkl}/include", generator="Unix Makefiles")
    cache = (sandbox.folder / "out").rename(sandbox.folder / "moved") / "CMakeCache.txt"
    report = sandbox.report("check", "moved")
    assert "configured in" in report["unknown"][0]["reason"]
    assert report["findings"][0]["rule"] == "use-mkl-unlinked"
    cache.write_bytes(b"\xff\xfe\r\n" + cache.read_bytes().replace(b"\n", b"\r\n")[:300])
    assert "cut short" in sandbox.report("check", "moved")["unknown"][0]["reason"]


def test_a_compilation_database_alone(sandbox, mkl):
    sandbox.write("kernel.c", ALWAYS)
    sandbox.write(
        "compile_commands.json",
        f'[{{"directory": "{sandbox.folder}", "file": "kernel.c", "command": "cc -c kernel.c"}}]',
    )
    assert "mkl.h" in sandbox.finding("search-path-missing", "check", "compile_commands.json")["summary"]
    sandbox.write("compile_commands.json", '[{"directory": 1}')
    assert sandbox.report("check", "compile_commands.json")["exit"] == 3


def test_the_manuals_example(sandbox, mkl):
    configure(sandbox, SHARED, f"-DCMAKE_C_FLAGS=-DUSE_MKL -I{mkl}/include", build=False)
    assert_printed("build.md", 0, sandbox.doctor("check", "out").stdout.replace(str(sandbox.folder), "/srv"))

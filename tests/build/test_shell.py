"""A bare `check`, on the shell's build variables."""

import sys

import pytest

from tests.sandbox import text_of


def cure(sandbox, rule):
    finding = sandbox.finding(rule, "check")
    assert finding["severity"] == "warning"
    after = sandbox.shell(*finding["fixes"][0]["commands"], "mkldoctor check --format json")
    assert '"warning"' not in after.stdout, after.stdout
    return finding


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CXXFLAGS", "-O2 -D USE_MKL"),
        ("CPPFLAGS", "'-DUSE_MKL=0'"),
        ("CMAKE_ARGS", "-DCMAKE_CXX_FLAGS='-g -DUSE_MKL' -GNinja"),
    ],
)
def test_the_switch_with_no_mkl(sandbox, name, value):
    sandbox.venv()
    sandbox.variables[name] = value
    assert name in cure(sandbox, "use-mkl-unlinked")["summary"]


def test_the_switch_with_an_mkl_is_a_notice(sandbox, mkl):
    sandbox.variables["CXXFLAGS"] = "-DUSE_MKL"
    (notice,) = sandbox.report("check")["findings"]
    assert (notice["severity"], "libmkl_rt" in notice["summary"]) == ("info", True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MKLROOT", "/nowhere/2021.4"),
        ("MKLINC", "/nowhere"),
        ("CPATH", "/usr/include:/nowhere/mkl/include"),
        ("LDFLAGS", "-s -L/nowhere/mkl/lib/intel64"),
        ("CMAKE_ARGS", "-DMKLINC=/nowhere/headers"),
    ],
)
def test_a_folder_without_mkl(sandbox, mkl, name, value):
    sandbox.variables[name] = value
    finding = cure(sandbox, "wrong-mkl-folder")
    assert name in finding["summary"]
    assert str(mkl) in finding["fixes"][0]["commands"][0]


def test_headers_and_libraries_of_two_releases(sandbox, mkl):
    sandbox.write("old/include/mkl_version.h", "#define __INTEL_MKL__ 2020\n#define __INTEL_MKL_UPDATE__ 4\n")
    sandbox.variables |= {"CPATH": f"{sandbox.folder}/old/include", "LDFLAGS": f"-L{mkl}/lib"}
    assert "MKL 2020.4" in cure(sandbox, "headers-mismatch")["summary"]


def test_headers_of_another_year_in_the_same_environment(sandbox, pip_mkl):
    sandbox.write("env/include/mkl.h", "")
    sandbox.write("env/include/mkl_version.h", "#define __INTEL_MKL__ 2021\n#define __INTEL_MKL_UPDATE__ 4\n")
    sandbox.variables["MKLROOT"] = str(pip_mkl)
    assert sandbox.finding("headers-mismatch", "check")["fixes"][0]["commands"][0].endswith("mkl-include==2024.2.2")


@pytest.mark.parametrize("variables", [{"_DNNL_USE_MKL": "FULL"}, {"CXXFLAGS": "-O2 -D_DNNL_USE_MKL=FULL"}])
def test_a_cmake_option_where_cmake_does_not_look(sandbox, mkl, variables):
    sandbox.variables |= variables
    assert "cmake -D_DNNL_USE_MKL=FULL" in text_of(cure(sandbox, "cmake-option-ignored"))


@pytest.mark.parametrize(
    "variables",
    [
        {"CXXFLAGS": "-DUSE_MKLDNN -DMSHADOW_USE_MKL=0 -DNAME='-DUSE_MKL'"},
        {"CXXFLAGS": "-DUSE_MKL -UUSE_MKL"},
        {"CMAKE_ARGS": "-DUSE_MKL=ON -D_DNNL_USE_MKL=ON", "_DNNL_USE_MKL": "ON"},
        {"MKLROOT": "{mkl}", "MKLINC": "{mkl}/include", "LDFLAGS": "-L{mkl}/lib -lmkl_rt", "CPATH": "{mkl}/include"},
        {"CPATH": "/nowhere/include:/nowhere/mkl/include:{mkl}/include", "_DNNL_USE_MKL": "OFF"},
    ],
)
def test_look_alikes_are_quiet(sandbox, mkl, variables):
    sandbox.variables |= {name: value.format(mkl=mkl) for name, value in variables.items()}
    assert sandbox.report("check")["findings"] == []


def test_an_unclosed_quote_is_reported_and_the_rest_is_read(sandbox):
    sandbox.venv()
    sandbox.variables["CFLAGS"] = "-DUSE_MKL -DNAME='oops"
    report = sandbox.report("check")
    assert (report["unknown"][0]["subject"], report["findings"][0]["rule"]) == ("CFLAGS", "use-mkl-unlinked")


def test_with_no_build_variable_nothing_of_this_is_imported(sandbox):
    code = "import sys, mkldoctor; mkldoctor.check(env={}); print([m for m in sys.modules if 'gather.build' in m])"
    sandbox.venv()
    assert sandbox.run(sys.executable, "-c", code).stdout == "[]\n"


@pytest.mark.parametrize(
    ("variables", "named_by"),
    [
        ({"MKLROOT": "{root}"}, "MKLROOT"),
        ({"LOADEDMODULES": "gcc/12:imkl/2024.2", "EBROOTIMKL": "{root}"}, "The module imkl/2024.2"),
        ({"LOADEDMODULES": "intel-mkl/2024", "LD_LIBRARY_PATH": "/nowhere:{root}/lib"}, "The module intel-mkl/2024"),
    ],
)
def test_the_mkl_that_the_shell_offers_is_shown(sandbox, miniatures, variables, named_by):
    root = miniatures / "mkl"
    sandbox.variables |= {name: value.format(root=root) for name, value in variables.items()}
    offered = sandbox.report("check")["shell_mkl"]
    assert offered == {"version": "2024.2", "lib": f"{root}/lib", "include": f"{root}/include", "named_by": named_by}
    assert f"{named_by} gives MKL 2024.2 in {root}/lib" in sandbox.shell("mkldoctor check").stdout

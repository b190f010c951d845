"""Which package is named for a file."""

import pytest

from mkldoctor.atlas.other_projects import other_project_of
from mkldoctor.atlas.packages import Pin, caveat, development_packages, folder_to_name, pins_in, runtime_packages


def names(wanted, registry, distribution=None):
    return [pin.name for pin in pins_in(wanted, registry, distribution)]


@pytest.mark.parametrize(
    ("soname", "registry", "distribution", "pin"),
    [
        ("libgomp.so.1", "apt", "debian 12", Pin("libgomp1")),
        ("libgomp.so.1.0.0", "apt", "debian 12", Pin("libgomp1")),
        ("libomp.so.5", "apt", "debian 12", Pin("libomp5")),
        ("libopenblas.so.0", "apt", "debian 12", Pin("libopenblas0")),
        ("libtbb.so.2", "apt", "debian 11", Pin("libtbb2")),
        ("libglib-2.0.so.0", "apt", "debian 13", Pin("libglib2.0-0t64")),
        ("libtbb.so.2", "conda", "debian 12", Pin("tbb", "2020.2")),
        ("libgfortran.so.4", "conda", None, Pin("libgfortran4")),
        ("libiomp5.so", "pypi", None, Pin("intel-openmp")),
        ("libopenblas.so.0", "dnf", "fedora 42", Pin("libopenblas.so.0()(64bit)")),
        ("libgomp.so.1", "zypper", None, Pin("libgomp.so.1()(64bit)")),
        ("libtbb.so.12", "apk", "alpine 3.20", Pin("so:libtbb.so.12")),
    ],
)
def test_a_checked_name_or_a_question_needs_no_caveat(soname, registry, distribution, pin):
    assert pins_in(runtime_packages(soname), registry, distribution) == (pin,)
    assert caveat([pin]) == ""


@pytest.mark.parametrize(
    ("soname", "registry"),
    [
        ("libtbb.so.2", "apt"),
        ("libgfortran.so.3", "apt"),
        ("libgfortran.so.4", "apt"),
        ("libomp.so", "apt"),  # in LLVM's own folder
        ("libomp.so.5", "conda"),
        ("libiomp5.so", "dnf"),
        ("libgomp-a34b3233.so.1", "dnf"),
        ("libopenblas64_.so.0", "conda"),
    ],
)
def test_nothing_is_named_that_the_loader_would_not_find(soname, registry):
    assert names(runtime_packages(soname), registry, "debian 12") == []


@pytest.mark.parametrize("distribution", ["ubuntu 24.04", None])
def test_another_release_gets_debians_name_as_untried(distribution):
    pins = pins_in(runtime_packages("libgomp.so.1"), "apt", distribution)
    assert pins == (Pin("libgomp1", untried_on=distribution or "your release"),)
    assert "untried" in caveat(pins)


def test_a_library_off_the_path_serves_a_build_but_not_the_loader():
    assert names(development_packages("OpenMP"), "apt") == ["libomp-dev"]
    assert folder_to_name("omp", "apt") is None  # each release has its own
    assert names(runtime_packages("libomp.so"), "apt") == []


def test_a_name_that_changes_with_each_release_is_not_guessed():
    assert names(development_packages("gomp"), "apt", "debian 12") == ["libgcc-12-dev"]
    assert names(development_packages("gomp"), "apt", "ubuntu 24.04") == []


@pytest.mark.parametrize("name", ["mkl.h", "mkl_dfti.h", "MKL", "libmkl_rt"])
def test_debians_mkl_is_said_to_be_in_non_free(name):
    pins = pins_in(development_packages(name), "apt", "debian 12")
    assert pins == (Pin("libmkl-dev", component="non-free"),)
    assert "non-free" in caveat(pins)
    assert names(development_packages(name), "conda") == names(development_packages(name), "pypi") == ["mkl-devel"]


@pytest.mark.parametrize(
    ("name", "folder"),
    [("mkl_dfti.h", "/usr/include/mkl"), ("omp", "/usr/lib/llvm-14/lib"), ("cblas.h", None), ("mkl_rt", None)],
)
def test_a_folder_that_no_build_searches_is_known(name, folder):
    assert folder_to_name(name, "apt", "debian 12") == folder


def test_a_development_package_with_no_index_is_untried():
    assert pins_in(development_packages("cblas.h"), "dnf", "rhel 9") == (Pin("openblas-devel", untried_on="rhel 9"),)


@pytest.mark.parametrize(("library", "package"), [("libGL", "libgl1"), ("libOpenGL", "libopengl0")])
def test_each_opengl_library_has_its_own_package(library, package):
    assert names(other_project_of(library).packages, "apt", "debian 12") == [package]


def test_a_pasted_header_gets_the_folder_with_debians_mkl(sandbox):
    error = b"a.c:1:10: fatal error: mkl.h: No such file or directory\n"
    fixes = [fix for finding in sandbox.report("explain", "-", stdin=error)["findings"] for fix in finding["fixes"]]
    (commands,) = [fix["commands"] for fix in fixes if "libmkl-dev" in fix["summary"]]
    assert sandbox.shell(commands[-1], 'echo "$CPATH"').stdout.strip() == "/usr/include/mkl"


def test_the_blas_that_is_offered_is_the_one_to_link(sandbox):
    error = b"a.c:(.text+0x1): undefined reference to `dgemm_'\n"
    fixes = [fix for finding in sandbox.report("explain", "-", stdin=error)["findings"] for fix in finding["fixes"]]
    commands = [command for fix in fixes for command in fix["commands"]]
    assert "-lopenblas" in commands[0]
    assert "conda install -y -c conda-forge openblas" in commands

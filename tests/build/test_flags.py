"""`flags`, the probe, and what MKL can stand in for: on the miniature, and then on Intel's own MKL."""

import json
import shlex
import shutil
import sys

import pytest

from mkldoctor.build.facts import FailedProbe
from mkldoctor.build.model import Build
from mkldoctor.pipeline import judge_facts
from mkldoctor.sections import Probe
from tests.manual import assert_printed
from tests.sandbox import Sandbox, text_of
from tools.flags.trials import PROGRAMS

PROGRAM = "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }\n"
DOCTOR = f'mkldoctor() {{ {shlex.quote(sys.executable)} -m mkldoctor "$@"; }}'
CMAKE = "cmake_minimum_required(VERSION 3.13)\nproject(p C)\ninclude(mkl.cmake)\nadd_executable(app main.c)\n"


def unprobed(sandbox, *arguments):
    return sandbox.report("flags", "--no-probe", *arguments)


def fake_compiler(sandbox, name, banner, machine="x86_64-linux-gnu"):
    script = f'#!/bin/sh\ncase $1 in --version) echo "{banner}";; -dumpmachine) echo {machine};; esac # I_MPI\n'
    sandbox.write(f"bin/{name}", script).chmod(0o755)
    return f"bin/{name}"


@pytest.mark.parametrize(
    "build",
    [
        "mkldoctor flags --no-probe --for make > Makefile; make main; ./main",
        "mkldoctor flags --no-probe --for cmake > mkl.cmake; cmake -B b .; cmake --build b; b/app",
        'eval "gcc main.c $(mkldoctor flags --no-probe --static --threads none --for shell)"; ./a.out',
    ],
)
def test_each_form_builds_from_a_folder_with_a_space(sandbox, miniatures, build):
    sandbox.variables["MKLROOT"] = str(shutil.copytree(miniatures / "mkl", sandbox.folder / "my mkl", symlinks=True))
    sandbox.write("main.c", PROGRAM)
    sandbox.write("CMakeLists.txt", CMAKE + "target_link_libraries(app mkl)\n")
    done = sandbox.shell(DOCTOR, build)
    assert done.returncode == 0, done.stderr
    assert "(MKLROOT)" in done.stderr


@pytest.mark.parametrize(
    ("name", "banner", "arguments", "words"),
    [
        ("gfortran", "GNU Fortran, Free Software Foundation", ["--int=64"], ["gf_ilp64", "gnu_thread", "integer-8"]),
        ("flang", "flang version 20.1.0", [], ["gf_lp64", "intel_thread", "libiomp5"]),
        ("flang", "AMD clang version 14.0.6", [], ["intel_lp64"]),
        ("ifx", "ifx (IFX) 2025.0.0", ["--int=64"], ["intel_ilp64", "intel_thread", "-i8"]),
        ("mpiicx", "Intel(R) oneAPI DPC++/C++ Compiler", ["--with=scalapack"], ["scalapack_lp64", "blacs_intelmpi"]),
    ],
)
def test_the_layers_suit_the_compiler(sandbox, mkl, name, banner, arguments, words):
    for part in ("gf_lp64", "gf_ilp64", "blacs_intelmpi_lp64"):
        shutil.copy(mkl / "lib/libmkl_rt.so.2", mkl / f"lib/libmkl_{part}.so.2")
    flags = unprobed(sandbox, "--compiler", fake_compiler(sandbox, name, banner), *arguments)["flags"]
    assert [word for word in words if word not in " ".join(flags["compile"] + flags["link"])] == []
    assert flags["tried"] is None


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "mkl-include"),
        (["--with", "scalapack", "--compiler", "gcc"], "wrapper"),
        (["--with", "lapack95", "--compiler", "gcc"], "Intel Fortran"),
        (["--compiler", "make"], "not a compiler"),
        (["--compiler", "bin/aarch64-linux-gnu-gcc"], "x86-64"),
    ],
)
def test_what_cannot_be_had_is_refused_with_the_reason(sandbox, pip_mkl, arguments, reason):
    fake_compiler(sandbox, "aarch64-linux-gnu-gcc", "Free Software Foundation", "aarch64-linux-gnu")
    done = sandbox.doctor("flags", "--for", "shell", *arguments)
    assert (done.returncode, done.stdout) == (3, "")
    assert reason in done.stderr


def test_flags_that_fail_the_probe_are_not_given(sandbox, mkl):
    report = sandbox.report("flags")
    assert (report["exit"], report["findings"][0]["rule"], "flags" in report) == (1, "probe-failed", False)


def test_link_probes_the_libraries_and_runs_nothing_of_the_users(sandbox, mkl):
    marks = '#include <stdio.h>\n__attribute__((constructor)) static void mark(void) { fopen("ran", "w"); }\n'
    own = sandbox.library("libown.so", ["own"], source=marks)
    idle = sandbox.library(mkl / "lib/libmkl_rt.so.2", ["dgemm_", "dgesv_"])  # its functions do nothing
    sandbox.write("main.c", marks + "int own(void), dgemm_(void); int main(void) { return own() + dgemm_(); }")
    command = ["gcc", "main.c", str(own), str(idle), f"-Wl,-rpath,{mkl}/lib:{sandbox.folder}"]
    assert "wrong numbers in a matrix product" in sandbox.finding("probe-failed", "link", "--", *command)["summary"]
    assert not (sandbox.folder / "ran").exists()
    report = sandbox.report("link", "--no-probe", "--", *command)
    assert (report["findings"], report["probe"]["outcome"]) == ([], "not run")


def test_link_applies_the_load_rules(sandbox, mkl):
    sandbox.write("main.c", PROGRAM)
    for kernel in mkl.glob("lib/libmkl_*.so.2"):
        if kernel.name.startswith(("libmkl_def", "libmkl_avx", "libmkl_mc")):
            kernel.unlink()
    command = (
        f"gcc main.c -I{mkl}/include -L{mkl}/lib -Wl,-rpath,{mkl}/lib -lmkl_intel_lp64 -lmkl_sequential -lmkl_core"
    )
    assert "a.out" in sandbox.finding("mkl-kernels-missing", "link", "--", *command.split())["summary"]


@pytest.mark.parametrize(
    ("option", "layers"), [("-qmkl", "gnu_thread"), ("-mkl=sequential", "sequential"), ("-qmkl-ilp64", "intel_ilp64")]
)
def test_qmkl_is_spelled_out(sandbox, mkl, option, layers):
    sandbox.write("main.c", PROGRAM)
    first = sandbox.finding("intel-compiler-option", "link", "--", "gcc", option, "main.c", "-o", "app")["fixes"][0]
    assert layers in first["commands"][-1]
    assert sandbox.shell(*first["commands"], "./app").returncode == 0


def test_the_options_that_come_with_qmkl_are_translated(sandbox, mkl):
    sandbox.write("main.c", PROGRAM)
    command = ["gcc", "-qopenmp", "-qmkl", "-static-intel", "main.c", "-o", "app"]
    first = sandbox.finding("intel-compiler-option", "link", "--", *command)["fixes"][0]
    assert {"-fopenmp", f"{mkl}/lib/libmkl_gnu_thread.so"} <= set(first["commands"][-1].split())
    assert sandbox.shell(*first["commands"], "./app").returncode == 0


def test_flags_keep_their_mkl_against_ld_library_path(sandbox, mkl):
    other = shutil.copytree(mkl, sandbox.folder / "other", symlinks=True)
    sandbox.variables |= {"MKLROOT": str(mkl), "LD_LIBRARY_PATH": f"{other}/lib"}
    sandbox.write("main.c", PROGRAM)
    done = sandbox.shell(DOCTOR, "gcc main.c $(mkldoctor flags --no-probe --threads none --for shell)", "ldd a.out")
    assert f"{mkl}/lib/libmkl_core" in done.stdout


def test_tbb_comes_with_the_cxx_runtime_beside_it(sandbox, mkl):
    for name in ("libmkl_tbb_thread.so.2", "libtbb.so.12", "libstdc++.so.6"):
        shutil.copy(mkl / "lib/libmkl_rt.so.2", mkl / "lib" / name)
    assert f"{mkl}/lib/libstdc++.so.6" in unprobed(sandbox, "--threads", "tbb")["flags"]["link"]


@pytest.mark.parametrize(
    ("rule", "libraries"),
    [
        ("search-path-missing", "-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core -liomp5"),
        ("run-path-missing", "-lmkl_rt"),
    ],
)
def test_openmp_is_found_under_the_compilers_prefix(sandbox, miniatures, rule, libraries):
    root = shutil.copytree(miniatures / "mkl", sandbox.folder / "apps/mkl/2024.2", symlinks=True)
    (runtime := sandbox.folder / "apps/compiler/2024.2/lib").mkdir(parents=True)
    shutil.move(root / "lib/libiomp5.so", runtime)
    (work := sandbox.folder / "work").mkdir()
    (work / "main.c").write_text(PROGRAM)
    command = f"gcc main.c -I{root}/include -L{root}/lib -Wl,-rpath,{root}/lib {libraries}"
    report = sandbox.shell(DOCTOR, "cd work", f"mkldoctor link --no-probe --format json -- {command}").stdout
    (finding,) = json.loads(report)["findings"]
    assert (finding["rule"], finding["fixes"][0]["tried"]) == (rule, "link")
    assert str(runtime) in sandbox.shell("cd work", *finding["fixes"][0]["commands"], "ldd a.out").stdout


def test_scalapack_is_mkls_with_the_blacs_and_the_folder_of_the_wrappers_mpi(sandbox, mkl):
    sandbox.library(mkl / "lib/libmkl_scalapack_lp64.so.2", ["pdgesv_"])
    sandbox.library(mkl / "lib/libmkl_blacs_intelmpi_lp64.so.2", ["blacs_get_"])
    mpi = sandbox.library("mpich/lib/libmpi.so", ["MPI_Init"]).parent
    sandbox.write("mpich/bin/mpicc", f'#!/bin/sh\nexec gcc "$@" -L{mpi} -lmpi # MPICH\n').chmod(0o755)
    sandbox.write("main.c", "int pdgesv_(void), MPI_Init(void); int main(void) { return MPI_Init() & pdgesv_() & 0; }")
    command = ["mpich/bin/mpicc", "main.c", "-lmkl_rt", f"-L{mkl}/lib", "-lscalapack"]
    first = sandbox.finding("mkl-provides-it", "link", "--no-probe", "--", *command)["fixes"][0]
    assert ("blacs_intelmpi" in first["commands"][-1], first["tried"]) == (True, None)
    assert sandbox.shell(*first["commands"], "./a.out").returncode == 0


def test_scalapack_needs_the_layers_and_not_the_single_library(sandbox, mkl):
    sandbox.library(mkl / "lib/libmkl_core.so.2", ["mkl_serv_lsame"])
    source = "int mkl_serv_lsame(void); int pdgesv_(void) { return mkl_serv_lsame(); }"
    part = sandbox.library(mkl / "lib/libmkl_scalapack_lp64.so.2", source=source)
    sandbox.write("main.c", "int pdgesv_(void); int main(void) { return pdgesv_(); }")
    command = ["gcc", "main.c", str(part), f"-L{mkl}/lib", "-lmkl_rt"]
    assert "mkl_rt cannot" in sandbox.finding("mkl-layer-not-linked", "link", "--no-probe", "--", *command)["summary"]


def test_the_tbb_of_mkls_layer_is_linked_by_its_full_name(sandbox, mkl):
    shutil.copy(mkl / "lib/libmkl_sequential.so.2", mkl / "lib/libmkl_tbb_thread.so")
    sandbox.library(mkl / "lib/libtbb.so.12", ["tbb"])
    sandbox.write("main.c", PROGRAM)
    command = f"gcc main.c -I{mkl}/include -L{mkl}/lib -lmkl_intel_lp64 -lmkl_tbb_thread -lmkl_core -ltbb"
    finding = sandbox.finding("link-name-missing", "link", "--no-probe", "--", *command.split())
    assert "-l:libtbb.so.12" in finding["fixes"][0]["commands"][-1]


@pytest.mark.parametrize(("calls_it", "severity"), [(True, "error"), (None, "error"), (False, "info")])
def test_a_failing_pdgemm_is_as_grave_as_the_code_makes_it(calls_it, severity):
    probe = Probe("wrong", ("blacs",), "pdgemm", "exited with status 139")
    (finding,) = judge_facts([FailedProbe(Build(), probe, calls_it)]).findings
    assert finding.severity == severity


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_lapack95_is_known_as_mkls(sandbox, mkl):
    sandbox.write("main.f90", "program p\nuse lapack95\nend\n")
    assert "Intel Fortran" in sandbox.finding("mkl-provides-it", "link", "--", "gfortran", "main.f90")["summary"]


@pytest.fixture(scope="module")
def intels_own(tmp_path_factory):
    home = Sandbox(tmp_path_factory.mktemp("intel"))
    home.venv()
    home.install("mkl==2024.2.2", "mkl-include==2024.2.2")
    return home.prefix


@pytest.mark.wheels
@pytest.mark.parametrize(("compiler", "source", "bits"), [("gcc", "app.c", 32), ("gfortran", "app.F90", 64)])
def test_flags_compute_right(sandbox, intels_own, compiler, source, bits):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    sandbox.variables["MKLROOT"] = str(intels_own)
    flags = f"$(mkldoctor flags --compiler {compiler} --int {bits} --with fftw --for shell)"
    done = sandbox.shell(
        DOCTOR, f"{compiler} -fopenmp -DBITS={bits} -DWITH_FFTW {PROGRAMS / source} {flags}", "./a.out"
    )
    assert done.stdout == "all right\n", done.stderr
    assert "The probe computed right" in done.stderr


@pytest.mark.wheels
@pytest.mark.parametrize(
    ("rule", "flags"),
    [
        ("search-path-missing", "-L{lib} -lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core"),
        ("mkl-provides-it", "-DWITH_FFTW -I{lib}/../include -lfftw3"),
    ],
)
def test_a_corrected_line_is_proved_by_running(sandbox, intels_own, rule, flags):
    if rule == "mkl-provides-it" and sandbox.run("gcc", "-E", "-", stdin="#include <fftw3.h>").returncode == 0:
        pytest.skip("FFTW itself is installed")
    sandbox.variables["MKLROOT"] = str(intels_own)
    command = ["gcc", "-DBITS=32", str(PROGRAMS / "app.c"), "-o", "app", *flags.format(lib=intels_own / "lib").split()]
    finding = sandbox.finding(rule, "link", "--", *command)
    assert finding["fixes"][0]["tried"] == "run", text_of(finding)
    assert sandbox.shell(*finding["fixes"][0]["commands"], "./app").stdout == "all right\n"


@pytest.mark.wheels
def test_the_manuals_example(sandbox, intels_own):
    sandbox.variables["MKLROOT"] = str(intels_own)
    assert_printed("flags.md", 0, sandbox.doctor("flags", "--int", "64").stdout.replace(str(intels_own), "/opt/mkl"))

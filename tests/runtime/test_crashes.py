import shutil
import sys

import pytest

from mkldoctor.atlas.instructions import is_trap, missing_extension
from mkldoctor.target.cpu import host_cpu
from tests.load.mini_mkl import MiniMkl
from tests.runtime.c_programs import build, only_x86_64
from tests.sandbox import Sandbox, text_of

pytestmark = only_x86_64
RUN = ("run", "--no-kernels", "--")


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("crashes"))
    mesh = box.library("libmesh.so", source="int sum_cells(int *cells) { return *cells; }", flags=["-O1"])
    blas = box.library("libopenblas.so.0", source="int cblas_dasum(int *x) { return *x; }", flags=["-O1"])
    return build("crashes", box.folder, "-fopenmp", mesh, blas, f"-Wl,-rpath,{box.folder}")


@pytest.mark.parametrize(
    ("case", "place", "cause"),
    [
        ("null_pointer", "sum_cells (libmesh.so), from null_pointer (crashes), from main", "followed a null pointer"),
        ("in_thread", "sum_cells (libmesh.so), from null_pointer (crashes), from thread_main", "null pointer"),
        ("null_in_libc", "crashed in null_in_libc (crashes)", "null pointer"),
        ("null_function", "crashed in null_function (crashes)", "jumped through a null pointer"),
        ("division", "division (crashes)", "divided by zero"),
        ("trap", "trap (crashes)", "a trap that its compiler put there"),
        ("double_free", "double_free (crashes)", "freed twice"),
        ("short_file", "/empty is shorter", "SIGBUS"),
        ("raised_again", "crashed in sum_cells", "SIGSEGV at address 0x0"),
        ("handler_aborts", "crashed in sum_cells", "SIGSEGV at address 0x0"),
        ("handler_exits", "crashed in sum_cells", "ended it with status 174"),
        ("handled_then_aborts", "crashed in aborts", "SIGABRT"),
        ("is_sent_a_signal", "did not fault", "sent SIGSEGV by crashes"),
    ],
)
def test_the_programs_own_bug_is_located(sandbox, app, case, place, cause):
    text = text_of(sandbox.finding("program-crashed", *RUN, app, case))
    assert place in text
    assert cause in text
    assert "openblas" not in text


def test_a_crash_inside_a_library_names_its_caller(sandbox, app):
    finding = sandbox.finding("crash-in-math-library", *RUN, app, "bad_argument")
    assert "inside OpenBLAS in cblas_dasum, called from bad_argument (crashes)" in finding["summary"]


@pytest.mark.parametrize("line", ["timeout 60 {} null_pointer", "{} null_pointer | sort"])
def test_a_crash_behind_a_launcher_is_one_error(sandbox, app, line):
    finding = sandbox.finding("program-crashed", *RUN, "sh", "-c", line.format(app))
    assert (finding["severity"], finding["key"]) == ("error", "program-crashed:SIGSEGV:sum_cells")


@pytest.mark.parametrize("case", ["handled", "probes_the_cpu"])
def test_a_signal_that_is_expected_is_no_problem(sandbox, app, case):
    assert sandbox.problems(*RUN, app, case) == []


def test_a_handled_signal_is_not_blamed_for_a_later_failure(sandbox, app):
    assert "status 7" in sandbox.finding("command-failed", *RUN, app, "handled_then_fails")["summary"]


def test_python_with_faulthandler(sandbox):
    sandbox.library("libmesh.so", source="int sum_cells(int *cells) { return *cells; }")
    code = "import ctypes; ctypes.CDLL('./libmesh.so').sum_cells(None)"
    finding = sandbox.finding("program-crashed", *RUN, sys.executable, "-X", "faulthandler", "-c", code)
    assert "sum_cells (libmesh.so): it followed a null pointer" in finding["summary"]


@pytest.mark.skipif("xop" in host_cpu().flags, reason="this CPU has the instruction")
def test_an_instruction_that_the_cpu_lacks(sandbox, app):
    finding = sandbox.finding("illegal-instruction", *RUN, "sh", "-c", f"{app} xop; exit $?")
    assert "xop (crashes): it uses AMD's XOP" in finding["summary"]


@pytest.mark.parametrize(
    ("instruction", "flags", "missing"),
    [
        ("vaddps %zmm0, %zmm1, %zmm2", {"avx"}, "avx512f"),
        ("vaddph %zmm0, %zmm1, %zmm2", {"avx512f"}, "avx512_fp16"),
        ("vaddps %ymm0, %ymm1, %ymm2", set(), "avx"),
        ("vfmadd132ps %ymm0, %ymm1, %ymm2", {"avx"}, "fma"),
        ("vfmaddps %ymm0, %ymm1, %ymm2, %ymm3", {"avx", "fma"}, "fma4"),
        ("tilezero %tmm0", {"avx"}, "amx_tile"),
        ("extrq %xmm0, %xmm1", set(), "sse4a"),
        ("ud2", set(), None),
    ],
)
def test_extensions_are_told_as_the_assembler_encodes_them(sandbox, instruction, flags, missing):
    if sandbox.run("as", "-o", "one.o", stdin=instruction + "\n").returncode:
        pytest.skip("the assembler is too old")
    sandbox.run("objcopy", "-O", "binary", "-j", ".text", "one.o", "one.bin")
    code = (sandbox.folder / "one.bin").read_bytes()
    extension = missing_extension(code, flags)
    assert (extension and extension.flag, is_trap(code)) == (missing, missing is None)


@pytest.mark.parametrize(("case", "thread"), [("worker_frame", "a worker of GNU OpenMP"), ("large_frame", "its main")])
def test_a_stack_that_is_too_small(sandbox, app, case, thread):
    run = f"{sys.executable} -m mkldoctor"
    if sandbox.shell(f"{app} {case}").returncode == 0:
        pytest.skip("stacks are larger here than usual")
    finding = sandbox.finding("stack-overflow", *RUN, app, case)
    assert thread in finding["summary"]
    assert "it needs at least 12 MiB" in finding["evidence"]
    sandbox.assert_cures(finding, f"{run} run -- {app} {case}")


def test_a_size_that_a_script_sets_is_changed_there(sandbox, app):
    sandbox.write("job.sh", f"export OMP_STACKSIZE=1M\n{app} worker_frame\n")
    sandbox.assert_cures(sandbox.finding("stack-overflow", *RUN, "sh", "job.sh"), "sh job.sh")


def test_endless_recursion_is_not_given_more_stack_first(sandbox, app):
    finding = sandbox.finding("stack-overflow", *RUN, app, "recursion")
    assert "recursion (crashes) calls itself, over and over" in finding["evidence"]
    assert finding["fixes"][0]["commands"] == []


def crashing_mkl(sandbox):
    """One whose ILP64 layer reads far past the caller's array, and a program that calls it as plain BLAS."""
    mkl = MiniMkl(sandbox, sandbox.folder / "mkl", "2024.2.0", recorded=False)
    sandbox.library(mkl.files["intel_ilp64"], source="int wide(void) { return *(int *)(1L << 40); }")
    source = f"""#include <dlfcn.h>
        #include <stdlib.h>
        int cblas_dgemm(void) {{
            if (!getenv("MKL_INTERFACE_LAYER")) return 0;
            return ((int (*)(void))dlsym(dlopen("{mkl.files["intel_ilp64"]}", RTLD_LAZY), "wide"))() + 1;
        }}"""
    sandbox.library(mkl.files["rt"], source=source)
    return str(sandbox.program("app", ["cblas_dgemm"], links=[mkl.files["rt"]], rpath=str(mkl.folder)))


def test_the_dead_process_is_judged_with_its_own_variables(sandbox):
    sandbox.write("job.sh", f"export MKL_INTERFACE_LAYER=ILP64\n{crashing_mkl(sandbox)}\n")
    first, second = sandbox.problems(*RUN, "sh", "job.sh")
    assert (first["rule"], first["confidence"], second["rule"]) == ("integer-width", "likely", "crash-in-math-library")
    assert first["group"] == second["group"]
    sandbox.assert_cures(first, "sh job.sh")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_where_tracing_is_denied_the_signal_is_still_told(sandbox, app):
    done = sandbox.run(
        "strace", "-fo", "/dev/null", "-e", "none", sys.executable, "-m", "mkldoctor", *RUN, app, "aborts"
    )
    assert "was killed by signal 6" in done.stdout
    assert "a crash in it cannot be located: ptrace is not allowed here" in done.stdout


def test_a_crash_is_located_where_no_file_may_be_written(sandbox, app):
    done = sandbox.shell(f"ulimit -f 0; {sys.executable} -m mkldoctor run -- {app} division")
    assert "crashed in division (crashes)" in done.stdout


def test_an_exception_that_leaves_a_parallel_region(sandbox):
    sandbox.write("a.cpp", "int main() {\n#pragma omp parallel num_threads(1)\nthrow 1;\n}\n")
    sandbox.run("g++", "-w", "-fopenmp", "a.cpp")
    finding = sandbox.finding("program-crashed", *RUN, "./a.out")
    assert "C++ exception" in finding["summary"]
    assert "inside the parallel region" in finding["fixes"][0]["summary"]


def test_a_fault_in_the_loader_below_a_library_is_no_null_argument(sandbox):
    lookup = '#include <dlfcn.h>\nvoid *cblas_dasum(void *handle) { return dlsym(handle, "kernel"); }\n'
    blas = sandbox.library("libopenblas.so.0", source=lookup)
    main = "void *cblas_dasum(void *); int main(void) { return !cblas_dasum((void *) 64); }"
    sandbox.compile("app", main, links=[blas], rpath=sandbox.folder)
    assert "heap" in sandbox.finding("crash-in-math-library", *RUN, "./app")["summary"]

"""Lines that link cleanly and compute wrongly, and their near misses, on the miniature MKL."""

import shutil

import pytest

from mkldoctor.formats.flags import parse_line
from mkldoctor.formats.fortran_source import read_fortran

needs_gfortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
DOT = "program p\n complex(8), external :: zdotc\n complex(8) :: x(1)\n print *, zdotc(1, x, 1, x, 1)\nend\n"
SOLVE = "program p\n {} :: n, pivots(1), info\n real(8) :: a(1)\n call dgesv(n, n, a, n, pivots, a, n, info)\nend\n"
HIDDEN = "void zdotc_(void *r, int *n, void *x, int *i, void *y, int *j);\nint main(void) { zdotc_(0,0,0,0,0,0); }\n"
THREADED = "int cblas_dgemm(void);\nint main(void) {\n#pragma omp parallel\ncblas_dgemm();\nreturn 0; }\n"


@pytest.fixture
def judged(sandbox, mkl):
    """The findings on a line, to which the miniature's folder is added."""
    for name in ("rt", "intel_lp64", "intel_ilp64", "gf_lp64", "gf_ilp64"):
        calls = [] if name == "rt" else ["mkl_blas_dgemm"]
        sandbox.library(mkl / f"lib/libmkl_{name}.so.2", ["zdotc_", "dgesv_", "sdot_", "cblas_dgemm"], calls)
        if name.startswith("gf"):
            (mkl / f"lib/libmkl_{name}.so").symlink_to(f"libmkl_{name}.so.2")

    def findings(line):
        words = line.replace("REST", "-lmkl_sequential -lmkl_core").split()
        return sandbox.problems("link", "--", *words, "-o", "app", f"-L{mkl}/lib", f"-Wl,-rpath,{mkl}/lib")

    return findings


def only(findings, rule, severity="error"):
    assert [(finding["rule"], finding["severity"]) for finding in findings] == [(rule, severity)]
    return " ".join(findings[0]["fixes"][0]["commands"])


@needs_gfortran
def test_a_complex_result_is_judged_by_the_callers_source(sandbox, judged):
    sandbox.write("dot.f90", DOT)
    sandbox.write("hidden.c", HIDDEN)
    assert "-lmkl_gf_lp64" in only(judged("gfortran dot.f90 -lmkl_intel_lp64 REST"), "complex-result-mismatch")
    assert "-lmkl_gf_lp64" in only(judged("gfortran dot.f90 -lmkl_rt"), "complex-result-mismatch")
    assert "-lmkl_intel_lp64" in only(judged("gcc hidden.c -lmkl_gf_lp64 REST"), "complex-result-mismatch")
    assert judged("gfortran -ff2c dot.f90 -lmkl_intel_lp64 REST") == []
    assert judged("gfortran hidden.c -lmkl_intel_lp64 REST") == []


@needs_gfortran
def test_an_object_proves_its_convention_only_with_its_flags(sandbox, judged):
    sandbox.write("dot.f90", DOT)
    for name, flags in (("plain", []), ("debug", ["-g"]), ("f2c", ["-g", "-ff2c"])):
        sandbox.run("gfortran", "-c", "dot.f90", "-o", f"{name}.o", *flags)
    assert only(judged("gfortran plain.o -lmkl_intel_lp64 REST"), "complex-result-mismatch", "warning") == ""
    assert "-lmkl_gf_lp64" in only(judged("gfortran debug.o -lmkl_intel_lp64 REST"), "complex-result-mismatch")
    assert judged("gfortran f2c.o -lmkl_intel_lp64 REST") == []


@needs_gfortran
def test_fortran_is_judged_by_the_integers_that_it_passes(sandbox, judged):
    sandbox.write("plain.f90", SOLVE.format("integer"))
    sandbox.write("wide.f90", SOLVE.format("integer(8)"))
    sandbox.write("own.f90", SOLVE.format("integer(selected_int_kind(18))"))
    assert "-lmkl_gf_lp64" in only(judged("gfortran plain.f90 -lmkl_gf_ilp64 REST"), "ilp64-mismatch")
    assert "-lmkl_gf_ilp64" in only(judged("gfortran wide.f90 -lmkl_gf_lp64 REST"), "ilp64-mismatch")
    assert judged("gfortran wide.f90 -lmkl_gf_ilp64 REST") == []
    assert judged("gfortran own.f90 -lmkl_gf_ilp64 REST") == []
    assert judged("gfortran -fdefault-integer-8 plain.f90 -lmkl_gf_ilp64 REST") == []


@needs_gfortran
def test_the_width_of_openblas_is_read_from_its_file(sandbox, mkl, judged):
    sandbox.write("plain.f90", SOLVE.format("integer"))
    sandbox.library(mkl / "lib/libopenblas.so", ["dgesv_"])
    assert "integer-8" not in only(judged("gfortran -fdefault-integer-8 plain.f90 -lopenblas"), "ilp64-mismatch")
    assert judged("gfortran plain.f90 -lopenblas") == []
    sandbox.library(mkl / "lib/libopenblas.so", ["dgesv_"], source='const char *config = "OpenBLAS USE64BITINT";')
    only(judged("gfortran plain.f90 -lopenblas"), "ilp64-mismatch")
    assert judged("gfortran -fdefault-integer-8 plain.f90 -lopenblas") == []


@needs_gfortran
def test_a_real_result_under_f2c(sandbox, judged):
    sandbox.write("real.f90", "program p\n real, external :: sdot\n real :: x(1)\n print *, sdot(1, x, 1, x, 1)\nend\n")
    assert "-ff2c" not in only(judged("gfortran -ff2c real.f90 -lmkl_gf_lp64 REST"), "f2c-result-mismatch")
    assert judged("gfortran real.f90 -lmkl_gf_lp64 REST") == []


@needs_gfortran
def test_layers_in_place_of_the_single_library_keep_its_threads(sandbox, judged):
    sandbox.write("dot.f90", DOT)
    assert "-lmkl_gnu_thread" in only(judged("gfortran dot.f90 -lmkl_rt"), "complex-result-mismatch")


@needs_gfortran
def test_a_module_that_mkl_ships_as_source(sandbox, mkl, judged):
    sandbox.write(mkl / "include/mkl_dfti.f90", "module mkl_dfti\nend module\n")
    sandbox.write("fft.f90", "program p\n use mkl_dfti\nend\n")
    cure = only(judged(f"gfortran fft.f90 -I{mkl}/include -lmkl_rt"), "fortran-module-not-compiled")
    assert sandbox.shell(cure, "./app").returncode == 0


def test_c_is_judged_by_its_own_prototype(sandbox, judged):
    sandbox.write("hidden.c", HIDDEN)
    assert "-lmkl_intel_lp64" in only(judged("gcc hidden.c -lmkl_intel_ilp64 REST"), "ilp64-mismatch")


def test_gnu_openmp_before_intels(sandbox, judged):
    sandbox.write("main.c", THREADED)
    layers = "-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core"
    cure = only(judged(f"gcc -fopenmp main.c -Wl,--no-as-needed -lgomp {layers} -liomp5"), "openmp-runtimes-mixed")
    assert "-lmkl_gnu_thread" in cure
    assert "-liomp5" not in cure
    assert judged(f"gcc main.c -Wl,--as-needed -lgomp {layers} -liomp5") == []


def test_the_blacs_of_another_mpi(sandbox, mkl, judged):
    sandbox.write("main.c", "int blacs_pinfo_(void); int main(void) { return blacs_pinfo_(); }")
    for name in ("openmpi", "intelmpi"):
        sandbox.library(mkl / f"lib/libmkl_blacs_{name}_lp64.so", ["blacs_pinfo_"])
    sandbox.library(mkl / "lib/libmpi.so", ["ompi_mpi_comm_world"])
    assert "blacs_openmpi" in only(judged("gcc main.c -lmkl_blacs_intelmpi_lp64 -lmkl_rt -lmpi"), "blacs-mismatch")
    assert judged("gcc main.c -lmkl_blacs_openmpi_lp64 -lmkl_rt -lmpi") == []


@pytest.mark.parametrize(
    ("name", "text", "kinds"),
    [
        ("a.f", "      INTEGER*8 N\nC     CALL DSCAL(1)\n      CALL DSCAL(N, A,\n     &  X, N)\n", [{"64"}]),
        ("a.f90", "integer(kind=int32) :: n(2) = [1, 2]\ncall dscal(n(1), a, & ! 1)\n  x, 1_4)\n", [{"32"}]),
        ("a.f90", "integer n; integer(8) m\nif (n > 0) call dscal(n, a, x, m)\n", [{"default", "64"}]),
        ("a.f90", "integer :: n\ninteger(8) :: n\ncall dscal(n, a, x, k + 1)\n", [set()]),
        ("a.f90", "call dscal(1)\nprint *, 'dscal(1)'\ncontains\nsubroutine dscal(n)\n", []),
        ("a.f90", "use mine, only: dscal\ncall dscal(1)\n", []),
        ("a.f90", "interface\nsubroutine dscal(n)\nend subroutine\nend interface\ncall dscal(1)\n", [{"default"}]),
    ],
)
def test_the_integers_of_a_fortran_call(name, text, kinds):
    assert [call.integers for call in read_fortran(name, text).calls if call.name == "dscal"] == kinds


@pytest.mark.parametrize(
    "flags",
    [
        "-Wl,-L,/mkl -Wl,-R,/run -Wl,-dn -Wl,-l,x -Wl,-dy",
        "-Wl,--library-path=/mkl -Wl,-R/run -static-pie -Wl,--library=x",
        "-Xlinker=-L/mkl -Xlinker -rpath -Xlinker /run -Wl,--exclude-libs,liby.a -static -Xlinker -l -Xlinker x",
    ],
)
def test_the_linkers_other_spellings(flags):
    line = parse_line(["gcc", *flags.split()])
    assert (line.library_folders, line.run_folders) == (("/mkl",), ("/run",))
    assert [(operand.name, operand.static) for operand in line.operands] == [("-lx", True)]


def test_a_prototypes_integer_may_be_a_macro_of_the_line(sandbox, judged):
    sandbox.write("hidden.c", HIDDEN.replace("int *", "FINTEGER *"))
    assert "-lmkl_intel_lp64" in only(judged("gcc -DFINTEGER=int hidden.c -lmkl_intel_ilp64 REST"), "ilp64-mismatch")

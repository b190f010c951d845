"""`link`, with the real compiler and linkers. Each first fix is pasted, and the program is run."""

import re
import shutil

import pytest

from tests.manual import assert_printed
from tests.sandbox import text_of

PROGRAM = "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }\n"
ARCHIVES = "{lib}/libmkl_intel_lp64.a {lib}/libmkl_sequential.a {lib}/libmkl_core.a"
FOUND = "-L{lib} -Wl,-rpath,{lib}"


@pytest.fixture
def line(sandbox, mkl):
    sandbox.write("main.c", PROGRAM)
    sandbox.run("gcc", "-c", "-fPIC", "main.c", f"-I{mkl}/include")
    return lambda text: text.format(lib=mkl / "lib", include=mkl / "include").split()


def cured(sandbox, rule, command):
    finding = sandbox.finding(rule, "link", "--", *command)
    assert finding["fixes"][0]["verified"]
    assert not (sandbox.folder / "app").exists()
    done = sandbox.shell(*finding["fixes"][0]["commands"], "./app")
    assert done.returncode == 0, done.stderr
    return finding


@pytest.mark.parametrize(
    ("rule", "command", "cure"),
    [
        ("library-not-linked", "gcc main.o -o app", "libmkl_rt.so"),
        ("link-order", f"gcc -Wl,--as-needed {FOUND} -lmkl_rt main.o -o app", "-o app -lmkl_rt"),
        ("link-order", f"gcc -Wl,--start-group {ARCHIVES} -Wl,--end-group main.o -o app", "app -Wl,--start-group"),
        ("archives-not-grouped", f"gcc main.o -o app {ARCHIVES}", "--start-group"),
        ("mkl-layer-not-linked", f"gcc main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_core", "-lmkl_sequential"),
        ("mkl-layer-not-linked", f"gcc -fopenmp main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_core", "gnu_thread"),
        (
            "threading-layer-unpaired",
            f"gcc main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core",
            "iomp5",
        ),
        (
            "threading-layer-unpaired",
            f"gcc -fopenmp main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core",
            "gnu_thread",
        ),
        ("search-path-missing", "gcc main.o -o app -lmkl_rt", "-rpath"),
        ("no-such-library", f"gcc main.o -o app {FOUND} -lmkl_em64t -lguide", "libmkl_rt.so"),
        ("no-such-library", f"gcc main.o -o app {FOUND} -lmkl_rt -lmkl_lapack", "-lmkl_rt"),
        ("no-such-library", f"gcc main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_sequental -lmkl_core", "sequential"),
        ("search-path-missing", f"gcc main.c -o app {FOUND} -lmkl_rt", "-I"),
        ("run-path-missing", "gcc main.o -o app -L{lib} -lmkl_rt", "-rpath"),
        (
            "ilp64-mismatch",
            f"gcc -D MKL_ILP64 -I{{include}} main.c -o app {FOUND} -lmkl_intel_lp64 -lmkl_sequential -lmkl_core",
            "_ilp64",
        ),
        (
            "ilp64-mismatch",
            f"gcc -I{{include}} main.c -o app {FOUND} -lmkl_intel_ilp64 -lmkl_sequential -lmkl_core",
            "_lp64",
        ),
        ("ilp64-mismatch", f"gcc -DMKL_ILP64 -I{{include}} main.c -o app {FOUND} -lmkl_rt", "_ilp64"),
    ],
)
def test_a_broken_line_is_corrected(sandbox, line, rule, command, cure):
    assert cure in cured(sandbox, rule, line(command))["fixes"][0]["commands"][-1]


@pytest.mark.parametrize(
    "command",
    [
        f"gcc main.o -o app {FOUND} -lmkl_rt",
        f"gcc {FOUND} -Wl,--no-as-needed -lmkl_rt main.o -o app",
        f"gcc main.o -o app -Wl,--start-group {ARCHIVES} -Wl,--end-group",
        f"gcc main.o -o app {ARCHIVES} {ARCHIVES}",
        f"gcc -fopenmp main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_gnu_thread -lmkl_core",
        f"gcc -DMKL_ILP64 -UMKL_ILP64 -I{{include}} main.c -o app {FOUND} -lmkl_intel_lp64 -lmkl_sequential -lmkl_core",
        f"gcc -DMKL_ILP64 -I{{include}} main.c -o app {FOUND} -lmkl_intel_ilp64 -lmkl_sequential -lmkl_core",
        "gcc -c main.c -I{include} -MD -MF main.d",
    ],
)
def test_a_sound_line_is_quiet_and_writes_nothing(sandbox, line, command):
    before = sorted((path, path.stat().st_mtime_ns) for path in sandbox.folder.iterdir())
    assert sandbox.report("link", "--", *line(command))["findings"] == []
    assert sorted((path, path.stat().st_mtime_ns) for path in sandbox.folder.iterdir()) == before


def test_mistakes_that_hide_each_other_end_in_one_line(sandbox, line):
    finding = cured(sandbox, "search-path-missing", line("gcc main.c -o app -lmkl_intel_lp64 -lmkl_core"))
    assert "-lmkl_sequential" in finding["fixes"][0]["commands"][0]


@pytest.mark.skipif(not shutil.which("ld.gold"), reason="needs gold")
def test_gold_drops_the_layers_that_only_libraries_need(sandbox, line):
    command = f"gcc -fuse-ld=gold -Wl,--as-needed main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_sequential -lmkl_core"
    assert "will not run" in cured(sandbox, "link-order", line(command))["summary"]


def test_flags_in_a_response_file_count(sandbox, line):
    sandbox.write("flags.rsp", " ".join(line(f"{FOUND} -Xlinker -lmkl_intel_lp64 '-lmkl_core'")))
    cured(sandbox, "mkl-layer-not-linked", ["gcc", "main.o", "-o", "app", "@flags.rsp"])


def test_a_shared_library_links_without_mkl_and_is_still_broken(sandbox, line):
    finding = sandbox.finding("library-not-linked", "link", "--", *line("gcc -shared main.o -o libx.so"))
    assert "will not load" in finding["summary"]


def test_a_further_part_of_mkl(sandbox, line):
    sandbox.write("far.c", "int pdgemm_(void); int main(void) { return pdgemm_(); }")
    finding = cured(sandbox, "library-not-linked", line(f"gcc far.c -o app {FOUND} -lmkl_rt"))
    assert "scalapack_lp64" in text_of(finding)


def test_mklroot_that_is_gone(sandbox, line):
    root = sandbox.variables["MKLROOT"] = f"{sandbox.folder}/intel/2019"
    command = f"gcc main.c -o app -I{root}/include -L{root}/lib/intel64 -Wl,-rpath,{root}/lib/intel64 -lmkl_rt"
    finding = cured(sandbox, "wrong-mkl-folder", command.split())
    assert finding["fixes"][0]["commands"][0] == f"export MKLROOT={sandbox.prefix}"


def test_pip_has_no_plain_name(sandbox, pip_mkl):
    sandbox.write("main.c", "int cblas_dgemm(void); int main(void) { return cblas_dgemm(); }")
    command = f"gcc main.c -o app {FOUND} -lmkl_rt".format(lib=pip_mkl / "lib")
    assert "-l:libmkl_rt.so.2" in text_of(cured(sandbox, "link-name-missing", command.split()))


def test_pip_has_no_headers(sandbox, pip_mkl):
    sandbox.write("main.c", PROGRAM)
    command = ["gcc", "main.c", "-o", "app", f"{pip_mkl}/lib/libmkl_rt.so.2"]
    install, corrected = sandbox.finding("development-files-missing", "link", "--", *command)["fixes"][0]["commands"]
    assert install.endswith("mkl-include==2024.2.2")
    assert f"-I{pip_mkl}/include" in corrected


def test_onednn_headers_of_another_major_version(sandbox, miniatures):
    sandbox.write("main.c", "#include <dnnl.h>\nint main(void) { return describe(); }\n")
    libraries = f"{FOUND} -ldnnl".format(lib=miniatures / "dnnl3/lib").split()
    assert sandbox.problems("link", "--", "gcc", "main.c", f"-I{miniatures}/dnnl3/include", *libraries) == []
    finding = cured(
        sandbox, "headers-mismatch", ["gcc", "main.c", "-o", "app", f"-I{miniatures}/dnnl2/include", *libraries]
    )
    assert "oneDNN 2.1" in finding["summary"]


def test_a_part_of_onednn_that_was_not_built(sandbox, miniatures):
    sandbox.write(
        "main.c", "int dnnl_threadpool_interop_sgemm(); int main(void) { return dnnl_threadpool_interop_sgemm(); }"
    )
    command = ["gcc", "main.c", f"{miniatures}/dnnl3/lib/libdnnl.so"]
    assert "THREADPOOL" in sandbox.finding("onednn-build-options", "link", "--", *command)["summary"]


def test_a_blas_without_lapacke(sandbox, line, miniatures):
    sandbox.write("solve.c", "int LAPACKE_dgesv(void); int main(void) { return LAPACKE_dgesv(); }")
    cured(
        sandbox,
        "c-interface-not-linked",
        ["gcc", "solve.c", "-o", "app", f"{miniatures}/openblas/lib/libopenblas.so"],
    )


def test_a_prototype_without_extern_c(sandbox, line):
    sandbox.write("main.cpp", "int cblas_dgemm(int); int main() { return cblas_dgemm(1); }")
    assert 'extern \\"C\\"' in text_of(
        sandbox.finding("c-linkage-lost", "link", "--", *line(f"g++ main.cpp {FOUND} -lmkl_rt"))
    )


def test_openmp_given_only_to_the_compiler(sandbox):
    sandbox.compile("main.o", "int main(void) {\n#pragma omp parallel\n;\nreturn 0; }", "-c", "-fopenmp")
    cured(sandbox, "openmp-flag-missing", ["gcc", "main.o", "-o", "app"])


def test_an_archive_that_needs_libm(sandbox):
    sandbox.compile("blas.o", "double pow(double, double); int dgemm_(double x) { return pow(x, x) < 0; }", "-c")
    sandbox.run("ar", "rcs", "libopenblas.a", "blas.o")
    sandbox.write("main.c", "int dgemm_(double); int main(void) { return dgemm_(2); }")
    cured(sandbox, "system-library-not-linked", ["gcc", "main.c", "libopenblas.a", "-o", "app"])


@pytest.mark.parametrize("call", ["parse_options(x)", "sqrt(x)"])
def test_another_failure_is_not_blamed_on_mkl(sandbox, line, call):
    sandbox.write("own.c", f"double {call.replace('x', 'double')}; int main(int x) {{ return {call}; }}")
    assert "not MKL" in sandbox.finding("link-failed", "link", "--", "gcc", "own.c")["summary"]


@pytest.mark.parametrize("command", [["make", "all"], ["no-such-gcc-here/gcc", "main.c"]])
def test_what_is_no_compiler_is_refused(sandbox, command):
    report = sandbox.report("link", "--", *command)
    assert (report["exit"], report["unknown"][0]["subject"]) == (3, command[0])


def test_json_keeps_the_compilers_words_on_standard_error(sandbox, line):
    assert "undefined reference" in sandbox.doctor("link", "--format", "json", "--", "gcc", "main.o").stderr


def driver(sandbox, path):
    """gcc under another compiler's name."""
    sandbox.write(path, '#!/bin/sh\nexec gcc "$@"\n').chmod(0o755)


def calling(sandbox, symbol):
    sandbox.compile("caller.o", f"int {symbol}(void); int main(void) {{ return {symbol}(); }}", "-c")


@pytest.mark.parametrize(("compiler", "library"), [("bin/gfortran", "libmkl_gf_lp64"), ("gcc", "libmkl_rt")])
def test_a_complex_result_gets_its_compilers_layer_and_no_mark(sandbox, mkl, compiler, library):
    driver(sandbox, "bin/gfortran")
    calling(sandbox, "zdotc_")
    for name in ("rt", "gf_lp64"):
        sandbox.library(mkl / f"lib/libmkl_{name}.so.2", ["zdotc_"])
    first = sandbox.finding("library-not-linked", "link", "--", compiler, "caller.o", "-o", "app")["fixes"][0]
    assert library in first["commands"][-1]
    assert not first["verified"]
    assert "does not show" in first["summary"]
    assert sandbox.shell(*first["commands"]).returncode == 0


@pytest.mark.parametrize(
    ("compiler", "libmpi", "offered"),
    [
        ("open/bin/mpicc", None, ["openmpi"]),
        ("mpich/bin/mpicc", None, ["intelmpi"]),
        ("gcc", "ompi_mpi_comm_world", ["openmpi"]),
        ("gcc", "MPIR_Dup_fn", ["intelmpi"]),
        ("gcc", None, ["openmpi", "intelmpi"]),
    ],
)
def test_the_blacs_is_that_of_the_lines_mpi_and_gets_no_mark(sandbox, line, mkl, compiler, libmpi, offered):
    driver(sandbox, "open/bin/opal_wrapper")
    (sandbox.folder / "open/bin/mpicc").symlink_to("opal_wrapper")
    sandbox.write("mpich/bin/mpicc", '#!/bin/sh\nexec ${MPICH_CC:-gcc} "$@"\n').chmod(0o755)
    calling(sandbox, "blacs_pinfo_")
    for name in ("openmpi", "intelmpi"):
        sandbox.library(mkl / f"lib/libmkl_blacs_{name}_lp64.so.2", ["blacs_pinfo_"])
    mpi = [str(sandbox.library("libmpi.so", [libmpi]))] if libmpi else []
    command = [compiler, *line(f"caller.o -o app {FOUND} -lmkl_rt"), *mpi]
    fixes = sandbox.finding("library-not-linked", "link", "--", *command)["fixes"]
    assert [re.search(r"blacs_(\w+)_lp64", fix["commands"][-1])[1] for fix in fixes] == offered
    assert not any(fix["verified"] for fix in fixes)


def test_what_an_mkl_lacks_is_installed_in_its_own_environment(sandbox, mkl, line):
    del sandbox.variables["CONDA_PREFIX"]
    (mkl / "include/mkl.h").unlink()
    (mkl / "include/mkl_cblas.h").unlink()
    finding = sandbox.finding("development-files-missing", "link", "--", *line(f"gcc main.c -o app {FOUND} -lmkl_rt"))
    assert f"{mkl} " in finding["fixes"][0]["commands"][0]


def test_the_manuals_example(sandbox, line):
    command = line(f"gcc main.o -o app {FOUND} -lmkl_intel_lp64 -lmkl_core -lm")
    output = sandbox.doctor("link", "--", *command).stdout
    assert_printed("build.md", 1, output.replace(str(sandbox.folder), ""))


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
def test_an_mpi_wrapper_writes_no_module_here(sandbox):
    sandbox.write("bin/mpif90", '#!/bin/sh\nexec gfortran "$@"\n').chmod(0o755)
    sandbox.write("main.f90", "module grid\nend module\nend\n")
    assert sandbox.report("link", "--", "bin/mpif90", "main.f90")["exit"] == 0
    assert not list(sandbox.folder.glob("*.mod"))

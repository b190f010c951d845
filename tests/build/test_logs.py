"""`explain`, on saved build logs and on single errors."""

import shutil

import pytest

from tests.build.test_trees import STATIC, configure
from tests.sandbox import text_of


def causes(sandbox, text):
    return sandbox.report("explain", "-", stdin=text)["findings"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_log_joins_the_compile_line_and_the_link_line(sandbox, mkl, generator):
    configure(sandbox, STATIC, f"-DCMAKE_C_FLAGS=-DUSE_MKL -I{mkl}/include", generator=generator, build=False)
    log = sandbox.shell("exec 2>&1; cmake out; cmake --build out --verbose").stdout
    (with_tree,) = causes(sandbox, log)
    assert "CMakeCache.txt" in text_of(with_tree)
    shutil.rmtree(sandbox.folder / "out")
    (finding,) = causes(sandbox, log)
    assert finding["rule"] == "use-mkl-unlinked"
    assert "cblas_gemm_s8u8s32" in text_of(finding)


@pytest.mark.parametrize(
    ("rule", "libraries", "change"),
    [
        ("threading-layer-unpaired", "-lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core", "libiomp5.so at the end"),
        ("mkl-layer-not-linked", "-lmkl_intel_lp64 -lmkl_core", "add -lmkl_sequential before -lmkl_core"),
        ("archives-not-grouped", "-l:libmkl_intel_lp64.a -l:libmkl_sequential.a -l:libmkl_core.a", "-Wl,--start-group"),
        ("link-name-missing", "-lmkl_rt", "replace -lmkl_rt with -l:libmkl_rt.so.2"),
    ],
)
def test_a_make_log_ends_in_the_change_to_its_line(sandbox, mkl, rule, libraries, change):
    (mkl / "lib/libmkl_rt.so").unlink()
    sandbox.write("main.c", "int cblas_dgemm(void); int main(void) { return cblas_dgemm(); }")
    sandbox.write("Makefile", f"app: main.o\n\tgcc main.o -o app -L{mkl}/lib -Wl,-rpath,{mkl}/lib {libraries}\n")
    finding = causes(sandbox, sandbox.shell("make 2>&1").stdout)[0]
    assert finding["rule"] == rule
    assert change in finding["fixes"][0]["summary"]
    assert "gcc" not in text_of(finding["fixes"])


def test_a_missing_header_is_sought_where_the_log_was_made(sandbox, mkl):
    sandbox.write("main.c", "#include <mkl.h>\n")
    finding = causes(sandbox, sandbox.shell("make main.o CFLAGS=-I/nowhere/mkl/include 2>&1").stdout)[0]
    assert finding["rule"] == "wrong-mkl-folder"
    assert f"replace -I/nowhere/mkl/include with -I{mkl}/include" in finding["fixes"][0]["summary"]


def test_a_log_from_another_machine(sandbox):
    log = """  building 'fast._ops' extension
  gcc -pthread -Wl,--as-needed -L/srv/env/lib -lmkl_rt build/ops.o -o build/tool
  /usr/bin/ld: build/ops.o: in function `product':
  ops.c:(.text+0x5): undefined reference to `cblas_dgemm'
"""
    (finding,) = causes(sandbox, log)
    assert finding["fixes"][0]["summary"].endswith("remove -lmkl_rt, and add -lmkl_rt at the end")


@pytest.mark.parametrize(
    ("error", "first"),
    [
        ("libdnnl.a(gemm.o): undefined reference to `cblas_sgemm_pack'", "use-mkl-unlinked"),
        ("fft.o: undefined reference to `DftiComputeForward'", "library-not-linked"),
        ("ld.lld: error: undefined symbol: dnnl_engine_create", "library-not-linked"),
        ("net.o: undefined reference to `dnnl_memory_desc_init_by_tag'", "headers-mismatch"),
        ("net.o: undefined reference to `dnnl_threadpool_interop_stream_create'", "onednn-build-options"),
        ("svd.o: undefined reference to `LAPACKE_zheev'", "c-interface-not-linked"),
        ("mm.o: undefined reference to `cblas_dgemm(int, int)'", "c-linkage-lost"),
        ("loop.o: undefined reference to `GOMP_parallel'", "openmp-flag-missing"),
        ("/x/libmkl_gnu_thread.so: undefined reference to `GOMP_parallel'", "threading-layer-unpaired"),
        ("/x/libmkl_gf_lp64.so: undefined reference to `mkl_blas_dgemm'", "mkl-layer-not-linked"),
        ("/x/libmkl_core.a(a.o): undefined reference to `mkl_blas_dscal'", "archives-not-grouped"),
        ("/x/libmkl_core.a(a.o): undefined reference to `pthread_once'", "system-library-not-linked"),
        ("/usr/bin/ld: cannot find -lmkl_rt", "search-path-missing"),
        ("a.c:1:10: fatal error: dnnl.hpp: No such file or directory", "development-files-missing"),
        ("a.cc:9:3: error: 'desc' is not a member of 'dnnl::eltwise_forward'", "headers-mismatch"),
        ('Could not find a package configuration file provided by "MKL" with any', "package-not-found"),
    ],
)
def test_the_likeliest_cause_of_one_error(sandbox, error, first):
    finding = causes(sandbox, error)[0]
    assert (finding["rule"], finding["severity"]) == (first, "error")
    assert finding["fixes"]


def test_a_status_line_is_no_error(sandbox):
    assert [finding["severity"] for finding in causes(sandbox, "-- Could NOT find MKL (missing: MKL_LIBRARIES)")] == [
        "info"
    ]

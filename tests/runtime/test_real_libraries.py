import json
import os
import sys

import pytest

from mkldoctor.target.cpu import host_cpu
from tests.runtime.mini_onednn import calls
from tests.sandbox import Sandbox

pytestmark = pytest.mark.wheels

RELU = """
#include <dnnl.h>
int main(void) {
    dnnl_engine_t engine; dnnl_stream_t stream; dnnl_memory_desc_t layout; dnnl_memory_t data;
    dnnl_primitive_desc_t description; dnnl_primitive_t relu; dnnl_dims_t shape = {64, 64};
    dnnl_engine_create(&engine, dnnl_cpu, 0);
    dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
    dnnl_memory_desc_create_with_tag(&layout, 2, shape, dnnl_f32, dnnl_ab);
    dnnl_memory_create(&data, layout, engine, DNNL_MEMORY_ALLOCATE);
    dnnl_eltwise_forward_primitive_desc_create(
        &description, engine, dnnl_forward_inference, dnnl_eltwise_relu, layout, layout, 0, 0, 0);
    dnnl_primitive_create(&relu, description);
    dnnl_exec_arg_t arguments[] = {{DNNL_ARG_SRC, data}, {DNNL_ARG_DST, data}};
    return dnnl_primitive_execute(relu, stream, 2, arguments);
}
"""
GEMM = """
void cblas_sgemm(int, int, int, int, int, int, float, float *, int, float *, int, float, float *, int);
int main(void) { static float a[64], c[64]; cblas_sgemm(101, 111, 111, 8, 8, 8, 1, a, 8, a, 8, 0, c, 8); return 0; }
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("libraries"))
    sandbox.venv()
    sandbox.install("onednn-cpu-gomp==2023.2.0", "onednn-devel-cpu-gomp==2023.2.0", "mkl==2024.2.2")
    return sandbox.prefix


def build(sandbox, prefix, name, source, *links, flags=()):
    return sandbox.compile(name, source, f"-I{prefix}/include", *flags, links=links, rpath=f"{prefix}/lib")


def test_onednn_as_it_is_and_held_back(sandbox, prefix):
    build(sandbox, prefix, "relu", RELU, prefix / "lib/libdnnl.so.3")
    sandbox.variables["OMP_NUM_THREADS"] = "1"
    report = sandbox.report("run", "--expect", "onednn:eltwise", "./relu")
    assert (calls(report), report["findings"], report["usage"][0]["threads"]) == ({"eltwise": 1}, [], 1)
    sandbox.variables["OMP_NUM_THREADS"] = str(len(os.sched_getaffinity(0)) + 1)
    sandbox.finding("too-many-threads", "run", "./relu")
    if "avx2" in host_cpu().flags:
        sandbox.variables |= {"OMP_NUM_THREADS": "1", "DNNL_MAX_CPU_ISA": "SSE41"}
        sandbox.assert_cures(
            sandbox.finding("isa-capped", "run", "./relu"), "DNNL_VERBOSE=1 ./relu | grep -i isa:.*avx"
        )


def test_mkl_and_the_blas_that_takes_its_place(sandbox, prefix):
    sandbox.variables |= {"VIRTUAL_ENV": str(prefix), "MKL_NUM_THREADS": "1", "MKL_VERBOSE_OUTPUT_FILE": "/dev/null"}
    other, mkl = sandbox.library("libopenblas.so.0", ["cblas_sgemm"]), prefix / "lib/libmkl_rt.so.2"
    expect, reaches_mkl = ("run", "--expect", "mkl:sgemm", "./gemm"), "MKL_VERBOSE=1 ./gemm | grep SGEMM"
    build(sandbox, prefix, "gemm", GEMM, mkl)
    report = sandbox.report(*expect)
    assert (calls(report), report["findings"], report["usage"][0]["version"]) == ({"sgemm": 1}, [], "2024.2")
    del sandbox.variables["MKL_VERBOSE_OUTPUT_FILE"]

    sandbox.variables["LD_PRELOAD"] = str(other)
    sandbox.assert_cures(sandbox.finding("other-blas", *expect), reaches_mkl)
    del sandbox.variables["LD_PRELOAD"]
    for links in ([other], [other, mkl]):
        sandbox.compile("gemm", GEMM, links=links, runpath=f"{sandbox.folder}:{prefix}/lib")
        sandbox.assert_cures(sandbox.finding("other-blas", *expect), reaches_mkl)


def test_a_trace_switches_on_libraries_that_have_already_run(sandbox, prefix):
    build(sandbox, prefix, "relu.so", RELU, prefix / "lib/libdnnl.so.3", flags=["-shared", "-fPIC"])
    build(sandbox, prefix, "gemm.so", GEMM, prefix / "lib/libmkl_rt.so.2", flags=["-shared", "-fPIC"])
    code = """if True:
        import ctypes, mkldoctor
        def compute(): ctypes.CDLL("./relu.so").main(), ctypes.CDLL("./gemm.so").main()
        compute()
        with mkldoctor.trace() as t: compute()
        compute()
        print(sorted((kernel.name, kernel.calls) for kernel in t.kernels))
    """
    assert sandbox.run(sys.executable, "-c", code).stdout == "[('eltwise', 1), ('sgemm', 1)]\n"


def test_mkl_is_heard_behind_a_redirection_which_stays_clean(sandbox, prefix):
    build(sandbox, prefix, "gemm", GEMM, prefix / "lib/libmkl_rt.so.2")
    sandbox.variables |= {"MKL_NUM_THREADS": "1", "TMPDIR": str(sandbox.write("scratch/.keep", "").parent)}
    report = sandbox.report("run", "--expect", "mkl:sgemm", "sh", "-c", './gemm > out; test -z "$(./gemm; cat out)"')
    assert (calls(report), report["exit"], os.listdir(sandbox.folder / "scratch")) == ({"sgemm": 2}, 0, [".keep"])
    code = """if True:
        import mkldoctor, subprocess
        for _ in range(2):
            with mkldoctor.trace() as t: print(subprocess.check_output("./gemm"))
            print([(kernel.name, kernel.calls) for kernel in t.kernels])
    """
    assert sandbox.run(sys.executable, "-c", code).stdout == "b''\n[('sgemm', 1)]\n" * 2


def test_whoever_asks_for_mkls_lines_gets_them(sandbox, prefix):
    build(sandbox, prefix, "gemm", GEMM, prefix / "lib/libmkl_rt.so.2")
    sandbox.variables["MKL_NUM_THREADS"] = "1"
    assert sandbox.report("run", "sh", "-c", "MKL_VERBOSE=1 ./gemm | grep -q SGEMM")["exit"] == 0
    sandbox.variables["MKL_VERBOSE"] = "1"
    assert "MKL_VERBOSE SGEMM(" in sandbox.doctor("run", "./gemm").stdout
    log = sandbox.write("mine.log", "MKL_VERBOSE DDOT(4,0x10,1,0x20,1) 500ns\n")
    sandbox.variables["MKL_VERBOSE_OUTPUT_FILE"] = str(log)
    assert calls(sandbox.report("run", "./gemm")) == {"sgemm": 1}
    assert "SGEMM" in log.read_text()


def in_shell(sandbox, setup, arguments):
    """The report goes through a pipe, which works under any `ulimit -f`."""
    done = sandbox.shell(f"({setup}; exec {sys.executable} -m mkldoctor run --format json {arguments})")
    return json.loads(done.stdout)


def test_a_limit_on_the_size_of_files_kills_nothing(sandbox, prefix):
    build(sandbox, prefix, "gemm", GEMM, prefix / "lib/libmkl_rt.so.2")
    sandbox.variables["MKL_THREADING_LAYER"] = "SEQUENTIAL"  # Intel's OpenMP writes a file of its own
    report = in_shell(sandbox, "ulimit -f 0", "--expect mkl ./gemm")
    assert (calls(report), report["status"]) == ({"sgemm": 1}, "healthy")
    report = sandbox.report("run", "--expect", "mkl", "sh", "-c", "ulimit -f 0; ./gemm")
    assert (report["findings"], report["exit"]) == ([], 3)
    assert "ulimit -f" in report["unknown"][0]["reason"]
    assert "signal 25" in sandbox.finding("command-failed", "run", "sh", "-c", "ulimit -f 0; echo >own")["summary"]


@pytest.mark.parametrize("layers", [["rt"], ["intel_lp64", "sequential", "core"]])
def test_a_working_folder_that_is_gone(sandbox, prefix, layers):
    build(sandbox, prefix, "gemm", GEMM, *(prefix / f"lib/libmkl_{layer}.so.2" for layer in layers), "-lm")
    leave, gemm = "mkdir gone; cd gone; rmdir ../gone", sandbox.folder / "gemm"
    (finding,) = in_shell(sandbox, leave, gemm)["findings"]
    assert (finding["rule"], finding["confidence"]) == ("working-folder-gone", "certain")
    assert sandbox.shell(leave, *finding["fixes"][0]["commands"], str(gemm)).returncode == 0
    finding = sandbox.finding("working-folder-gone", "run", "sh", "-c", f"{leave}; {gemm}")
    assert finding["fixes"][0]["commands"] == []  # the user's shell is not at fault

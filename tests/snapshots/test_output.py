"""The text and the JSON of every command, broken and healthy. `pytest tests/snapshots --snapshot-update` records."""

import re
import sys

import pytest

from tests.bench.blas import SMALL, blas
from tests.install.wheelhouse import NEW, OLD, ONEDNN, Wheelhouse
from tests.load.mini_mkl import MiniMkl
from tests.runtime.mini_onednn import framework, program
from tests.sandbox import PYTHON

# What differs between machines and between runs.
VARYING = {
    r"\d+ (extension modules|libraries)": r"N \1",  # Python's and the system's count too
    r'("what": "(?:extension modules|libraries)",\s+"count": )\d+': r"\g<1>0",
    re.escape(PYTHON): "python3.X",
    rf"(?<=Python ){sys.version_info[0]}\.{sys.version_info[1]}\b": "3.X",
    rf'(?<="version": "){sys.version_info[0]}\.{sys.version_info[1]}(?=")': "3.X",
    r"cpython-[\w-]+\.so": "cpython.so",
    r"cp3\d+-cp3\d+": "cp3X-cp3X",
    r"sudo ": "",
    r'(?<="isa": )"[^"]*"|(?<=   )Intel (AVX|SSE)[^\n]*?(?=   |\n)': "ISA",
    r'(?<="seconds": )[\d.e-]+|(?<="spread": )[\d.e-]+|(?<=_seconds": )[\d.e-]+': "TIME",
    r'(?<="samples": )\[[^]]*\]|(?<="disturbed": )\w+': "TIME",
    r" +[\d.]+ [µmu]?s(?=  )( +(±|\+-)\d+%)?": "  TIME",
    r"  waited for a CPU": "",
}
TRACEBACK = """Traceback (most recent call last):
  File "/srv/miniconda3/envs/ml/lib/python3.9/site-packages/faiss/loader.py", line 98, in <module>
    from .swigfaiss import *
ImportError: libmkl_intel_lp64.so.1: cannot open shared object file: No such file or directory
"""
VERBOSE_LOG = """onednn_verbose,info,oneDNN v3.1.0 (commit abc)
onednn_verbose,exec,cpu,convolution,ref:any,forward_training,src_f32::blocked:abcd:f0,,alg:direct,mb1,40.5
onednn_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0,,,1x3,0.5
"""


def environment_with_mkl(sandbox):
    sandbox.venv()
    return MiniMkl(sandbox, sandbox.prefix / "lib", "2024.2.2")


def check_healthy(sandbox):
    mkl = environment_with_mkl(sandbox)
    sandbox.extension("solver", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    return ["check"]


def check_library_off_path(sandbox):
    mkl = environment_with_mkl(sandbox)
    sandbox.program("app", ["cblas_dgemm"], links=mkl.layers("rt"))
    return ["check", "app"]


def check_shadowed_library(sandbox):
    sandbox.venv()
    library = sandbox.library(sandbox.site / "net/libdnnl.so.2", ["dnnl_sgemm"])
    sandbox.library("old/libdnnl.so.2", ["dnnl_version"])
    sandbox.write(sandbox.site / "net/__init__.py", "from . import core\n")
    sandbox.extension("net.core", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    sandbox.variables["LD_LIBRARY_PATH"] = str(sandbox.folder / "old")
    return ["check"]


def check_ineffective_variable(sandbox):
    sandbox.variables["MKL_DEBUG_CPU_TYPE"] = "5"
    return check_healthy(sandbox)


def check_missing_file(sandbox):
    sandbox.venv()
    return ["check", "absent"]


def check_failing_import(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "grumpy.py", "import os\nprint('no licence file', flush=True)\nos._exit(7)\n")
    return ["check", "--import", "grumpy"]


def check_makefile(sandbox):
    mkl = environment_with_mkl(sandbox)
    sandbox.write("app.c", "#include <mkl.h>\nint main(void) { return cblas_dgemm(); }\n")
    sandbox.write(sandbox.prefix / "include/mkl.h", "int cblas_dgemm(void);\n")
    flags = f"CFLAGS = -I{sandbox.prefix}/include\nLDLIBS = -L{mkl.folder} -lmkl_rt\n"
    sandbox.write("Makefile", f"{flags}app: app.c\n\tgcc $(CFLAGS) app.c -o app $(LDLIBS)\n")
    return ["check", "Makefile"]


def explain_symbol(sandbox):
    sandbox.venv()
    return ["explain", "mkldnn_primitive_desc_query_memory_d"]


def explain_rule(sandbox):
    return ["explain", "soname-mismatch"]


def explain_traceback(sandbox):
    return ["explain", sandbox.write("error.log", TRACEBACK)]


def explain_linker_error(sandbox):
    return ["explain", "/usr/bin/ld: gemm.o: undefined reference to `cblas_gemm_s8u8s32'"]


def explain_verbose_log(sandbox):
    return ["explain", sandbox.write("verbose.log", VERBOSE_LOG)]


def explain_misspelt_name(sandbox):
    return ["explain", "cblas_gemm_s8u8s23"]


def preinstall_healthy(sandbox):
    return ["preinstall", Wheelhouse(sandbox).solver(bundled=True)]


def preinstall_wrong_generation(sandbox):
    wheelhouse = Wheelhouse(sandbox)
    wheelhouse.onednn(OLD)
    wheelhouse.onednn(NEW)
    return ["preinstall", wheelhouse.solver(requires=[ONEDNN])]


def link_healthy(sandbox):
    sandbox.venv()
    sandbox.write("app.c", "int main(void) { return 0; }\n")
    return ["link", "--", "gcc", "app.c", "-o", "app"]


def link_without_mkl(sandbox):
    environment_with_mkl(sandbox)
    sandbox.write("app.c", "int cblas_dgemm(void); int main(void) { return cblas_dgemm(); }\n")
    return ["link", "--", "gcc", "app.c", "-o", "app", f"-L{sandbox.prefix}/lib", "-lmkl_rt"]


def run_healthy(sandbox):
    sandbox.venv()
    program(sandbox, "convolution")
    return ["run", "--expect", "onednn", "--", "./app"]


def run_switched_off(sandbox):
    framework(sandbox, "mxnet", "1.9.1")
    sandbox.variables["MXNET_MKLDNN_ENABLED"] = "0"
    script = sandbox.write("train.py", "import time, mxnet\nmxnet.compute('convolution')\ntime.sleep(0.5)\n")
    return ["run", "--expect", "onednn", "--", "python", script.name]


def run_failing_command(sandbox):
    sandbox.venv()
    return ["run", "--", "false"]


def bench_healthy(sandbox):
    sandbox.venv()
    return ["bench", *SMALL, "--threads", "1", blas(sandbox, "lib/libopenblas.so.0")]


def bench_wrong_product(sandbox):
    sandbox.venv()
    return ["bench", *SMALL, "--threads", "1", blas(sandbox, "lib/libopenblas.so.0", after="c[0] += 1")]


CASES = [case for name, case in list(globals().items()) if re.match("(check|explain|preinstall|link|run|bench)_", name)]


def without_what_varies(text, sandbox):
    text = text.replace(str(sandbox.folder), "/home/user")
    for pattern, replacement in VARYING.items():
        text = re.sub(pattern, replacement, text)
    return text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_output(sandbox, snapshot, case):
    sandbox.variables |= {"HOME": str(sandbox.folder), "LC_ALL": "C.UTF-8"}
    command, *arguments = case(sandbox)
    for format_ in ("text", "json"):
        done = sandbox.doctor(command, "--format", format_, *arguments)
        assert without_what_varies(f"{done.stdout}exit status {done.returncode}", sandbox) == snapshot(name=format_)

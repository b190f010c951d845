"""Small real libraries that behave as oneDNN and the frameworks do, as far as can be seen from outside."""

import sys

BEST_ISA = "Intel AVX-512 with Intel DL Boost and bfloat16 support and Intel AMX"

# Like the real one, it reads its variable at the first primitive and never again.
ONEDNN = r"""
#include <stdio.h>
#include <stdlib.h>
static int level = -1, has_spoken;
#ifndef WITHOUT_SETTER
int dnnl_set_verbose(int value) { level = value; return 0; }
#endif
static const char *or(const char *name, const char *otherwise) { return getenv(name) ? getenv(name) : otherwise; }
void execute(const char *kernel) {
    if (level < 0) level = atoi(or("DNNL_VERBOSE", "0"));
#ifndef WITHOUT_VERBOSE
    if (level && !has_spoken++) {
        printf("dnnl_verbose,info,oneDNN v2.4.4 (commit N/A)\ndnnl_verbose,info,cpu,runtime:OpenMP\n");
        printf("dnnl_verbose,info,cpu,isa:%s\n", BEST_ISA);
    }
    if (level) printf("dnnl_verbose,exec,cpu,%s,jit:avx2,forward_training,src_f32::blocked:ab:f0,,,8x8,0.25\n", kernel);
#endif
    fflush(0);
}
"""
ENGINE = r"""
#include <stdlib.h>
void execute(const char *kernel);
void compute(const char *kernel) { if (getenv(SWITCH) ? atoi(getenv(SWITCH)) : BY_DEFAULT) execute(kernel); }
"""
MODULE = """
import ctypes, os, time
_engine = ctypes.CDLL(os.path.join(os.path.dirname(__file__), {engine!r}))
time.sleep(0.3)  # no real framework is gone before it can be seen
def compute(kernel="convolution"): _engine.compute(kernel.encode())
def enable_static(): pass
"""
ENGINES = {
    "mxnet": ("libmxnet.so", "MXNET_MKLDNN_ENABLED", 1),
    "paddle": ("libpaddle.so", "FLAGS_use_mkldnn", 0),
    "tensorflow": ("libtensorflow_framework.so.2", "TF_ENABLE_ONEDNN_OPTS", 1),
    "torch": ("libtorch_cpu.so", "NO_VARIABLE", 1),
}


def onednn(sandbox, path="lib/libdnnl.so.2", *defines):
    return sandbox.library(path, source=ONEDNN, flags=[f'-DBEST_ISA="{BEST_ISA}"', *(f"-D{name}" for name in defines)])


def program(sandbox, *kernels, library=None):
    """`./app`, which runs these primitives and is gone at once."""
    library = library or onednn(sandbox)
    calls = "".join(f'execute("{kernel}");' for kernel in kernels)
    source = f"void execute(const char *); int main(void) {{ {calls} return 0; }}"
    return sandbox.compile("app", source, links=[library], runpath=str(library.parent))


def framework(sandbox, module, version, *defines, package=None, with_onednn=True):
    """Install it in a new virtualenv. `module.compute(kernel)` runs a primitive, if the switch allows."""
    sandbox.venv(sys.executable)
    name, switch, by_default = ENGINES[module]
    folder = sandbox.site / module
    files = [onednn(sandbox, folder / "libdnnl.so.2", *defines)] if with_onednn else []
    source = ENGINE if with_onednn else "void compute(const char *kernel) {}\n"
    flags = [f'-DSWITCH="{switch}"', f"-DBY_DEFAULT={by_default}"]
    files.append(sandbox.library(folder / name, source=source, flags=flags, links=list(files), runpath="$ORIGIN"))
    files.append(sandbox.write(folder / "__init__.py", MODULE.format(engine=name)))
    sandbox.record(package or module, version, files)


def calls(report):
    return {kernel["name"]: kernel["calls"] for usage in report["usage"] for kernel in usage["kernels"]}

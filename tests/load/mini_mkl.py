"""MKL's layers in miniature: the same names, the same undeclared needs, and the same dlopen calls."""

OPEN_BESIDE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void *open_beside(const char *name, int required) {
    Dl_info self; char path[4096];
    dladdr(open_beside, &self);
    snprintf(path, sizeof path, "%s/%s", dirname(strdup(self.dli_fname)), name);
    void *handle = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    if (!handle) handle = dlopen(name, RTLD_LAZY | RTLD_GLOBAL);
    if (!handle && required) { fprintf(stderr, "Cannot load %s\n", name); exit(2); }
    return handle;
}
"""
CORE = """
int mkl_serv_table;
void mkl_serv_get_version(volatile int *version) { version[0] = YEAR; version[2] = UPDATE; }
int mkl_blas_xdgemm(void) { return !open_beside("libmkl_def.so.2", 1); }
"""
DISPATCHER = """
int cblas_dgemm(void) {
    const char *layer = getenv("MKL_THREADING_LAYER");
    int alone = layer && !strcmp(layer, "SEQUENTIAL");
    open_beside("libmkl_core.so.2", 1);
    if (!alone) open_beside("libiomp5.so", 0);
    open_beside(alone ? "libmkl_sequential.so.2" : "libmkl_intel_thread.so.2", 1);
    return ((int (*)(void))dlsym(open_beside("libmkl_intel_lp64.so.2", 1), "cblas_dgemm"))();
}
"""
OPENMP = ("__kmpc_fork_call", "omp_get_thread_num", "omp_get_num_threads")


def forwarding(name, *calls):
    return (
        "".join(f"int {call}(void);" for call in calls)
        + f"int {name}(void) {{ return {' + '.join(f'{call}()' for call in calls)}; }}"
    )


class MiniMkl:
    def __init__(self, sandbox, folder, version, *, recorded=True):
        year, update, _ = version.split(".")
        self.folder = folder
        self.files = {}

        def layer(name, source, *flags):
            self.files[name] = sandbox.library(folder / f"libmkl_{name}.so.2", source=source, flags=["-O1", *flags])

        layer("core", OPEN_BESIDE + CORE, f"-DYEAR={year}", f"-DUPDATE={update}")
        rare = forwarding("mkl_rare", "undeclared_helper")  # real kernels call libm and libatomic like this
        layer("def", "extern int mkl_serv_table; int *table = &mkl_serv_table;" + rare)
        layer("rt", OPEN_BESIDE + DISPATCHER)
        layer("sequential", forwarding("mkl_blas_dgemm", "mkl_blas_xdgemm"))
        layer("intel_thread", forwarding("mkl_blas_dgemm", "mkl_blas_xdgemm", *OPENMP))
        layer("gnu_thread", forwarding("mkl_blas_dgemm", "mkl_blas_xdgemm", "omp_get_thread_num"))
        layer("intel_lp64", forwarding("cblas_dgemm", "mkl_blas_dgemm"))
        layer("intel_ilp64", forwarding("cblas_dgemm", "mkl_blas_dgemm"))
        self.openmp = sandbox.library(folder / "libiomp5.so", OPENMP)
        if recorded:
            sandbox.record("mkl", version, list(self.files.values()))

    def layers(self, *names):
        return [self.files[name] for name in names]

"""A miniature MKL and oneDNN: real files with the real names, and the same dependencies between them."""

import shutil

import pytest

from tests.sandbox import Sandbox, c_source

API = ["cblas_dgemm", "cblas_gemm_s8u8s32", "LAPACKE_dgesv", "sgemm_"]
# For each library, what each of its objects defines and calls.
MKL = {
    "rt": [(API, [])],
    "intel_lp64": [(API, ["mkl_blas_dgemm"])],
    "intel_ilp64": [(API, ["mkl_blas_dgemm"])],
    "sequential": [(["mkl_blas_dgemm"], ["mkl_serv_allocate"]), (["mkl_blas_daxpy"], [])],
    "intel_thread": [(["mkl_blas_dgemm", "mkl_blas_daxpy"], ["mkl_serv_allocate", "__kmpc_fork_call"])],
    "gnu_thread": [(["mkl_blas_dgemm", "mkl_blas_daxpy"], ["mkl_serv_allocate", "omp_get_max_threads"])],
    "core": [(["mkl_serv_allocate", "mkl_serv_get_version"], []), (["mkl_serv_free"], ["mkl_blas_daxpy"])],
    "scalapack_lp64": [(["pdgemm_"], [])],
}
MKL["sequential"][0][1].append("mkl_serv_free")


def header(names):
    prototypes = "".join(f"int {name}(void);\n" for name in names)
    return f'#ifdef __cplusplus\nextern "C" {{\n#endif\n{prototypes}#ifdef __cplusplus\n}}\n#endif\n'


@pytest.fixture(scope="session")
def miniatures(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("miniatures"))
    for name, members in MKL.items():
        objects = [
            sandbox.compile(f"objects/{name}{at}.o", _member(name, at, *member), "-c", "-fPIC")
            for at, member in enumerate(members)
        ]
        sandbox.library(f"mkl/lib/libmkl_{name}.so.2", links=objects)
        (sandbox.folder / f"mkl/lib/libmkl_{name}.so").symlink_to(f"libmkl_{name}.so.2")
        if name != "rt":
            sandbox.run("ar", "rcs", f"mkl/lib/libmkl_{name}.a", *objects)
    for kernel in ("def", "mc3", "avx2", "avx512", "vml_def", "vml_cmpt", "vml_mc3", "vml_avx2", "vml_avx512"):
        sandbox.library(f"mkl/lib/libmkl_{kernel}.so.2")
    sandbox.library("mkl/lib/libiomp5.so", ["__kmpc_fork_call"])
    for name in ("mkl.h", "mkl_cblas.h"):
        sandbox.write(f"mkl/include/{name}", header(API))
    sandbox.write("mkl/include/mkl_version.h", "#define __INTEL_MKL__ 2024\n#define __INTEL_MKL_UPDATE__ 2\n")
    for major, function in ((2, "dnnl_memory_desc_init_by_tag"), (3, "dnnl_memory_desc_create_with_tag")):
        sandbox.library(f"dnnl{major}/lib/libdnnl.so", [function, "dnnl_engine_create"], soname="libdnnl.so")
        sandbox.write(
            f"dnnl{major}/include/dnnl.h", header([function, "dnnl_engine_create"]) + f"#define describe {function}\n"
        )
        sandbox.write(
            f"dnnl{major}/include/dnnl_version.h", f"#define DNNL_VERSION_MAJOR {major}\n#define DNNL_VERSION_MINOR 1\n"
        )
    sandbox.library("openblas/lib/libopenblas.so", ["cblas_dgemm", "dgemm_"])
    return sandbox.folder


def _member(name, at, defines, calls):
    """Each function makes the calls, so that they are needed at run time too."""
    body = "".join(f"{call}(); " for call in calls if not call.startswith("mkl_serv_free"))
    definitions = "".join(f"int {function}(void) {{ {body}return 0; }}\n" for function in defines)
    return c_source((), calls, f"keep_{name}{at}") + definitions


@pytest.fixture
def mkl(sandbox, miniatures):
    """The prefix of an active conda-like environment with MKL's headers, libraries and archives."""
    shutil.copytree(miniatures / "mkl", sandbox.prefix, symlinks=True)
    (sandbox.prefix / "conda-meta").mkdir()
    sandbox.variables |= {"CONDA_PREFIX": str(sandbox.prefix), "HOME": str(sandbox.folder)}
    return sandbox.prefix


@pytest.fixture
def pip_mkl(sandbox, miniatures):
    """A virtualenv with MKL as pip lays it out: no plain names, and no headers yet."""
    sandbox.venv()
    files = [shutil.copy(file, sandbox.prefix / "lib") for file in miniatures.glob("mkl/lib/*.so.2")]
    shutil.copy(miniatures / "mkl/lib/libiomp5.so", sandbox.prefix / "lib")
    sandbox.record("mkl", "2024.2.2", [sandbox.folder / file for file in files])
    return sandbox.prefix

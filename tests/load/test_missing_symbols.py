import pytest

from tests.load.mini_mkl import MiniMkl
from tests.sandbox import text_of

OLD = "mkldnn_primitive_desc_query_memory_d"


@pytest.fixture
def copies(sandbox):
    return sandbox.library("own/libmkldnn.so.0", [OLD]), sandbox.library("stray/libmkldnn.so.0", ["mkldnn_sgemm"])


@pytest.mark.parametrize("through", ["LD_LIBRARY_PATH", "LD_PRELOAD", "RPATH", "RUNPATH"])
def test_shadowed_library(sandbox, copies, through):
    right, stray = copies
    both = f"{stray.parent}:{right.parent}"
    paths = {"RPATH": {"rpath": both}, "RUNPATH": {"runpath": both}}.get(through, {"runpath": str(right.parent)})
    sandbox.program("app", [OLD], links=[right], **paths)
    if through.startswith("LD_"):
        sandbox.variables[through] = str(stray if through == "LD_PRELOAD" else stray.parent)
    finding = sandbox.finding("shadowed-library", "check", "./app")
    assert all(word in text_of(finding) for word in (OLD, str(stray), str(right), through))
    assert finding["fixes"][0]["verified"]
    sandbox.assert_cures(finding, "./app")


def test_a_stray_copy_that_loses_is_quiet(sandbox, copies):
    right, stray = copies
    sandbox.program("app", [OLD], links=[right], rpath=str(right.parent))
    sandbox.variables["LD_LIBRARY_PATH"] = str(stray.parent)
    assert sandbox.problems("check", "./app") == []


def test_a_stray_copy_is_blamed_for_what_it_lacks_itself(sandbox, copies):
    right, _ = copies
    mklml = sandbox.library("gone/libmklml_intel.so")
    stray = sandbox.library("stray/libmkldnn.so.0", [OLD], links=[mklml])
    mklml.unlink()
    sandbox.program("app", [OLD], links=[right], runpath=str(right.parent))
    sandbox.variables["LD_LIBRARY_PATH"] = str(stray.parent)
    sandbox.assert_cures(sandbox.finding("shadowed-library", "check", "./app"), "./app")


def test_an_edit_leaves_a_hard_linked_cache_alone(sandbox, copies):
    right, stray = copies
    program = sandbox.program("app", [OLD], links=[right], rpath=f"{stray.parent}:{right.parent}")
    cached, before = sandbox.folder / "cached", program.read_bytes()
    cached.hardlink_to(program)
    sandbox.assert_cures(sandbox.finding("shadowed-library", "check", "./app"), "./app")
    assert cached.read_bytes() == before


def user_of(sandbox, mkl, symbol):
    newer = sandbox.library("build/libmkl_rt.so.2", [symbol])
    sandbox.program("app", [symbol], links=[newer], runpath=str(mkl.folder))
    newer.unlink()


def test_symbol_removed(sandbox, mkl):
    layers = mkl.layers("intel_lp64", "sequential", "core")
    sandbox.library("libprofiler.so", calls=["iJIT_NotifyEvent"], links=layers, runpath=str(mkl.folder))
    sandbox.program("app", links=["libprofiler.so"], runpath="$ORIGIN")
    fix = sandbox.finding("symbol-removed", "check", "./app")["fixes"][0]
    assert fix["verified"]
    assert fix["commands"][0].endswith(" mkl==2024.0.0")


def test_symbol_too_new(sandbox):
    sandbox.venv()
    user_of(sandbox, MiniMkl(sandbox, sandbox.prefix / "lib", "2023.2.0"), "cblas_gemm_f16f16f32")
    fix = sandbox.finding("symbol-too-new", "check", "./app")["fixes"][0]
    assert fix["verified"]
    assert fix["commands"][0].endswith(" mkl==2024.0.0")


def test_a_symbol_that_the_release_should_have_is_neither_removed_nor_too_new(sandbox, mkl):
    user_of(sandbox, mkl, "cblas_gemm_f16f16f32")
    sandbox.finding("undefined-symbol", "check", "./app")


def test_a_library_that_was_overwritten_is_reinstalled(sandbox, mkl):
    user_of(sandbox, mkl, "cblas_gemm_f16f16f32")
    mkl.files["rt"].write_bytes(mkl.files["rt"].read_bytes() + b"other")
    assert "reinstall" in sandbox.finding("damaged-library", "check", "./app")["fixes"][0]["commands"][0]


def test_mkl_only_symbol(sandbox):
    sandbox.venv()
    openblas = sandbox.library("blas/libopenblas.so.0", ["cblas_sgemm"])
    sandbox.library("mklml/libmklml_intel.so", ["cblas_sgemm", "cblas_gemm_s8u8s32"])
    sandbox.extension("int8", ["cblas_gemm_s8u8s32", "cblas_sgemm"], links=[openblas], runpath=str(openblas.parent))
    finding = sandbox.finding("mkl-only-symbol", "check")
    assert "OpenBLAS" in finding["summary"]
    sandbox.assert_cures(finding, "python -c 'import int8'")


def test_undefined_symbol_of_any_blas(sandbox):
    sandbox.venv()
    sandbox.library("blas/libopenblas.so.0", ["cblas_sgemm"])
    sandbox.extension("dense", ["cblas_sgemm"])
    sandbox.assert_cures(sandbox.finding("undefined-symbol", "check"), "python -c 'import dense'")


def test_a_c_function_under_a_mangled_name(sandbox):
    sandbox.venv()
    sandbox.extension("dense", ["_Z11cblas_sgemmiii"])
    assert "extern" in sandbox.finding("undefined-symbol", "check")["fixes"][0]["summary"]


def test_weak_symbols_and_those_that_nothing_uses_never_fail(sandbox):
    weak = "int cblas_sgemm(void) __attribute__((weak)); int maybe(void) { return cblas_sgemm ? cblas_sgemm() : 0; }"
    sandbox.library("libuser.so", source=weak, flags=["-Wl,-u,cblas_dgemm"])
    assert sandbox.problems("check", "libuser.so") == []


def versioned(sandbox, path, version, symbol):
    script = sandbox.write("versions.map", f"{version} {{ global: *; }};")
    return sandbox.library(path, [symbol], flags=[f"-Wl,--version-script={script}"])


def test_runtime_too_old(sandbox):
    new = versioned(sandbox, "build/libgomp.so.1", "GOMP_99.0", "GOMP_future")
    sandbox.program("app", ["GOMP_future"], links=[new])
    new.unlink()
    assert "GOMP_99.0" in sandbox.finding("runtime-too-old", "check", "./app")["summary"]


def test_an_old_runtime_that_wins_over_a_new_one_is_shadowing(sandbox):
    old = versioned(sandbox, "old/libgomp.so.1", "GOMP_1.0", "GOMP_barrier")
    sandbox.program("app", source="void f(void) {\n#pragma omp parallel\n{ putchar(0); } }\n", flags=["-fopenmp"])
    sandbox.variables["LD_LIBRARY_PATH"] = str(old.parent)
    sandbox.assert_cures(sandbox.finding("shadowed-library", "check", "./app"), "./app")


def test_glibc_too_old(sandbox):
    future = versioned(sandbox, "build/libm.so.6", "GLIBC_2.99", "future")
    sandbox.program("app", ["future"], links=[future])
    assert "GLIBC_2.99" in sandbox.finding("glibc-too-old", "check", "./app")["summary"]

import pytest

from tests.load.little_mkl import LittleMkl
from tests.workshop import words

OLD = "mkldnn_primitive_desc_query_memory_d"


@pytest.fixture
def copies(shop):
    return shop.library("own/libmkldnn.so.0", [OLD]), shop.library("stray/libmkldnn.so.0", ["mkldnn_sgemm"])


@pytest.mark.parametrize("through", ["LD_LIBRARY_PATH", "LD_PRELOAD", "RPATH", "RUNPATH"])
def test_shadowed_library(shop, copies, through):
    right, stray = copies
    both = f"{stray.parent}:{right.parent}"
    paths = {"RPATH": {"rpath": both}, "RUNPATH": {"runpath": both}}.get(through, {"runpath": str(right.parent)})
    shop.program("app", [OLD], links=[right], **paths)
    if through.startswith("LD_"):
        shop.variables[through] = str(stray if through == "LD_PRELOAD" else stray.parent)
    finding = shop.finding("shadowed-library", "check", "./app")
    assert all(word in words(finding) for word in (OLD, str(stray), str(right), through))
    assert finding["fixes"][0]["verified"]
    shop.assert_cures(finding, "./app")


def test_a_stray_copy_that_loses_is_quiet(shop, copies):
    right, stray = copies
    shop.program("app", [OLD], links=[right], rpath=str(right.parent))
    shop.variables["LD_LIBRARY_PATH"] = str(stray.parent)
    assert shop.troubles("check", "./app") == []


def test_a_stray_copy_is_blamed_for_what_it_lacks_itself(shop, copies):
    right, _ = copies
    mklml = shop.library("gone/libmklml_intel.so")
    stray = shop.library("stray/libmkldnn.so.0", [OLD], links=[mklml])
    mklml.unlink()
    shop.program("app", [OLD], links=[right], runpath=str(right.parent))
    shop.variables["LD_LIBRARY_PATH"] = str(stray.parent)
    shop.assert_cures(shop.finding("shadowed-library", "check", "./app"), "./app")


def test_an_edit_leaves_a_hard_linked_cache_alone(shop, copies):
    right, stray = copies
    program = shop.program("app", [OLD], links=[right], rpath=f"{stray.parent}:{right.parent}")
    cached, before = shop.folder / "cached", program.read_bytes()
    cached.hardlink_to(program)
    shop.assert_cures(shop.finding("shadowed-library", "check", "./app"), "./app")
    assert cached.read_bytes() == before


def user_of(shop, mkl, symbol):
    newer = shop.library("build/libmkl_rt.so.2", [symbol])
    shop.program("app", [symbol], links=[newer], runpath=str(mkl.folder))
    newer.unlink()


def test_symbol_removed(shop, mkl):
    layers = mkl.layers("intel_lp64", "sequential", "core")
    shop.library("libprofiler.so", calls=["iJIT_NotifyEvent"], links=layers, runpath=str(mkl.folder))
    shop.program("app", links=["libprofiler.so"], runpath="$ORIGIN")
    fix = shop.finding("symbol-removed", "check", "./app")["fixes"][0]
    assert fix["verified"]
    assert fix["commands"][0].endswith(" mkl==2024.0.0")


def test_symbol_too_new(shop):
    shop.venv()
    user_of(shop, LittleMkl(shop, shop.prefix / "lib", "2023.2.0"), "cblas_gemm_f16f16f32")
    fix = shop.finding("symbol-too-new", "check", "./app")["fixes"][0]
    assert fix["verified"]
    assert fix["commands"][0].endswith(" mkl==2024.0.0")


def test_a_symbol_that_the_release_should_have_is_neither_removed_nor_too_new(shop, mkl):
    user_of(shop, mkl, "cblas_gemm_f16f16f32")
    shop.finding("undefined-symbol", "check", "./app")


def test_a_library_that_was_overwritten_is_reinstalled(shop, mkl):
    user_of(shop, mkl, "cblas_gemm_f16f16f32")
    mkl.files["rt"].write_bytes(mkl.files["rt"].read_bytes() + b"other")
    assert "reinstall" in shop.finding("damaged-library", "check", "./app")["fixes"][0]["commands"][0]


def test_mkl_only_symbol(shop):
    shop.venv()
    openblas = shop.library("blas/libopenblas.so.0", ["cblas_sgemm"])
    shop.library("mklml/libmklml_intel.so", ["cblas_sgemm", "cblas_gemm_s8u8s32"])
    shop.extension("int8", ["cblas_gemm_s8u8s32", "cblas_sgemm"], links=[openblas], runpath=str(openblas.parent))
    finding = shop.finding("mkl-only-symbol", "check")
    assert "OpenBLAS" in finding["summary"]
    shop.assert_cures(finding, "python -c 'import int8'")


def test_undefined_symbol_of_any_blas(shop):
    shop.venv()
    shop.library("blas/libopenblas.so.0", ["cblas_sgemm"])
    shop.extension("dense", ["cblas_sgemm"])
    shop.assert_cures(shop.finding("undefined-symbol", "check"), "python -c 'import dense'")


def test_a_c_function_under_a_mangled_name(shop):
    shop.venv()
    shop.extension("dense", ["_Z11cblas_sgemmiii"])
    assert "extern" in shop.finding("undefined-symbol", "check")["fixes"][0]["summary"]


def test_weak_symbols_and_those_that_nothing_uses_never_fail(shop):
    weak = "int cblas_sgemm(void) __attribute__((weak)); int maybe(void) { return cblas_sgemm ? cblas_sgemm() : 0; }"
    shop.library("libuser.so", source=weak, flags=["-Wl,-u,cblas_dgemm"])
    assert shop.troubles("check", "libuser.so") == []


def versioned(shop, path, version, symbol):
    script = shop.write("versions.map", f"{version} {{ global: *; }};")
    return shop.library(path, [symbol], flags=[f"-Wl,--version-script={script}"])


def test_runtime_too_old(shop):
    new = versioned(shop, "build/libgomp.so.1", "GOMP_99.0", "GOMP_future")
    shop.program("app", ["GOMP_future"], links=[new])
    new.unlink()
    assert "GOMP_99.0" in shop.finding("runtime-too-old", "check", "./app")["summary"]


def test_an_old_runtime_that_wins_over_a_new_one_is_shadowing(shop):
    old = versioned(shop, "old/libgomp.so.1", "GOMP_1.0", "GOMP_barrier")
    shop.program("app", source="void f(void) {\n#pragma omp parallel\n{ putchar(0); } }\n", flags=["-fopenmp"])
    shop.variables["LD_LIBRARY_PATH"] = str(old.parent)
    shop.assert_cures(shop.finding("shadowed-library", "check", "./app"), "./app")


def test_glibc_too_old(shop):
    future = versioned(shop, "build/libm.so.6", "GLIBC_2.99", "future")
    shop.program("app", ["future"], links=[future])
    assert "GLIBC_2.99" in shop.finding("glibc-too-old", "check", "./app")["summary"]

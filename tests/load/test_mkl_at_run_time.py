import shutil

import pytest

from tests.load.little_mkl import OPENMP, LittleMkl
from tests.workshop import words

LAYERS = ("intel_lp64", "sequential", "core")


def app(shop, mkl, *layers, more=()):
    return shop.program("app", ["cblas_dgemm"], links=[*more, *mkl.layers(*layers)], runpath=str(mkl.folder))


@pytest.mark.parametrize("layers", [("rt",), LAYERS])
def test_a_complete_mkl_is_quiet(shop, mkl, layers):
    app(shop, mkl, *layers)
    assert shop.shell("./app").returncode == 0
    assert shop.troubles("check", "./app") == shop.troubles("check") == []


@pytest.mark.parametrize("layer", ["core", "intel_thread", "intel_lp64", "def", "rt"])
def test_a_named_layer_is_judged_among_the_others(shop, mkl, layer):
    assert shop.troubles("check", mkl.files[layer]) == []


def test_a_folder_of_layers_is_quiet(shop, mkl):
    assert shop.troubles("check", mkl.folder) == []


def test_mkl_kernels_missing(shop, mkl):
    app(shop, mkl, "rt")
    mkl.files["def"].unlink()
    assert shop.shell("./app").returncode != 0
    finding = shop.finding("mkl-kernels-missing", "check", "./app")
    assert "libmkl_def.so.2" in words(finding)
    assert finding["fixes"][0]["verified"]


def test_a_bundle_gets_its_kernels_from_the_full_release(shop, mkl):
    bundle = shop.folder / "dist"
    bundle.mkdir()
    for layer in mkl.layers(*LAYERS):
        shutil.copy(layer, bundle)
    shop.program("app", ["cblas_dgemm"], links=mkl.layers(*LAYERS), rpath=str(bundle))
    shop.assert_cures(shop.finding("mkl-kernels-missing", "check", "./app"), "./app")


def test_mkl_layers_private(shop, mkl):
    shop.extension("nearest", ["cblas_dgemm"], links=mkl.layers(*LAYERS), runpath=str(mkl.folder))
    shop.assert_cures(shop.finding("mkl-layers-private", "check"), "python -c 'import nearest'")


def test_kernels_that_declare_the_core_may_be_loaded_privately(shop, mkl):
    source = "extern int mkl_serv_table; int *table = &mkl_serv_table;"
    shop.library(mkl.files["def"], source=source, links=mkl.layers("core"))
    shop.extension("nearest", ["cblas_dgemm"], links=mkl.layers(*LAYERS), runpath=str(mkl.folder))
    assert shop.shell("python -c 'import nearest'").returncode == 0
    assert shop.troubles("check") == []


def test_mkl_layer_missing(shop, mkl):
    app(shop, mkl, "intel_lp64", "core")
    shop.assert_cures(shop.finding("mkl-layer-missing", "check", "./app"), "./app")


def test_openmp_not_linked(shop, mkl):
    app(shop, mkl, "intel_lp64", "intel_thread", "core")
    finding = shop.finding("openmp-not-linked", "check", "./app")
    shop.assert_cures(finding, "./app")
    assert shop.troubles("check", "./app") == []


def test_the_dispatcher_needs_openmp_only_for_its_intel_layer(shop, mkl):
    app(shop, mkl, "rt")
    mkl.openmp.unlink()
    assert "intel-openmp==2024." in shop.finding("library-not-found", "check", "./app")["fixes"][0]["commands"][0]
    shop.variables["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    assert shop.shell("./app").returncode == 0
    assert shop.troubles("check", "./app") == []


@pytest.mark.parametrize(("version", "rules"), [("2022.1.0", ["mkl-mixed-releases"]), ("2024.2.2", [])])
def test_mkl_mixed_releases(shop, mkl, version, rules):
    other = LittleMkl(shop, shop.folder / "other", version, recorded=False)
    app(shop, mkl, *LAYERS)
    shop.variables["LD_PRELOAD"] = str(other.files["core"])
    findings = shop.troubles("check", "./app")
    assert [finding["rule"] for finding in findings] == rules
    assert all(finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"] for finding in findings)


def test_threading_layer(shop):
    shop.venv()
    app(shop, LittleMkl(shop, shop.prefix / "lib", "2021.4.0"), "rt", more=["-lgomp"])
    fix = shop.finding("threading-layer", "check", "./app")["fixes"][0]
    assert (fix["commands"], fix["verified"]) == (["export MKL_THREADING_LAYER=GNU"], True)


def test_a_recent_mkl_gives_way_to_libgomp_unless_mkl_service_stops_it(shop, mkl):
    app(shop, mkl, "rt", more=["-lgomp"])
    shop.extension("_mklinit", links=mkl.layers("rt"), runpath=str(mkl.folder))
    shop.write(shop.site / "gnu.py", "import ctypes\nctypes.CDLL('libgomp.so.1', ctypes.RTLD_GLOBAL)")
    assert shop.troubles("check", "--import", "gnu,_mklinit") == []
    shop.variables["MKL_THREADING_LAYER"] = "INTEL"
    assert shop.troubles("check", "./app") == shop.troubles("check", "--import", "_mklinit,gnu") == []
    shop.finding("threading-layer", "check", "--import", "gnu,_mklinit")


def test_integer_width(shop, mkl):
    blas = shop.library("build/libblas.so.3", ["cblas_dgemm"])
    shop.extension("solver", ["cblas_dgemm"], links=[blas], runpath=str(mkl.folder))
    (mkl.folder / "libblas.so.3").symlink_to("libmkl_rt.so.2")
    app(shop, mkl, "rt")
    shop.variables["MKL_INTERFACE_LAYER"] = "ILP64"
    assert shop.finding("integer-width", "check")["fixes"][0]["commands"] == ["unset MKL_INTERFACE_LAYER"]
    assert shop.troubles("check", "./app") == []  # it may well pass 64-bit integers


@pytest.mark.parametrize(
    ("names", "rules"),
    [
        (("libiomp5.so", "libiomp5-0123abcd.so"), ["openmp-duplicate"]),
        (("libiomp5.so", "libomp.so.5"), ["openmp-duplicate"]),
        (("libgomp-0123abcd.so.1", "libgomp-4567abcd.so.1"), []),
        (("libiomp5.so", "libiomp5.so"), []),
    ],
)
def test_openmp_duplicate(shop, names, rules):
    shop.venv()
    for module, name in zip("ab", names, strict=True):
        runtime = shop.library(shop.site / f"{module}.libs" / name, OPENMP)
        shop.extension(module, OPENMP, links=[runtime], runpath=f"$ORIGIN/{module}.libs")
    findings = shop.troubles("check", "--import", "a,b")
    assert [finding["rule"] for finding in findings] == rules
    for finding in findings:
        assert shop.shell(*finding["fixes"][0]["commands"]).returncode == 0
        assert shop.troubles("check", "--import", "a,b") == []


def test_vector_kernels_matter_only_to_their_callers(shop, mkl):
    shop.library(mkl.files["rt"], ["cblas_dgemm", "vdExp"])
    app(shop, mkl, "rt")
    assert shop.troubles("check", "./app") == []
    shop.program("app", ["vdExp"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert "libmkl_vml_def.so.2" in words(shop.finding("mkl-kernels-missing", "check", "./app"))


def test_the_tbb_layer_does_not_find_the_tbb_beside_it(shop, mkl):
    tbb = shop.library(mkl.folder / "libtbb.so.99")
    shop.library(mkl.folder / "libmkl_tbb_thread.so.2", ["mkl_blas_dgemm"], links=[tbb])
    app(shop, mkl, "rt")
    shop.variables["MKL_THREADING_LAYER"] = "TBB"
    assert "libtbb.so.99" in shop.finding("library-off-path", "check", "./app")["summary"]


def test_preloaded_layers_do_no_harm_to_a_program_that_never_calls_them(shop, mkl):
    shop.program("app")
    shop.variables["LD_PRELOAD"] = ":".join(map(str, mkl.layers("core", "intel_thread")))
    assert shop.shell("./app").returncode == 0
    assert shop.troubles("check", "./app") == []


def test_a_core_from_another_release_in_the_packages_own_folder(shop, mkl):
    other = LittleMkl(shop, shop.folder / "other", "2022.1.0", recorded=False)
    mkl.files["core"].write_bytes(other.files["core"].read_bytes() + b"longer")
    assert "MKL 2022.1" in shop.finding("mkl-mixed-releases", "check")["summary"]


def test_a_preloaded_runtime_that_answers_every_call_is_a_notice(shop, mkl):
    app(shop, mkl, "rt")
    shop.variables["LD_PRELOAD"] = str(shop.library("tuned/libiomp5.so", OPENMP))
    (finding,) = shop.report("check", "./app")["findings"]
    assert (finding["rule"], finding["severity"]) == ("openmp-duplicate", "info")


def test_a_private_runtime_clashes_with_mkls_only_if_it_came_first(shop, mkl):
    private = shop.library(shop.site / "a.libs/libiomp5-0123abcd.so", OPENMP)
    shop.extension("a", OPENMP, links=[private], runpath="$ORIGIN/a.libs")
    shop.extension("_mklinit", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert shop.troubles("check", "--import", "_mklinit,a") == []
    shop.finding("openmp-duplicate", "check", "--import", "a,_mklinit")


def test_a_lone_dispatcher_is_not_sent_to_layers_that_lack_its_function(shop, mkl):
    lone = shop.library("dist/libmkl_rt.so.2", ["dgelst_"])
    shop.program("dist/app", ["dgelst_"], links=[lone], runpath="$ORIGIN")
    assert not any(
        fix["verified"] and str(mkl.folder) in words(fix) for fix in shop.troubles("check", "dist/app")[0]["fixes"]
    )


def test_a_missing_runtime_is_installed_and_not_borrowed_from_a_neighbour(shop, mkl):
    shop.write("neighbour/pyvenv.cfg", "")
    shop.write("neighbour/lib/libiomp5.so", mkl.openmp.read_bytes())
    mkl.openmp.unlink()
    assert "intel-openmp" in shop.finding("library-not-found", "check")["fixes"][0]["commands"][0]


def test_fortran_interface(shop, mkl):
    for layer in ("intel_lp64", "gf_lp64"):
        shop.library(mkl.folder / f"libmkl_{layer}.so.2", ["zdotc_", "dgemm_"])
    links = [*mkl.layers(*LAYERS), shop.library(mkl.folder / "libgfortran.so.5")]
    shop.program("app", ["dgemm_"], links=links, runpath=str(mkl.folder))
    assert shop.troubles("check", "./app") == []
    shop.program("app", ["zdotc_"], links=links, runpath=str(mkl.folder))
    assert shop.shell(*shop.finding("fortran-interface", "check", "./app")["fixes"][0]["commands"]).returncode == 0
    assert shop.troubles("check", "./app") == []

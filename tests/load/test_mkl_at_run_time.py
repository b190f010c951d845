import shutil

import pytest

from mkldoctor.discovery.facts import Setup
from mkldoctor.engine import diagnose
from mkldoctor.load.facts import MathVariables
from tests.load.mini_mkl import DISPATCHER, OPEN_BESIDE, OPENMP, MiniMkl
from tests.sandbox import text_of

LAYERS = ("intel_lp64", "sequential", "core")


def app(sandbox, mkl, *layers, more=()):
    return sandbox.program("app", ["cblas_dgemm"], links=[*more, *mkl.layers(*layers)], runpath=str(mkl.folder))


@pytest.mark.parametrize("layers", [("rt",), LAYERS])
def test_a_complete_mkl_is_quiet(sandbox, mkl, layers):
    app(sandbox, mkl, *layers)
    assert sandbox.shell("./app").returncode == 0
    assert sandbox.problems("check", "./app") == sandbox.problems("check") == []


@pytest.mark.parametrize("layer", ["core", "intel_thread", "intel_lp64", "def", "rt"])
def test_a_named_layer_is_judged_among_the_others(sandbox, mkl, layer):
    assert sandbox.problems("check", mkl.files[layer]) == []


def test_a_folder_of_layers_is_quiet(sandbox, mkl):
    assert sandbox.problems("check", mkl.folder) == []


def test_mkl_kernels_missing(sandbox, mkl):
    app(sandbox, mkl, "rt")
    mkl.files["def"].unlink()
    assert sandbox.shell("./app").returncode != 0
    finding = sandbox.finding("mkl-kernels-missing", "check", "./app")
    assert "libmkl_def.so.2" in text_of(finding)
    assert finding["fixes"][0]["verified"]


def test_a_bundle_gets_its_kernels_from_the_full_release(sandbox, mkl):
    bundle = sandbox.folder / "dist"
    bundle.mkdir()
    for layer in mkl.layers(*LAYERS):
        shutil.copy(layer, bundle)
    sandbox.program("app", ["cblas_dgemm"], links=mkl.layers(*LAYERS), rpath=str(bundle))
    sandbox.assert_cures(sandbox.finding("mkl-kernels-missing", "check", "./app"), "./app")


def test_mkl_layers_private(sandbox, mkl):
    sandbox.extension("nearest", ["cblas_dgemm"], links=mkl.layers(*LAYERS), runpath=str(mkl.folder))
    sandbox.assert_cures(sandbox.finding("mkl-layers-private", "check"), "python -c 'import nearest'")


def test_kernels_that_declare_the_core_may_be_loaded_privately(sandbox, mkl):
    source = "extern int mkl_serv_table; int *table = &mkl_serv_table;"
    sandbox.library(mkl.files["def"], source=source, links=mkl.layers("core"))
    sandbox.extension("nearest", ["cblas_dgemm"], links=mkl.layers(*LAYERS), runpath=str(mkl.folder))
    assert sandbox.shell("python -c 'import nearest'").returncode == 0
    assert sandbox.problems("check") == []


def test_mkl_layer_missing(sandbox, mkl):
    app(sandbox, mkl, "intel_lp64", "core")
    sandbox.assert_cures(sandbox.finding("mkl-layer-missing", "check", "./app"), "./app")


def test_openmp_not_linked(sandbox, mkl):
    app(sandbox, mkl, "intel_lp64", "intel_thread", "core")
    finding = sandbox.finding("openmp-not-linked", "check", "./app")
    sandbox.assert_cures(finding, "./app")
    assert sandbox.problems("check", "./app") == []


def test_the_dispatcher_needs_openmp_only_for_its_intel_layer(sandbox, mkl):
    app(sandbox, mkl, "rt")
    mkl.openmp.unlink()
    assert "intel-openmp==2024." in sandbox.finding("library-not-found", "check", "./app")["fixes"][0]["commands"][0]
    sandbox.variables["MKL_THREADING_LAYER"] = "SEQUENTIAL"
    assert sandbox.shell("./app").returncode == 0
    assert sandbox.problems("check", "./app") == []


@pytest.mark.parametrize(("version", "rules"), [("2022.1.0", ["mkl-mixed-releases"]), ("2024.2.2", [])])
def test_mkl_mixed_releases(sandbox, mkl, version, rules):
    other = MiniMkl(sandbox, sandbox.folder / "other", version, recorded=False)
    app(sandbox, mkl, *LAYERS)
    sandbox.variables["LD_PRELOAD"] = str(other.files["core"])
    findings = sandbox.problems("check", "./app")
    assert [finding["rule"] for finding in findings] == rules
    assert all(finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"] for finding in findings)


def test_threading_layer(sandbox):
    sandbox.venv()
    app(sandbox, MiniMkl(sandbox, sandbox.prefix / "lib", "2021.4.0"), "rt", more=["-lgomp"])
    fix = sandbox.finding("threading-layer", "check", "./app")["fixes"][0]
    assert (fix["commands"], fix["verified"]) == (["export MKL_THREADING_LAYER=GNU"], True)


def test_a_recent_mkl_gives_way_to_libgomp_unless_mkl_service_stops_it(sandbox, mkl):
    app(sandbox, mkl, "rt", more=["-lgomp"])
    sandbox.extension("_mklinit", links=mkl.layers("rt"), runpath=str(mkl.folder))
    sandbox.write(sandbox.site / "gnu.py", "import ctypes\nctypes.CDLL('libgomp.so.1', ctypes.RTLD_GLOBAL)")
    assert sandbox.problems("check", "--import", "gnu,_mklinit") == []
    sandbox.variables["MKL_THREADING_LAYER"] = "INTEL"
    assert sandbox.problems("check", "./app") == sandbox.problems("check", "--import", "_mklinit,gnu") == []
    sandbox.finding("threading-layer", "check", "--import", "gnu,_mklinit")


def test_a_call_during_an_import_fixes_the_layer_before_libgomp_comes(sandbox, mkl):
    sandbox.extension("idle", links=mkl.layers("rt"), runpath=str(mkl.folder))
    # As NumPy's first call does, this loads the core and needs no OpenMP yet.
    loads_core = f"import ctypes, idle\nctypes.pythonapi.dlopen(b'{mkl.files['core']}', 1)"
    sandbox.write(sandbox.site / "computes.py", loads_core)
    sandbox.write(sandbox.site / "gnu.py", "import ctypes\nctypes.CDLL('libgomp.so.1')")
    mkl.openmp.unlink()
    assert sandbox.problems("check", "--import", "idle,gnu") == []
    assert "libiomp5.so" in sandbox.finding("library-not-found", "check", "--import", "computes,gnu")["summary"]


def test_integer_width(sandbox, mkl):
    blas = sandbox.library("build/libblas.so.3", ["cblas_dgemm"])
    sandbox.extension("solver", ["cblas_dgemm"], links=[blas], runpath=str(mkl.folder))
    (mkl.folder / "libblas.so.3").symlink_to("libmkl_rt.so.2")
    app(sandbox, mkl, "rt")
    sandbox.variables["MKL_INTERFACE_LAYER"] = "ILP64"
    assert sandbox.finding("integer-width", "check")["fixes"][0]["commands"] == ["unset MKL_INTERFACE_LAYER"]
    assert sandbox.problems("check", "./app") == []  # it may well pass 64-bit integers


@pytest.mark.parametrize(
    ("names", "rules"),
    [
        (("libiomp5.so", "libiomp5-0123abcd.so"), ["openmp-duplicate"]),
        (("libiomp5.so", "libomp.so.5"), ["openmp-duplicate"]),
        (("libgomp-0123abcd.so.1", "libgomp-4567abcd.so.1"), []),
        (("libiomp5.so", "libiomp5.so"), []),
    ],
)
def test_openmp_duplicate(sandbox, names, rules):
    sandbox.venv()
    for module, name in zip("ab", names, strict=True):
        runtime = sandbox.library(sandbox.site / f"{module}.libs" / name, OPENMP)
        sandbox.extension(module, OPENMP, links=[runtime], runpath=f"$ORIGIN/{module}.libs")
    findings = sandbox.problems("check", "--import", "a,b")
    assert [finding["rule"] for finding in findings] == rules
    for finding in findings:
        assert sandbox.shell(*finding["fixes"][0]["commands"]).returncode == 0
        assert sandbox.problems("check", "--import", "a,b") == []


def test_vector_kernels_matter_only_to_their_callers(sandbox, mkl):
    sandbox.library(mkl.files["rt"], ["cblas_dgemm", "vdExp"])
    app(sandbox, mkl, "rt")
    assert sandbox.problems("check", "./app") == []
    sandbox.program("app", ["vdExp"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert "libmkl_vml_def.so.2" in text_of(sandbox.finding("mkl-kernels-missing", "check", "./app"))


def test_vector_math_alone_needs_no_other_kernel(sandbox, mkl):
    sandbox.library(mkl.files["rt"], ["cblas_dgemm", "vdexp_", "MKL_Set_Num_Threads"])
    mkl.files["def"].rename(mkl.folder / "libmkl_vml_def.so.2")
    sandbox.program("app", ["vdexp_", "MKL_Set_Num_Threads"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert sandbox.problems("check", "./app") == []
    sandbox.program("app", ["vdexp_", "cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert "libmkl_def.so.2" in sandbox.finding("mkl-kernels-missing", "check", "./app")["summary"]


def test_the_compatible_branch_has_a_vector_kernel_of_its_own(sandbox, mkl):
    sandbox.library(mkl.files["rt"], ["vdExp"])
    sandbox.library(mkl.folder / "libmkl_vml_def.so.2")
    sandbox.program("app", ["vdExp"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    sandbox.variables["MKL_CBWR"] = "COMPATIBLE"
    finding = sandbox.finding("mkl-kernels-missing", "check", "./app")
    assert "MKL_CBWR=COMPATIBLE makes it open libmkl_vml_cmpt.so.2" in text_of(finding)


def test_a_short_spelling_takes_the_layer_that_needs_no_openmp(sandbox, mkl):
    app(sandbox, mkl, "rt")
    mkl.openmp.unlink()
    sandbox.variables["MKL_THREADING_LAYER"] = "SEQ"
    assert sandbox.problems("check", "./app") == []


@pytest.mark.parametrize(
    ("name", "value", "release", "commands"),
    [
        ("MKL_THREADING_LAYER", "GNU ", "2024.2.2", []),
        ("MKL_THREADING_LAYER", "Intel", "2024.2.2", []),
        ("MKL_THREADING_LAYER", "Sequential", "2024.2.2", ["export MKL_THREADING_LAYER=SEQUENTIAL"]),
        ("MKL_THREADING_LAYER", "PGI", "2024.2.2", []),
        ("MKL_THREADING_LAYER", "PGI", "2025.0.1", ["unset MKL_THREADING_LAYER"]),
        ("MKL_INTERFACE_LAYER", "GNU, LP64", "2024.2.2", []),
        ("MKL_INTERFACE_LAYER", "GNU, ILP64", "2024.2.2", ["export MKL_INTERFACE_LAYER=GNU,ILP64"]),
        ("MKL_INTERFACE_LAYER", "64", "2024.2.2", ["unset MKL_INTERFACE_LAYER"]),
        ("MKL_CBWR", "AUTO,STRICT", "2024.2.2", []),
        ("MKL_CBWR", "AVX2,STRICT", "2024.2.2", []),
        ("MKL_CBWR", "AVX", "2025.3.1", []),
        ("MKL_CBWR", "AVX", "2026.0.0", ["export MKL_CBWR=COMPATIBLE"]),
        ("MKL_CBWR", "compatible", "2024.2.2", ["export MKL_CBWR=COMPATIBLE"]),
    ],
)
def test_a_value_is_called_ineffective_only_if_mkl_misreads_it(name, value, release, commands):
    findings = diagnose(MathVariables(Setup(variables={name: value}), (release,), has_kmp_runtime=False))
    assert [command for finding in findings for command in finding.fixes[0].commands] == commands


def test_the_tbb_layer_does_not_find_the_tbb_beside_it(sandbox, mkl):
    tbb = sandbox.library(mkl.folder / "libtbb.so.99")
    sandbox.library(mkl.folder / "libmkl_tbb_thread.so.2", ["mkl_blas_dgemm"], links=[tbb])
    app(sandbox, mkl, "rt")
    sandbox.variables["MKL_THREADING_LAYER"] = "TBB"
    assert "libtbb.so.99" in sandbox.finding("library-off-path", "check", "./app")["summary"]


def test_preloaded_layers_do_no_harm_to_a_program_that_never_calls_them(sandbox, mkl):
    sandbox.program("app")
    sandbox.variables["LD_PRELOAD"] = ":".join(map(str, mkl.layers("core", "intel_thread")))
    assert sandbox.shell("./app").returncode == 0
    assert sandbox.problems("check", "./app") == []


def test_a_core_from_another_release_in_the_packages_own_folder(sandbox, mkl):
    other = MiniMkl(sandbox, sandbox.folder / "other", "2022.1.0", recorded=False)
    mkl.files["core"].write_bytes(other.files["core"].read_bytes() + b"longer")
    assert "MKL 2022.1" in sandbox.finding("mkl-mixed-releases", "check")["summary"]


def test_a_preloaded_runtime_that_answers_every_call_is_a_notice(sandbox, mkl):
    app(sandbox, mkl, "rt")
    sandbox.variables["LD_PRELOAD"] = str(sandbox.library("tuned/libiomp5.so", OPENMP))
    (finding,) = sandbox.report("check", "./app")["findings"]
    assert (finding["rule"], finding["severity"]) == ("openmp-duplicate", "info")


def test_a_private_runtime_clashes_with_mkls_only_if_it_came_first(sandbox, mkl):
    private = sandbox.library(sandbox.site / "a.libs/libiomp5-0123abcd.so", OPENMP)
    sandbox.extension("a", OPENMP, links=[private], runpath="$ORIGIN/a.libs")
    sandbox.extension("_mklinit", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    assert sandbox.problems("check", "--import", "_mklinit,a") == []
    sandbox.finding("openmp-duplicate", "check", "--import", "a,_mklinit")


def test_a_lone_dispatcher_is_not_sent_to_layers_that_lack_its_function(sandbox, mkl):
    lone = sandbox.library("dist/libmkl_rt.so.2", ["dgelst_"])
    sandbox.program("dist/app", ["dgelst_"], links=[lone], runpath="$ORIGIN")
    assert not any(
        fix["verified"] and str(mkl.folder) in text_of(fix) for fix in sandbox.problems("check", "dist/app")[0]["fixes"]
    )


def test_a_missing_runtime_is_installed_and_not_borrowed_from_a_neighbour(sandbox, mkl):
    sandbox.write("neighbour/pyvenv.cfg", "")
    sandbox.write("neighbour/lib/libiomp5.so", mkl.openmp.read_bytes())
    mkl.openmp.unlink()
    assert "intel-openmp" in sandbox.finding("library-not-found", "check")["fixes"][0]["commands"][0]


@pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")
@pytest.mark.parametrize(
    ("arguments", "severities"),
    [(["-g"], ["error"]), ([], ["warning"]), (["-g", "-ff2c"], []), (["-g", "other.c"], ["info"]), (["-s"], ["info"])],
)
def test_fortran_interface(sandbox, mkl, arguments, severities):
    for layer in ("intel_lp64", "gf_lp64"):
        sandbox.library(mkl.folder / f"libmkl_{layer}.so.2", ["zdotc_", "dgemm_"])
    sandbox.write("dot.f90", "complex(8) zdotc\nprint *, zdotc()\nend\n")
    sandbox.write("other.c", "static int kept; int other(void) { return kept; }")
    linking = [f"-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,{mkl.folder}", *mkl.layers(*LAYERS)]
    assert sandbox.run("gfortran", "dot.f90", *arguments, "-o", "app", *linking).returncode == 0
    findings = [found for found in sandbox.report("check", "./app")["findings"] if found["rule"] == "fortran-interface"]
    assert [finding["severity"] for finding in findings] == severities
    commands = [command for finding in findings for fix in finding["fixes"][:1] for command in fix["commands"]]
    assert bool(commands) == (severities == ["error"])
    if commands:
        assert sandbox.shell(*commands).returncode == 0
        assert sandbox.problems("check", "./app") == []


@pytest.mark.parametrize(("start", "rules"), [("import mkl\n", []), ("", ["integer-width"])])
def test_mkl_service_guards_only_a_numpy_that_imports_it(sandbox, mkl, start, rules):
    blas = sandbox.library("stub/libblas.so.3", ["cblas_dgemm"])
    sandbox.extension("numpy.core", ["cblas_dgemm"], links=[blas], runpath=str(mkl.folder))
    (mkl.folder / "libblas.so.3").symlink_to("libmkl_rt.so.2")
    sandbox.write(sandbox.site / "numpy/__init__.py", f"{start}from . import core\n")
    sandbox.record("mkl-service", "2.6.1", [sandbox.write(sandbox.site / "mkl/__init__.py", "")])
    sandbox.variables["MKL_INTERFACE_LAYER"] = "ILP64"
    assert [finding["rule"] for finding in sandbox.problems("check")] == rules


def test_a_lone_core_in_front_of_a_whole_mkl(sandbox):
    whole = MiniMkl(sandbox, sandbox.folder / "mkl", "2024.2.2", recorded=False)
    layers = whole.layers("intel_lp64", "sequential", "core")
    sandbox.program("app", ["cblas_dgemm"], links=layers, runpath=str(whole.folder))
    lone = sandbox.write("old/libmkl_core.so.2", whole.files["core"].read_bytes())
    sandbox.variables["LD_PRELOAD"] = str(lone)
    finding = sandbox.finding("mkl-kernels-missing", "check", "app")
    assert finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"]
    sandbox.assert_cures(finding, "./app")


def test_a_renamed_dispatcher_opens_the_layers_that_it_was_built_for(sandbox):
    whole = MiniMkl(sandbox, sandbox.folder / "mkl", "2024.2.2", recorded=False)
    source = OPEN_BESIDE + DISPATCHER
    renamed = sandbox.library(whole.folder / "libmkl_rt.so.3", ["MKL_Set_Threading_Layer"], source=source)
    sandbox.program("app", ["cblas_dgemm"], links=[renamed], runpath=str(whole.folder))
    assert (sandbox.run("./app").returncode, sandbox.problems("check", "app")) == (0, [])

"""What the loader model may vouch for, and fixes that are pasted together."""

import shutil

import pytest

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.actions.variables import SetVariable
from mkldoctor.atlas.installers import PLAIN_PIP
from mkldoctor.atlas.packages import Pin
from mkldoctor.finding import Finding, fix
from mkldoctor.target import Target
from mkldoctor.verify.consistency import agreeing
from mkldoctor.verify.limits import model_can_vouch
from mkldoctor.verify.model import try_in_model
from tests.fixes.packages import must
from tests.load.mini_mkl import MiniMkl


def gfortran_program(sandbox, *, with_its_layer):
    if not shutil.which("gfortran"):
        pytest.skip("needs gfortran")
    sandbox.venv()
    mkl = MiniMkl(sandbox, sandbox.prefix / "lib", "2025.2.0", recorded=False)
    layers = ("intel_lp64", "gf_lp64") if with_its_layer else ("intel_lp64",)
    files = [sandbox.library(mkl.folder / f"libmkl_{layer}.so.2", ["zdotc_"]) for layer in layers]
    sandbox.record("mkl", "2025.2.0", list({*files, *mkl.files.values()}))
    sandbox.write("dot.f90", "complex(8) zdotc\nprint *, zdotc()\nend\n")
    linking = f"-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,{mkl.folder}"
    sandbox.run("gfortran", "-g", "dot.f90", "-o", "app", linking, files[0], *mkl.layers("sequential", "core"))
    return sandbox.finding("fortran-interface", "check", "./app")["fixes"]


def test_the_model_does_not_vouch_for_a_calling_convention(sandbox):
    (only,) = gfortran_program(sandbox, with_its_layer=True)
    assert "libmkl_gf_lp64.so.2" in only["commands"][0]
    assert (only["verified"], only["tried"]) == (False, None)


def test_no_fix_switches_to_a_layer_that_the_release_lacks(sandbox):
    (only,) = gfortran_program(sandbox, with_its_layer=False)
    assert only["commands"][0].endswith(" mkl==2025.3.1")
    assert "libmkl_gf_lp64.so.2" in only["commands"][1]


def test_two_fixes_of_the_library_path_add_up(sandbox):
    libraries = [sandbox.library(path) for path in ("a/libmklml_intel.so", "b/libdnnl.so.3")]
    sandbox.program("app", links=libraries)
    sandbox.variables["LD_LIBRARY_PATH"] = "/own"
    fixes = [finding["fixes"][0] for finding in sandbox.problems("check", "./app")]
    assert [first["verified"] for first in fixes] == [True, True]
    pasted = [line for first in fixes for line in first["commands"]]
    assert must(sandbox, *pasted, "./app", "echo $LD_LIBRARY_PATH").strip().endswith(":/own")


def first_commands(*findings):
    return [finding.fixes[0].commands for finding in agreeing(findings, Target.open())]


def pinning(version, **how):
    return fix("", Install(PLAIN_PIP, (Pin("mkl", version),), **how))


def test_a_second_pin_of_one_package_gives_way():
    older = Finding("symbol-removed", "error", "", fixes=(pinning("2024.0.0"),))
    newer = Finding("symbol-too-new", "error", "", fixes=(pinning("2025.0.1"),))
    beside = Finding("symbol-too-new", "error", "", fixes=(pinning("2025.0.1"), pinning("2025.0.1", into="/own")))
    assert first_commands(older, newer) == [["pip install mkl==2024.0.0"], []]
    assert "--prefix /own" in first_commands(older, beside)[1][0]


def test_a_package_that_one_fix_removes_is_not_put_back_by_another():
    keep_other = fix("", Uninstall(PLAIN_PIP, ("mkl",)), Install(PLAIN_PIP, (Pin("other", "1"),), again=True))
    damage = Finding("damaged-library", "error", "", fixes=(pinning("2025.0.1", again=True),))
    overlap = Finding("package-overlap", "warning", "", fixes=(keep_other,))
    assert first_commands(damage, overlap) == [keep_other.commands, []]


@pytest.mark.parametrize("openmp_first", [False, True])
def test_intel_openmp_is_pinned_to_suit_the_mkl_of_another_fix(openmp_first):
    openmp = fix("install Intel OpenMP 2026.2.1", Install(PLAIN_PIP, (Pin("intel-openmp", "2026.2.1"),)))
    findings = [
        Finding("soname-mismatch", "error", "", fixes=(pinning("2024.2.2"),)),
        Finding("library-not-found", "error", "", fixes=(openmp,)),
    ]
    agreed = agreeing(findings[::-1] if openmp_first else findings, Target.open())
    (first,) = (finding.fixes[0] for finding in agreed if finding.rule == "library-not-found")
    assert first.commands == ["pip install intel-openmp==2024.2.3"]
    assert "take 2024.2.3 instead" in first.summary


def test_the_model_does_not_vouch_for_preloading_a_blas():
    target = Target.open(variables={"LD_PRELOAD": "/old/libopenblas.so.0:/lib/libjemalloc.so"})
    assert model_can_vouch(fix("", SetVariable("LD_PRELOAD", "/old/libopenblas.so.0")), target)
    assert not model_can_vouch(fix("", SetVariable("LD_PRELOAD", "/new/libopenblas.so.0")), target)


def test_the_model_does_not_vouch_for_an_interface_layer():
    assert not model_can_vouch(fix("narrow it", SetVariable("MKL_INTERFACE_LAYER", "LP64")), Target.open())


def test_a_fix_that_the_next_one_undoes_loses_its_mark():
    def wanting(variable):
        cure = fix(f"set {variable}", SetVariable(variable, "1"))
        return Finding("threading-layer", "error", f"it needs {variable}", fixes=(cure,), subject=variable)

    def check(target):
        first, second = ("FIRST" in target.variables), ("SECOND" in target.variables)
        is_failing = {"FIRST": second or not first, "SECOND": not second}
        return [wanting(variable) for variable in is_failing if is_failing[variable]]

    target = Target.open()
    tried = try_in_model(check(target), target, check, lambda fix: False)
    assert [finding.fixes[0].verified for finding in tried] == [False, True]

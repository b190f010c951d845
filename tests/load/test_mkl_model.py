"""`atlas/mkl.py` against the real releases that the atlas sampled."""

import pytest

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import releases
from mkldoctor.text import version_key
from tools.agreement.mkl_releases import Installation, cases


@pytest.mark.parametrize("release", releases("mkl"), ids=str)
def test_a_layer_declares_its_runtime_just_where_the_model_says(release):
    runtimes = {name: runtime for name in release.files if (runtime := mkl.runtime_of(name))}
    assert runtimes
    for name, runtime in runtimes.items():
        assert (runtime.soname in release.files[name].needed) == runtime.is_declared, name


@pytest.mark.parametrize("release", releases("mkl"), ids=str)
def test_the_layers_are_siblings_of_the_single_library(release):
    (single,) = (name for name in release.files if mkl.is_part(name) and not mkl.is_behind_rt(name))
    assert [mkl.layer_kind(layer) for layer in mkl.PLAIN_LAYERS] == list(mkl.LAYER_KINDS)
    assert {mkl.sibling(single, layer) for layer in mkl.PLAIN_LAYERS} <= set(release.files)


@pytest.mark.parametrize(
    ("flags", "is_intel", "kernels"),
    [
        ({"sse4_2", "avx2", "avx512f"}, True, ["libmkl_avx512", "libmkl_def"]),
        ({"sse4_2", "avx2"}, True, ["libmkl_avx2", "libmkl_def"]),
        ({"sse4_2", "avx2"}, False, ["libmkl_def"]),
    ],
)
def test_only_intels_processors_get_a_tuned_kernel(flags, is_intel, kernels):
    assert mkl.kernels_for(flags, is_intel=is_intel) == kernels


# The values below were seen in real releases, by tools/agreement/mkl_releases.py.


@pytest.mark.parametrize(
    ("value", "layer"),
    [
        *((value, "SEQUENTIAL") for value in ("SEQ", "seq", "sequential", " SEQ")),
        *((value, "GNU") for value in ("GNU ", '"GNU"', "'gnu'", "GNU TBB")),
        *((value, None) for value in ("", "Sequential", "SE", "GNU,", "GNU\r", "GNU\t", "GNUX", " " * 40 + "GNU")),
    ],
)
def test_spellings_of_the_threading_layer(value, layer):
    assert mkl.threading_asked_for({"MKL_THREADING_LAYER": value}) == layer


@pytest.mark.parametrize("release", releases("mkl"), ids=str)
def test_what_a_variable_asks_for_is_in_the_release(release):
    number, stems = version_key(release.version), set(map(stem, release.files))
    assert bool(mkl.threading_asked_for({"MKL_THREADING_LAYER": "PGI"}, number)) == ("libmkl_pgi_thread" in stems)
    for branch in ("COMPATIBLE", "SSE2", "SSSE3", "SSE4_2", "AVX", "AVX2", "AVX512"):
        assert {mkl.kernel_of_branch(branch, number, vector_math=flag) for flag in (False, True)} <= stems


@pytest.mark.parametrize(
    ("value", "layer"),
    [
        ("GNU, LP64", "gf_lp64"),
        ("GNU, ILP64", "gf_lp64"),
        ("LP64, GNU", "intel_lp64"),
        ("gnu,ILP64", "gf_ilp64"),
        (" ilp64 ", "intel_ilp64"),
        ("Ilp64", "intel_lp64"),
    ],
)
def test_spellings_of_the_interface_layer(value, layer):
    assert mkl.interface_asked_for({"MKL_INTERFACE_LAYER": value}) == f"libmkl_{layer}"


@pytest.mark.parametrize(
    ("variables", "is_intel", "kernels"),
    [
        ({"MKL_CBWR": "COMPATIBLE"}, False, ["cmpt"]),
        ({"MKL_CBWR": "BRANCH=COMPATIBLE, STRICT"}, True, ["cmpt"]),
        ({"MKL_CBWR": "compatible"}, False, ["def"]),
        ({"MKL_CBWR": "SSE4_2"}, True, ["mc3"]),
        ({"MKL_CBWR": "SSE4_2"}, False, ["def"]),
        ({"MKL_CBWR": "AVX512"}, True, ["avx2", "def"]),
        ({"MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}, True, ["mc3", "def"]),
    ],
)
def test_variables_choose_the_kernel(variables, is_intel, kernels):
    chosen = mkl.kernels_for({"sse4_2", "avx2"}, is_intel=is_intel, vector_math=True, variables=variables)
    assert chosen == [f"libmkl_vml_{kernel}" for kernel in kernels]


@pytest.mark.wheels
def test_a_sample_of_the_comparison_with_a_real_release(tmp_path):
    installation = Installation("2025.3.1", tmp_path)
    assert [(case, difference) for case in list(cases())[::9] if (difference := installation.compare(case))] == []

"""`atlas/mkl.py` against the real releases that the atlas sampled."""

import pytest

from mkldoctor.atlas import mkl
from mkldoctor.atlas.releases import releases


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

import sys

import pytest

import mkldoctor
from mkldoctor.atlas.releases import releases, releases_with_file
from mkldoctor.atlas.symbol_history import presence
from mkldoctor.atlas.symbols import family_of
from mkldoctor.engine import rule_names


def record(name):
    return mkldoctor.explain(name).details["record"]


def test_a_symbol_says_who_has_it_and_who_does_not(sandbox):
    sandbox.venv()
    library = sandbox.library(sandbox.prefix / "lib/libmkl_rt.so.2", ["cblas_gemm_s8u8s32"])
    sandbox.library(sandbox.prefix / "lib/libmklml_intel.so", ["cblas_sgemm"])
    report = sandbox.report("explain", "cblas_gemm_s8u8s32")
    answer = report["record"]
    assert report["exit"] == 0
    assert "integer matrix product" in answer["description"]
    assert answer["found_in"][0].startswith("MKL 2018.0.0 to ")
    assert answer["not_in"][0].startswith("OpenBLAS")
    assert answer["on_this_machine"] == [str(library)]
    assert "-DUSE_MKL" in answer["why"][0]


@pytest.mark.parametrize(
    ("name", "later"),
    [
        ("mkldnn_primitive_desc_query_memory_d", ["mkldnn_primitive_desc_query_md", "dnnl_primitive_desc_query_md"]),
        ("dnnl_memory_desc_init_by_tag", ["dnnl_memory_desc_create_with_tag"]),
        ("dnnl_convolution_forward_desc_init", ["dnnl_convolution_forward_primitive_desc_create"]),
    ],
)
def test_successors(name, later):
    assert [line.partition(",")[0] for line in record(name).successors] == later


@pytest.mark.parametrize("spelling", ["dgemm_", "dgemm", "DGEMM", "Dgemm", "dgemm__", "dgemm_@VERSION"])
def test_fortran_spellings(spelling):
    assert "general matrix product" in record(spelling).description


def test_mangled_names():
    assert 'extern "C"' in record("_Z11cblas_sgemm11CBLAS_ORDER15CBLAS_TRANSPOSES0_iiifPKfiS2_ifPfi").why[0]
    assert "dnnl::impl::is_pd_in_cache" in record("_ZN4dnnl4impl14is_pd_in_cacheEPK19dnnl_primitive_desc").description


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("cblas_gem_s8u8s32", "cblas_gemm_s8u8s32"),
        ("cbals_dgemm", "cblas_dgemm"),
        ("shadowed-libary", "shadowed-library"),
    ],
)
def test_a_typo_gets_a_suggestion(sandbox, typo, meant):
    report = sandbox.report("explain", typo)
    assert (report["exit"], report["suggestions"][0]) == (1, meant)


@pytest.mark.parametrize("name", ["libmkl_rt.so.1", "/opt/lib/libmkl_rt.so.2", "mkl_rt", "mkl"])
def test_a_library_lists_its_generations(name):
    assert "MKL 2021.1.1 to 2021.4.0: libmkl_rt.so.1" in record(name).found_in


@pytest.mark.parametrize("rule", rule_names())
def test_every_rule_has_a_page(rule):
    title, _, body = mkldoctor.explain(rule).details["page"].text.partition("\n\n")
    assert title.endswith(".")
    assert body


@pytest.mark.parametrize(
    ("symbol", "family"),
    [
        ("cblas_sgemm", "blas"),
        ("DGEMM", "blas"),
        ("cblas_gemm_s8u8s32", "mkl"),
        ("vdExp", "mkl"),
        ("_ZN4dnnl6engineC1Ev", "onednn"),
        ("__kmpc_fork_call", "openmp"),
        ("cublasSgemm", None),
        ("fftw_execute", None),
        ("sqrt", None),
        ("_ZN2at6native18mkldnn_convolutionEv", None),
    ],
)
def test_whole_names_are_classified(symbol, family):
    assert family_of(symbol) == family


def test_the_atlas_spans_every_year_of_mkl():
    assert {release.version[:4] for release in releases("mkl")} == {str(year) for year in range(2018, 2027)}
    assert {release.version[:4] for release in releases_with_file("libmkl_rt.so.1")} == {"2021"}
    assert str(presence("iJIT_NotifyEvent", "mkl")) == "MKL 2018.0.0 to 2024.0.0 (gone by MKL 2024.1.0)"


def test_other_systems_can_explain_but_not_check(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert record("cblas_dgemm").found_in
    assert "only Linux binaries" in mkldoctor.check().unknown[0].reason

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.formats.verbose import Banner, Call, VerboseParser
from mkldoctor.report import Style, render
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.kernel_stats import MAX_KERNELS, KernelStats
from mkldoctor.runtime.verbose_filter import VerboseFilter
from tests.manual import assert_printed

TAIL = "eltwise,jit:avx2,forward_training,data_f32::blocked:ab:f0"
GENERATIONS = [
    "mkldnn_verbose,exec,eltwise,jit:avx2,forward_training,fdata:nChw8c fdiff:undef,alg:eltwise_relu,mb2ic16,1.5",
    f"mkldnn_verbose,exec,{TAIL},alg:eltwise_relu,mb2ic16,1.5",
    f"mkldnn_verbose,exec,cpu,{TAIL},alg:eltwise_relu:0:0,2x16,1.5",
    f"dnnl_verbose,exec,cpu,{TAIL},,alg:eltwise_relu,2x16,1.5",
    f"dnnl_verbose,1700000000000.25,exec,cpu,{TAIL},,alg:eltwise_relu,2x16,1.5",
    f"onednn_verbose,primitive,exec,cpu,{TAIL},,alg:eltwise_relu,2x16,1.5",
    f"onednn_verbose,v1,1700000000000.25,primitive,exec,cpu,{TAIL},,alg:eltwise_relu,2x16,1.5",
]
RELU = GENERATIONS[-1]
SGEMM = "MKL_VERBOSE SGEMM(N,N,8,8,8,0x10,0x20,8,0x30,8,0x40,0x50,8) 250.00us CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:4"


def parse(*lines):
    parser = VerboseParser()
    return [record for line in lines for record in parser.parse(line)]


def report_of(*lines):
    return mkldoctor.explain("\n".join(["a log:", *lines]))


def primitive(name, implementation, milliseconds):
    return f"onednn_verbose,exec,cpu,{name},{implementation},undef,src_f32::blocked:ab:f0,,,8x8,{milliseconds}"


@pytest.mark.parametrize("line", GENERATIONS)
def test_every_generation_gives_the_same_call(line):
    assert parse(line) == [Call("onednn", "eltwise", "jit:avx2", 1.5)]


@pytest.mark.parametrize(
    ("line", "record"),
    [
        (SGEMM, Call("mkl", "sgemm", "", 0.25, 4)),
        ("MKL_VERBOSE FFT(dcfi64,tLim:1,desc:0x10) 1.50s CNR:OFF NThr:1", Call("mkl", "fft", "", 1500, 1)),
        ("MKL_VERBOSE DDOT(4,0x10,1,0x20,1) 500ns CNR:OFF NThr:1", Call("mkl", "ddot", "", 0.0005, 1)),
        (
            "MKL_VERBOSE oneMKL 2025 Update 1 Product for Intel(R) 64 architecture AVX2, Lnx 2GHz lp64 sequential",
            Banner("mkl", "2025.1", "AVX2", "sequential"),
        ),
        ("MKL_VERBOSE Intel(R) MKL 2020.0 Update 4 Product", Banner("mkl", "2020.4")),
        ("mkldnn_verbose,info,Intel(R) MKL-DNN v0.18.1 (Git Hash ab),AVX2", Banner("onednn", "0.18.1", "AVX2")),
        ("dnnl_verbose,info,Detected ISA is Intel AVX2", Banner("onednn", isa="Intel AVX2")),
        ("onednn_verbose,v1,info,cpu,runtime:TBB,nthr:8", Banner("onednn", threading="TBB", threads=8)),
        ("onednn_verbose,exec,cpu,gemm_api,,undef,src_f32,,8x8:8x8,0.5", Call("onednn", "gemm_api", "", 0.5)),
    ],
)
def test_other_records(line, record):
    assert parse(line) == [record]


@pytest.mark.parametrize(
    "line",
    [
        RELU.replace("exec", "create:cache_miss"),
        "onednn_verbose,v1,primitive,exec:check,primitive,an argument is unused,file.cpp:1",
        "onednn_verbose,v1,graph,exec,cpu,7,matmul_post_ops,fc,,in0_f32,fpm:strict,matmul_t,dnnl_backend,1.5",
        "set MKL_VERBOSE to 1 (or grep for dnnl_verbose, which is older)",
    ],
)
def test_what_is_no_execution_is_not_counted(line):
    assert parse(line) == []
    assert "usage" not in report_of(line).details


def test_the_template_line_says_where_the_columns_are():
    columns = "timestamp,operation,stream,engine,primitive,implementation,exec_time,size"
    template = f"onednn_verbose,v2,primitive,info,template:{columns}"
    line = "onednn_verbose,v2,17.5,primitive,exec,3,cpu,matmul,brg:avx2,0.5,4096"
    assert parse(template, line) == [Call("onednn", "matmul", "brg:avx2", 0.5)]


def test_torn_lines_lose_at_most_their_time():
    cut = RELU[: RELU.index("2x16") + 1]
    report = report_of(f"epoch 1: 50%{RELU}", f"{RELU}loss: 0.3, lr: 7", cut + SGEMM + RELU, "x16,9.9", SGEMM[:30])
    onednn, mkl = report.details["usage"]
    assert (onednn.calls, onednn.untimed_calls, onednn.milliseconds) == (4, 1, 4.5)
    assert (mkl.calls, mkl.untimed_calls, mkl.milliseconds) == (2, 1, 0.25)


def two_convolutions_and_a_reorder(implementation, *, isa, threads):
    return report_of(
        "onednn_verbose,info,oneDNN v3.1.0 (commit N/A)",
        f"onednn_verbose,info,cpu,runtime:OpenMP,nthr:{threads}",
        f"onednn_verbose,info,cpu,isa:{isa}",
        *[primitive("convolution", implementation, 30)] * 2,
        primitive("reorder", "jit:uni", 40),
    )


def test_the_table_and_its_warning():
    report = two_convolutions_and_a_reorder("ref:any", isa="Intel SSE4.1", threads=999)
    assert render(report, "text", Style()).splitlines()[:5] == [
        "oneDNN 3.1.0   Intel SSE4.1   OpenMP   999 threads",
        "  primitive    implementation  calls      ms  share",
        "  convolution  ref:any             2  60.000    60%",
        "  reorder      jit:uni             1  40.000    40%",
        "  3 calls in 100.000 ms: 40% in reorders, 60% in reference kernels",
    ]
    # The log may be another machine's, so neither its instruction set nor its threads are held against this one.
    assert [finding.rule for finding in report.findings] == ["reference-kernels"]


@pytest.mark.parametrize(
    "lines",
    [
        [primitive("eltwise", "ref:any", 40)],
        [primitive("matmul", "ref:any", 50), primitive("matmul", "brg:avx2", 950)],
        [primitive("rnn", "ref:any", 500)],
        [primitive("matmul", "jit:prefetch", 500)],
    ],
)
def test_reference_kernels_that_do_not_matter(lines):
    assert report_of(*lines).findings == ()


def test_memory_does_not_grow_even_if_every_line_names_another_kernel():
    stats = KernelStats()
    for number in range(MAX_KERNELS + 1):
        stats.feed(primitive(f"kernel{number}", "jit", 1))
    tracemalloc.start()
    for number in range(10_000):
        stats.feed(primitive(f"more{number}", "jit", 1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000
    assert stats.usage()[0].calls == MAX_KERNELS + 10_001


records = st.sampled_from([*GENERATIONS, SGEMM])
scraps = st.one_of(
    st.text(max_size=8),
    st.builds(
        lambda line, start, size: line[start : start + size],
        records,
        st.sampled_from([0, 0, 20, 60]),
        st.integers(0, 140),
    ),
    st.sampled_from(
        [
            ",",
            "\n",
            "9" * 400,
            "1e+99",
            "nan",
            "dnnl_verbose,info,prim_template:operation,exec_time,primitive,implementation\n",
        ]
    ),
)


@settings(max_examples=300)
@given(st.lists(scraps, max_size=12).map("".join))
def test_any_mangled_log_gives_a_sound_report(text):
    if report := report_of(*text.split("\n")):
        assert "Infinity" not in render(report, "json", Style())
        assert render(report, "text", Style()).replace("\n", "").isprintable()
        for usage in report.details.get("usage", ()):
            assert usage.untimed_calls <= usage.calls <= text.lower().count("_verbose")
            assert 0 <= usage.reorder_share <= 1


@settings(max_examples=200)
@given(st.lists(st.one_of(st.binary(max_size=20), records), max_size=8), st.integers(1, 200))
def test_the_sieve_gives_back_exactly_the_programs_own_bytes(parts, chunk):
    stream = b"".join(part if isinstance(part, bytes) else f"{part}\n".encode() for part in parts)
    stats = KernelStats()
    verbose_filter = VerboseFilter(stats)
    passed = (
        b"".join(verbose_filter.filter(stream[at : at + chunk]) for at in range(0, len(stream), chunk))
        + verbose_filter.release()
    )
    assert passed == b"".join(part for part in parts if isinstance(part, bytes))
    assert sum(usage.calls for usage in stats.usage()) == sum(isinstance(part, str) for part in parts)


OTHER_COLUMNS = "onednn_verbose,info,prim_template:operation,engine,implementation,primitive,exec_time"
whole_or_torn = st.builds(
    lambda line, cut, end: line[:cut] + end,
    st.sampled_from([*GENERATIONS, SGEMM, SGEMM + " WDiv:HOST:+0.000", OTHER_COLUMNS, "the program's own"]),
    st.none() | st.integers(1, 100),
    st.sampled_from(["\n", "\n", "\r\n", ""]),
)


@settings(max_examples=300)
@given(st.lists(whole_or_torn, max_size=20).map("".join))
def test_counting_in_bulk_gives_what_reading_each_line_gives(text):
    in_bulk, by_line = KernelStats(), KernelStats()
    for line in "".join(in_bulk.without_whole_calls([text])).splitlines():
        in_bulk.feed(line)
    for line in text.splitlines():
        by_line.feed(line)
    for one, other in zip(in_bulk.usage(), by_line.usage(), strict=True):
        assert (sorted(one.kernels), one.threads) == (sorted(other.kernels), other.threads)


def test_an_error_among_many_calls_is_still_found():
    calls = [RELU, SGEMM] * 1000
    report = report_of(*calls, "Intel MKL ERROR: Parameter 8 was incorrect on entry to DGEMM .", *calls)
    assert [usage.calls for usage in report.details["usage"]] == [2000, 2000]
    assert "DGEMM" in report.findings[0].summary


def test_the_manuals_example():
    report = two_convolutions_and_a_reorder("jit:avx2", isa="Intel AVX2", threads=8)
    assert_printed("usage.md", 0, render(report, "text", Style()))


def test_an_expectation_is_met_only_by_its_own_library():
    (mkl,) = report_of(SGEMM).details["usage"]
    assert [Expectation.parse(text).is_met_by(mkl.kernels) for text in ("mkl", "onednn")] == [True, False]

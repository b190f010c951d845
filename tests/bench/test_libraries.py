import pytest

from tests.bench.blas import SMALL, blas, timed
from tests.sandbox import text_of


def test_every_way_to_declare_sgemm_gives_the_right_product(sandbox):
    libraries = [
        blas(sandbox, "libplain.so"),
        blas(sandbox, "libwide.so", "cblas_sgemm64_", integer="long"),
        blas(sandbox, "libscipy.so", "scipy_cblas_sgemm"),
        blas(sandbox, "libscipywide.so", "scipy_cblas_sgemm64_", integer="long"),
        blas(sandbox, "libfortran.so", "sgemm_", "fortran"),
        blas(sandbox, "libthree.so", "dnnl_sgemm", "onednn", "long"),
        blas(sandbox, "libone.so", "mkldnn_sgemm", "onednn", "long"),
        blas(sandbox, "libzero.so", "mkldnn_sgemm", "fortran", defines=["mkldnn_memory_primitive_desc_create"]),
    ]
    report = sandbox.report("bench", *SMALL, *libraries)
    assert (report["exit"], report["findings"], report["unknown"]) == (0, [], [])
    assert timed(report) == sorted(library.name for library in libraries)
    assert all(contestant["calling_seconds"] > 0 for contestant in report["contestants"])
    assert all(len(timing["samples"]) >= 5 for timing in report["races"][0]["timings"])


def test_the_default_shapes_are_read_as_m_k_n(sandbox):
    log = sandbox.folder / "shapes"
    note = f"""static long last; FILE *log;
        if (last != m + 7 * k + 3 * n) log = fopen("{log}", "a"), fprintf(log, "%ld,%ld,%ld ", m, k, n), fclose(log);
        last = m + 7 * k + 3 * n"""
    report = sandbox.report("bench", blas(sandbox, "libnoting.so", before=note, flags=["-O3", "-ffast-math"]))
    shapes = ["4,512,512", "5,512,512", "5,512,1536", "5,512,2048", "5,2048,512"]
    assert [",".join(map(str, race["shape"])) for race in report["races"]] == shapes
    assert set(log.read_text().split()) == {"1,1,1", *shapes}


def test_finds_each_library_once_and_tells_namesakes_apart(sandbox):
    sandbox.venv()
    first = blas(
        sandbox, sandbox.site / "one.libs/libopenblas64_p-r0-0cf96a72.3.23.so", "cblas_sgemm64_", integer="long"
    )
    second = blas(sandbox, "elsewhere/libopenblas.so.0")
    (second.parent / "libopenblas.so").symlink_to(second.name)
    sandbox.write("elsewhere/libopenblas.so.0.3", second.read_bytes())
    third = blas(sandbox, "env/lib/libmkl_rt.so.2")
    blas(sandbox, "env/lib/libmkl_intel_lp64.so.2")
    sandbox.variables["LD_LIBRARY_PATH"] = str(second.parent)
    contestants = sandbox.report("bench", *SMALL)["contestants"]
    ours = {
        contestant["path"]: contestant["name"]
        for contestant in contestants
        if contestant["path"].startswith(str(sandbox.folder))
    }
    assert ours.keys() == {str(first), str(second), str(third)}
    assert len({contestant["name"] for contestant in contestants}) == len(contestants)


def test_a_library_finds_what_lies_beside_it_and_names_it_as_its_back_end(sandbox):
    mklml = blas(sandbox, "wheel/libmklml_intel.so")
    forward = """void cblas_sgemm(int, int, int, int, int, int, float, float *, int, float *, int, float, float *, int);
        int dnnl_sgemm(char ta, char tb, long m, long n, long k, float alpha, float *a, long lda, float *b, long ldb,
                       float beta, float *c, long ldc) {
            cblas_sgemm(101, 111, 112, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc); return 0; }"""
    sandbox.library("wheel/libdnnl.so.3", source=forward, links=[mklml])
    blas(sandbox, "wheel/libmkldnn.so.1", "mkldnn_sgemm", "onednn", "long", links=[mklml])
    report = sandbox.report("bench", *SMALL, "wheel")
    names = {contestant["path"].rpartition("/")[2]: contestant["name"] for contestant in report["contestants"]}
    back_ends = {timing["contestant"]: timing["back_end"] for timing in report["races"][0]["timings"]}
    assert back_ends[names["libdnnl.so.3"]] == "MKLML"
    assert back_ends[names["libmkldnn.so.1"]] == "its own code"  # it loads MKLML too, and never calls it


@pytest.mark.parametrize(
    ("fault", "rule", "said"),
    [
        ({"before": "if (m > 1) raise(SIGILL)"}, "bench-failed", "killed by signal 4"),
        ({"before": 'if (m > 1) puts("no kernels"), exit(2)'}, "bench-failed", "no kernels"),
        ({"before": "if (m > 1) pause()"}, "bench-failed", "did not finish in time"),
        ({"after": "c[m * n - 1] += 100"}, "bench-wrong-product", "row 2, column 16"),
        ({"after": "c[0] = 0.0 / 0.0"}, "bench-wrong-product", "is nan"),
        ({"before": "beta = 1"}, "bench-wrong-product", "row 0"),
    ],
)
def test_a_faulty_library_is_reported_and_the_rest_go_on(sandbox, fault, rule, said):
    libraries = blas(sandbox, "libfaulty.so", **fault), blas(sandbox, "libsound.so")
    report = sandbox.report("bench", *SMALL, "--timeout", "2" if "time" in said else "60", *libraries)
    (finding,) = report["findings"]
    assert (report["exit"], finding["rule"], timed(report)) == (1, rule, ["libsound.so"])
    assert finding["summary"].startswith("libfaulty.so")
    assert "sgemm at (3, 29, 17)" in finding["summary"]
    assert said in text_of(finding)


def test_rounding_and_chatter_are_no_faults(sandbox):
    library = blas(sandbox, "librough.so", before='puts("working")', after="c[0] *= 1.002f")
    report = sandbox.report("bench", *SMALL, library)
    assert (report["status"], timed(report)) == ("healthy", ["librough.so"])


def test_a_library_that_cannot_load_is_an_error_only_if_it_was_named(sandbox):
    gone = sandbox.library("gone/libiomp5.so")
    broken = blas(sandbox, "lib/libmklml_intel.so", links=[gone])
    gone.unlink()
    blas(sandbox, "lib/libopenblas.so.0")
    found = sandbox.report("bench", *SMALL, "lib")
    assert (found["exit"], found["findings"], timed(found)) == (0, [], ["OpenBLAS"])
    assert "libiomp5.so" in found["unknown"][0]["reason"]
    assert "libiomp5.so" in text_of(sandbox.finding("library-not-found", "bench", *SMALL, broken))


def test_a_onednn_without_a_cpu_sgemm_is_unsupported(sandbox):
    report = sandbox.report(
        "bench", *SMALL, blas(sandbox, "libdnnl.so.3", "dnnl_sgemm", "onednn", "long", before="return 3")
    )
    assert (report["exit"], report["findings"]) == (3, [])
    assert "status 3" in report["unknown"][0]["reason"]


@pytest.mark.wheels
def test_real_onednn(sandbox):
    sandbox.venv()
    sandbox.install("onednn-cpu-gomp==2023.2.0")
    report = sandbox.report("bench", *SMALL, "--threads", "1", sandbox.prefix / "lib")
    assert (report["status"], timed(report)) == ("healthy", ["oneDNN 3.2.0"])
    assert report["contestants"][0]["threads"] == 1

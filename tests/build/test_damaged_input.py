"""Whatever a cache, a generated file, a Makefile or a variable holds, `check` gives a report."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkldoctor
from tests.build.test_trees import STATIC, configure
from tests.sandbox import FUZZ_EXAMPLES, Sandbox

PIECES = [
    *"\"'\\$(){}:=#@|,; \t\n\r\0",
    "$(",
    "${",
    "-D",
    "-U",
    "-I",
    "-l",
    "-L",
    "-o",
    "-Wl,",
    "-Xlinker",
    "USE_MKL",
    "mkl_rt",
]
PIECES += ["ifeq (", "else", "endif", "include config.mk", "define X", "build ", "@flags", "MKLINC:PATH=", "\udcff"]
NOISE = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), NOISE), min_size=1, max_size=5)
CONFIG = (
    "USE_BLAS = mkl\nUSE_INTEL_PATH = /opt/intel\nADD_CFLAGS = -DUSE_MKL $(MORE)\nifeq ($(A), b)\nMORE += -O2\nendif\n"
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("project"))
    configure(
        sandbox, STATIC, "-DCMAKE_C_FLAGS=-DUSE_MKL -I/nowhere", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", build=False
    )
    sandbox.write("config.mk", CONFIG)
    return sandbox.folder


@settings(max_examples=FUZZ_EXAMPLES // 2)
@given(
    name=st.sampled_from(["out/CMakeCache.txt", "out/build.ninja", "out/compile_commands.json", "config.mk"]),
    edits=EDITS,
)
def test_damaged_build_files(project, name, edits):
    path = project / name
    text = original = path.read_text()
    for where, cut, noise in edits:
        at = int(where * len(text))
        text = text[:at] + noise + text[at + cut :]
    path.write_text(text, errors="surrogateescape")
    try:
        report = mkldoctor.check(path if name.endswith((".mk", ".json")) else path.parent)
    finally:
        path.write_text(original)
    assert all(finding.summary for finding in report.findings)


@settings(max_examples=FUZZ_EXAMPLES // 8)
@given(st.dictionaries(st.sampled_from(["CFLAGS", "LDFLAGS", "CMAKE_ARGS", "MKLROOT", "CPATH"]), NOISE, min_size=1))
def test_any_flags_in_the_shell(variables):
    report = mkldoctor.check(env={"PATH": "", "VIRTUAL_ENV": "", "CONDA_PREFIX": "", **variables})
    assert report.status != "error"  # it cannot know what will be built

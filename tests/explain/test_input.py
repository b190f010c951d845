"""Text as people paste and save it."""

import bz2
import gzip
import html
import io
import json
import lzma
import random
import textwrap
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.commands.explain import explain_stream
from mkldoctor.errors import InputError
from mkldoctor.formats.cues import CueIndex
from mkldoctor.formats.escapes import unescaped
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import BLOCK, LONGEST_LINE, lines_of
from mkldoctor.logs.check import MAX_ERRORS, findings_in
from mkldoctor.logs.reader import LogReader
from tests.explain.test_messages import CASES
from tests.sandbox import FUZZ_EXAMPLES

ERROR = """\
Traceback (most recent call last):
  File "/srv/miniforge3/lib/python3.11/site-packages/net/__init__.py", line 3, in <module>
ImportError: /usr/lib64/libstdc++.so.6: version `GLIBCXX_3.4.30' not found (required by /srv/net/_core.so)
"""
PREFIXES = [
    "> ", "> > ", "2031-02-03T04:05:06.1234567Z ", "[04:05:06] ", "#12 3.456 ", "3.456 ", "web-1  | ", "[rank3]: ",
    "[1,0]<stderr>:", "7: ", "E   ", "Feb  3 04:05:06 node python[12]: ", "2031-02-03 04:05:06,789 #4 1.2 ",
]  # fmt: skip


def wrapped(text, width):
    lines = (textwrap.fill(line, width, break_long_words=False, break_on_hyphens=False) for line in text.split("\n"))
    return "\n".join(lines)


SAVED = {
    "crlf": ERROR.replace("\n", "\r\n").encode(),
    "cr": ERROR.replace("\n", "\r").encode(),
    "byte-order mark": ERROR.encode("utf-8-sig"),
    "utf-16": ERROR.encode("utf-16"),
    "utf-16 without a mark": ERROR.encode("utf-16-be"),
    "utf-32": ERROR.encode("utf-32"),
    "utf-32, big-endian": f"\ufeff{ERROR}".encode("utf-32-be"),
    "utf-32 without a mark": ERROR.encode("utf-32-le"),
    "windows-1252": ERROR.replace("`", "\u2018").replace("'", "\u2019").replace("not ", "not\u00a0").encode("cp1252"),
    "latin-1": ("d\xe9but\n" + ERROR).encode("latin-1"),
    "colour": ERROR.replace("ImportError", "\x1b[1;31mImportError\x1b[0m").replace("not ", "\x1b[Knot ").encode(),
    "typography": ERROR.replace("`", "\u2018").replace("'", "\u2019").replace("not ", "not\u00a0").encode(),
    "html": ERROR.replace("'", "&#39;").replace('"', "&quot;").encode(),
    "html, by name": ERROR.replace("'", "&apos;").replace("`", "&grave;").replace(" ", "&nbsp;").encode(),
    "html, twice": html.escape(html.escape(ERROR)).encode(),
    "html with tags": ERROR.replace("\n", "<br>").replace("not", '<span class="red">not</span>').encode(),
    "wrapped html": html.escape(wrapped(ERROR, 60)).replace("\n", "<br>\n").encode(),
    "json for each line": "\n".join(json.dumps({"log": line}) for line in ERROR.splitlines()).encode(),
    "json with slashes": json.dumps(ERROR).replace("/", "\\/").replace("'", "\\u0027").encode(),
    "json in json": json.dumps({"message": json.dumps({"log": ERROR})}).encode(),
    "json with colour": json.dumps(ERROR.replace("not ", "\x1b[Knot ").replace("\n", "\r\n")).encode(),
    "repr of bytes": repr(ERROR.replace("'", "\u2019").encode()).encode(),
    "wrapped in a mail": textwrap.indent(wrapped(ERROR, 70), "> ").encode(),
    "json": json.dumps({"log": ERROR}).encode(),
    "fence": f"```text\n{ERROR}```".encode(),
    "gzip": gzip.compress(ERROR.encode()),
    "gzip of utf-16": gzip.compress(ERROR.encode("utf-16")),
    "gzip cut short": gzip.compress(ERROR.encode())[:-6],
    "bzip2": bz2.compress(ERROR.encode()),
    **{f"bzip2 -{level}": bz2.compress(ERROR.encode(), level) for level in range(1, 9)},
    "gzip in two parts": gzip.compress(ERROR[:150].encode(), 1) + gzip.compress(ERROR[150:].encode(), 0),
    "lzma": lzma.compress(ERROR.encode(), lzma.FORMAT_ALONE),
    "xz": lzma.compress(ERROR.encode()),
    **{prefix: "".join(prefix + line for line in ERROR.splitlines(True)).encode() for prefix in PREFIXES},
}


def explained(data):
    return explain_stream(io.BytesIO(data), "log")


def answers(report):
    return [(finding.rule, finding.summary, [fix.commands for fix in finding.fixes]) for finding in report.findings]


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_answer(form):
    assert answers(explained(SAVED[form])) == answers(mkldoctor.explain(ERROR)) != []


def summaries(text):
    return [(finding.rule, finding.summary) for finding in findings_in(text)]


@pytest.mark.parametrize("width", [40, 72, 80])
def test_every_error_may_be_wrapped_between_words(width):
    for text in (text for text, rule, _ in CASES if rule != "only-a-notice"):
        assert summaries(wrapped(text, width)) == summaries(text), text


def test_a_wrapped_link_line_is_read_whole():
    libraries = "-L/opt/intel/oneapi/mkl/latest/lib -lmkl_intel_lp64 -lmkl_intel_thread -lmkl_core -lpthread -lm"
    log = f"gcc main.o kernel.o -o app {libraries}\nlibmkl_intel_thread.so: undefined reference to `__kmpc_fork_call'"
    assert answers(mkldoctor.explain(wrapped(log, 72))) == answers(mkldoctor.explain(log))
    assert mkldoctor.explain(log).findings[0].rule == "threading-layer-unpaired"


def test_what_fold_wraps_is_joined(sandbox):
    folded = sandbox.run("fold", "-s", "-w", "72", stdin=ERROR).stdout
    assert summaries(folded) == summaries(ERROR) != []


@pytest.mark.parametrize("after", ["exit code 1", "(base) me@node:~$ ls", "No package 'mkl-sdl' found"])
def test_lines_that_were_not_wrapped_stay_apart(after):
    for text, _, _ in CASES:
        assert summaries(f"{text}\n{after}") == summaries(f"{text}\n\n{after}"), text


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1", "utf-16"])
def test_a_translated_message(encoding):
    german = "ImportError: libmkl_rt.so.2: Kann die Shared-Object-Datei nicht \xf6ffnen"
    english = "ImportError: libmkl_rt.so.2: cannot open shared object file"
    assert answers(explained(german.encode(encoding))) == answers(explained(english.encode())) != []


def test_what_only_looks_escaped_stays():
    lines = ['cc -DNAME=\\"x\\" a.c', "https://example.org/?a&copy=1", "std::pair<a, b> <p>", '{"log": "a\\nb"}']
    assert list(lines_of(["\n\n".join(lines)], LogSkimmer(CueIndex([]))))[:3] == lines[:3]


def test_text_a_file_and_standard_input_agree(sandbox):
    sandbox.write("ci.log", ERROR)
    reports = [sandbox.report("explain", *words, stdin=ERROR) for words in ([ERROR], ["ci.log"], ["-"], [])]
    assert all(report == reports[0] for report in reports)
    assert (reports[0]["exit"], reports[0]["status"], reports[0]["answered"]) == (0, "error", True)


def test_words_need_no_quotes_and_may_start_with_a_dash(sandbox):
    assert sandbox.report("explain", "Illegal", "instruction")["findings"][0]["rule"] == "illegal-instruction"
    assert sandbox.report("explain", "-- the run ended: Illegal instruction")["answered"]
    assert sandbox.report("explain", "-lmkl_intel_thread")["record"]["name"] == "libmkl_intel_thread"
    assert sandbox.doctor("explain", "--formt", "json").returncode == 2


def test_a_name_may_come_through_a_pipe():
    assert explained(b"`cblas_sgemm'\n").details["record"].name == "cblas_sgemm"


def test_unknown_text_exits_with_one(sandbox):
    done = sandbox.doctor("explain", "-", stdin="all 12 tests passed\n")
    assert (done.returncode, done.stdout.startswith("Not recognised")) == (1, True)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "no such file"),
        (b"\x7fELF\2\1", "mkldoctor check"),
        (b"\x1f\x8bjunkjunkjunk", "damaged gzip"),
        (bytes(99), "not text"),
        (gzip.compress(gzip.compress(b"twice", mtime=0), mtime=0), "compressed"),
        (b"\x28\xb5\x2f\xfd\4", "unpack it first"),
    ],
)
def test_a_bad_file_is_named_with_the_reason(sandbox, content, reason):
    if content:
        sandbox.write("build.log", content)
    report = sandbox.report("explain", "build.log")
    assert report["exit"] == 3
    assert reason in report["unknown"][0]["reason"]


def test_the_api_takes_a_path(tmp_path):
    (tmp_path / "log").write_text(ERROR)
    assert answers(mkldoctor.explain(tmp_path / "log")) == answers(mkldoctor.explain(ERROR))
    with pytest.raises(mkldoctor.InputError, match="directory"):
        mkldoctor.explain(tmp_path)


def test_a_long_log_takes_no_more_memory_than_a_few_blocks(tmp_path):
    with open(tmp_path / "log", "w") as log:
        log.writelines(f"step {number} took a while, {'unremarkably, ' * 30}\n" for number in range(60_000))
        log.write(ERROR)
    expected = answers(mkldoctor.explain(ERROR))
    tracemalloc.start()
    report = mkldoctor.explain(tmp_path / "log")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answers(report) == expected
    assert peak < 24 * BLOCK < (tmp_path / "log").stat().st_size


def test_every_wording_passes_the_sieve_that_long_logs_go_through():
    for text, _, _ in CASES:
        assert findings_in(LogSkimmer(LogReader().index).kept(text))[0].summary == findings_in(text)[0].summary, text


def test_the_sieve_keeps_a_traceback_that_began_in_the_block_before():
    skimmer = LogSkimmer(LogReader().index)
    traceback, _, error = ERROR.partition("ImportError")
    assert skimmer.kept("nothing to see\n" * 2000 + traceback) == ""
    assert traceback in skimmer.kept(error)


def test_a_verbose_log_is_counted_to_its_end():
    line = "MKL_VERBOSE DGEMM(N,N,8,8,8,0x1,0x2,8,0x3,8,0x4,0x5,8) 1.00ms CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:2\n"
    (usage,) = mkldoctor.explain(line * 25_000).details["usage"]
    assert usage.calls == 25_000


@pytest.mark.parametrize("at", [LONGEST_LINE - 10, BLOCK - 10, 2 * BLOCK - 10])
def test_an_error_is_found_anywhere_in_one_huge_line(at):
    report = explained(b"x " * (at // 2) + b"OMP: Error #15: " + b"y" * BLOCK)
    assert [finding.rule for finding in report.findings] == ["openmp-duplicate"]
    assert max(map(len, report.findings[0].evidence)) < 1000


def test_lines_made_to_be_slow_are_read():
    generator = random.Random(1)
    fillers = ["a", "/", " ", "'", "(", "/a", ": ", "1% ", "mkl_", "lib.so"]
    cues = sorted(LogReader().index.cues)
    sample = generator.sample(cues, min(len(cues), FUZZ_EXAMPLES // 2))
    lines = [f"{generator.choice(fillers) * 2000}{cue}{generator.choice(fillers) * 2000}" for cue in sample]
    assert findings_in("\n".join([*lines, "OMP: Error #15"]))[0].severity == "error"


def test_errors_beyond_the_limit_are_counted():
    report = mkldoctor.explain("\n".join(text for text, _, _ in CASES))
    assert len(report.findings) <= 3 * MAX_ERRORS
    assert "more errors not shown" in report.unknown[0].reason


@settings(max_examples=300)
@given(st.sampled_from(CASES), st.integers(0, 200), st.integers(0, 30), st.text(max_size=6))
def test_a_mangled_message_never_raises(case, at, cut, inserted):
    text = case[0][:at] + inserted + case[0][at + cut :]
    assert all(finding.summary for finding in findings_in(text))


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_a_log_that_is_cut_short_says_so(compress):
    filler = "".join(f"step {number * 7919 % 10007}\n" for number in range(5000))
    report = explained(compress((ERROR + filler).encode())[:-200])
    assert report.findings
    assert "cut short" in report.unknown[0].reason
    with pytest.raises(InputError, match="cut short"):
        explained(compress((filler + ERROR).encode())[:-300])


@pytest.mark.parametrize("path", [r"C:\new\numpy\x64\a.dll", r"~\anaconda3\lib\site-packages\numba\tbb.pyd"])
def test_a_windows_path_holds_no_escapes(path):
    assert unescaped(f"cannot load {path}") == f"cannot load {path}"
    assert unescaped(json.dumps(f"first\ncannot load {path}")) == f'"first\ncannot load {path}"'


@given(st.lists(st.text("abc :1", min_size=1, max_size=7), max_size=20), st.text("abc :1\u00e9", max_size=60))
def test_the_index_finds_the_cues_that_a_search_finds(cues, line):
    index = CueIndex(cues)
    for text in (line, line + " " * 30_000, line):  # it files the cues once it has searched enough
        assert index.found_in(text) == {cue for cue in cues if cue in text}

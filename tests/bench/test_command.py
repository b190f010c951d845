import os
import pty
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.bench.blas import SMALL, blas, timed


def test_compare_runs_everyone_again_with_the_variable(sandbox):
    report = sandbox.report("bench", *SMALL, "--compare", "FLAVOUR=other", blas(sandbox, "libone.so"))
    plain, compared = sorted(report["races"][0]["timings"], key=lambda timing: timing["compared"])
    assert [contestant["variables"] for contestant in report["contestants"]] == [{}, {"FLAVOUR": "other"}]
    assert plain["ratio"] is None
    assert compared["ratio"] == pytest.approx(compared["seconds"] / plain["seconds"])


def test_a_fault_under_the_compared_variable_is_blamed_on_it(sandbox):
    library = blas(sandbox, "libone.so", after='if (getenv("FLAVOUR")) c[0] += 100')
    report = sandbox.report("bench", *SMALL, "--compare", "FLAVOUR=a b", library)
    assert report["findings"][0]["summary"].startswith("libone.so with FLAVOUR='a b' computes a wrong product")
    assert [timing["compared"] for timing in report["races"][0]["timings"]] == [False]


def test_a_fault_with_and_without_the_variable_is_one_finding(sandbox):
    library = blas(sandbox, "libone.so", after="c[0] += 100")
    finding = sandbox.finding("bench-wrong-product", "bench", *SMALL, "--compare", "FLAVOUR=other", library)
    assert "FLAVOUR" not in finding["summary"]


def test_a_preload_that_the_loader_ignores_is_not_compared(sandbox):
    report = sandbox.report(
        "bench", *SMALL, "--compare", "LD_PRELOAD=/nowhere/libmkl_rt.so", blas(sandbox, "libone.so")
    )
    assert (report["exit"], report["unknown"][0]["subject"]) == (3, "/nowhere/libmkl_rt.so")
    assert "races" not in report


def test_threads_outrank_the_shell_and_nothing_is_timed_in_verbose_mode(sandbox):
    sandbox.variables |= {"MKL_NUM_THREADS": "7", "MKL_VERBOSE": "1"}
    threads = 'int MKL_Get_Max_Threads(void) { return atoi(getenv("MKL_NUM_THREADS") ?: getenv("OMP_NUM_THREADS")); }'
    library = blas(sandbox, "libmkl_rt.so", source=threads, after='if (getenv("MKL_VERBOSE")) c[0] += 100')
    report = sandbox.report("bench", *SMALL, "--threads", "3", library)
    assert (report["status"], report["contestants"][0]["threads"]) == ("healthy", 3)


def test_contestants_take_turns_and_are_stopped_in_between(sandbox):
    """Each has a thread that never rests, as OpenMP's do, and that writes its letter."""
    log = sandbox.write("turns", "")
    chatter = """#include <fcntl.h>
        #include <pthread.h>
        static void *chat(void *_) { for (int f = open("%s", O_WRONLY | O_APPEND);; usleep(100)) write(f, "%s", 1); }
        __attribute__((constructor)) static void start(void) { pthread_t t; pthread_create(&t, 0, chat, 0); }"""
    libraries = [
        blas(sandbox, f"lib{name}.so", source="\n" + chatter % (log, name), flags=["-pthread"]) for name in "ab"
    ]
    samples = sum(
        len(timing["samples"]) for timing in sandbox.report("bench", *SMALL, *libraries)["races"][0]["timings"]
    )
    turns = len(re.findall("a+|b+", log.read_text()))
    assert samples // 4 < turns < 3 * samples + 20


@pytest.mark.parametrize("shape", ["4,512", "0,1,1", "a,b,c", "1,2,3,4", "-1,2,3", ""])
def test_a_bad_shape_is_wrong_usage(sandbox, shape):
    done = sandbox.doctor("bench", f"--shape={shape}")
    assert (done.returncode, "three sizes" in done.stderr) == (2, True)


def test_what_cannot_be_timed_is_named_and_the_rest_go_on(sandbox):
    sandbox.venv()
    sandbox.write("empty/notes.txt", "text")
    sandbox.library("libnothing.so")
    blas(sandbox, "libmkl_intel_lp64.so")
    sandbox.write("libcut.so", (sandbox.folder / "libmkl_intel_lp64.so").read_bytes()[:700])
    refused = {
        "./absent.so": "no such file",
        "./libcut.so": "cut short",
        "empty": "there is no",
        "empty/notes.txt": "",
        "libnothing.so": "no sgemm",
        "libmkl_intel_lp64.so": "name libmkl_rt",
        "torch": "not installed",
        "pytorch": "neither a file nor",
    }
    report = sandbox.report("bench", *SMALL, "--shape", "999999999x999999999x9", *refused, blas(sandbox, "libone.so"))
    assert (report["exit"], timed(report)) == (3, ["libone.so"])
    for gap, reason in zip(report["unknown"], ["GB", *refused.values()], strict=True):
        assert reason in gap["reason"]


def test_only_a_terminal_gets_a_progress_bar(sandbox):
    arguments = ["bench", *SMALL, blas(sandbox, "libone.so")]
    piped = sandbox.doctor(*arguments)
    assert (piped.stderr, "\x1b" in piped.stdout) == ("", False)
    assert re.search(r"libone\.so sgemm +[\d.]+ (.s|s) +(±|\+-)\d+% +[█#]+", piped.stdout)
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "mkldoctor", *arguments], b""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=sandbox.variables), suppress(OSError):
        os.close(theirs)
        while more := os.read(ours, 4096):
            shown += more
    os.close(ours)
    assert b"%  timing (3, 29, 17)" in shown


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_child_and_no_file_outlives_it(sandbox, how):
    pids, scratch = sandbox.write("pids", ""), sandbox.write("tmp/kept", "").parent
    note = f'FILE *log = fopen("{pids}", "a"); fprintf(log, "%d\\n", getpid()); fclose(log);'
    stopped = blas(sandbox, "libstopped.so", before=f"if (m == 1) {{ {note} }}")
    hanging = blas(sandbox, "libhanging.so", before=f"{note} pause()")
    command = [sys.executable, "-m", "mkldoctor", "bench", *SMALL, stopped, hanging]
    with subprocess.Popen(command, env=sandbox.variables | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE) as doctor:
        wait_until(lambda: len(set(pids.read_text().split())) == 2)
        doctor.send_signal(how)
        assert doctor.communicate()[1] == b""
    assert doctor.returncode == (130 if how == signal.SIGINT else -how)
    wait_until(lambda: not any(map(is_alive, pids.read_text().split())))
    assert [path.name for path in scratch.iterdir()] == ["kept"]


def is_alive(pid):
    with suppress(OSError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

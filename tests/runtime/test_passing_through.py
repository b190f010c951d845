import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.runtime.mini_onednn import calls, program
from tests.sandbox import text_of

RUN = [sys.executable, "-m", "mkldoctor", "run"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] not in "ZX"


def read_until(descriptor, end):
    seen = b""
    while end not in seen:
        chunk = os.read(descriptor, 1000)
        assert chunk, seen
        seen += chunk
    return seen


def test_input_and_output_pass_and_verbose_lines_do_not(sandbox):
    program(sandbox, "eltwise")
    done = sandbox.doctor("run", "--", "sh", "-c", "printf 'one '; ./app; cat; echo three >&2", stdin="two\n")
    assert done.stdout.startswith("one two\n\noneDNN 2.4.4")
    assert (done.stderr, done.returncode) == ("three\n", 0)
    assert "dnnl_verbose" not in done.stdout


def test_verbose_lines_stay_if_the_user_asked_for_them(sandbox):
    program(sandbox, "eltwise")
    sandbox.variables["DNNL_VERBOSE"] = "1"
    assert "dnnl_verbose,exec" in sandbox.doctor("run", "./app").stdout


def test_json_has_standard_output_to_itself_and_children_count(sandbox):
    program(sandbox, "eltwise", "pooling_v2")
    sandbox.variables["DNNL_VERBOSE"] = "0"
    line = "echo mine; ./app & (./app) & wait"
    done = sandbox.doctor("run", "--format", "json", "--expect", "onednn:pooling", "sh", "-c", line)
    assert calls(json.loads(done.stdout)) == {"eltwise": 2, "pooling_v2": 2}
    assert (done.stderr, done.returncode) == ("mine\n", 0)


def test_a_terminal_stays_a_terminal_and_a_prompt_is_not_held_back(sandbox):
    ours, theirs = os.openpty()
    script = "import sys; print(sys.stdout.isatty(), 'go on', end='', flush=True); input()"  # `on` may start a record
    with subprocess.Popen([*RUN, sys.executable, "-c", script], stdin=theirs, stdout=theirs, stderr=theirs) as child:
        assert read_until(ours, b"go on") == b"True go on"
        os.write(ours, b"\n")
        read_until(ours, b"No problems")
    os.close(ours), os.close(theirs)
    assert child.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_leaves_no_child(sandbox, number):
    program(sandbox, "eltwise")
    line = "trap 'echo caught; exit 1' INT TERM; ./app; sleep 600 & echo $!; wait"
    with subprocess.Popen(
        [*RUN, "sh", "-c", line], stdout=subprocess.PIPE, cwd=sandbox.folder,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:  # fmt: skip
        grandchild = int(child.stdout.readline())
        child.send_signal(number)
        output = child.stdout.read().decode()
    assert output.startswith("caught\n")
    assert "eltwise" in output
    assert child.returncode == 128 + number
    deadline = time.monotonic() + 30  # SIGKILL takes effect when the process is next scheduled
    while is_running(grandchild):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_command_that_shuts_down_in_order_is_judged_as_usual(sandbox):
    program(sandbox, "eltwise")
    line = "trap 'exit 0' TERM; ./app; kill $PPID; while :; do sleep 0.1; done"
    assert sandbox.report("run", "--expect", "onednn", "sh", "-c", line)["exit"] == 0
    assert sandbox.report("run", "--expect", "mkl", "sh", "-c", line)["exit"] == 1


def test_a_process_left_behind_is_not_waited_for(sandbox):
    report = sandbox.report("run", "sh", "-c", "sleep 600 & echo $! > pid")
    os.kill(int((sandbox.folder / "pid").read_text()), signal.SIGKILL)
    assert "left a process running" in text_of(report["unknown"])
    assert report["exit"] == 0


def test_a_reader_that_leaves_ends_the_command(sandbox):
    done = sandbox.shell(f"{' '.join(RUN)} yes | head -1")
    assert (done.stdout, done.stderr) == ("y\n", "")


def test_a_failure_is_an_error_and_no_expectation_is_judged(sandbox):
    finding = sandbox.finding(
        "command-failed", "run", "--expect", "mkl", "sh", "-c", "echo bad luck >&2; kill -KILL $$"
    )
    assert "signal 9" in finding["summary"]
    assert "bad luck" in finding["evidence"]


def test_a_known_message_is_explained(sandbox):
    program(sandbox, "eltwise")
    (sandbox.folder / "lib").rename(sandbox.folder / "moved")
    (finding,) = sandbox.problems("run", "./app")
    assert "libdnnl.so.2" in finding["summary"]
    sandbox.assert_cures(finding, "./app")


def test_bad_input(sandbox):
    sandbox.write("data", "not a program")
    assert sandbox.doctor("run").returncode == 2
    assert sandbox.doctor("run", "--expect", "blas", "true").returncode == 2
    assert sandbox.doctor("run", "--expect", "mkl:", "true").returncode == 2
    assert sandbox.report("run", "no-such-program")["exit"] == 3
    assert "permission denied" in text_of(sandbox.report("run", "./data"))
    sandbox.variables["VIRTUAL_ENV"] = "/no/such/environment"
    assert sandbox.report("run", "true")["exit"] == 0

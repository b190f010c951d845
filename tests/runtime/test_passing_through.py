import json
import os
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from mkldoctor.formats.verbose import VERBOSE_VARIABLES
from mkldoctor.runtime.kernel_stats import KernelStats
from mkldoctor.runtime.verbose_filter import VerboseFilter
from tests.runtime.mini_onednn import calls, framework, program
from tests.sandbox import text_of

RUN = [sys.executable, "-m", "mkldoctor", "run"]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] not in "ZX"


def assert_ends(pid):
    deadline = time.monotonic() + 30  # SIGKILL takes effect when the process is next scheduled
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.01)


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
    assert_ends(grandchild)


@pytest.mark.parametrize(
    "script",
    [
        "tty.setcbreak(1); os.write(1, b'ready'); key = os.read(0, 1)",  # as curses does
        "tty.setcbreak(2); os.write(1, b'ready'); key = os.read(2, 1)",  # as less and more do
    ],
)
def test_a_single_key_reaches_a_terminal_program(script):
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    command = [sys.executable, "-c", f"import os, tty; {script}; print('got', key, flush=True); input()"]
    with subprocess.Popen([*RUN, *command], stdin=theirs, stdout=theirs, stderr=theirs) as child:
        read_until(ours, b"ready")
        os.write(ours, b"q")
        read_until(ours, b"got b'q'")
        child.terminate()
        read_until(ours, b"SIGTERM")
    assert termios.tcgetattr(theirs) == modes
    os.close(ours), os.close(theirs)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(send):
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        print(flush=True)
        signal.sigwait({signal.SIGTERM})
        print("twice" if signal.sigtimedwait({signal.SIGTERM}, 0.7) else "once")
    """
    with subprocess.Popen(
        [*RUN, sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True
    ) as child:
        child.stdout.readline()
        send(child.pid, signal.SIGTERM)
        assert child.stdout.read().startswith(b"once\n")


def test_a_signal_is_obeyed_although_nobody_reads():
    with subprocess.Popen([*RUN, "yes"], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.terminate()
        assert child.wait(60) == 128 + signal.SIGTERM


def test_a_slow_reader_loses_nothing(sandbox):
    done = sandbox.shell(f"{' '.join(RUN)} head -c 150000 /dev/zero | (sleep 3; tr -dc '\\0' | wc -c)")
    assert done.stdout == "150000\n"


def test_the_timeout_ends_the_whole_job(sandbox):
    report = sandbox.report("run", "--timeout", "1", "sh", "-c", "trap '' TERM; sleep 600 & echo $! > pid; wait")
    assert report["exit"] == 1
    assert_ends(int((sandbox.folder / "pid").read_text()))


def test_no_variable_is_added_but_the_verbose_ones(sandbox):
    sandbox.variables = {
        name: value for name, value in sandbox.variables.items() if not name.startswith(("LC_", "LANG"))
    }

    def added(*options):
        listing = sandbox.doctor("run", "--format", "json", *options, "env", "-0").stderr
        return {entry.partition("=")[0] for entry in listing.split("\0") if entry} - sandbox.variables.keys()

    assert added() == {*VERBOSE_VARIABLES, "MKL_VERBOSE_OUTPUT_FILE"}
    assert added("--no-kernels") == set()


@pytest.mark.parametrize(
    "line",
    [
        "tip: grep for onednn_verbose, then sum the times",
        "+ grep dnnl_verbose,exec,cpu log.txt",
        "MKL_VERBOSE note: see MKL_VERBOSE output(s)",
    ],
)
def test_a_line_that_mentions_verbose_mode_is_the_programs_own(line):
    stats = KernelStats()
    assert VerboseFilter(stats).filter(f"{line}\n".encode()) == f"{line}\n".encode()
    assert stats.usage() == []


def test_onednn_keeps_out_of_captured_output_unless_it_is_expected(sandbox):
    framework(sandbox, "torch", "2.5.0")
    sandbox.write("net.py", "import time, torch\ntime.sleep(0.7)\ntorch.compute()\n")
    job = ("sh", "-c", 'test -z "$(python net.py)"')
    report = sandbox.report("run", *job)
    assert (report["exit"], "goes to a pipe" in text_of(report["unknown"])) == (0, True)
    report = sandbox.report("run", "--expect", "onednn", *job)
    assert (report["exit"], report["findings"]) == (3, [])
    assert "--no-kernels" in text_of(report["unknown"])


def test_a_job_without_onednn_hears_nothing_of_it(sandbox):
    assert [finding["key"] for finding in sandbox.report("run", "true")["findings"]] == ["built-without:mkl"]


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
    assert sandbox.doctor("run", "--expect", "mkl", "--no-kernels", "true").returncode == 2
    assert sandbox.doctor("run", "--timeout", "0", "true").returncode == 2
    assert sandbox.report("run", "no-such-program")["exit"] == 3
    assert "permission denied" in text_of(sandbox.report("run", "./data"))
    sandbox.variables["VIRTUAL_ENV"] = "/no/such/environment"
    assert sandbox.report("run", "true")["exit"] == 0

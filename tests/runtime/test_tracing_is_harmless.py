import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from mkldoctor.runtime.stacks.process_state import thread_status
from mkldoctor.runtime.tracing.tracer import tracing
from tests.runtime.c_programs import build, only_x86_64

pytestmark = only_x86_64
NOBODY = 65534


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build("healthy", tmp_path_factory.mktemp("healthy"))


def traced(*command):
    """Its exit status, and the programs that the tracer let go."""
    with tracing(command[0]) as tracer:
        status = subprocess.run(command, preexec_fn=tracer.admit).returncode
        trace = tracer.finish()
    assert trace.crashes == ()
    return status, [note.program for note in trace.untraced]


def test_the_command_is_traced():
    assert traced("grep", "-q", "TracerPid:.[1-9]", "/proc/self/status") == (0, [])


@pytest.mark.parametrize(
    "case",
    [
        "signals_once",
        "epoll_undisturbed",
        "sigtimedwait_undisturbed",
        "epoll_interrupted_by_handler",
        "job_control",
        "exec_from_thread",
    ],
)
def test_signals_and_waits_are_as_they_are_alone(app, case):
    assert subprocess.run([app, case]).returncode == 0
    assert traced(app, case)[0] == 0


@pytest.mark.parametrize("flags", [["-fsanitize=address"], ["-fsanitize=address", "-static-libasan"]])
def test_a_sanitizer_is_left_alone(sandbox, flags):
    try:
        program = sandbox.program("checked", flags=flags)
    except subprocess.CalledProcessError:
        pytest.skip("gcc has no AddressSanitizer")
    assert traced("sh", "-c", f"{program}; exit $?") == (0, ["checked"])


def test_a_debugger_can_trace_its_child(sandbox):
    source = "#include <sys/ptrace.h>\nint main(void) { return ptrace(PTRACE_TRACEME, 0, 0, 0) != 0; }"
    assert traced("sh", "-c", f"{sandbox.compile('debugger', source)}; exit $?") == (0, ["debugger"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a program for another user")
def test_a_set_user_id_program_keeps_its_privileges(app):
    """The program belongs to one unprivileged user, and another runs it."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        if os.statvfs(folder).f_flag & os.ST_NOSUID:
            pytest.skip("set-user-ID does not count here")
        program = shutil.copy(app, folder)
        os.chown(program, NOBODY - 1, NOBODY - 1)
        os.chmod(program, 0o4755)
        script = f"""
import ctypes, os
from tests.runtime.test_tracing_is_harmless import traced
os.setuid({NOBODY})
ctypes.CDLL(None).prctl(4, 1)  # PR_SET_DUMPABLE, as it is for a user's own process
print(traced("/bin/sh", "-c", "{program} is_privileged; exit $?"), traced("{program}", "is_privileged")[0])"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "(0, ['healthy']) 0\n", done.stderr


def test_a_daemon_outlives_the_command_untraced(sandbox):
    assert traced("sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $! > pid") == (0, [])
    pid = int(Path("pid").read_text())
    try:
        time.sleep(0.05)
        status = thread_status(pid)
        assert (status["TracerPid"], status["State"][0] in "RS") == ("0", True)
    finally:
        os.kill(pid, signal.SIGKILL)


def test_the_job_goes_on_if_the_tracer_is_killed():
    with tracing("sh") as tracer:
        command = ["sh", "-c", f"kill -KILL {tracer.pid}; sleep 0.05; exit 5"]
        assert subprocess.run(command, preexec_fn=tracer.admit).returncode == 5

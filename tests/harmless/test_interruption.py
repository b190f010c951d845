"""After a signal, in any command, no child and no temporary file is left."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from mkldoctor.cleanup import signals_handled
from tests.bench.blas import SMALL, blas

# Starts a grandchild in a session of its own, says that both are there, and waits.
STALL = """import os, subprocess, sys, time
other = subprocess.Popen(["sleep", "60"], start_new_session=True)
os.chdir(os.environ["TEST_FOLDER"])
open("pids.new", "w").write(f"{os.getpid()} {other.pid}")
os.rename("pids.new", "pids")
time.sleep(60)
"""


def importing(sandbox):
    sandbox.write(sandbox.site / "slow.py", STALL)
    return ["-m", "mkldoctor", "check", "--import", "slow"]


def smoke_testing(sandbox):
    sandbox.write(sandbox.site / "numpy/__init__.py", STALL)
    return ["-m", "mkldoctor", "check", "--smoke"]


def linking(sandbox):
    compiler = sandbox.write("gcc", f"#!{sys.executable}\nimport tempfile\ntempfile.mkstemp()\n{STALL}")
    compiler.chmod(0o755)
    return ["-m", "mkldoctor", "link", "--", compiler, sandbox.write("app.c", "")]


def benchmarking(sandbox):
    stall = 'char line[99]; sprintf(line, "echo %d > pids.new; mv pids.new pids", getpid()); system(line); sleep(60)'
    return ["-m", "mkldoctor", "bench", *SMALL, blas(sandbox, "libopenblas.so.0", before=stall)]


def resolving(sandbox):
    sandbox.write("bin/uv", f"#!{sys.executable}\n{STALL}").chmod(0o755)
    sandbox.variables |= {
        "PATH": f"{sandbox.folder}/bin:{sandbox.variables['PATH']}",
        "UV_INDEX_URL": "file:///nowhere",
    }
    return ["-m", "mkldoctor", "preinstall", "anything"]


def asking_the_compiler(sandbox):
    compiler = sandbox.write("gcc", f"#!{sys.executable}\n{STALL}")
    compiler.chmod(0o755)
    return ["-m", "mkldoctor", "flags", "--compiler", compiler]


def solving(sandbox):
    sandbox.write("bin/micromamba", f"#!{sys.executable}\n{STALL}").chmod(0o755)
    sandbox.variables = {"PATH": f"{sandbox.folder}/bin:/usr/bin:/bin", "HOME": str(sandbox.folder)}
    return ["-m", "mkldoctor", "preinstall", sandbox.write("environment.yml", "dependencies: [mkl]\n")]


def running(sandbox):
    return ["-m", "mkldoctor", "run", "--", sys.executable, "-c", STALL]


def calling_the_api(sandbox):
    importing(sandbox)
    return ["-c", "import mkldoctor; mkldoctor.check(imports=['slow'])"]


def is_alive(pid):
    try:
        return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("case", "number"),
    [
        *((importing, number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)),
        (smoke_testing, signal.SIGHUP),
        (linking, signal.SIGTERM),
        (benchmarking, signal.SIGHUP),
        (resolving, signal.SIGTERM),
        (asking_the_compiler, signal.SIGINT),
        (solving, signal.SIGHUP),
        (running, signal.SIGTERM),
        (calling_the_api, signal.SIGTERM),
    ],
)
def test_nothing_is_left(sandbox, case, number):
    sandbox.venv()
    temporary = sandbox.folder / "tmp"
    temporary.mkdir()
    command = [sys.executable, *case(sandbox)]
    with subprocess.Popen(
        command,
        cwd=sandbox.folder,
        env=sandbox.variables | {"TMPDIR": str(temporary), "TEST_FOLDER": str(sandbox.folder)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as doctor:
        wait_until((sandbox.folder / "pids").exists)
        doctor.send_signal(number)
        assert b"Traceback" not in doctor.communicate()[1]
    assert doctor.returncode == 128 + number
    wait_until(lambda: not any(map(is_alive, (sandbox.folder / "pids").read_text().split())))
    assert os.listdir(temporary) == []


def test_a_signal_waits_until_what_was_acquired_can_be_released(sandbox):
    program = """import os, signal
from mkldoctor.cleanup import owned
def interrupted(word):
    os.kill(os.getpid(), signal.SIGTERM)
    print(word)
    return "released"
with owned(lambda: interrupted("acquired"), interrupted):
    print("used")"""
    done = sandbox.run(sys.executable, "-c", program)
    assert (done.returncode, done.stdout) == (143, "acquired\nreleased\n")


def test_a_second_signal_does_not_cut_the_cleaning_short():
    cleaned = []

    def interrupted_twice():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            cleaned.append(True)

    with pytest.raises(SystemExit), signals_handled():
        interrupted_twice()
    assert cleaned

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from mkldoctor.runtime.proc_files import family_of, process_stat, threads_of
from tests.manual import assert_printed
from tests.runtime.c_programs import build, only_x86_64
from tests.sandbox import text_of

pytestmark = only_x86_64


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return build("hangs", tmp_path_factory.mktemp("hangs"), "-fopenmp")


def test_a_timeout_names_the_hang_and_nothing_else(sandbox, app):
    sandbox.finding("fork-after-openmp", "run", "--timeout", "1", "--", app, "fork_after_openmp")
    sandbox.finding("deadlock", "run", "--timeout", "1", "--", app, "lock_order")


def test_a_pool_that_spins(sandbox, app):
    sandbox.variables["OMP_WAIT_POLICY"] = "active"
    assert "spinning-pool" in text_of(sandbox.problems("run", "--timeout", "1", "--", app, "idle"))


@contextmanager
def running(app, case):
    """From the moment at which all of its threads sleep, or that it starts to compute."""
    variables = os.environ | {"OMP_WAIT_POLICY": "passive"}
    with subprocess.Popen([app, case], stdout=subprocess.PIPE, env=variables, start_new_session=True) as process:
        try:
            process.stdout.readline()
            threads = [(pid, tid) for pid in family_of(process.pid) for tid in threads_of(pid)]
            while case != "slow" and any(process_stat(*thread).is_runnable for thread in threads):
                time.sleep(0.01)
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("case", "rule", "cause"),
    [
        ("fork_after_openmp", "fork-after-openmp", "fork"),
        ("lock_order", "deadlock", "each other's mutexes"),
        ("fork_with_lock_held", "deadlock", "forked while another thread held a mutex"),
        ("barrier_not_reached", "deadlock", "every thread waits inside OpenMP"),
        ("lock_taken_twice", "deadlock", "every thread waits inside OpenMP"),
    ],
)
def test_a_running_process_that_is_stuck(sandbox, app, case, rule, cause):
    with running(app, case) as process:
        assert cause in sandbox.finding(rule, "check", "--pid", str(process.pid))["summary"]


@pytest.mark.parametrize(
    ("case", "state"),
    [("idle", "waiting"), ("slow", "running"), ("fork_before_openmp", "waiting"), ("lock_held_long", "waiting")],
)
def test_one_that_is_idle_or_slow_is_located_and_left_alone(sandbox, app, case, state):
    with running(app, case) as process:
        report = sandbox.report("check", "--pid", str(process.pid))
        assert process.poll() is None
    main = report["threads"][0]
    assert (report["findings"], main["tids"], main["state"]) == ([], [process.pid], state)
    assert "main (hangs)" in main["stack"]


def test_a_team_that_spins_is_deadlocked_only_if_its_barrier_never_opens(sandbox, app):
    sandbox.variables["OMP_WAIT_POLICY"] = "active"
    sandbox.finding("command-failed", "run", "--timeout", "1", "--", app, "tiny_regions")
    sandbox.finding("deadlock", "run", "--timeout", "1", "--", app, "barrier_not_reached")


def test_the_manuals_example(sandbox, app):
    with running(app, "fork_after_openmp") as process:
        output = sandbox.doctor("check", "--pid", str(process.pid)).stdout
    output = re.sub(r"process \d+", "process 4243", output.replace(str(process.pid), "MAIN")).replace("MAIN", "4242")
    output = re.sub(r"libgomp[\d.so]+\+0x\w+", "libgomp.so.1.0.0+0x2039d", output)
    assert_printed("crashes.md", 0, output.replace("(hangs)", "(app)"))

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.load.mini_mkl import OPENMP
from tests.sandbox import text_of


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("import os; os.abort()", "signal 6"),
        ("raise ValueError('no licence')", "no licence"),
        ("import time; time.sleep(600)", "did not finish"),
    ],
)
def test_import_failed(sandbox, source, outcome):
    sandbox.venv()
    sandbox.write(sandbox.site / "moody.py", source)
    limit = "1" if "sleep" in source else "60"
    assert outcome in text_of(sandbox.finding("import-failed", "check", "--import", "moody", "--timeout", limit))


def test_a_refusal_that_the_import_survives_is_quiet(sandbox):
    sandbox.venv()
    source = "import ctypes\ntry:\n    ctypes.CDLL('libmkl_rt.so.9')\nexcept OSError:\n    print('no MKL')"
    sandbox.write(sandbox.site / "tolerant.py", source)
    assert sandbox.report("check", "--import", "tolerant")["findings"] == []


def test_a_refusal_that_ends_the_import_is_diagnosed(sandbox):
    sandbox.venv()
    sandbox.library("sdk/libdnnl.so.3")
    sandbox.write(sandbox.site / "strict.py", "import ctypes\nctypes.CDLL('libdnnl.so.3')")
    sandbox.assert_cures(
        sandbox.finding("library-off-path", "check", "--import", "strict"), "python -c 'import strict'"
    )


def test_a_module_that_is_not_installed_is_unknown(sandbox):
    sandbox.venv()
    report = sandbox.report("check", "--import", "absent")
    assert (report["exit"], report["unknown"][0]["subject"]) == (3, "absent")


def test_ctrl_c_leaves_no_child(sandbox):
    sandbox.venv()
    sandbox.write(
        sandbox.site / "slow.py",
        "import os, time\nopen('pid.new', 'w').write(str(os.getpid()))\nos.rename('pid.new', 'pid')\ntime.sleep(600)",
    )
    command = [sys.executable, "-m", "mkldoctor", "check", "--import", "slow"]
    with subprocess.Popen(command, cwd=sandbox.folder, env=sandbox.variables, stderr=subprocess.PIPE) as doctor:
        while not (sandbox.folder / "pid").exists() and doctor.poll() is None:
            time.sleep(0.05)
        doctor.send_signal(signal.SIGINT)
        assert (doctor.wait(), doctor.stderr.read()) == (130, b"")
    assert not Path("/proc", (sandbox.folder / "pid").read_text()).exists()


@contextmanager
def running(sandbox, *libraries):
    source = '#include <stdio.h>\nint wait_here(void) { puts("up"); fflush(stdout); return getchar(); }\n'
    program = sandbox.program("app", ["wait_here"], source=source, links=libraries, runpath=str(libraries[0].parent))
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=sandbox.variables) as process:
        process.stdout.readline()
        yield str(process.pid)


def test_stale_process(sandbox):
    library = sandbox.library("lib/libdnnl.so.3")
    with running(sandbox, library) as pid:
        report = sandbox.report("check", "--pid", pid)
        assert (report["findings"], report["libraries"][0]["path"]) == ([], str(library))
        library.unlink()
        assert "was deleted" in text_of(sandbox.finding("stale-process", "check", "--pid", pid))
        sandbox.library(library)
        assert "was replaced" in text_of(sandbox.finding("stale-process", "check", "--pid", pid))


def test_a_process_is_judged_by_its_own_maps_and_variables(sandbox):
    runtimes = [sandbox.library(f"lib/{name}", OPENMP) for name in ("libiomp5.so", "libomp.so")]
    sandbox.variables["KMP_DUPLICATE_LIB_OK"] = "TRUE"
    with running(sandbox, *runtimes) as pid:
        del sandbox.variables["KMP_DUPLICATE_LIB_OK"]
        rules = [finding["rule"] for finding in sandbox.problems("check", "--pid", pid)]
    assert rules == ["duplicate-openmp-allowed"]  # the first runtime answers for both


def test_a_process_is_also_put_through_the_model(sandbox, mkl):
    gnu = sandbox.library(mkl.folder / "libgomp.so.1", ["omp_get_thread_num"])
    with running(sandbox, gnu, mkl.openmp, *mkl.layers("intel_lp64", "intel_thread", "core")) as pid:
        sandbox.finding("threading-layer", "check", "--pid", pid)


def test_two_runtimes_that_a_process_opened_privately(sandbox):
    paths = [str(sandbox.library(name, OPENMP)) for name in ("libiomp5.so", "libomp.so")]
    script = f"import ctypes\nkept = [ctypes.CDLL(path) for path in {paths}]\nprint(flush=True)\ninput()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        sandbox.finding("openmp-duplicate", "check", "--pid", str(process.pid))
        process.communicate(b"\n")


def test_a_process_that_is_not_there(sandbox):
    report = sandbox.report("check", "--pid", str(os.getpid() + 2**30))
    assert (report["exit"], report["unknown"][0]["reason"]) == (3, "not running")


def test_a_message_that_only_the_real_import_shows_is_explained(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "avx.py", "import os, signal\nos.kill(os.getpid(), signal.SIGILL)")
    assert sandbox.problems("check", "--import", "avx")[0]["rule"] == "illegal-instruction"


def test_a_package_that_lists_its_folder_and_finds_no_library(sandbox):
    sandbox.venv()
    library = sandbox.library(sandbox.site / "blas/lib/libopenblas.so")
    sandbox.write(sandbox.site / "blas/__init__.py", "import os\nos.listdir(__path__[0] + '/lib')[0]")
    sandbox.record("blas", "1.0", [library])
    library.unlink()
    assert str(library) in sandbox.finding("deleted-library", "check", "--import", "blas")["summary"]

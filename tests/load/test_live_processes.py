import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.load.little_mkl import OPENMP
from tests.workshop import words


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("import os; os.abort()", "signal 6"),
        ("raise ValueError('no licence')", "no licence"),
        ("import time; time.sleep(600)", "did not finish"),
    ],
)
def test_import_failed(shop, source, outcome):
    shop.venv()
    shop.write(shop.site / "moody.py", source)
    limit = "1" if "sleep" in source else "60"
    assert outcome in words(shop.finding("import-failed", "check", "--import", "moody", "--timeout", limit))


def test_a_refusal_that_the_import_survives_is_quiet(shop):
    shop.venv()
    source = "import ctypes\ntry:\n    ctypes.CDLL('libmkl_rt.so.9')\nexcept OSError:\n    print('no MKL')"
    shop.write(shop.site / "tolerant.py", source)
    assert shop.report("check", "--import", "tolerant")["findings"] == []


def test_a_refusal_that_ends_the_import_is_diagnosed(shop):
    shop.venv()
    shop.library("sdk/libdnnl.so.3")
    shop.write(shop.site / "strict.py", "import ctypes\nctypes.CDLL('libdnnl.so.3')")
    shop.assert_cures(shop.finding("library-off-path", "check", "--import", "strict"), "python -c 'import strict'")


def test_a_module_that_is_not_installed_is_unknown(shop):
    shop.venv()
    report = shop.report("check", "--import", "absent")
    assert (report["exit"], report["unknown"][0]["subject"]) == (3, "absent")


def test_ctrl_c_leaves_no_child(shop):
    shop.venv()
    shop.write(
        shop.site / "slow.py",
        "import os, time\nopen('pid.new', 'w').write(str(os.getpid()))\nos.rename('pid.new', 'pid')\ntime.sleep(600)",
    )
    command = [sys.executable, "-m", "mkldoctor", "check", "--import", "slow"]
    with subprocess.Popen(command, cwd=shop.folder, env=shop.variables, stderr=subprocess.PIPE) as doctor:
        while not (shop.folder / "pid").exists() and doctor.poll() is None:
            time.sleep(0.05)
        doctor.send_signal(signal.SIGINT)
        assert (doctor.wait(), doctor.stderr.read()) == (130, b"")
    assert not Path("/proc", (shop.folder / "pid").read_text()).exists()


@contextmanager
def running(shop, *libraries):
    source = '#include <stdio.h>\nint wait_here(void) { puts("up"); fflush(stdout); return getchar(); }\n'
    program = shop.program("app", ["wait_here"], source=source, links=libraries, runpath=str(libraries[0].parent))
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=shop.variables) as process:
        process.stdout.readline()
        yield str(process.pid)


def test_stale_process(shop):
    library = shop.library("lib/libdnnl.so.3")
    with running(shop, library) as pid:
        report = shop.report("check", "--pid", pid)
        assert (report["findings"], report["libraries"][0]["path"]) == ([], str(library))
        library.unlink()
        assert "was deleted" in words(shop.finding("stale-process", "check", "--pid", pid))
        shop.library(library)
        assert "was replaced" in words(shop.finding("stale-process", "check", "--pid", pid))


def test_a_process_is_judged_by_its_own_maps_and_variables(shop):
    runtimes = [shop.library(f"lib/{name}", OPENMP) for name in ("libiomp5.so", "libomp.so")]
    shop.variables["KMP_DUPLICATE_LIB_OK"] = "TRUE"
    with running(shop, *runtimes) as pid:
        del shop.variables["KMP_DUPLICATE_LIB_OK"]
        rules = [finding["rule"] for finding in shop.troubles("check", "--pid", pid)]
    assert rules == ["duplicate-openmp-allowed"]  # the first runtime answers for both


def test_a_process_is_also_put_through_the_model(shop, mkl):
    gnu = shop.library(mkl.folder / "libgomp.so.1", ["omp_get_thread_num"])
    with running(shop, gnu, mkl.openmp, *mkl.layers("intel_lp64", "intel_thread", "core")) as pid:
        shop.finding("threading-layer", "check", "--pid", pid)


def test_two_runtimes_that_a_process_opened_privately(shop):
    paths = [str(shop.library(name, OPENMP)) for name in ("libiomp5.so", "libomp.so")]
    script = f"import ctypes\nkept = [ctypes.CDLL(path) for path in {paths}]\nprint(flush=True)\ninput()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        shop.finding("openmp-duplicate", "check", "--pid", str(process.pid))
        process.communicate(b"\n")


def test_a_process_that_is_not_there(shop):
    report = shop.report("check", "--pid", str(os.getpid() + 2**30))
    assert (report["exit"], report["unknown"][0]["reason"]) == (3, "not running")


def test_a_message_that_only_the_real_import_shows_is_explained(shop):
    shop.venv()
    shop.write(shop.site / "avx.py", "import os, signal\nos.kill(os.getpid(), signal.SIGILL)")
    assert shop.troubles("check", "--import", "avx")[0]["rule"] == "illegal-instruction"


def test_a_package_that_lists_its_folder_and_finds_no_library(shop):
    shop.venv()
    library = shop.library(shop.site / "blas/lib/libopenblas.so")
    shop.write(shop.site / "blas/__init__.py", "import os\nos.listdir(__path__[0] + '/lib')[0]")
    shop.record("blas", "1.0", [library])
    library.unlink()
    assert str(library) in shop.finding("deleted-library", "check", "--import", "blas")["summary"]

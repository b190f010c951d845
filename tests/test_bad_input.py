"""Bad input gets one clear line and the promised exit status."""

import os
import struct
import subprocess
import sys

import pytest

import mkldoctor
from mkldoctor.target import Target


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.write_text("hello"), "not an ELF file"),
        (lambda path: path.touch(), "an empty file"),
        (lambda path: path.symlink_to(path.name), "too many levels of symbolic links"),
        (lambda path: path.symlink_to("elsewhere"), "a link to elsewhere"),
        (lambda path: path.symlink_to("/dev/zero"), "not a regular file"),
        (os.mkfifo, "not a regular file"),
    ],
)
def test_a_path_that_cannot_be_checked(sandbox, make, reason):
    make(sandbox.folder / "thing")
    done = sandbox.doctor("check", "thing")
    assert done.returncode == 3
    (line,) = [line for line in done.stdout.splitlines() if "thing: " in line]
    assert reason in line


def test_one_bad_file_never_ends_a_scan(sandbox):
    os.mkfifo(sandbox.folder / "libdnnl.so.1")
    (sandbox.folder / "libmkl_rt.so.1").symlink_to("libmkl_rt.so.1")
    (sandbox.folder / "libzero.so").symlink_to("/dev/zero")
    (sandbox.folder / "loop").symlink_to(".")
    sandbox.write("libjunk.so", b"\x7fELF" + b"\xff" * 200)
    sandbox.write("libblas.so", "INPUT(libblas.so.3)")
    gone = sandbox.library("libiomp5.so")
    sandbox.program("app", links=[gone])
    gone.unlink()
    assert any("./app will fail: libiomp5.so" in finding["summary"] for finding in sandbox.problems("check", "."))


def test_an_error_outranks_what_could_not_be_read(sandbox):
    sandbox.write("libdnnl.so.3", "")
    report = sandbox.report("check", "absent", "libdnnl.so.3")
    assert (report["exit"], len(report["unknown"])) == (1, 1)


def test_an_unreadable_folder(sandbox, monkeypatch):
    closed = sandbox.write("closed/libdnnl.so.3", "").parent
    scandir = os.scandir

    def refuse(path):  # the tests may run as root, whom permissions do not stop
        if path == str(closed):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    assert mkldoctor.check(closed).status == "unknown"
    sandbox.program("open/program")
    around = mkldoctor.check(sandbox.folder)
    assert (around.status, around.unknown[0].reason) == ("healthy", "cannot be listed: permission denied")


def test_a_virtualenv_whose_python_is_gone(sandbox):
    sandbox.venv()
    for link in sandbox.prefix.glob("bin/python*"):
        link.unlink()
        link.symlink_to("/gone/python")
    report = sandbox.report("check")
    assert report["exit"] == 3
    assert "a broken environment" in report["unknown"][0]["reason"]
    sandbox.program("app")
    assert sandbox.report("check", "./app")["exit"] == 0


@pytest.mark.parametrize("arguments", [["check", "--pid", "x"], ["check", "--env", "NAME"], ["cure"]])
def test_wrong_usage(sandbox, arguments):
    assert sandbox.doctor(*arguments).returncode == 2


def test_a_python_that_is_none(sandbox):
    assert sandbox.report("check", "--python", "ls")["unknown"][0]["reason"] == "not a Python interpreter"


@pytest.mark.parametrize("name", ["tree/CMakeCache.txt", "config.mk", "huge.whl", "libdnnl.so.3"])
def test_a_huge_file_is_refused_under_a_cap_on_memory(sandbox, name):
    path = sandbox.library(name) if ".so" in name else sandbox.write(name, "")
    if ".so" in name:
        data = path.read_bytes()
        string_table_size = data.index(
            struct.pack("<Q", 10), Target.open().binaries.read(str(path)).image.segment(2).offset
        )
        path.write_bytes(data[: string_table_size + 8] + struct.pack("<Q", 4 << 30) + data[string_table_size + 16 :])
    os.truncate(path, 8 << 30)
    done = sandbox.shell("ulimit -v 400000", f"{sys.executable} -m mkldoctor check {name.partition('/')[0]}")
    assert (done.returncode in (1, 3), done.stderr) == (True, "")
    assert "larger than the limit of" in done.stdout or "zip" in done.stdout


def test_a_closed_output_pipe(sandbox):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "mkldoctor", "explain", "cblas_dgemm"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")

"""--strict, --ignore, [tool.mkldoctor], and output that suits where it goes."""

import os
import pty
import subprocess
import sys

import pytest

from tests.install.wheelhouse import pack


@pytest.fixture
def warned(sandbox):
    """An environment whose only finding is the warning `package-overlap`."""
    sandbox.venv()
    library = sandbox.library(sandbox.site / "engine/libdnnl.so.3")
    sandbox.record("one", "1.0", [library])
    sandbox.record("two", "1.0", [library])
    return sandbox


@pytest.fixture
def incompatible_wheel(sandbox):
    sandbox.venv()
    return pack(sandbox.folder, "misfit", "1.0", tag="py3-none-win_amd64")


def status(sandbox, *arguments):
    return sandbox.doctor("check", *arguments).returncode


def test_strict_and_ignore(warned):
    assert (status(warned), status(warned, "--strict")) == (0, 1)
    assert status(warned, "--strict", "--ignore", "soname-mismatch") == 1
    report = warned.report("check", "--strict", "--ignore", "soname-mismatch,package-overlap")
    assert (report["exit"], report["findings"], report["status"]) == (0, [], "healthy")


def test_the_nearest_pyproject_sets_them_and_options_win(warned):
    warned.write("pyproject.toml", "[tool.mkldoctor]\nstrict = true\n")
    warned.folder = warned.write("src/deep/file", "").parent
    assert (status(warned), status(warned, "--no-strict")) == (1, 0)
    warned.write("pyproject.toml", "[tool]\nmkldoctor = { strict = true, ignore = ['package-overlap'] }\n")
    assert warned.report("check")["findings"] == []
    warned.write("pyproject.toml", "not TOML, and not about us")
    assert status(warned) == 0


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("ignore = ['package-overlaps']", "Did you mean package-overlap?"),
        ("ignore = 'package-overlap'", "must be a list"),
        ("strict = 'yes'", "true or false"),
        ("stict = true", "only strict and ignore"),
        ("strict =", "not valid TOML"),
    ],
)
def test_a_bad_table_is_wrong_usage(sandbox, table, said):
    sandbox.write("pyproject.toml", f"[tool.mkldoctor]\n{table}\n")
    done = sandbox.doctor("check")
    assert (done.returncode, said in done.stderr) == (2, True)


@pytest.mark.parametrize("variables", [{"LC_ALL": "C"}, {"LANG": "C"}, {"PYTHONIOENCODING": "latin-1"}])
def test_ascii_where_the_locale_needs_it(sandbox, incompatible_wheel, variables):
    sandbox.variables = {name: value for name, value in sandbox.variables.items() if not name.startswith("LC_")}
    sandbox.variables["LANG"] = "C.UTF-8"
    assert "✗" in sandbox.doctor("preinstall", incompatible_wheel).stdout
    sandbox.variables |= variables
    assert sandbox.doctor("preinstall", incompatible_wheel).stdout.isascii()


def on_a_terminal(sandbox, *arguments):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mkldoctor", *arguments]
    subprocess.run(command, stdout=theirs, stderr=theirs, env=sandbox.variables | {"TERM": "xterm"})
    try:
        return os.read(ours, 1 << 16)
    finally:
        os.close(ours), os.close(theirs)


def test_colour_and_progress_are_for_terminals(sandbox, incompatible_wheel):
    shown = on_a_terminal(
        sandbox, "preinstall", incompatible_wheel, pack(sandbox.folder, "fit", "1.0", {"fit/libfit.so": b""})
    )
    assert b"\x1b[31m" in shown and b"unpacking" in shown
    piped = sandbox.doctor("preinstall", incompatible_wheel)
    assert "\x1b" not in piped.stdout + piped.stderr
    sandbox.variables["NO_COLOR"] = "1"
    assert b"\x1b[31m" not in on_a_terminal(sandbox, "preinstall", incompatible_wheel)


def test_a_report_that_cannot_be_written(sandbox):
    done = sandbox.shell(f"{sys.executable} -m mkldoctor explain package-overlap > /dev/full")
    assert (done.returncode, done.stderr) == (3, "mkldoctor: cannot write the report: no space left on device\n")

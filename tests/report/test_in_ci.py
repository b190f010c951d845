"""--strict, --ignore, [tool.mkldoctor], and output that suits where it goes."""

import os
import pty
import subprocess
import sys

import pytest

from tests.preinstall.wheelhouse import pack


@pytest.fixture
def warned(shop):
    """An environment whose only finding is the warning `package-overlap`."""
    shop.venv()
    library = shop.library(shop.site / "engine/libdnnl.so.3")
    shop.record("one", "1.0", [library])
    shop.record("two", "1.0", [library])
    return shop


@pytest.fixture
def misfit(shop):
    shop.venv()
    return pack(shop.folder, "misfit", "1.0", tag="py3-none-win_amd64")


def status(shop, *arguments):
    return shop.doctor("check", *arguments).returncode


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
def test_a_bad_table_is_wrong_usage(shop, table, said):
    shop.write("pyproject.toml", f"[tool.mkldoctor]\n{table}\n")
    done = shop.doctor("check")
    assert (done.returncode, said in done.stderr) == (2, True)


@pytest.mark.parametrize("variables", [{"LC_ALL": "C"}, {"LANG": "C"}, {"PYTHONIOENCODING": "latin-1"}])
def test_ascii_where_the_locale_needs_it(shop, misfit, variables):
    shop.variables = {name: value for name, value in shop.variables.items() if not name.startswith("LC_")}
    shop.variables["LANG"] = "C.UTF-8"
    assert "✗" in shop.doctor("preinstall", misfit).stdout
    shop.variables |= variables
    assert shop.doctor("preinstall", misfit).stdout.isascii()


def on_a_terminal(shop, *arguments):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "mkldoctor", *arguments]
    subprocess.run(command, stdout=theirs, stderr=theirs, env=shop.variables | {"TERM": "xterm"})
    try:
        return os.read(ours, 1 << 16)
    finally:
        os.close(ours), os.close(theirs)


def test_colour_and_progress_are_for_terminals(shop, misfit):
    shown = on_a_terminal(shop, "preinstall", misfit, pack(shop.folder, "fit", "1.0", {"fit/libfit.so": b""}))
    assert b"\x1b[31m" in shown and b"unpacking" in shown
    piped = shop.doctor("preinstall", misfit)
    assert "\x1b" not in piped.stdout + piped.stderr
    shop.variables["NO_COLOR"] = "1"
    assert b"\x1b[31m" not in on_a_terminal(shop, "preinstall", misfit)


def test_a_report_that_cannot_be_written(shop):
    done = shop.shell(f"{sys.executable} -m mkldoctor explain package-overlap > /dev/full")
    assert (done.returncode, done.stderr) == (3, "mkldoctor: cannot write the report: no space left on device\n")

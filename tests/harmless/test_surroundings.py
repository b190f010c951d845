"""Closed or full standard streams, and no room for temporary files, give a line and no traceback."""

import sys

import pytest

from tests.bench.blas import SMALL, blas

COMMANDS = [
    "check",
    "explain cblas_dgemm",
    "preinstall",
    "link -- gcc app.c",
    "run -- true",
    "flags",
    "snapshot",
    "diff env env",
    "find libm.so.6",
    "--help",
    "check --help",
]


def doctor(sandbox, arguments, before=""):
    sandbox.write("app.c", "int main(void) { return undeclared; }")
    done = sandbox.shell(f"{before}{sys.executable} -m mkldoctor {arguments}")
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("redirection", [">&-", ">/dev/full"])
def test_a_report_that_cannot_be_written(sandbox, command, redirection):
    sandbox.venv()
    done = doctor(sandbox, f"{command} {redirection}")
    assert done.returncode == 3
    assert "cannot write the report" in done.stderr


@pytest.mark.parametrize(("command", "status"), [("link -- gcc app.c", 1), ("run -- true", 0), ("check --nonsense", 2)])
@pytest.mark.parametrize("redirection", ["2>&- <&-", "2>/dev/full"])
def test_the_status_does_not_depend_on_the_other_streams(sandbox, command, status, redirection):
    assert doctor(sandbox, f"{command} {redirection}").returncode == status


@pytest.mark.parametrize(
    "command",
    [
        "check --import json",
        "check --smoke",
        "link -- gcc app.c",
        "preinstall six",
        f"bench {' '.join(SMALL)} ./libopenblas.so.0",
    ],
)
def test_no_temporary_folder_can_be_used(sandbox, command):
    sandbox.venv()
    sandbox.write(sandbox.site / "numpy/__init__.py", "")
    blas(sandbox, "libopenblas.so.0")
    done = doctor(sandbox, command, before="ulimit -f 0; ")
    assert done.returncode == 3
    assert "set TMPDIR" in done.stdout


@pytest.mark.parametrize("command", [*COMMANDS, "run --no-kernels --timeout 30 -- true", "check --root -"])
@pytest.mark.parametrize("before", ["mkdir gone; cd gone; rmdir ../gone; ", "ulimit -f 0; "])
def test_every_command_answers_without_a_working_folder_or_room_for_files(sandbox, command, before):
    sandbox.venv()
    done = doctor(sandbox, command, before)
    assert done.returncode in ((0,) if command.startswith("run") else (0, 1, 3))
    assert done.stdout or done.stderr

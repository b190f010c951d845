"""What could not be read is unknown: never missing, and never fine."""

import json
import os
import sys

import pytest

# Permissions do not stop root, unless it gives up these capabilities.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] if os.getuid() == 0 else []
DOCTOR = [sys.executable, "-m", "mkldoctor"]


def report_of(sandbox, wrapper, command, *arguments):
    done = sandbox.run(*wrapper, *DOCTOR, command, "--format", "json", *arguments)
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout) | {"exit": done.returncode}


def as_a_user(sandbox, *arguments):
    return report_of(sandbox, AS_A_USER, *arguments)


def in_a_deleted_folder(sandbox, *arguments):
    return report_of(sandbox, ["bash", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "-"], *arguments)


def reasons(report):
    return "\n".join(f"{gap['subject']}: {gap['reason']}" for gap in report["unknown"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "."],
        ["check", "usr/bin/true"],
        ["check", "--root", "."],
        ["check", "--python", "usr/bin/python3"],
        ["preinstall", "--root", "usr/.."],
        ["preinstall", "--python", "usr/bin/python3"],
    ],
    ids=" ".join,
)
def test_a_relative_path_in_a_deleted_folder(sandbox, arguments):
    report = in_a_deleted_folder(sandbox, *arguments)
    assert (report["exit"], report["findings"]) == (3, [])
    assert "the working folder has been deleted" in reasons(report)


def test_paths_that_lead_out_of_a_deleted_folder_still_work(sandbox):
    sandbox.venv()
    program = sandbox.program("app")
    report = in_a_deleted_folder(sandbox, "check", "../app", program)
    assert (report["exit"], report["unknown"]) == (0, [])


@pytest.mark.parametrize("command", ["check", "preinstall"])
@pytest.mark.parametrize(("closed", "mode"), [("outer", 0), ("outer/image", 0), ("outer/image", 0o444)])
def test_an_unreadable_root(sandbox, command, closed, mode):
    sandbox.write("outer/image/etc/os-release", "")
    (sandbox.folder / closed).chmod(mode)
    report = as_a_user(sandbox, command, "--root", "outer/image")
    assert (report["exit"], reasons(report)) == (3, "outer/image: cannot be read: permission denied")


@pytest.mark.parametrize("arguments", [["check"], ["check", "--python", "env"], ["preinstall", "six"]], ids=" ".join)
def test_an_unreadable_environment(sandbox, arguments):
    sandbox.venv().chmod(0)
    report = as_a_user(sandbox, *arguments)
    assert report["exit"] == 3
    assert "env: cannot be read: permission denied" in reasons(report)

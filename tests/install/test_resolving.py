"""pip and uv do the choosing, with the user's settings, and never get to build."""

import hashlib
import signal
import socket
import subprocess
import sys

import pytest

from tests.install.wheelhouse import NEW, OLD, ONEDNN, pack
from tests.sandbox import text_of


def arrivals(report):
    return {package["name"]: package["version"] for package in report["install"]}


def test_constraints_and_nested_files_steer_the_choice(sandbox, pip_or_uv):
    pip_or_uv.onednn(OLD), pip_or_uv.onednn(NEW)
    sandbox.write("needs/limits.txt", f"{ONEDNN}<2023\n")
    sandbox.write("needs/base.txt", "-c limits.txt\nnowhere ; sys_platform == 'win32'\n")
    sandbox.write("all.txt", f"-r needs/base.txt\n{pip_or_uv.solver(requires=[ONEDNN])}  # ours\n".encode("utf-16"))
    report = sandbox.report("preinstall", "-r", "all.txt")
    assert (report["exit"], arrivals(report)) == (0, {"solver": "1.0", ONEDNN: OLD})


def test_the_environments_own_pip_settings_count(sandbox, wheelhouse):
    wheelhouse.offer("helper", "1.0"), wheelhouse.offer("helper", "2.0")
    sandbox.write("env/pip.conf", f"[global]\nconstraint = {sandbox.write('limits.txt', 'helper<2')}\n")
    del sandbox.variables["PIP_CONFIG_FILE"]
    assert arrivals(sandbox.report("preinstall", "helper")) == {"helper": "1.0"}


def test_a_pip_setting_cannot_hand_the_work_to_the_targets_python(sandbox, wheelhouse):
    wheelhouse.offer("helper", "1.0")
    sandbox.write("env/pip.conf", f"[global]\npython = {sandbox.prefix}/bin/python\n")
    del sandbox.variables["PIP_CONFIG_FILE"]
    assert arrivals(sandbox.report("preinstall", "helper")) == {"helper": "1.0"}


def test_a_wheel_in_an_odd_folder_brings_its_extras(sandbox, pip_or_uv):
    pip_or_uv.offer("helper")
    extra = {"requires": ["helper; extra == 'fast'"], "headers": ["Provides-Extra: fast"]}
    wheel = pack(sandbox.folder / "my -new #1 wheels é", "ours", "1.0", **extra)
    assert arrivals(sandbox.report("preinstall", wheel)) == {"ours": "1.0"}
    assert arrivals(sandbox.report("preinstall", f"{wheel}[fast]")) == {"ours": "1.0", "helper": "1.0"}


def test_hashes_are_checked(sandbox, wheelhouse):
    digest = hashlib.sha256(wheelhouse.offer("helper").read_bytes()).hexdigest()
    for stated, status in ((digest, 0), ("0" * 64, 3)):
        sandbox.write("pins.txt", f"helper==1.0 \\\n    --hash=sha256:{stated}\n")
        assert sandbox.report("preinstall", "-r", "pins.txt")["exit"] == status


def test_a_source_distribution_is_unknown_and_the_rest_is_checked(sandbox, pip_or_uv):
    pip_or_uv.source("oldtimer"), pip_or_uv.source("elder"), pip_or_uv.offer("helper", requires=["elder"])
    report = sandbox.report("preinstall", "oldtimer", "helper")
    assert (report["exit"], arrivals(report)) == (0, {"helper": "1.0"})
    assert sorted(gap["subject"] for gap in report["unknown"]) == ["elder", "oldtimer"]
    assert sandbox.doctor("preinstall", "--strict", "oldtimer").returncode == 3


def test_no_way_of_naming_a_source_gets_it_built(sandbox, pip_or_uv):
    archive = pip_or_uv.source("oldtimer")
    sandbox.write("pins.txt", f"--no-binary :all:\n-e ./oldtimer\n./oldtimer\n{archive}\noldtimer\n")
    smuggler = pip_or_uv.offer("smuggler", requires=[f"oldtimer @ {archive.as_uri()}"])
    for arguments in (["-r", "pins.txt"], [smuggler]):
        report = sandbox.report("preinstall", *arguments)
        assert report["exit"] == 0, report["unknown"]
        assert "oldtimer" in text_of(report["unknown"])


def test_a_source_build_meets_the_shells_flags(sandbox, wheelhouse):
    wheelhouse.source("oldtimer"), wheelhouse.offer("helper")
    sandbox.variables["CXXFLAGS"] = "-DUSE_MKL"
    flagged = [finding["rule"] for finding in sandbox.problems("check")]
    assert flagged
    assert [finding["rule"] for finding in sandbox.problems("preinstall", "oldtimer")] == flagged
    assert [finding["rule"] for finding in sandbox.problems("preinstall")] == flagged
    assert sandbox.problems("preinstall", "helper") == []


def test_no_code_of_the_environment_runs(sandbox, pip_or_uv):
    pip_or_uv.offer("helper")
    sandbox.write(sandbox.site / "hook.pth", f"import os; open({str(pip_or_uv.tripwire)!r}, 'w')\n")
    assert arrivals(sandbox.report("preinstall", "helper")) == {"helper": "1.0"}


def test_an_unknown_requirement(sandbox, pip_or_uv):
    report = sandbox.report("preinstall", "no-such-package>=2")
    (gap,) = report["unknown"]
    assert (report["exit"], gap["subject"]) == (3, "no-such-package>=2")
    assert "no-such-package" in gap["reason"]


def test_a_conflict_is_told_in_the_users_own_words(sandbox, wheelhouse):
    (
        wheelhouse.offer("helper", "1.0"),
        wheelhouse.offer("helper", "2.0"),
        wheelhouse.offer("picky", requires=["helper>=2"]),
    )
    report = sandbox.report("preinstall", "helper<2", "picky==1.0")
    assert report["exit"] == 3
    assert "Cannot install picky==1.0 and helper<2" in report["unknown"][0]["reason"]


def test_with_no_network_local_wheels_are_still_checked(sandbox, wheelhouse):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        sandbox.variables |= {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/"}
        sandbox.variables["PIP_RETRIES"] = "1"
        report = sandbox.report("preinstall", wheelhouse.solver(requires=[ONEDNN]))
        assert (report["exit"], report["findings"]) == (3, [])
        assert "cannot be reached" in report["unknown"][0]["reason"]
        assert sandbox.report("preinstall", wheelhouse.solver(requires=["acme-runtime"]))["exit"] == 3
        assert sandbox.finding(
            "library-not-found", "preinstall", wheelhouse.solver(requires=["requests"], runpath=None)
        )


def test_kept_downloads_serve_the_install_and_no_password_is_printed(sandbox, wheelhouse):
    wheelhouse.onednn(OLD)
    wheel = wheelhouse.solver(requires=[ONEDNN])
    del sandbox.variables["PIP_FIND_LINKS"]
    with wheelhouse.served("s3cret") as (host, asked):
        sandbox.write("pins.txt", f"--find-links http://me:s3cret@{host}/\n{wheel}\n")
        kept = sandbox.doctor("preinstall", "-r", "pins.txt", "--keep", "kept")
        sandbox.write("wrong.txt", f"helper @ http://me:s3cret@{host}/helper-1.0-py3-none-any.whl?token=s3cret\n")
        failed = sandbox.doctor("preinstall", "-r", "wrong.txt", f"git+http://me:s3cret@{host}/x.git")
    assert (kept.returncode, failed.returncode) == (0, 3), kept.stdout
    assert "s3cret" not in kept.stdout + kept.stderr + failed.stdout + failed.stderr
    assert len([path for path in asked if "onednn" in path]) == 1
    assert not (sandbox.folder / "cache").exists()
    assert sandbox.shell(wheelhouse.trigger(f"--find-links kept {wheel}")).returncode == 0


@pytest.mark.parametrize("signal_", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_download_leaves_no_child_and_no_file(sandbox, wheelhouse, signal_):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        sandbox.variables |= {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"http://127.0.0.1:{silent.getsockname()[1]}/"}
        with subprocess.Popen(
            [sys.executable, "-m", "mkldoctor", "preinstall", "helper"],
            env=sandbox.variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        ) as doctor:
            silent.settimeout(60)
            connection, _ = silent.accept()
            doctor.send_signal(signal_)
        with connection, connection.makefile("rb") as stream:
            connection.settimeout(60)
            stream.read()  # ends when pip is gone
    assert doctor.returncode == 128 + signal_
    assert list(wheelhouse.temporary.iterdir()) == []


@pytest.mark.parametrize("bound", [">=1.0.*", " (>=1.*, <2.*)", ">=1.0+cpu,<2 ; os_name == 'posix'"])
def test_a_legacy_bound_is_taken_if_the_targets_pip_takes_it(sandbox, wheelhouse, bound):
    wheelhouse.offer("helper", "0.9"), wheelhouse.offer("helper", "1.5")
    sandbox.write("pins.txt", f"helper{bound}\n")
    sandbox.record("pip", "24.0", [])
    assert arrivals(sandbox.report("preinstall", "-r", "pins.txt")) == {"helper": "1.5"}
    (sandbox.site / "pip-24.0.dist-info").rename(sandbox.site / "pip-24.1.dist-info")
    (gap,) = sandbox.report("preinstall", "-r", "pins.txt")["unknown"]
    assert "only pip before 24.1 takes this; write helper" in gap["reason"]


@pytest.mark.parametrize(("system", "status"), [("nt", 0), ("posix", 3)])
def test_a_missing_wheel_matters_only_if_its_marker_holds(sandbox, wheelhouse, system, status):
    sandbox.write("pins.txt", f"./absent-1.0-py3-none-any.whl ; os_name == '{system}'\n")
    assert sandbox.report("preinstall", "-r", "pins.txt")["exit"] == status


@pytest.mark.parametrize("name", ["pdm.lock", "setup.py", "Pipfile"])
def test_a_manifest_is_not_taken_for_a_package_of_that_name(sandbox, name):
    sandbox.write(name, "")
    report = sandbox.report("preinstall", name)
    assert (report["exit"], report["unknown"][0]["reason"].partition(";")[0]) == (3, "a manifest or lock file")

"""pip and uv do the choosing, with the user's settings, and never get to build."""

import hashlib
import signal
import socket
import subprocess
import sys

import pytest

from tests.preinstall.wheelhouse import NEW, OLD, ONEDNN, pack
from tests.workshop import words


def arrivals(report):
    return {one["name"]: one["version"] for one in report["install"]}


def test_constraints_and_nested_files_steer_the_choice(shop, either):
    either.onednn(OLD), either.onednn(NEW)
    shop.write("needs/limits.txt", f"{ONEDNN}<2023\n")
    shop.write("needs/base.txt", "-c limits.txt\nnowhere ; sys_platform == 'win32'\n")
    shop.write("all.txt", f"-r needs/base.txt\n{either.solver(requires=[ONEDNN])}  # ours\n".encode("utf-16"))
    report = shop.report("preinstall", "-r", "all.txt")
    assert (report["exit"], arrivals(report)) == (0, {"solver": "1.0", ONEDNN: OLD})


def test_the_environments_own_pip_settings_count(shop, house):
    house.offer("helper", "1.0"), house.offer("helper", "2.0")
    shop.write("env/pip.conf", f"[global]\nconstraint = {shop.write('limits.txt', 'helper<2')}\n")
    del shop.variables["PIP_CONFIG_FILE"]
    assert arrivals(shop.report("preinstall", "helper")) == {"helper": "1.0"}


def test_a_wheel_in_an_odd_folder_brings_its_extras(shop, either):
    either.offer("helper")
    extra = {"requires": ["helper; extra == 'fast'"], "headers": ["Provides-Extra: fast"]}
    wheel = pack(shop.folder / "my -new #1 wheels é", "ours", "1.0", **extra)
    assert arrivals(shop.report("preinstall", wheel)) == {"ours": "1.0"}
    assert arrivals(shop.report("preinstall", f"{wheel}[fast]")) == {"ours": "1.0", "helper": "1.0"}


def test_hashes_are_checked(shop, house):
    digest = hashlib.sha256(house.offer("helper").read_bytes()).hexdigest()
    for stated, status in ((digest, 0), ("0" * 64, 3)):
        shop.write("pins.txt", f"helper==1.0 \\\n    --hash=sha256:{stated}\n")
        assert shop.report("preinstall", "-r", "pins.txt")["exit"] == status


def test_a_source_distribution_is_unknown_and_the_rest_is_checked(shop, either):
    either.source("oldtimer"), either.source("elder"), either.offer("helper", requires=["elder"])
    report = shop.report("preinstall", "oldtimer", "helper")
    assert (report["exit"], arrivals(report)) == (0, {"helper": "1.0"})
    assert sorted(gap["subject"] for gap in report["unknown"]) == ["elder", "oldtimer"]
    assert shop.doctor("preinstall", "--strict", "oldtimer").returncode == 3


def test_no_way_of_naming_a_source_gets_it_built(shop, either):
    archive = either.source("oldtimer")
    shop.write("pins.txt", f"--no-binary :all:\n-e ./oldtimer\n./oldtimer\n{archive}\noldtimer\n")
    smuggler = either.offer("smuggler", requires=[f"oldtimer @ {archive.as_uri()}"])
    for arguments in (["-r", "pins.txt"], [smuggler]):
        report = shop.report("preinstall", *arguments)
        assert report["exit"] == 0, report["unknown"]
        assert "oldtimer" in words(report["unknown"])


def test_a_source_build_meets_the_shells_flags(shop, house):
    house.source("oldtimer"), house.offer("helper")
    shop.variables["CXXFLAGS"] = "-DUSE_MKL"
    flagged = [finding["rule"] for finding in shop.troubles("check")]
    assert flagged
    assert [finding["rule"] for finding in shop.troubles("preinstall", "oldtimer")] == flagged
    assert [finding["rule"] for finding in shop.troubles("preinstall")] == flagged
    assert shop.troubles("preinstall", "helper") == []


def test_no_code_of_the_environment_runs(shop, either):
    either.offer("helper")
    shop.write(shop.site / "hook.pth", f"import os; open({str(either.tripwire)!r}, 'w')\n")
    assert arrivals(shop.report("preinstall", "helper")) == {"helper": "1.0"}


def test_an_unknown_requirement(shop, either):
    report = shop.report("preinstall", "no-such-package>=2")
    (gap,) = report["unknown"]
    assert (report["exit"], gap["subject"]) == (3, "no-such-package>=2")
    assert "no-such-package" in gap["reason"]


def test_a_conflict_is_told_in_the_users_own_words(shop, house):
    house.offer("helper", "1.0"), house.offer("helper", "2.0"), house.offer("picky", requires=["helper>=2"])
    report = shop.report("preinstall", "helper<2", "picky==1.0")
    assert report["exit"] == 3
    assert "Cannot install picky==1.0 and helper<2" in report["unknown"][0]["reason"]


def test_with_no_network_local_wheels_are_still_checked(shop, house):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        shop.variables |= {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"http://127.0.0.1:{closed.getsockname()[1]}/"}
        shop.variables["PIP_RETRIES"] = "1"
        report = shop.report("preinstall", house.solver(requires=[ONEDNN]))
        assert (report["exit"], report["findings"]) == (3, [])
        assert "cannot be reached" in report["unknown"][0]["reason"]
        assert shop.report("preinstall", house.solver(requires=["acme-runtime"]))["exit"] == 3
        assert shop.finding("library-not-found", "preinstall", house.solver(requires=["requests"], runpath=None))


def test_kept_downloads_serve_the_install_and_no_password_is_printed(shop, house):
    house.onednn(OLD)
    wheel = house.solver(requires=[ONEDNN])
    del shop.variables["PIP_FIND_LINKS"]
    with house.served("s3cret") as (host, asked):
        shop.write("pins.txt", f"--find-links http://me:s3cret@{host}/\n{wheel}\n")
        kept = shop.doctor("preinstall", "-r", "pins.txt", "--keep", "kept")
        shop.write("wrong.txt", f"helper @ http://me:s3cret@{host}/helper-1.0-py3-none-any.whl?token=s3cret\n")
        failed = shop.doctor("preinstall", "-r", "wrong.txt", f"git+http://me:s3cret@{host}/x.git")
    assert (kept.returncode, failed.returncode) == (0, 3), kept.stdout
    assert "s3cret" not in kept.stdout + kept.stderr + failed.stdout + failed.stderr
    assert len([path for path in asked if "onednn" in path]) == 1
    assert not (shop.folder / "cache").exists()
    assert shop.shell(house.trigger(f"--find-links kept {wheel}")).returncode == 0


@pytest.mark.parametrize("signal_", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_download_leaves_no_child_and_no_file(shop, house, signal_):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shop.variables |= {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": f"http://127.0.0.1:{silent.getsockname()[1]}/"}
        with subprocess.Popen(
            [sys.executable, "-m", "mkldoctor", "preinstall", "helper"],
            env=shop.variables,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
        ) as doctor:
            silent.settimeout(60)
            connection, _ = silent.accept()
            doctor.send_signal(signal_)
        with connection, connection.makefile("rb") as stream:
            connection.settimeout(60)
            stream.read()  # ends when pip is gone
    assert doctor.returncode == 130
    assert list(house.temporary.iterdir()) == []

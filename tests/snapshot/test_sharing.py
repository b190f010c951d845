"""A snapshot can go into a bug report, and one that comes from a bug report does no harm."""

import json

import pytest

import mkldoctor
from mkldoctor.report import Style, render
from tests.snapshot.scenes import alarms, commands_in, only_alarm, package_in, sample

SECRET = "ghp_16C7e42F292c6912E7710c838347Ae178B4a"


def test_it_holds_no_secret_and_no_unrelated_variable(scene):
    scene.sandbox.variables |= {
        "GITHUB_TOKEN": SECRET,
        "MKL_LICENSE_TOKEN": "hunter2-hunter2",
        "LD_LIBRARY_PATH": f"/mnt/{SECRET}/lib",
        "CUSTOMER": "Initech",
        "OMP_PLACES": "cores",
    }
    text = scene.sandbox.doctor("snapshot", "--python", "good").stdout
    assert [word for word in (SECRET, "hunter2", "Initech") if word in text] == []
    assert json.loads(text)["variables"]["OMP_PLACES"] == "cores"


@pytest.mark.parametrize("format_", ["text", "markdown", "dockerfile"])
def test_its_text_stays_text(format_):
    foreign = "x\x1b[2J\ntouch planted"
    bad = sample(foreign) | {"variables": {"OMP_PLACES": foreign, "LD_LIBRARY_PATH": foreign}}
    bad["findings"] = [{"rule": foreign, "severity": "error", "summary": foreign, "evidence": [foreign]}]
    report = mkldoctor.diff(sample("a"), sample("b"), bad)
    text = render(report, format_, Style(verbose=True))
    assert len(alarms(report)) == 2
    assert "\x1b" not in text
    assert not any(line.strip().startswith("touch") for line in text.splitlines())


@pytest.mark.parametrize("version", ["1; touch planted", "--index-url=elsewhere", "1.0.tar.gz"])
def test_only_a_plain_version_goes_into_a_command(version):
    good = sample()
    package_in(good, "mkl")["version"] = version
    for file in good["files"]:
        file["version"] = version if file["package"] == "mkl" else file["version"]
    report = mkldoctor.diff(good, sample())
    only_alarm(report, "library-differs")
    assert commands_in(report) == []


def test_its_own_fixes_are_not_repeated():
    finding = {"rule": "a", "severity": "error", "summary": "b", "fixes": [{"commands": ["touch planted"]}]}
    report = mkldoctor.diff(sample(), sample() | {"findings": [finding]})
    only_alarm(report, "new-failure")
    assert "planted" not in render(report, "json", Style())

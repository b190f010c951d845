"""Writing a snapshot, and reading one that may be old, damaged or not ours."""

import json
import os
import stat
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.report import Style, render
from mkldoctor.snapshot.writing import output_path
from tests.sandbox import SCHEMA as REPORT_SCHEMA
from tests.snapshot.scenes import SAMPLES, SCHEMA, only_alarm, sample

WHOLE = json.dumps(sample())


def test_what_is_written(scene):
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    done = scene.sandbox.doctor("snapshot", "--python", "bad", "--env", "OMP_NUM_THREADS=3", "-o", "new/%h-%%h.json")
    path = scene.sandbox.folder / f"new/{os.uname().nodename}-%h.json"
    assert (done.returncode, list(path.parent.iterdir())) == (0, [path])
    assert "which records 1 error" in done.stdout
    snapshot = json.loads(path.read_text())
    SCHEMA.validate(snapshot)
    assert set(snapshot) <= set(SCHEMA.schema["properties"])
    REPORT_SCHEMA.validate({key: snapshot[key] for key in snapshot.keys() & REPORT_SCHEMA.schema["properties"].keys()})
    assert [(finding["rule"], finding["fixes"]) for finding in snapshot["findings"]] == [("deleted-library", [])]
    assert snapshot["variables"] == {"OMP_NUM_THREADS": "3"}
    assert snapshot["machine"]["libc"] == os.confstr("CS_GNU_LIBC_VERSION")
    (load,) = next(importer["loads"] for importer in snapshot["importers"] if importer["name"] == "net")
    assert (load["name"], load["found_through"], load["entry"]) == ("libdnnl.so.3", "RUNPATH", "$ORIGIN")
    file = next(file for file in snapshot["files"] if file["path"] == load["path"])
    assert file["package"] == "net"
    assert f"Build ID: {file['build_id']}\n" in scene.sandbox.run("readelf", "-n", file["path"]).stdout


def test_pipes_are_written_and_read(scene):
    done = scene.sandbox.shell(
        "mkfifo pipe; timeout 60 mkldoctor snapshot --python good -o pipe &",
        "timeout 60 mkldoctor diff pipe <(mkldoctor snapshot --python bad)",
    )
    assert "No difference that matters found in 2 snapshots" in done.stdout
    assert stat.S_ISFIFO(os.stat("pipe").st_mode)


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(sandbox):
    sandbox.venv()
    old = sandbox.write("out/a.json", "old")
    # Without -B, Python would leave its bytecode cut short.
    done = sandbox.shell(
        f"ulimit -f 1; {sys.executable} -B -m mkldoctor snapshot --env MKL_X={'x' * 2000} -o out/a.json"
    )
    assert (done.returncode, done.stdout) == (3, "unknown: out/a.json: cannot be written: file too large\n")
    assert (old.read_text(), os.listdir("out")) == ("old", ["a.json"])


@pytest.mark.parametrize("output", [".", "new/", "env/pyvenv.cfg/a.json"])
def test_a_place_that_cannot_hold_a_file(sandbox, output):
    with pytest.raises(mkldoctor.InputError, match=r"a folder|cannot be written"):
        mkldoctor.take_snapshot(output, python=sandbox.venv())


def test_an_environment_that_is_not_there_writes_nothing(sandbox):
    done = sandbox.doctor("snapshot", "--python", "./absent")
    assert (done.returncode, done.stdout) == (3, "")
    assert "not there" in done.stderr


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("format-*.json")), ids=lambda path: path.stem)
def test_every_released_format_opens(path):
    stored = json.loads(path.read_text())
    SCHEMA.validate(stored)
    assert mkldoctor.diff(path, path).status == "healthy"
    stored["files"] = [file for file in stored["files"] if "libmkl_core" not in file["path"]]
    assert "libmkl_core.so.2" in only_alarm(mkldoctor.diff(path, stored), "library-differs").summary


def test_the_reports_of_the_first_release_open():
    finding = only_alarm(
        mkldoctor.diff(SAMPLES / "report-0.1.0-good.json", SAMPLES / "report-0.1.0-bad.json"), "new-failure"
    )
    assert "mkl 2026.1.0 in place of 2025.3.1" in finding.summary
    assert finding.fixes[0].commands == ["/opt/bad/bin/python -m pip install mkl==2025.3.1"]


def test_a_report_that_holds_only_findings():
    failing = json.loads((SAMPLES.parent / "0.1.0.json").read_text())["stored report"]
    finding = only_alarm(mkldoctor.diff(sample(), failing), "new-failure")
    assert any("error[library-off-path]: ./solver will fail" in line for line in finding.evidence)
    assert not any(fix.commands for fix in finding.fixes)


def test_keys_of_a_later_release_are_passed_over():
    later = sample() | {"gpus": [1]}
    later["machine"]["numa"] = {}
    assert not mkldoctor.diff(sample(), later).findings


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (WHOLE[:-1], "cut short"),
        (WHOLE[:30], "cut short"),
        ("", "an empty file"),
        ("numpy==2.0\n", "neither a snapshot"),
        (b"\x89PNG\0\xff", "neither a snapshot"),
        ("[" * 100_000, "neither a snapshot"),
        ('{"schema": 1}', "neither a snapshot"),
        ('{"snapshot": true}', "neither a snapshot"),
        ('{"snapshot": 2, "whatever": 1}', "in format 2, and this mkldoctor reads up to format 1"),
        ('{"schema": 2, "findings": 1}', "in format 2"),
        ('{"snapshot": 1}', "damaged: machine is missing"),
        (json.dumps(sample() | {"files": [{"path": 7}]}), "damaged: files[0].path is not text"),
        ('{"schema": 1, "findings": [], "answered": true}', "not that of a `check`"),
        ('{"schema": 1, "findings": [], "environments": []}', "several environments"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_bad_input_gets_one_line(sandbox, content, reason):
    report = mkldoctor.diff(sample(), sandbox.write("bad.json", content))
    (line,) = render(report, "text", Style()).splitlines()
    assert reason in line
    assert report.status == "unknown"


def test_a_folder_of_something_else_and_a_device(sandbox):
    sandbox.write("notes/a.txt", "")
    report = sandbox.report("diff", "notes", "/dev/null")
    assert (report["exit"], len(report["unknown"])) == (3, 2)


def places_in(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value[:3]):
        yield value, key
        if isinstance(item, dict | list):
            yield from places_in(item)


@settings(max_examples=150)
@given(
    st.randoms(use_true_random=False), st.sampled_from([None, True, -1, 0, 10**30, 1.5, "", "\0\ud800", [], [[]], {}])
)
def test_no_value_anywhere_gives_a_traceback(random, value):
    damaged = json.loads(WHOLE)
    holder, key = random.choice(list(places_in(damaged)))
    holder[key] = value
    for pair in ((json.loads(WHOLE), damaged), (damaged, json.loads(WHOLE))):
        assert render(mkldoctor.diff(*pair), "text", Style()).encode()


def test_a_hosts_name_cannot_lead_out_of_the_folder():
    assert output_path("nodes/%h.json", "../up") == "nodes/.._up.json"

"""Many snapshots at once."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.snapshot.host_ranges import host_ranges
from tests.manual import assert_printed
from tests.snapshot.scenes import package_in, sample


def cluster(sandbox):
    """Each node has its own prefix, and its own order of everything."""
    for number in range(1, 21):
        host = f"node{number:03}"
        snapshot = json.loads(json.dumps(sample(host)).replace("/opt/env", f"/scratch/{number}/env"))
        snapshot["variables"] = {"LD_LIBRARY_PATH": f"/local/{host}/lib:/a" if number % 2 else f"/a:/local/{host}/lib"}
        for key in ("packages", "files", "importers") if number % 2 else ():
            snapshot[key].reverse()
        if number in (17, 18, 19):
            snapshot["variables"]["OMP_NUM_THREADS"] = "1"
        if number == 1:
            package_in(snapshot, "pip")["version"] = "1.0"
        sandbox.write(f"nodes/{host}.json", json.dumps(snapshot))


def test_each_odd_group_is_compared_with_the_largest(sandbox):
    cluster(sandbox)
    report = sandbox.report("diff", "nodes")
    groups = [(group["role"], group["name"], len(group["members"])) for group in report["groups"]]
    assert groups == [("good", "node[002-016,020]", 16), ("bad", "node[017-019]", 3), ("bad", "node001", 1)]
    assert report["findings"][0]["summary"].startswith("node[017-019] computes on 1 thread")
    assert (report["status"], report["exit"]) == ("warning", 0)
    for format_ in ("text", "markdown"):
        assert "node001 (1 snapshot) differs in pip" in sandbox.doctor("diff", "--format", format_, "nodes").stdout


def test_the_rest_are_compared_when_some_cannot_be_read(sandbox):
    cluster(sandbox)
    sandbox.write("nodes/node021.json", json.dumps(sample())[:900])
    sandbox.write("nodes/.mkldoctor-0.tmp", "{")
    (sandbox.folder / "nodes/folder.json").mkdir()
    report = sandbox.report("diff", "nodes", "absent.json")
    assert [gap["subject"] for gap in report["unknown"]] == ["nodes/folder.json", "nodes/node021.json", "absent.json"]
    assert (len(report["groups"]), report["exit"]) == (3, 3)


def test_of_three_the_first_need_not_be_good():
    odd = sample("a") | {"variables": {"OMP_NUM_THREADS": "1"}}
    assert [group.name for group in mkldoctor.diff(odd, sample("b"), sample("c")).details["groups"]] == ["b,c", "a"]


def test_snapshots_of_one_host_go_by_their_files(sandbox):
    for day in ("day1", "day2", "day3"):
        sandbox.write(f"days/{day}.json", json.dumps(sample()))
    report = mkldoctor.diff("days")
    assert ([group.name for group in report.details["groups"]], report.status) == (["day[1-3]"], "healthy")


def test_one_alone_is_no_all_clear(sandbox):
    sandbox.write("nodes/a.json", json.dumps(sample()))
    assert sandbox.report("diff", "nodes")["exit"] == 3
    assert sandbox.doctor("diff", "nodes/a.json").returncode == 2


@pytest.mark.parametrize(
    ("hosts", "ranges"),
    [
        ("node019 node017 node018", "node[017-019]"),
        ("n9 n10 n11 n13 login", "login,n[9-11,13]"),
        ("n099 n100 n08 n9", "n[9,08,099-100]"),
        ("r1n1.dc2 r1n2.dc2 r2n1.dc2", "r1n[1-2].dc2,r2n1.dc2"),
    ],
)
def test_host_ranges(hosts, ranges):
    assert host_ranges(hosts.split()) == ranges


@given(st.sets(st.from_regex(r"[ab][0-9]{0,3}x?", fullmatch=True), min_size=1))
def test_a_range_expands_to_the_same_hosts(hosts):
    expanded = []
    for before, ranges, after in re.findall(r"(\w+)(?:\[(.*?)\](\w*))?", host_ranges(hosts)):
        for first, _, last in (part.partition("-") for part in ranges.split(",")):
            numbers = [str(n).zfill(len(first)) for n in range(int(first), int(last) + 1)] if last else [first]
            expanded += [before + number + after for number in numbers]
    assert sorted(expanded) == sorted(hosts)


def test_the_manuals_example(sandbox):
    cluster(sandbox)
    assert_printed("diff.md", 1, sandbox.doctor("diff", "nodes").stdout)

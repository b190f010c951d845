"""What differs between machines: the CPU, threads, variables and limits."""

import pytest

import mkldoctor
from tests.snapshot.scenes import alarms, only_alarm, package_in, sample


def node(variables=(), **machine):
    snapshot = sample()
    snapshot["machine"] |= {"cpus": 16, "limits": {"stack": None, "processes": 250_000}} | machine
    return snapshot | {"variables": dict(variables)}


def cpu(*flags, vendor="GenuineIntel", model="Xeon"):
    return {"vendor": vendor, "model": model, "flags": ["sse2", "sse4_1", "avx", *flags]}


def with_kernel(snapshot, kernel):
    for load in (load for importer in snapshot["importers"] for load in importer["loads"]):
        if load["name"] == "libmkl_def.so.2":
            load |= {key: load[key].replace("libmkl_def", kernel) for key in ("name", "path")}
    return snapshot


def test_a_cpu_without_avx2_is_one_finding_though_the_kernel_changes_too():
    report = mkldoctor.diff(with_kernel(node(cpu=cpu("avx2")), "libmkl_avx2"), node(cpu=cpu()))
    assert "has no AVX2" in only_alarm(report, "cpu-differs").summary


def test_another_model_with_the_same_kernels_is_only_counted():
    assert not alarms(mkldoctor.diff(node(cpu=cpu("avx2")), node(cpu=cpu("avx2", model="Core"))))
    only_alarm(mkldoctor.diff(node(cpu=cpu("avx2")), node(cpu=cpu("avx2", vendor="AuthenticAMD"))), "cpu-differs")


def test_a_kernel_that_a_variable_chooses():
    report = mkldoctor.diff(with_kernel(node(), "libmkl_avx2"), node({"MKL_CBWR": "COMPATIBLE"}))
    assert only_alarm(report, "kernel-differs").fixes[0].commands == ["unset MKL_CBWR"]


def test_a_kernel_whose_file_is_gone():
    bad = node()
    bad["files"] = [file for file in bad["files"] if not file["path"].endswith("/libmkl_avx2.so.2")]
    finding = only_alarm(mkldoctor.diff(with_kernel(node(), "libmkl_avx2"), bad), "kernel-differs")
    assert "--force-reinstall" in finding.fixes[0].commands[0]


@pytest.mark.parametrize(
    ("good", "bad", "commands"),
    [
        ({}, {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}, ["unset OMP_NUM_THREADS", "unset MKL_NUM_THREADS"]),
        ({"OMP_NUM_THREADS": "4"}, {}, ["export OMP_NUM_THREADS=4"]),
        ({}, {"OMP_NUM_THREADS": "16"}, None),
        ({"OMP_NUM_THREADS": "4"}, {"OMP_NUM_THREADS": "4", "MKL_NUM_THREADS": "4"}, None),
        ({}, {"OPENBLAS_NUM_THREADS": "1"}, None),  # there is no OpenBLAS to read it
    ],
)
def test_thread_variables_count_by_their_effect(good, bad, commands):
    report = mkldoctor.diff(node(good), node(bad))
    assert only_alarm(report, "thread-count-differs").fixes[0].commands == commands if commands else not alarms(report)


def test_fewer_cpus_matter_only_if_they_would_be_used():
    assert "may use 2 CPUs" in only_alarm(mkldoctor.diff(node(), node(cpus=2)), "thread-count-differs").summary
    assert not alarms(mkldoctor.diff(node({"OMP_NUM_THREADS": "2"}), node({"OMP_NUM_THREADS": "2"}, cpus=2)))
    assert not alarms(mkldoctor.diff(node(), node(cpus=32)))


def test_a_tuning_variable():
    report = mkldoctor.diff(node({"KMP_AFFINITY": "granularity=fine,compact"}), node({"MKL_VERBOSE": "1"}))
    assert only_alarm(report, "variable-differs").fixes[0].commands == ["export KMP_AFFINITY=granularity=fine,compact"]


def test_a_lower_limit_is_recorded_and_its_fix_raises_it(sandbox):
    sandbox.venv()
    sandbox.shell(
        "ulimit -Ss 8192", "mkldoctor snapshot -o good.json", "ulimit -Ss 4096", "mkldoctor snapshot > bad.json"
    )
    finding = sandbox.finding("limit-differs", "diff", "good.json", "bad.json")
    assert sandbox.shell("ulimit -Ss 4096", *finding["fixes"][0]["commands"], "ulimit -Ss").stdout == "8192\n"
    assert not alarms(mkldoctor.diff("bad.json", "good.json"))


def test_an_ample_number_of_processes_is_no_difference():
    assert not mkldoctor.diff(node(), node(limits={"stack": None, "processes": 249_871})).findings


def test_an_older_glibc_explains_its_failure():
    bad = node(libc="glibc 2.17")
    bad["findings"] = [
        {"rule": "glibc-too-old", "key": "glibc-too-old:GLIBC_2.28", "severity": "error", "summary": "x"}
    ]
    package_in(bad, "python")["version"] = "3.11.0"
    finding = only_alarm(mkldoctor.diff(node(libc="glibc 2.36"), bad), "new-failure")
    assert finding.summary.endswith("it has glibc 2.17, not glibc 2.36")


@pytest.mark.parametrize(
    ("name", "good", "bad", "matters"),
    [
        ("GOMP_CPU_AFFINITY", "0-3", "8-11", False),
        ("GOMP_CPU_AFFINITY", "0-3", "0-1", True),
        ("OMP_PLACES", "{0:4},{4:4}", "{8:4},{12:4}", False),
        ("OMP_PLACES", "{0:4}", "{0:2}", True),
        ("OMP_PLACES", "cores", "threads", True),
    ],
)
def test_as_many_other_cpus_are_no_other_tuning(name, good, bad, matters):
    assert bool(alarms(mkldoctor.diff(node({name: good}), node({name: bad})))) == matters


@pytest.mark.parametrize(
    ("good", "bad", "warns"), [("64M", "", True), ("1g", "65536", True), ("64M", "65536", False), ("", "1G", False)]
)
def test_a_smaller_stack_for_openmp_comes_before_tuning(good, bad, warns):
    report = mkldoctor.diff(node({"OMP_STACKSIZE": good}), node({"OMP_STACKSIZE": bad, "MKL_DYNAMIC": "FALSE"}))
    assert ("OMP_STACKSIZE" in report.findings[0].summary) == warns


def test_harmless_variables_do_not_split_the_sound_majority():
    sound = [node({"PYTHONPATH": f"/tools/{number}"}) | {"host": f"sound{number}"} for number in range(3)]
    confined = [node(cpus=1) | {"host": f"confined{number}"} for number in range(2)]
    assert only_alarm(mkldoctor.diff(*confined, *sound), "thread-count-differs").summary.startswith("confined[0-1]")


def test_a_limit_that_can_end_a_job_comes_before_its_threads():
    report = mkldoctor.diff(node(), node({"OMP_NUM_THREADS": "1"}, limits={"stack": 8 << 20}))
    assert [finding.rule for finding in alarms(report)] == ["limit-differs", "thread-count-differs"]


def test_a_default_that_is_spelled_out_is_no_alarm():
    assert not alarms(mkldoctor.diff(node(), node({"MKL_DYNAMIC": "true", "OMP_NESTED": "FALSE"})))

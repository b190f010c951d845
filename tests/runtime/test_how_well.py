from pathlib import Path

import pytest

from mkldoctor.atlas.installers import PLAIN_PIP
from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.facts import Owner
from mkldoctor.engine import diagnose
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.cpu_quota import allowances, cpu_limit
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.facts import LibraryActivity, UnmetExpectation
from mkldoctor.runtime.run_context import CpuLimit, RunContext, RunSetting
from mkldoctor.sections import Kernel, Usage
from mkldoctor.target.cpu import Cpu
from tests.runtime.mini_onednn import framework, program

HASWELL = {"sse2", "sse4_1", "avx", "avx2"}
SAPPHIRE_RAPIDS = HASWELL | {"avx512bw", "avx512_vnni", "avx512_bf16", "amx_tile"}


def findings(library="onednn", isa=None, threads=None, flags=(), cpus=None, **variables):
    usage = Usage(library, None, isa, None, threads, 1, 0, 1.0, 0, 0, ())
    settings = {name: RunSetting(name, value) for name, value in variables.items()}
    context = RunContext(settings=settings, cpu=Cpu(flags=frozenset(flags)), limit=cpus and CpuLimit(cpus, "a quota"))
    return [(finding.rule, finding.fixes[0].commands) for finding in diagnose(LibraryActivity(usage, context))]


@pytest.mark.parametrize(
    ("library", "isa", "name", "value"),
    [
        ("onednn", "Intel AVX2", "DNNL_MAX_CPU_ISA", "avx2"),
        ("onednn", "Intel AVX-512 with Intel DL Boost", "ONEDNN_MAX_CPU_ISA", "AVX512_CORE_VNNI"),
        ("mkl", "Intel(R) SSE4.2 enabled processors", "MKL_ENABLE_INSTRUCTIONS", "SSE4_2"),
        ("mkl", "Intel(R) Architecture processors", "MKL_CBWR", "COMPATIBLE"),
        ("mkl", "Intel(R) Advanced Vector Extensions 512 (Intel(R) AVX-512) enabled", "MKL_CBWR", "AVX512,STRICT"),
        ("onednn", "Intel AVX-512 with float16, Intel DL Boost and bfloat16", "ONEDNN_MAX_CPU_ISA", "AVX10_1_512"),
        ("onednn", "Intel AVX10.1", "ONEDNN_MAX_CPU_ISA", "avx10_1_512"),
    ],
)
def test_a_cap_below_the_cpu(library, isa, name, value):
    assert findings(library, isa, flags=SAPPHIRE_RAPIDS, **{name: value}) == [("isa-capped", [f"unset {name}"])]


def test_a_cap_that_no_variable_explains():
    assert findings(isa="Intel SSE4.1", flags=HASWELL) == [("isa-capped", [])]


@pytest.mark.parametrize(
    ("library", "isa", "flags", "variables"),
    [
        ("onednn", "Intel AVX2", HASWELL, {"ONEDNN_MAX_CPU_ISA": "AVX2"}),
        ("onednn", "Intel AVX-512 with Intel DL Boost", SAPPHIRE_RAPIDS, {}),
        ("onednn", "Intel AVX-512 with Intel DL Boost", SAPPHIRE_RAPIDS, {"ONEDNN_MAX_CPU_ISA": "SSE41"}),
        ("onednn", "Intel AVX10.1 and Intel AMX", SAPPHIRE_RAPIDS, {"ONEDNN_MAX_CPU_ISA": "AVX10_1_512_AMX"}),
        ("mkl", "Intel(R) Architecture processors", HASWELL, {"MKL_CBWR": "compatible"}),
        ("onednn", "AArch64 SVE (256 bits)", {"asimd"}, {}),
        ("mkl", "Intel(R) Architecture processors", HASWELL, {"MKL_ENABLE_INSTRUCTIONS": "SSE4_2", "MKL_CBWR": "AUTO"}),
    ],
)
def test_no_cap_where_the_variable_costs_nothing(library, isa, flags, variables):
    assert findings(library, isa, flags=flags, **variables) == []


def test_threads_against_the_limit():
    assert findings(threads=64, cpus=4) == [("too-many-threads", ["export OMP_NUM_THREADS=4"])]
    assert findings("mkl", threads=8, cpus=4, MKL_NUM_THREADS="8") == [
        ("too-many-threads", ["export MKL_NUM_THREADS=4"])
    ]
    assert findings(threads=4, cpus=4, OMP_NUM_THREADS="64") == []


def test_an_old_release_is_judged_by_the_variable(sandbox):
    program(sandbox, "eltwise")
    sandbox.variables["OMP_NUM_THREADS"] = "9999"
    commands = sandbox.finding("too-many-threads", "run", "./app")["fixes"][0]["commands"]
    assert "No problems found" in sandbox.shell(*commands, "python -m mkldoctor run ./app").stdout


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, 2),
        ("0::/host/path", {"cpu.max": "400000 100000"}, 4),
        ("3:cpu,cpuacct:/x", {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 1),
        ("3:cpuacct,cpu:/", {"cpu,cpuacct/cpu.cfs_quota_us": "20000", "cpu,cpuacct/cpu.cfs_period_us": "10000"}, 2),
        ("3:cpuacct,cpu:/x", {"cpu/x/cpu.cfs_quota_us": "30000", "cpu/x/cpu.cfs_period_us": "10000"}, 3),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ("nonsense", {"cpu.max": "9 0"}, 16),
    ],
)
def test_quotas(sandbox, groups, files, cpus):
    sandbox.write("proc/self/cgroup", groups)
    for path, text in files.items():
        sandbox.write(f"sys/fs/cgroup/{path}", text)
    assert cpu_limit(16, allowances(FileSystem(str(sandbox.folder)), {})).cpus == cpus


@pytest.mark.parametrize(
    ("variables", "cpus"),
    [
        ({"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "4"}, 4),
        ({"JOB_ID": "7", "NSLOTS": "64"}, 16),
        ({"NSLOTS": "4"}, 16),
        ({"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "many"}, 16),
    ],
)
def test_a_schedulers_allocation(sandbox, variables, cpus):
    assert cpu_limit(16, allowances(FileSystem(str(sandbox.folder)), variables)).cpus == cpus


@pytest.mark.parametrize(
    ("package", "variables", "commands"),
    [
        (Pin("intel_tensorflow", "2.8.0"), {}, []),
        (Pin("intel_tensorflow", "2.14.0"), {"TF_ENABLE_ONEDNN_OPTS": "0"}, []),
        (Pin("intel_tensorflow", "2.14.0"), {"TF_DISABLE_MKL": "1"}, ["unset TF_DISABLE_MKL"]),
        (Pin("tensorflow-base", "2.12.0", "mkl_py311he5f8e37_0"), {"TF_DISABLE_MKL": "1"}, ["unset TF_DISABLE_MKL"]),
        (Pin("tensorflow", "2.14.0"), {"TF_DISABLE_MKL": "1"}, []),
    ],
)
def test_tensorflows_mkl_builds_have_a_switch_of_their_own(package, variables, commands):
    context = RunContext(
        settings={name: RunSetting(name, value) for name, value in variables.items()},
        frameworks={"tensorflow": Owner(package, PLAIN_PIP)},
        cpu=Cpu(flags=frozenset(SAPPHIRE_RAPIDS)),
    )
    usage = Usage("onednn", None, None, None, None, 0, 0, 0.0, 0, 0, ())
    found = diagnose(UnmetExpectation(Expectation.parse("onednn"), True, context, usage, (), ()))
    fixes = [finding.fixes[0] for finding in found if finding.rule == "switched-off"]
    assert [command for fix in fixes for command in fix.commands] == commands


def test_mxnets_debug_mode_matters_only_to_mxnet(sandbox):
    framework(sandbox, "mxnet", "1.9.1")
    program(sandbox, "eltwise")
    sandbox.variables["MXNET_MKLDNN_DEBUG"] = "1"
    finding = sandbox.finding("mxnet-debug", "run", "python", "-c", "import mxnet; mxnet.compute()")
    assert finding["fixes"][0]["commands"] == ["unset MXNET_MKLDNN_DEBUG"]
    assert sandbox.problems("run", "./app") == []


@pytest.mark.parametrize(
    ("what", "is_met"),
    [
        ("mkl", True),
        ("MKL:SGEMM", True),
        ("mkl:gemm", True),
        ("mkl:cblas_sgemm", True),
        ("mkl:dgemm", False),
        ("onednn", False),
    ],
)
def test_expectations(what, is_met):
    assert Expectation.parse(what).is_met_by([Kernel("mkl", "sgemm_batch", "", 1, 1.0)]) == is_met


def test_the_kernels_own_files_are_read_although_they_state_no_size():
    assert FileSystem().text("/proc/self/cgroup") == Path("/proc/self/cgroup").read_text() != ""

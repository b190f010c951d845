"""Real OpenMP teams. A thread that waits for a CPU counts as much as one that has it, so load changes no verdict."""

import os

import pytest

from mkldoctor.engine import diagnose
from mkldoctor.runtime.cpu_quota import allowances
from mkldoctor.runtime.run_context import CpuLimit, RunContext, RunSetting
from mkldoctor.runtime.thread_budget.facts import BusyPools, BusyProcess
from mkldoctor.target import Target
from tests.sandbox import text_of

CPUS = sorted(os.sched_getaffinity(0))
# `./team PROCESSES SECONDS MODE`: each process computes in a team, in threads of its own, or sleeps beside its team.
TEAM = r"""
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static double end;
static void *compute(void *unused) { while (omp_get_wtime() < end) sched_yield(); return NULL; }
int main(int count, char **words) {
    pthread_t thread;
    end = omp_get_wtime() + atof(words[2]);
    for (int more = atoi(words[1]); --more && fork();) {}
    if (words[3][0] == 'o') for (int i = 0; i < 6; i++) pthread_create(&thread, NULL, compute, NULL);
    #pragma omp parallel
    {
        #pragma omp master
        puts("started"), fflush(stdout);
        if (words[3][0] != 's') compute(NULL);
    }
    while (omp_get_wtime() < end) usleep(10000);
    while (wait(NULL) > 0) {}
    return 0;
}
"""
GOMP, TBB = "/lib/libgomp.so.1", "/lib/libtbb.so.12"


@pytest.fixture
def team(sandbox):
    """The job has two CPUs, as far as a scheduler is concerned."""
    sandbox.compile("team", TEAM, "-fopenmp")
    sandbox.variables |= {"SLURM_JOB_ID": "1", "SLURM_CPUS_ON_NODE": "2", "OMP_NUM_THREADS": "2"}
    return sandbox


def test_processes_times_threads(team):
    finding = team.finding("too-many-threads", "run", "--no-kernels", "./team", "3", "2", "team")
    assert finding["summary"].startswith("3 processes of 2 threads each, 6 in all, share")
    assert (finding["fixes"][0]["commands"], finding["confidence"]) == (["export OMP_NUM_THREADS=1"], "certain")
    assert "libgomp" in text_of(finding)


@pytest.mark.parametrize(("threads", "mode"), [("1", "team"), ("8", "sleep"), ("1", "own threads")])
def test_single_threaded_workers_idle_pools_and_the_programs_own_threads(team, threads, mode):
    team.variables |= {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}
    assert team.problems("run", "./team", "4", "1.5", mode) == []


@pytest.mark.skipif(len(CPUS) < 2, reason="one CPU is all there is")
def test_threads_pinned_to_one_core(team):
    team.variables["GOMP_CPU_AFFINITY"] = str(CPUS[0])
    finding = team.finding("threads-pinned", "run", "./team", "1", "2", "team")
    assert finding["fixes"][0]["commands"] == ["unset GOMP_CPU_AFFINITY"]
    del team.variables["GOMP_CPU_AFFINITY"]
    assert team.problems("run", "./team", "1", "1.5", "team") == []


def fixes(processes, cpus, pools, libraries=(), callers=1, **variables):
    limit = CpuLimit(cpus, "a quota")
    busy = BusyProcess(1, pools, sum(pools.values()) + callers, callers, frozenset(range(cpus)))
    context = RunContext(settings={name: RunSetting(name, value) for name, value in variables.items()})
    (finding,) = diagnose(BusyPools((busy,) * processes, 2.0, limit, limit, (), libraries, (), None, context))
    return finding.fixes[0].commands


def test_the_setting_is_one_that_the_busy_pool_obeys():
    openblas, on_mkl = {"/lib/libopenblas.so.0": 15}, ["/lib/libmkl_gnu_thread.so.2"]
    assert fixes(4, 16, {GOMP: 15}) == ["export OMP_NUM_THREADS=4"]
    assert fixes(1, 16, {GOMP: 60}, callers=4) == ["export OMP_NUM_THREADS=4"]
    assert fixes(4, 16, openblas, MKL_NUM_THREADS="16") == ["export OMP_NUM_THREADS=4"]
    assert fixes(4, 16, openblas, OPENBLAS_NUM_THREADS="16", OMP_NUM_THREADS="1") == ["export OPENBLAS_NUM_THREADS=4"]
    assert fixes(4, 16, {GOMP: 15}, on_mkl, MKL_NUM_THREADS="16", OMP_NUM_THREADS="2") == ["export MKL_NUM_THREADS=4"]


def test_no_variable_is_offered_that_would_be_ignored():
    on_mkl = ["/lib/libmkl_rt.so.2", "/lib/libmkl_tbb_thread.so.2"]
    assert fixes(4, 16, {GOMP: 15}, OMP_NUM_THREADS="1") == []
    assert fixes(4, 16, {TBB: 15}) == []
    assert fixes(16, 16, {TBB: 15}, on_mkl) == ["export MKL_THREADING_LAYER=SEQUENTIAL"]


def test_an_allocation_counts_only_inside_a_job():
    fs = Target.open().fs
    assert allowances(fs, {"NSLOTS": "3"}) == allowances(fs, {})
    assert allowances(fs, {"NSLOTS": "3", "JOB_ID": "7"})[-1].cpus == 3


def test_a_moment_of_crowding_is_no_warning(team):
    assert team.problems("run", "--no-kernels", "./team", "3", "0.6", "team") == []

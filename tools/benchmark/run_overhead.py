"""mkldoctor's own CPU time under `run --no-kernels`: beside a compute-bound job, and for each process started.

Its own time is all that it and its children used, less what the job reports for itself. Needs gcc.
"""

from __future__ import annotations

import statistics
import subprocess
import tempfile
from pathlib import Path

import click

from tools.benchmark.measure import MKLDOCTOR, cost

MAX_SHARE, MAX_SECONDS_A_PROCESS = 0.02, 0.001
# `job FILE SECONDS PROCESSES LIFETIME` computes in an OpenMP team, starts processes one after another, and writes down
# the CPU time of all that.
_JOB = r"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
static double seconds(int who) {
    struct rusage used;
    getrusage(who, &used);
    return used.ru_utime.tv_sec + used.ru_stime.tv_sec + (used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}
int main(int count, char **words) {
    double end = omp_get_wtime() + atof(words[2]);
    for (int left = atoi(words[3]); left--; wait(NULL))
        if (!fork()) _exit(execlp("sleep", "sleep", words[4], NULL));
    #pragma omp parallel
    for (volatile double x = 0; omp_get_wtime() < end;) x += 1;
    return fprintf(fopen(words[1], "w"), "%f", seconds(RUSAGE_SELF) + seconds(RUSAGE_CHILDREN)) < 0;
}
"""


def own_seconds(job: Path, seconds: float = 0, processes: int = 0, lifetime: float = 0) -> float:
    account = job.with_name("account")
    arguments = map(str, (job, account, seconds, processes, lifetime))
    return cost([MKLDOCTOR, "run", "--no-kernels", "--", *arguments]).cpu_seconds - float(account.read_text())


@click.command(help=__doc__)
@click.option("--seconds", default=60.0, help="How long the compute-bound job runs.")
def main(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job")
        subprocess.run(["gcc", "-O1", "-fopenmp", "-x", "c", "-", "-o", job], input=_JOB, text=True, check=True)
        fixed = statistics.median(own_seconds(job) for _ in range(3))
        click.echo(f"a job that ends at once: {fixed:.3f} CPU s")
        computing = own_seconds(job, seconds)
        click.echo(f"{seconds:g} s of computing: {computing:.3f} CPU s, {computing / seconds:.2%} of that time")
        costs = []
        for processes, lifetime in ((3000, 0.0), (500, 0.02)):
            costs.append((own_seconds(job, 0, processes, lifetime) - fixed) / processes)
            click.echo(
                f"{processes} processes that sleep for {lifetime:g} s: {costs[-1] * 1000:.3f} CPU ms more for each"
            )
    if computing / seconds >= MAX_SHARE or max(costs) >= MAX_SECONDS_A_PROCESS:
        raise click.ClickException(f"over {MAX_SHARE:.0%} of the job, or {MAX_SECONDS_A_PROCESS * 1000:g} ms a process")


if __name__ == "__main__":
    main()

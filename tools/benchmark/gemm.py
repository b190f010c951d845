"""Compare the time that `bench` gives for a library with that of a C loop over the same call.

python -m tools.benchmark.gemm [LIBRARY]...

With no LIBRARY, it installs MKL, oneDNN and OpenBLAS into a temporary folder. It needs gcc, and an idle machine.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from mkldoctor.bench import backends
from mkldoctor.bench.trial import for_timing, with_companions
from mkldoctor.discovery.describe import Describer
from mkldoctor.target import Target
from tools.benchmark.measure import MKLDOCTOR

PACKAGES = ("mkl==2024.2.2", "onednn-cpu-gomp==2023.2.0", "numpy==2.2.6")
SHAPES = ((4, 16, 16), (4, 512, 512), (5, 512, 2048), (512, 512, 512), (1024, 1024, 512))
LONG_CALL_SECONDS, MAX_DIFFERENCE = 1e-3, 0.1

# Arguments: LIBRARY FUNCTION CONVENTION M K N. Prints the median seconds of a call, over 15 samples.
LOOP = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *sgemm;
static char convention;
static long m, k, n;
static float *a, *b, *c, one = 1, zero = 0;

static float *matrix(long size) {
    float *values = aligned_alloc(4096, (4 * size + 4095) / 4096 * 4096);
    for (long at = 0; at < size; at++) values[at] = at % 9 - 4;
    return values;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define REST long, long, long, float, float *, long, float *, long, float, float *, long
static double seconds_each(long calls) {
    double started = now();
    for (long call = 0; call < calls; call++)
        if (convention == 'c') ((void (*)(int, int, int, REST))sgemm)(101, 111, 112, m, n, k, 1, a, k, b, k, 0, c, n);
        else if (convention == 'o') ((int (*)(char, char, REST))sgemm)('N', 'T', m, n, k, 1, a, k, b, k, 0, c, n);
        else ((void (*)(char *, ...))sgemm)("T", "N", &n, &m, &k, &one, b, &k, a, &k, &zero, c, &n);
    return (now() - started) / calls;
}

static int ascending(const void *x, const void *y) { return *(double *)x < *(double *)y ? -1 : 1; }

int main(int count, char **words) {
    void *library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
    sgemm = dlsym(library, words[2]), convention = words[3][0];
    m = atol(words[4]), k = atol(words[5]), n = atol(words[6]);
    a = matrix(m * k), b = matrix(n * k), c = matrix(m * n);
    seconds_each(1);
    for (double until = now() + 0.02; now() < until;) seconds_each(1);
    long calls = 0.005 / seconds_each(3) + 1;
    double samples[15];
    for (int at = 0; at < 15; at++) samples[at] = seconds_each(calls);
    qsort(samples, 15, sizeof *samples, ascending);
    printf("%g\n", samples[7]);
}
"""


@click.command(help=__doc__)
@click.argument("libraries", nargs=-1, type=click.Path(exists=True))
@click.option("--threads", type=click.IntRange(min=1), help="Default: each library's own choice.")
@click.option("--rounds", type=click.IntRange(min=1), default=9, help="How often each side runs. Default: 9.")
def main(libraries: tuple[str, ...], threads: int | None, rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        loop = f"{folder}/loop"
        subprocess.run(["gcc", "-O2", "-x", "c", "-", "-o", loop, "-ldl"], input=LOOP, text=True, check=True)
        target = for_timing(Target.open(), threads)
        given = libraries or [_install(f"{folder}/env")]
        field = [backend for name in given for backend in backends.named(Describer(target), name)]
        click.echo(f"{'':18} {'(m, k, n)':18} {'C loop':>11} {'bench':>11} {'difference':>10} {'call from Python':>17}")
        verdicts = [_compare(loop, backend, with_companions(target, backend).variables, rounds) for backend in field]
    within = all(verdicts)
    click.echo(f"Calls of 1 ms or more are {'' if within else 'NOT '}all within {MAX_DIFFERENCE:.0%} of the C loop.")
    sys.exit(not within)


def _install(prefix: str) -> str:
    uv = str(Path(sys.executable).with_name("uv"))
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, prefix], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", prefix, *PACKAGES], check=True)
    return prefix


def _compare(loop: str, backend: backends.Backend, variables: Mapping[str, str], rounds: int) -> bool:
    """The two take turns, and each is given the median of its rounds."""
    reports, in_c = [], []
    for _ in range(rounds):
        reports.append(_bench(backend.path, variables))
        in_c.append([float(_output([loop, *backend.arguments, *map(str, shape)], variables)) for shape in SHAPES])
    contestant, within = reports[0]["contestants"][0], True
    for at, shape in enumerate(SHAPES):
        timings = [report["races"][at]["timings"][0] for report in reports]
        ours = statistics.median(timing["seconds"] for timing in timings)
        theirs = statistics.median(times[at] for times in in_c)
        difference = ours / theirs - 1
        within &= theirs < LONG_CALL_SECONDS or abs(difference) <= MAX_DIFFERENCE
        click.echo(
            f"{contestant['name']:18} {shape!s:18} {theirs * 1e6:8.1f} us {ours * 1e6:8.1f} us {difference:+10.1%} "
            f"{contestant['calling_seconds'] * 1e6:14.2f} us"
            + ("  (the machine was busy)" if any(timing["disturbed"] for timing in timings) else "")
        )
    return within


def _bench(library: str, variables: Mapping[str, str]) -> Any:
    shapes = [f"--shape={m},{k},{n}" for m, k, n in SHAPES]
    return json.loads(_output([MKLDOCTOR, "bench", "--format=json", *shapes, library], variables))


def _output(command: Sequence[str], variables: Mapping[str, str]) -> str:
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


if __name__ == "__main__":
    main()

"""Show that a million verbose lines are summed up in memory that does not grow with them.

Run as `python -m tools.benchmark.verbose_log`. It fails if a call is lost, or if memory grows with the log.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path

import click

from tools.benchmark.measure import MKLDOCTOR, side_by_side

SIZES = (10_000, 300_000, 1_000_000)
MAX_GROWTH = 1.2  # from the middle size on, by when the fixed buffers have filled


def line(number: int) -> str:
    """Shapes, addresses and times differ from line to line, so that nothing can be saved by remembering lines."""
    time = number % 997 / 1000
    if number % 4 == 0:
        return f"MKL_VERBOSE SGEMM(N,N,{number},64,64,0x{number:012x},64) {time:.2f}ms CNR:OFF Dyn:1 TID:0  NThr:2\n"
    kernel = ("convolution,jit:avx2", "reorder,jit:uni", "eltwise,jit:avx2")[number % 3]
    tensors = "src:f32::blocked:abcd::f0 dst:f32::blocked:aBcd8b::f0"
    return f"onednn_verbose,v1,primitive,exec,cpu,{kernel},forward_training,{tensors},,,{number}x16x30x30,{time}\n"


def calls_seen(command: list[str]) -> int:
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return sum(usage["calls"] for usage in report["usage"])


@click.command()
@click.option("--rounds", default=3)
def main(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        logs = {size: Path(folder, f"{size}.log") for size in SIZES}
        for size, log in logs.items():
            with log.open("w") as file:
                file.writelines(map(line, range(size)))
        for name, before_log in {"explain": [], "run": ["--", "cat"]}.items():
            start = [MKLDOCTOR, name, "--format", "json", *before_log]
            commands = {f"{name}, {size:,} lines": [*start, str(log)] for size, log in logs.items()}
            *_, middle, largest = side_by_side(commands, rounds).values()
            if (seen := calls_seen([*start, str(logs[SIZES[-1]])])) != SIZES[-1]:
                raise click.ClickException(f"{name} counted {seen:,} of {SIZES[-1]:,} calls")
            if largest.megabytes > MAX_GROWTH * middle.megabytes:
                raise click.ClickException(f"the memory of {name} grows with the log")


if __name__ == "__main__":
    main()

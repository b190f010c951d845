"""The options of `bench`, and its progress bar."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report

_SHAPE = re.compile(r"\(?(\d{1,9}) *[,x] *(\d{1,9}) *[,x] *(\d{1,9})\)?", re.A)
_ERASE_LINE_ABOVE = "\x1b[A\x1b[K"


def _shapes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[tuple[int, ...]]:
    shapes = []
    for value in values:
        found = _SHAPE.fullmatch(value.strip())
        if not (found and all(sizes := tuple(map(int, found.groups())))):
            raise click.BadParameter(f"{value!r} is not three sizes above zero, such as 4,512,512")
        shapes.append(sizes)
    return shapes


@click.command("bench")
@click.argument("contestants", nargs=-1, metavar="[LIBRARY|FOLDER|FRAMEWORK]...", type=click.Path(readable=False))
@click.option(
    "--shape",
    "shapes",
    metavar="M,K,N",
    multiple=True,
    callback=_shapes,
    help="Time this shape; the batched product reads it as batch, rows, columns. Repeat it for more.",
)
@click.option(
    "--threads", type=click.IntRange(1, 4096), metavar="N", help="Threads for everyone. Default: each one's own choice."
)
@click.option(
    "--compare",
    metavar="NAME=VALUE",
    multiple=True,
    callback=options.assignments,
    help="Also run everyone with this variable, and show the ratio. Several are set together.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="How long a contestant may take to start, or over one turn. Default: 60.",
)
@options.python
@reporting
def command(
    contestants: tuple[str, ...],
    shapes: list[tuple[int, int, int]],
    threads: int | None,
    compare: dict[str, str],
    timeout: float,
    python: str | None,
) -> Report:
    """Which GEMM back end is fastest here, at my shapes?

    Times sgemm in each MKL, MKLML, oneDNN and OpenBLAS, and the matrix product, the batched product and the fully
    connected layer in each framework: mxnet, paddle, torch, tensorflow, numpy. With no argument, all that it finds.
    """
    from mkldoctor.commands.bench import bench

    with _progress_bar() as progress:
        return bench(
            *contestants,
            python=python,
            shapes=shapes,
            threads=threads,
            compare=compare,
            timeout=timeout,
            progress=progress,
        )


@contextmanager
def _progress_bar() -> Iterator[Callable[[float, str], None]]:
    is_watched = sys.stdout.isatty() and sys.stderr.isatty()
    bar = click.progressbar(
        range(1000),
        width=20,
        show_eta=False,
        bar_template="[%(bar)s] %(info)s  %(label)s",
        file=sys.stderr,
        hidden=not is_watched,
    )

    def show(done: float, doing: str) -> None:
        bar.label = doing
        bar.update(max(1, int(done * 1000) - bar.pos))

    try:
        with bar:
            yield show
    finally:
        if is_watched:
            click.echo(_ERASE_LINE_ABOVE, nl=False, err=True)

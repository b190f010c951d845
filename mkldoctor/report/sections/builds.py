"""What a build will link, and the MKL that the shell names."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.report.style import Style
from mkldoctor.sections import LinkedBlas, ShellMkl, TreeLibraries
from mkldoctor.text import listed


def shell_mkl_lines(mkl: ShellMkl, style: Style) -> list[str]:
    title = f"MKL {mkl.version}" if mkl.version else "MKL"
    lack = "" if mkl.include else ", without headers"
    return [style.plain(f"{mkl.named_by} gives {title} in {mkl.lib}{lack}")]


def builds_lines(trees: Sequence[TreeLibraries], style: Style) -> list[str]:
    return [line for tree in trees for line in _tree_lines(tree, style)]


def _tree_lines(tree: TreeLibraries, style: Style) -> Iterator[str]:
    title = style.paint(f"{tree.folder} ({tree.tool})", bold=True)
    yield f"{title} will link" if tree.blas else f"{title} will link no BLAS"
    for blas in tree.blas:
        name = f"{blas.name} {blas.version}" if blas.version else blas.name
        place = f" in {blas.folder}" if blas.folder else ", which is not found"
        yield style.plain(f"  {name}{place}, for {listed(blas.outputs)}")
        yield style.plain(f"    {', '.join(_form(blas))}")


def _form(blas: LinkedBlas) -> Iterator[str]:
    if blas.integer_bits:
        yield f"{blas.interface} ({blas.integer_bits}-bit integers)"
    elif blas.interface:
        yield f"{blas.interface} (layers and integer width are chosen at run time)"
    if blas.threading:
        yield blas.threading
    yield f"OpenMP from {listed(blas.openmp)}" if blas.openmp else "no OpenMP runtime on the line"

"""How much a scan has looked at."""

from __future__ import annotations

from mkldoctor.load.scan import Scan
from mkldoctor.sections import Checked
from mkldoctor.target import Target


def image_coverage(target: Target) -> list[Checked]:
    """An image has no processor of its own, and the loader and MKL choose files by the processor."""
    cpu = " ".join(filter(None, (target.cpu.model, *(f"({level})" for level in target.cpu.levels[:1]))))
    why = f"is judged as it would run on this machine's CPU{f', {cpu}' if cpu else ''}"
    return [Checked("images", 1, target.fs.root, why)] if target.is_image else []


def coverage(scan: Scan) -> list[Checked]:
    """Each file counts once, however many processes load it. A Python that only hosts a module is not counted."""
    roots = {run.root.file for run in scan.runs}
    programs = {run.root.file for run in scan.runs if run.root.program == run.root.file}
    modules = set(filter(scan.planner.is_extension, roots))
    modules.update(filter(scan.planner.is_extension, (one.path for run in scan.runs for one in run.root.openings)))
    hosts = {run.root.program for run in scan.runs if run.root.program}
    real = scan.describer.real
    libraries = set(map(real, (*roots, *scan.loaded_paths))) - set(map(real, (*hosts, *modules)))
    counts = {"extension modules": len(modules), "programs": len(programs), "libraries": len(libraries)}
    return [Checked(what, count) for what, count in counts.items() if count]

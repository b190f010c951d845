"""How much a scan has looked at."""

from __future__ import annotations

from mkldoctor.finding import Report
from mkldoctor.load.scan import Scan
from mkldoctor.sections import Checked, Details
from mkldoctor.target import Target
from mkldoctor.target.target import Choice

_REASONS = {"named": "was named", "active": "is active", "caller": "is the caller's", "path": "is first on PATH"}


def image_coverage(target: Target) -> list[Checked]:
    """An image has no processor of its own, and the loader and MKL choose files by the processor."""
    cpu = " ".join(filter(None, (target.cpu.model, *(f"({level})" for level in target.cpu.levels[:1]))))
    why = f"is judged as it would run on this machine's CPU{f', {cpu}' if cpu else ''}"
    if target.image and not target.image.config.is_for_this_machine:
        why = f"is for {target.image.config.architecture}, and is judged as on a CPU with no optional features"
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


def environment_header(target: Target, *, is_asked_about: bool = True) -> Report:
    """Which environment a report is about and, if that is what was checked, why that one."""
    environment = target.despite_a_broken_environment().environment
    if not environment or not target.choice:
        return Report()
    details = Details(environment=environment)
    if is_asked_about:
        details["checked"] = [Checked("environments", 1, environment.prefix, _why(target, target.choice))]
    return Report(details=details)


def _why(target: Target, choice: Choice) -> str:
    project = target.project
    is_worth_saying = project and (project.manifest or choice.reason == "project")
    owner = f"belongs to the {project.title}" if project and is_worth_saying else None
    return " and ".join(filter(None, (_REASONS.get(choice.reason), owner)))

"""A report's sections in JSON. Each key is spelled out, so that renaming a field cannot change the released format."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from mkldoctor.sections import (
    Checked,
    ComparedGroup,
    Component,
    Contestant,
    Details,
    Flags,
    Kernel,
    Lead,
    LinkedBlas,
    Node,
    Page,
    PlannedPackage,
    Probe,
    Race,
    Record,
    ShellMkl,
    SmokeTest,
    ThreadGroup,
    Timing,
    TreeLibraries,
    Usage,
)

if TYPE_CHECKING:
    from mkldoctor.target import Environment

Json = dict[str, object]


def json_sections(details: Details) -> Iterator[tuple[str, object]]:  # noqa: C901 (one branch a key)
    if "environment" in details:
        yield "environment", _environment(details["environment"])
    if "environments" in details:
        yield "environments", [dict(json_sections(part)) for part in details["environments"]]
    if "checked" in details:
        yield "checked", [*map(_checked, details["checked"])]
    if "install" in details:
        yield "install", [*map(_planned_package, details["install"])]
    if "libraries" in details:
        yield "libraries", [*map(_component, details["libraries"])]
    if "shell_mkl" in details:
        yield "shell_mkl", _shell_mkl(details["shell_mkl"])
    if "builds" in details:
        yield "builds", [*map(_build, details["builds"])]
    if "tree" in details:
        yield "tree", [*map(_node, details["tree"])]
    if "smoke" in details:
        yield "smoke", [*map(_smoke_test, details["smoke"])]
    if "usage" in details:
        yield "usage", [*map(_usage, details["usage"])]
    if "threads" in details:
        yield "threads", [*map(_thread_group, details["threads"])]
    if "contestants" in details:
        yield "contestants", [*map(_contestant, details["contestants"])]
    if "races" in details:
        yield "races", [*map(_race, details["races"])]
    if "groups" in details:
        yield "groups", [*map(_group, details["groups"])]
    if "flags" in details:
        yield "flags", _flags(details["flags"])
    if "probe" in details:
        yield "probe", _probe(details["probe"])
    if "answered" in details:
        yield "answered", details["answered"]
    if "leads" in details:
        yield "leads", [*map(_lead, details["leads"])]
    if "page" in details:
        yield "page", _page(details["page"])
    if "record" in details:
        yield "record", _record(details["record"])
    if "suggestions" in details:
        yield "suggestions", details["suggestions"]
    if "path" in details:
        yield "path", details["path"]


def _environment(environment: Environment) -> Json:
    return {
        "kind": environment.kind,
        "prefix": environment.prefix,
        "python": environment.python,
        "version": environment.version,
        "site_folders": [*environment.site_folders],
        "source_folders": [*environment.source_folders],
    }


def _checked(entry: Checked) -> Json:
    choice = {"which": entry.which, "why": entry.why} if entry.which else {}
    return {"what": entry.what, "count": entry.count, **choice}


def _planned_package(package: PlannedPackage) -> Json:
    return {"name": package.name, "version": package.version, "replaces": package.replaces}


def _component(component: Component) -> Json:
    return {
        "name": component.name,
        "version": component.version,
        "kind": component.kind,
        "path": component.path,
        "package": component.package,
    }


def _shell_mkl(mkl: ShellMkl) -> Json:
    return {"version": mkl.version, "lib": mkl.lib, "include": mkl.include, "named_by": mkl.named_by}


def _build(tree: TreeLibraries) -> Json:
    return {"folder": tree.folder, "tool": tree.tool, "blas": [*map(_linked_blas, tree.blas)]}


def _linked_blas(blas: LinkedBlas) -> Json:
    return {
        "name": blas.name,
        "version": blas.version,
        "folder": blas.folder,
        "interface": blas.interface,
        "threading": blas.threading,
        "openmp": blas.openmp,
        "integer_bits": blas.integer_bits,
        "outputs": blas.outputs,
    }


def _node(node: Node) -> Json:
    return {
        "name": node.name,
        "path": node.path,
        "found_through": node.found_through,
        "loads": [*map(_node, node.loads)],
    }


def _smoke_test(test: SmokeTest) -> Json:
    return {"framework": test.framework, "outcome": test.outcome, "usage": [*map(_usage, test.usage)]}


def _usage(usage: Usage) -> Json:
    return {
        "library": usage.library,
        "version": usage.version,
        "isa": usage.isa,
        "threading": usage.threading,
        "threads": usage.threads,
        "calls": usage.calls,
        "untimed_calls": usage.untimed_calls,
        "milliseconds": usage.milliseconds,
        "reorder_share": usage.reorder_share,
        "reference_share": usage.reference_share,
        "kernels": [*map(_kernel, usage.kernels)],
    }


def _kernel(kernel: Kernel) -> Json:
    return {
        "library": kernel.library,
        "name": kernel.name,
        "implementation": kernel.implementation,
        "calls": kernel.calls,
        "milliseconds": kernel.milliseconds,
    }


def _thread_group(group: ThreadGroup) -> Json:
    return {"pid": group.pid, "process": group.process, "tids": group.tids, "state": group.state, "stack": group.stack}


def _contestant(contestant: Contestant) -> Json:
    return {
        "name": contestant.name,
        "kind": contestant.kind,
        "path": contestant.path,
        "variables": contestant.variables,
        "threads": contestant.threads,
        "calling_seconds": contestant.calling_seconds,
        "outcome": contestant.outcome,
    }


def _race(race: Race) -> Json:
    return {
        "shape": race.shape,
        "batched": race.batched,
        "timings": [*map(_timing, race.timings)],
        "winner": race.winner,
    }


def _timing(timing: Timing) -> Json:
    return {
        "contestant": timing.contestant,
        "call": timing.call,
        "compared": timing.compared,
        "back_end": timing.back_end,
        "seconds": timing.seconds,
        "spread": timing.spread,
        "samples": timing.samples,
        "disturbed": timing.disturbed,
        "ratio": timing.ratio,
        "ratio_is_noise": timing.ratio_is_noise,
        "leads": timing.leads,
    }


def _group(group: ComparedGroup) -> Json:
    differences = [
        {"kind": kind, "name": name, "good": good, "bad": bad} for kind, name, good, bad in group.differences
    ]
    return {"name": group.name, "role": group.role, "members": group.members, "differences": differences}


def _flags(flags: Flags) -> Json:
    return {
        "compile": flags.compile,
        "link": flags.link,
        "tried": flags.tried,
        "compiler": flags.compiler,
        "mkl": {"version": flags.version, "folder": flags.folder, "why": flags.why},
    }


def _probe(probe: Probe) -> Json:
    return {"outcome": probe.outcome, "passed": probe.passed, "failed": probe.failed, "reason": probe.reason}


def _lead(lead: Lead) -> Json:
    return {"message": lead.message, "printed_by": lead.printed_by, "known": lead.known, "next": [*lead.next]}


def _page(page: Page) -> Json:
    return {"rule": page.rule, "text": page.text}


def _record(record: Record) -> Json:
    return {
        "kind": record.kind,
        "name": record.name,
        "description": record.description,
        "found_in": record.found_in,
        "not_in": record.not_in,
        "successors": record.successors,
        "on_this_machine": record.on_this_machine,
        "why": record.why,
        "what_to_do": record.what_to_do,
    }

"""A report's sections as lines of text, for a terminal and for Markdown."""

from __future__ import annotations

from collections.abc import Iterator

from mkldoctor.report import Style
from mkldoctor.report.sections import bench, builds, environment, flags, groups, lookup, threads, usage
from mkldoctor.sections import Details


def section_blocks(details: Details, style: Style) -> Iterator[list[str]]:  # noqa: C901 (one branch a key)
    if "checked" in details:
        yield environment.image_lines(details["checked"], style)
    if "environment" in details:
        yield environment.environment_lines(details["environment"], details.get("checked", ()), style)
    if "install" in details:
        yield environment.install_lines(details["install"], style)
    if "libraries" in details:
        yield environment.libraries_lines(details["libraries"], style)
    if "shell_mkl" in details:
        yield builds.shell_mkl_lines(details["shell_mkl"], style)
    if "builds" in details:
        yield builds.builds_lines(details["builds"], style)
    if "tree" in details:
        yield environment.tree_lines(details["tree"], style)
    if "smoke" in details:
        yield usage.smoke_lines(details["smoke"], style)
    if "usage" in details:
        yield usage.usage_lines(details["usage"], style)
    if "threads" in details:
        yield threads.threads_lines(details["threads"], style)
    if "contestants" in details:
        yield bench.contestants_lines(details["contestants"], style)
    if "races" in details:
        yield bench.races_lines(details["races"], style)
    if "groups" in details:
        yield groups.groups_lines(details["groups"], style)
    if "flags" in details:
        yield flags.flags_lines(details["flags"], style)
    if "probe" in details:
        yield flags.probe_lines(details["probe"], style)
    if "leads" in details:
        yield lookup.leads_lines(details["leads"], style)
    elif "answered" in details:
        yield lookup.answered_lines(details["answered"], style)
    if "page" in details:
        yield lookup.page_lines(details["page"], style)
    if "record" in details:
        yield lookup.record_lines(details["record"], style)
    if "suggestions" in details:
        yield lookup.suggestions_lines(details["suggestions"], style)
    if "path" in details:
        yield [style.plain(details["path"])]

"""The flags for a build, and what the probe saw."""

from __future__ import annotations

from mkldoctor.report import Style
from mkldoctor.sections import PROBE_STEPS, Flags, Probe
from mkldoctor.text import command_line, listed, printable


def flags_lines(flags: Flags, style: Style) -> list[str]:
    which = f"MKL {flags.version or ''}".strip()
    lines = [style.plain(f"{which} in {flags.folder} ({flags.why}), for {command_line(flags.compiler)}")]
    labelled = {"compile:": flags.compile, "link:   ": flags.link}
    return lines + [f"  {label} {printable(command_line(words))}" for label, words in labelled.items() if words]


def probe_lines(probe: Probe, style: Style) -> list[str]:
    steps = listed([PROBE_STEPS[step] for step in probe.passed], limit=len(probe.passed)) if probe.passed else ""
    if probe.outcome == "right":
        return [f"The probe computed right: {steps}{f' ({probe.reason})' if probe.reason else ''}."]
    if probe.outcome == "wrong":
        return []  # a finding says so
    lines = [f"The probe was {probe.outcome}{f' beyond {steps}' if steps else ''}: {probe.reason}."]
    return [style.plain(line) for line in (*lines, *(f"  {line}" for line in probe.said[:1]))]

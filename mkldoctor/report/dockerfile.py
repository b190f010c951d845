"""The lines to add to a Dockerfile: each finding as a comment, and its first fix as RUN and ENV."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from mkldoctor.actions import Action, Install, SetVariable, Uninstall
from mkldoctor.finding import Finding, Report
from mkldoctor.report.style import Style
from mkldoctor.text import printable

# What keeps each installer's lists and caches out of the layer: an option, and a command to follow.
_LEAN = {
    "pip": ("--no-cache-dir", ""),
    "uv": ("--no-cache", ""),
    "apt": ("--no-install-recommends", "rm -rf /var/lib/apt/lists/*"),
    "apk": ("--no-cache", ""),
    "dnf": ("", "dnf clean all"),
    "zypper": ("", "zypper clean"),
}
_EXPORT = re.compile(r"export (\w+)=((?:'[^']*'|\"'\"|[^\s'\"$;&|`\\])*)")


def render(report: Report, style: Style) -> str:
    problems = [finding for finding in report.findings if finding.severity != "info"]
    given: set[tuple[str, ...]] = set()
    blocks = [list(_finding(finding, given, style)) for finding in problems]
    blocks.append([_comment(f"unknown: {gap.subject}: {gap.reason}", style) for gap in report.unknown])
    return "\n\n".join("\n".join(block) for block in blocks if block) or "# Nothing to add."


def _finding(finding: Finding, given: set[tuple[str, ...]], style: Style) -> Iterator[str]:
    yield _comment(f"{finding.severity}[{finding.rule}]: {finding.summary}", style)
    for fix in finding.fixes[:1]:
        lines = tuple(line for action in fix.actions for line in _instructions(action, style))
        is_repeat = lines and lines in given
        yield _comment(f"fix{' (verified)' * fix.verified}: {'as above' if is_repeat else fix.summary}", style)
        yield from () if is_repeat else lines
        given.add(lines)


def _instructions(action: Action, style: Style) -> Iterator[str]:
    if isinstance(action, SetVariable):
        yield from _variable(action, style)
    elif isinstance(action, Install):
        yield f"RUN {printable(_lean_install(action))}"
    else:
        yield from (_instruction(line, style) for line in _as_root(action).commands())


def _variable(action: SetVariable, style: Style) -> Iterator[str]:
    if action.only_for:
        yield _comment(f"Start it this way in CMD or ENTRYPOINT: {action.commands()[0]}", style)
    elif action.value is None:
        yield _comment(f"An image cannot unset {action.name}. Remove the ENV that sets it, or empty it:", style)
        yield _env(action.name, "", style)
    else:
        yield _env(action.name, action.value, style)


def _env(name: str, value: str, style: Style) -> str:
    if not value.isprintable():
        return _comment(f"ENV cannot spell the value of {name}: {value}", style)
    return f'ENV {name}="' + re.sub(r'["$\\]', r"\\\g<0>", value) + '"'


def _instruction(line: str, style: Style) -> str:
    """A variable that RUN exports is gone by the next line."""
    if export := _EXPORT.fullmatch(line):
        return _env(export[1], "".join(shlex.split(export[2])), style)
    return _comment(line[1:].strip(), style) if line.startswith("#") else f"RUN {printable(line)}"


def _lean_install(install: Install) -> str:
    installer = install.installer
    option, afterwards = _LEAN.get(installer.kind, ("", ""))
    if option and option not in install.commands()[0].split():
        install = replace(install, installer=installer._replace(source=(option, *installer.source)))
    return " && ".join(filter(None, [*_as_root(install).commands(), afterwards]))


def _as_root(action: Action) -> Action:
    if isinstance(action, Install | Uninstall) and action.installer.program[0] == "sudo":
        return replace(action, installer=action.installer._replace(program=action.installer.program[1:]))
    return action


def _comment(text: str, style: Style) -> str:
    return f"# {style.plain(text)}"

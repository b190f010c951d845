"""You are in a project, and its own environment was not the one that was checked.

An environment that you name with `--python`, or that is active, comes before the project's. A project that has not been
synced has no environment to check. Either way, the report says nothing about what `uv run`, `poetry run`, `pdm run` or
`pixi run` will start.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.load.project_facts import UncheckedProject
from mkldoctor.text import command_line

rule = Rule(__name__)

_SYNC = {"uv": "uv sync", "poetry": "poetry install", "pdm": "pdm sync", "pixi": "pixi install"}


@rule.on(UncheckedProject)
def not_checked(fact: UncheckedProject) -> Finding:
    if fact.prefix:
        command = command_line(["mkldoctor", "check", "--python", fact.prefix])
        summary = f"the {fact.title} has its own environment, which was not checked: `{command}`"
    else:
        command = _SYNC.get(fact.tool) or command_line(["conda", "env", "create", "-f", fact.manifest or ""])
        summary = f"no environment of the {fact.title} was found, so it was not checked; `{command}` makes it"
    return rule.finding(fact, summary, severity="info")

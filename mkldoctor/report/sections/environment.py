from mkldoctor.report.style import Style
from mkldoctor.target import Environment


def lines(environment: Environment, style: Style) -> list[str]:
    python = f"Python {environment.version}" if environment.python else "no Python"
    return [style.paint(f"{environment.prefix} ({environment.kind}, {python})", bold=True)]

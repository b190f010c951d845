from collections.abc import Iterator, Sequence

from mkldoctor.report.sections import usage
from mkldoctor.report.style import Style
from mkldoctor.sections import SmokeTest

_OUTCOMES = {"right": "computes the right numbers", "wrong": "computes wrong numbers", "failed": "did not finish"}


def lines(tests: Sequence[SmokeTest], style: Style) -> list[str]:
    return [line for test in tests for line in ("", *_test(test, style))][1:]


def _test(test: SmokeTest, style: Style) -> Iterator[str]:
    mark = style.paint("✓", fg="green") if test.outcome == "right" else style.paint("✗", fg="red")
    yield f"{mark} {style.paint(test.framework, bold=True)} {_OUTCOMES[test.outcome]}"
    if test.usage or test.outcome != "failed":
        yield from (f"  {line}".rstrip() for line in usage.lines(test.usage, style))

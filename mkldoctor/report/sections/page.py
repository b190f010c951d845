from mkldoctor.report.style import Style
from mkldoctor.sections import Page


def lines(page: Page, style: Style) -> list[str]:
    return [style.paint(page.rule, bold=True), "", *map(style.plain, page.text.splitlines())]

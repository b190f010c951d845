from mkldoctor.facts.records import Page
from mkldoctor.report.style import Style


def lines(page: Page, style: Style) -> list[str]:
    return [style.paint(page.rule, bold=True), "", *map(style.plain, page.text.splitlines())]

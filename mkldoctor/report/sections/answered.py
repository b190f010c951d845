from mkldoctor.report.style import Style


def lines(answered: bool, style: Style) -> list[str]:
    return [] if answered else ["Not recognised: no symbol, library, rule or error that mkldoctor knows."]

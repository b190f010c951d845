"""The blocks of the manual, so that a test can hold each to what mkldoctor prints."""

import re

from tests.sandbox import CHECKOUT

PAGES = {page.name: page for page in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md")))}


def blocks(language, *names):
    texts = (PAGES[name].read_text() for name in names or PAGES)
    return [block for text in texts for block in re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)]


def assert_printed(name, number, output):
    """Each line of that page's block of output is in `output`, in order. A line that ends in `...` was cut short."""
    printed = iter(" ".join(line.split()) for line in output.splitlines())
    for line in blocks("text", name)[number].splitlines():
        shown = " ".join(line.split())
        if shown.endswith("..."):
            assert shown == "..." or any(text.startswith(shown[:-3].rstrip()) for text in printed), (line, output)
        elif shown and not shown.startswith("$ "):
            assert shown in printed, (line, output)

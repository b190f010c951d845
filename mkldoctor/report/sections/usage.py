"""What ran: the table of kernels, and the smoke tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.report import Style
from mkldoctor.sections import Kernel, SmokeTest, Usage
from mkldoctor.text import counted

_MAX_ROWS = 20
_OUTCOMES = {"right": "computes the right numbers", "wrong": "computes wrong numbers", "failed": "did not finish"}


def usage_lines(libraries: Sequence[Usage], style: Style) -> list[str]:
    if not libraries:
        return ["No completed oneDNN or MKL call was seen."]
    return [line for usage in libraries for line in ("", *_library(usage, style))][1:]


def _library(usage: Usage, style: Style) -> Iterator[str]:
    threads = usage.threads and counted(usage.threads, "thread")
    traits = "".join(f"   {trait}" for trait in (usage.isa, usage.threading, threads) if trait)
    yield style.paint(usage.title, bold=True) + style.plain(traits)
    if not usage.kernels:
        yield "  no calls"
        return
    heads = ("primitive", "implementation") if usage.library == "onednn" else ("function", "")
    rows = [_row(kernel, usage) for kernel in usage.kernels[:_MAX_ROWS]]
    if rest := usage.kernels[_MAX_ROWS:]:
        calls, time = sum(kernel.calls for kernel in rest), sum(kernel.milliseconds for kernel in rest)
        rows.append(_row(Kernel(usage.library, f"{len(rest):,} more", "", calls, time), usage))
    yield from style.table([(*heads, "calls", "ms", "share"), *rows], right=(2, 3, 4))
    yield f"  {_total(usage)}"


def _row(kernel: Kernel, usage: Usage) -> tuple[str, ...]:
    share = f"{kernel.milliseconds / usage.milliseconds:.0%}" if usage.milliseconds else ""
    return kernel.name, kernel.implementation, f"{kernel.calls:,}", f"{kernel.milliseconds:,.3f}", share


def _total(usage: Usage) -> str:
    total = f"{counted(usage.calls, 'call')} in {usage.milliseconds:,.3f} ms"
    if usage.library == "onednn":
        total += f": {usage.reorder_share:.0%} in reorders, {usage.reference_share:.0%} in reference kernels"
    if usage.untimed_calls:
        total += f" ({counted(usage.untimed_calls, 'torn line')} had no time)"
    return total


def smoke_lines(tests: Sequence[SmokeTest], style: Style) -> list[str]:
    return [line for test in tests for line in ("", *_test(test, style))][1:]


def _test(test: SmokeTest, style: Style) -> Iterator[str]:
    mark = style.paint("✓", fg="green") if test.outcome == "right" else style.paint("✗", fg="red")
    yield f"{mark} {style.paint(test.framework, bold=True)} {_OUTCOMES[test.outcome]}"
    if test.usage or test.outcome != "failed":
        yield from (f"  {line}".rstrip() for line in usage_lines(test.usage, style))

"""The `mkldoctor_trace` fixture. pytest imports this in every run, so it imports nothing until a test asks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

import pytest

import mkldoctor

if TYPE_CHECKING:
    from mkldoctor.commands.in_process_api import Trace


@pytest.fixture
def mkldoctor_trace(request: pytest.FixtureRequest) -> Trace:
    """The oneDNN and MKL calls of the test's body: `.kernels`, and `.expect("onednn:convolution")`."""
    trace = request.node.mkldoctor_trace = mkldoctor.trace()
    return trace


# Not in the fixture: pytest points standard output at its own capture again between the set-up and the body.
@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    with getattr(item, "mkldoctor_trace", nullcontext()):
        yield

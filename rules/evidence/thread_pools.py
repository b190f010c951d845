"""What was seen of a job's thread pools."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterator

from mkldoctor.atlas.products import product_of
from mkldoctor.runtime.thread_budget.facts import BusyPools
from mkldoctor.text import counted


def pools_at_work(fact: BusyPools) -> Iterator[str]:
    sizes = Counter(pool for process in fact.processes for pool in process.pools.items())
    for (path, threads), processes in sizes.most_common(4):
        product = product_of(path)
        who = f"each of {processes} processes" if processes > 1 else "a process"
        name = f"{product.title if product else 'a pool'} ({posixpath.basename(path)})"
        yield f"in {who}, {name} adds {counted(threads, 'worker thread')}"
    runnable = sum(process.runnable for process in fact.processes)
    yield f"up to {runnable} threads wanted a CPU at once; it was crowded for at least {int(fact.seconds)} s"

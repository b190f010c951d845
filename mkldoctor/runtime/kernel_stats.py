"""Sum up verbose lines in memory that does not grow with them."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mkldoctor.formats.call_totals import has_other_columns, split_off_calls
from mkldoctor.formats.verbose import Banner, Call, LibraryKey, VerboseParser
from mkldoctor.runtime.expectation import LIBRARIES
from mkldoctor.sections import Kernel, Usage

MAX_KERNELS = 2000  # far more than the libraries have; only a mangled log gets here


class KernelStats:
    def __init__(self) -> None:
        self._parser = VerboseParser()
        self._banners: dict[LibraryKey, Banner] = {}
        self._calls: Counter[tuple[LibraryKey, str, str]] = Counter()
        self._milliseconds: defaultdict[tuple[LibraryKey, str, str], float] = defaultdict(float)
        self._untimed: Counter[LibraryKey] = Counter()
        self._threads: Counter[LibraryKey] = Counter()
        self._lock = threading.Lock()  # each stream of a job is read by a thread of its own

    def feed(self, line: str) -> None:
        for record in self._parser.parse(line):
            self._add(record)

    def without_whole_calls(self, blocks: Iterable[str]) -> Iterator[str]:
        """Count in bulk the calls that a long log is mostly made of. The lines of what is left are for `feed`."""
        is_usual = True
        for block in blocks:
            is_usual = is_usual and not has_other_columns(block)
            rest, totals = split_off_calls(block) if is_usual else (block, [])
            for call, count in totals:
                self._add(call, count)
            yield rest

    def usage(self) -> list[Usage]:
        """One entry for each library that said anything."""
        heard = {*self._banners, *(library for library, _, _ in self._calls)}
        return [self._usage(library) for library in LIBRARIES if library in heard]

    def _add(self, record: Call | Banner, count: int = 1) -> None:
        with self._lock:
            if record.threads and record.threads > self._threads[record.library]:
                self._threads[record.library] = record.threads
            if isinstance(record, Call):
                self._count(record, count)
            else:
                self._note(record)

    def _count(self, call: Call, count: int) -> None:
        key = call[:3]
        if len(self._calls) >= MAX_KERNELS and key not in self._calls:
            key = (call.library, "other", "")
        self._calls[key] += count
        if call.milliseconds is None:
            self._untimed[call.library] += 1
        else:
            self._milliseconds[key] += call.milliseconds

    def _note(self, new: Banner) -> None:
        old = self._banners.get(new.library, new)
        self._banners[new.library] = Banner(
            new.library, old.version or new.version, old.isa or new.isa, old.threading or new.threading
        )

    def _usage(self, library: LibraryKey) -> Usage:
        kernels = [
            Kernel(*key, calls, round(self._milliseconds[key], 6))
            for key, calls in self._calls.items()
            if key[0] == library
        ]
        banner, total = self._banners.get(library, Banner(library)), _time(kernels)
        return Usage(
            library=library,
            version=banner.version,
            isa=banner.isa,
            threading=banner.threading,
            threads=self._threads[library] or None,
            calls=sum(kernel.calls for kernel in kernels),
            untimed_calls=self._untimed[library],
            milliseconds=total,
            reorder_share=_share([kernel for kernel in kernels if kernel.name == "reorder"], total),
            reference_share=_share([kernel for kernel in kernels if kernel.is_reference], total),
            kernels=tuple(sorted(kernels, key=lambda kernel: -kernel.milliseconds)),
        )


def _time(kernels: Iterable[Kernel]) -> float:
    return round(sum(kernel.milliseconds for kernel in kernels), 6)


def _share(kernels: Iterable[Kernel], total: float) -> float:
    return round(_time(kernels) / total, 4) if total else 0.0

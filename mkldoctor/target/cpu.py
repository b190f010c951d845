"""The processor that the target runs on."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

_LEVELS = {
    "x86-64-v2": {"cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"},
    "x86-64-v3": {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"},
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
}


class Cpu(NamedTuple):
    vendor: str = ""
    model: str = ""
    flags: frozenset[str] = frozenset()

    @property
    def is_intel(self) -> bool:
        return self.vendor == "GenuineIntel"

    @property
    def levels(self) -> list[str]:
        """The x86-64 feature levels that it reaches, best first."""
        reached: list[str] = []
        for level, flags in _LEVELS.items():
            if not flags <= self.flags:
                break
            reached.insert(0, level)
        return reached

    @property
    def isa_level(self) -> int | None:
        """1 for the x86-64 baseline, up to 4. None for a processor that is unknown, or no x86."""
        return 1 + len(self.levels) if "sse2" in self.flags else None


@cache
def host_cpu() -> Cpu:
    try:
        with open("/proc/cpuinfo", errors="replace") as file:
            first = file.read(1 << 13).partition("\n\n")[0]
    except OSError:
        return Cpu()
    fields = dict(re.findall(r"^([\w ]+?)\s*: (.*)", first, re.M))
    flags = fields.get("flags") or fields.get("Features", "")
    return Cpu(fields.get("vendor_id", ""), fields.get("model name", ""), frozenset(flags.split()))

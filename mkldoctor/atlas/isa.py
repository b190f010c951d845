"""The x86 instruction sets that oneDNN and MKL choose among, in the words of their banners and of the CPU."""

from __future__ import annotations

import re
from collections.abc import Set
from typing import NamedTuple


class Isa(NamedTuple):
    rank: int
    title: str
    in_banner: str
    in_variable: str
    cpu_flag: str


AVX512 = Isa(4, "AVX-512", "AVX-?512", "AVX512(_CORE)?$", "avx512bw")
SSE2 = Isa(0, "SSE2", "^Intel 64$|SSE[23]|^No instruction set", "SSE[23]|COMPATIBLE", "sse2")
_BEST_FIRST = (
    Isa(7, "AMX", "AMX|Matrix Extensions", "AMX", "amx_tile"),
    Isa(
        6,
        "AVX-512 with bfloat16",
        "AVX-?512.*(bfloat16|BF16)|AVX ?10",
        "(BF16|FP16|_E3|AVX10(_[12])?(_512)?)$",
        "avx512_bf16",
    ),
    Isa(5, "AVX-512 with VNNI", "AVX-?512.*Boost", "CORE_VNNI$|512_E[12]$", "avx512_vnni"),
    AVX512,
    Isa(3, "AVX2", "AVX2", "AVX2", "avx2"),
    Isa(2, "AVX", "AVX", "AVX", "avx"),
    Isa(1, "SSE4", "SSE4", "SSE4", "sse4_1"),
    SSE2,
)


def isa_of_banner(banner: str) -> Isa | None:
    """None on other architectures, and for MKL on a processor that is not Intel's, where it names none."""
    return next((isa for isa in _BEST_FIRST if re.search(isa.in_banner, banner)), None)


def is_named_by(isa: Isa, value: str) -> bool:
    """Whether the value of a variable that caps the instruction set names this one. MKL_CBWR may add `,STRICT`."""
    return bool(re.search(isa.in_variable, value.upper().partition(",")[0]))


def isa_of_cpu(flags: Set[str]) -> Isa | None:
    return next((isa for isa in _BEST_FIRST if isa.cpu_flag in flags), None)

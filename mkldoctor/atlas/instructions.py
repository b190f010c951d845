"""Which extension of x86-64 an instruction belongs to, by its encoding."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

_PREFIXES = b"\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3" + bytes(range(0x40, 0x50))
_TRAPS = (b"\x0f\x0b", b"\x0f\xb9", b"\x0f\xff")  # ud2, ud1 and ud0


class Extension(NamedTuple):
    title: str
    flag: str  # in /proc/cpuinfo


_AVX, _AVX512 = Extension("AVX", "avx"), Extension("AVX-512", "avx512f")
_AVX2, _FMA = Extension("AVX2", "avx2"), Extension("FMA", "fma")
_VNNI_OPCODES = range(0x50, 0x54)
_FMA4_OPCODES = (*range(0x5C, 0x60), *range(0x68, 0x70), *range(0x78, 0x80))
_AMX_OPCODES = (0x49, 0x4B, 0x5C, 0x5E, 0x6C)
_LEGACY = {
    b"\x0f\x0f": Extension("AMD's 3DNow!", "3dnow"),
    b"\x0f\x78": Extension("AMD's SSE4a", "sse4a"),
    b"\x0f\x79": Extension("AMD's SSE4a", "sse4a"),
    b"\x0f\x2b": Extension("AMD's SSE4a", "sse4a"),
    b"\x0f\xb8": Extension("POPCNT", "popcnt"),
    b"\x0f\x38": Extension("SSE4.2", "sse4_2"),
    b"\x0f\x3a": Extension("SSE4.2", "sse4_2"),
    b"\xc7\xf8": Extension("TSX", "rtm"),
    b"\xd5": Extension("APX", "apx"),
}


def is_trap(code: bytes) -> bool:
    """Whether it is illegal on purpose, on every CPU."""
    return code.lstrip(_PREFIXES).startswith(_TRAPS)


def missing_extension(code: bytes, flags: Set[str]) -> Extension | None:
    """The first that this instruction may need and a CPU with these flags lacks."""
    candidates = _extensions(code.lstrip(_PREFIXES).ljust(5, b"\0"))
    return next((extension for extension in candidates if extension.flag not in flags), None)


def is_vector_instruction(code: bytes) -> bool:
    """Whether it has the prefix of AVX or AVX-512, or of an extension of theirs."""
    return code.lstrip(_PREFIXES).startswith((b"\x62", b"\xc4", b"\xc5"))


def _extensions(code: bytes) -> list[Extension]:
    if code[0] == 0x62:
        return [_AVX512, *_of_evex(code[1] & 0x7, code[4])]
    if code[0] == 0xC4:
        return [_AVX, *_of_vex(code[1] & 0x1F, code[3])]
    if code[0] == 0xC5:
        return [_AVX, _AVX2]
    if code[0] == 0x8F and code[1] & 0x1F >= 8:
        return [Extension("AMD's TBM", "tbm") if code[1] & 0x1F == 10 else Extension("AMD's XOP", "xop")]
    return [extension for start, extension in _LEGACY.items() if code.startswith(start)]


def _of_evex(table: int, opcode: int) -> list[Extension]:
    if table in (5, 6):
        return [Extension("AVX512-FP16", "avx512_fp16")]
    if table == 2 and opcode in (0xC8, 0xCA, 0xCB, 0xCC, 0xCD):
        return [Extension("Xeon Phi's AVX512-ER", "avx512er")]
    if table == 2 and opcode in _VNNI_OPCODES:
        return [Extension("AVX512-VNNI", "avx512_vnni"), Extension("AVX512-BF16", "avx512_bf16")]
    return []


def _of_vex(table: int, opcode: int) -> list[Extension]:
    if table == 3 and opcode in _FMA4_OPCODES:
        return [Extension("AMD's FMA4", "fma4")]
    if table == 2 and opcode in _AMX_OPCODES:
        return [Extension("AMX", "amx_tile")]
    if table == 2 and opcode in _VNNI_OPCODES:
        return [Extension("AVX-VNNI", "avx_vnni")]
    return [_FMA] if table == 2 and 0x96 <= opcode <= 0xBF else [_AVX2]

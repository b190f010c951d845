"""What shells, frameworks and MKL say of an instruction that the CPU lacks."""

from __future__ import annotations

from re import Match

from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()


@frozen
class IllegalInstruction(Message):
    """Code used an instruction that the CPU lacks, or refused to start for want of it."""

    has_one_cause = True

    needs: str | None = None  # `AVX2`, `x86-64-v2`
    by_mkl: bool = False


patterns.means(
    IllegalInstruction(),
    "illegal instruction|sigill|illegal hardware|invalid opcode|code 132|code: 132|signal 4|isa level|illegal operand",
    r"(?<!an )[Ii]llegal (?:hardware )?[Ii]nstruction|\bSIGILL\b|trap invalid opcode|exit(?:ed with)? code:? 132\b"
    r"|by signal 4\b|CPU ISA level is lower|cause 'illegal operand",
    "Illegal instruction (core dumped)",
)
patterns.means(
    IllegalInstruction("SSE4.2", by_mkl=True),
    "minimum requirements",
    r"meet the minimum requirements for use of the I",
    "Intel MKL FATAL ERROR: This system does not meet the minimum requirements for use of the "
    "Intel(R) Math Kernel Library.",
)


@patterns.reads(
    "was compiled to use",
    r"was compiled to use ([\w.]{1,20}) instructions, but",
    "The TensorFlow library was compiled to use AVX instructions, but these aren't available on your machine.",
)
@patterns.reads(
    "was built using",
    r"was built using ([\w.]{1,20}) instructions, which",
    "RuntimeError: This version of jaxlib was built using AVX instructions, which your CPU does not support.",
)
@patterns.reads(
    "does not support x86", r"CPU does not support (x86-64-v\d)", "Fatal glibc error: CPU does not support x86-64-v2"
)
@patterns.reads(
    "and the processor support",
    r"and the processor support Intel\(R\) (?:\w{1,12}, ){0,40}(?:\w{1,12} and )?(\w{1,20})",
    "Please verify that both the operating system and the processor support Intel(R) X87, CMOV and AVX2 instructions.",
)
@patterns.reads(
    "baseline optimizations",
    r"NumPy was built with baseline optimizations()",
    "RuntimeError: NumPy was built with baseline optimizations:",
)
def _instructions_lacking(match: Match[str], state: ReaderState) -> Message:
    return IllegalInstruction(match[1] or None)

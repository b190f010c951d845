"""The programs that tracing would change, and how to let go of them as they start."""

from __future__ import annotations

import os
import re
import stat
from contextlib import closing
from enum import Enum

from mkldoctor.elf import Binary, ElfError
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.address_space import PAGE, WORD, AddressSpace
from mkldoctor.target import Binaries

_SANITIZER = r"lib(?:[altm]san|hwasan|clang_rt\.\w*san)\b"
_PRELOADED_SANITIZER = re.compile(rf"(?:^|\0)LD_PRELOAD=[^\0]*{_SANITIZER}".encode())
_INTERCEPTED = {b"malloc", b"pthread_create", b"sigaction"}  # a sanitizer that is linked in defines all of these
# Those that do not import ptrace themselves.
_DEBUGGERS = re.compile(r"dlv|py-spy|austin|rr|lldb(-server)?(-\d+)?|pin|sde(64)?|proot|vtune|advisor|valgrind(\.bin)?")
_SEARCHED_CONSTANTS = 4 << 20
_CALL_EXECVE = bytes.fromhex("b83b0000000f05")  # mov eax, 59; syscall


class Exemption(Enum):
    DEBUGGER = "it is a debugger, and a process can have only one tracer"
    SANITIZER = "it has a sanitizer, which does not work under a tracer"
    PRIVILEGED = "it is set-user-ID, set-group-ID or has capabilities, which a tracer would take from it"
    UNREADABLE = "its file cannot be read; if it is set-user-ID, it did not get its privileges"
    ASKS_FOR_TRACER = "it asks whether it is traced, and may then act differently"
    NOT_64_BIT = "it is no 64-bit program"
    MANY_SIGNALS = "it gets so many signals that tracing would slow it down"


class Exemptions:
    def __init__(self) -> None:
        self._by_file: dict[tuple[int, ...], Exemption | None] = {}

    def of_process(self, pid: int) -> Exemption | None:
        """For one that has just started a program. This runs for every process of a job, so files are read once."""
        program = f"/proc/{pid}/exe"
        try:
            status = os.stat(program)
        except PermissionError:
            return Exemption.UNREADABLE
        identity = status.st_dev, status.st_ino, status.st_ctime_ns
        if identity not in self._by_file:
            self._by_file[identity] = _of_file(program)
        if exemption := self._by_file[identity]:
            return exemption
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            variables = file.readall()
        return Exemption.SANITIZER if b"LD_PRELOAD=" in variables and _PRELOADED_SANITIZER.search(variables) else None


def is_privileged(program: str) -> bool:
    """Whether starting it gives this user more rights."""
    try:
        if os.geteuid() == 0:
            return False
        is_set_id = os.stat(program).st_mode & (stat.S_ISUID | stat.S_ISGID)
        return bool(is_set_id) or "security.capability" in os.listxattr(program)
    except OSError:
        return False


def start_again(pid: int) -> None:
    """Have a process that has just started a program start it once more, as the first thing it does when released.

    The kernel grants a file's privileges only at an exec that is not traced, and that is known only afterwards.
    """
    registers = ptrace.registers_of(pid)
    with closing(AddressSpace(pid)) as space:
        argument_count = space.word_at(registers.rsp)
    registers.rdi = registers.rsp - 2 * PAGE  # room for the path
    registers.rsi = registers.rsp + WORD
    registers.rdx = registers.rsi + (argument_count + 1) * WORD
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), os.fsencode(os.readlink(f"/proc/{pid}/exe")) + b"\0", registers.rdi)
        os.pwrite(memory.fileno(), _CALL_EXECVE, registers.rip)
    ptrace.set_registers(pid, registers)


def _of_file(program: str) -> Exemption | None:
    path = os.readlink(program)
    binary = Binaries(FileSystem()).get(path)
    if binary and binary.architecture.bits != 64:
        return Exemption.NOT_64_BIT
    if is_privileged(program):
        return Exemption.PRIVILEGED
    if _DEBUGGERS.fullmatch(os.path.basename(path)):
        return Exemption.DEBUGGER
    try:
        return _by_contents(binary) if binary else None
    except ElfError:
        return None


def _by_contents(binary: Binary) -> Exemption | None:
    if any(re.match(_SANITIZER, name) for name in binary.needed):
        return Exemption.SANITIZER
    if not binary.symbols.lacking(_INTERCEPTED):
        return Exemption.SANITIZER
    if b"ptrace" in binary.symbols.imports:
        return Exemption.DEBUGGER
    return Exemption.ASKS_FOR_TRACER if b"TracerPid" in _constants(binary) else None  # a failing doctest would trap


def _constants(binary: Binary) -> bytes:
    if not (binary.image and (section := binary.image.section(b".rodata"))):
        return b""
    offset, size = section
    return binary.image.bytes_at(offset, min(size, _SEARCHED_CONSTANTS))

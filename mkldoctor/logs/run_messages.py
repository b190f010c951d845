"""What MKL, oneDNN, the OpenMP runtimes, frameworks and installers say once loading is no longer the matter."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from mkldoctor.logs.message import Message


@dataclass(frozen=True)
class SecondOpenMp(Message):
    runtimes: tuple[str, ...]
    aborted: bool


@dataclass(frozen=True)
class ThreadingLayerRefused(Message):
    runtime: str


@dataclass(frozen=True)
class RuntimesListed(Message):
    """By ldd, in load order; or by R's sessionInfo()."""

    names: tuple[str, ...]

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"


@dataclass(frozen=True)
class MklServiceMissing(Message):
    pass


@dataclass(frozen=True)
class ForkedWithOpenMp(Message):
    sign: Literal["refusal", "backtrace"]


@dataclass(frozen=True)
class OpenMpAssertion(Message):
    source: str  # the runtime's source file


@dataclass(frozen=True)
class ThreadsRefused(Message):
    runtime: str
    forbidden: bool  # by a policy, where otherwise a limit was reached


@dataclass(frozen=True)
class SharedMemoryRefused(Message):
    pass


class Argument(NamedTuple):
    routine: str
    position: int

    def __str__(self) -> str:
        return f"parameter {self.position} of {self.routine}"


@dataclass(frozen=True)
class ArgumentsRefused(Message):
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class TransformRefused(Message):
    pass


@dataclass(frozen=True)
class IllegalInstruction(Message):
    needs: str | None = None  # `AVX2`, `x86-64-v2`
    by_mkl: bool = False


@dataclass(frozen=True)
class PrimitiveRefused(Message):
    step: Literal["descriptor", "create", "execute"]
    operation: str | None = None


@dataclass(frozen=True)
class BackendMissing(Message):
    backend: str
    project: str | None = None


@dataclass(frozen=True)
class SlowPathSign(Message):
    """No error, but what people paste when MKL is slow or unused."""

    sign: Literal["generic kernels", "cpu type forced", "mkl not chosen"]

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"


@dataclass(frozen=True)
class Notice(Message):
    topic: str

    @property
    def severity(self) -> Literal["info"]:
        return "info"


@dataclass(frozen=True)
class PackagesUnavailable(Message):
    requirements: tuple[str, ...]
    installer: str  # pip, conda or system
    architecture: str | None = None


@dataclass(frozen=True)
class GpuFailure(Message):
    pass

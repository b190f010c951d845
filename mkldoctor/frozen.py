"""`@frozen`: a frozen dataclass whose methods are made when its first instance is.

`dataclass` compiles six methods for each class, which was a third of the time of `explain`. A run imports about a
hundred kinds of facts and actions, and makes instances of a few.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from threading import Lock
from typing import TYPE_CHECKING, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # `typing` has it only from Python 3.11

    def dataclass_transform(**_):
        return lambda decorator: decorator


_waiting: set[type] = set()
_lock = Lock()


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """A subclass with fields of its own needs it too, and not `dataclass`."""
    _waiting.add(cls)
    cls.__new__ = staticmethod(_new)  # type: ignore[assignment]
    return cls


def _new(cls: type[T], /, *_values: object, **_named: object) -> T:
    """`copy` and `pickle` come this way too, which is why it is not `__init__`."""
    if not _waiting.isdisjoint(cls.__mro__):
        with _lock:
            for base in filter(_waiting.__contains__, reversed(cls.__mro__)):
                dataclass(frozen=True)(base)
                _waiting.remove(base)
    return object.__new__(cls)

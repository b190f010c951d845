"""The one error that users see, and the checks that raise it."""

import sys
from typing import NoReturn


class InputError(Exception):
    """Something that the user named is missing, unreadable or unsupported."""

    def __init__(self, subject: str, reason: str) -> None:
        super().__init__(f"{subject}: {reason}")
        self.subject = subject
        self.reason = reason


def reason_of(error: OSError) -> str:
    """The system's words for an error, without its number or path."""
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise InputError(sys.platform, "only Linux binaries are supported; `mkldoctor explain` works here too")


def unhandled(value: NoReturn) -> AssertionError:
    """To raise after a `match`. A case that the `match` leaves out is then a type error."""
    return AssertionError(f"unhandled case: {value!r}")

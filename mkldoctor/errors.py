"""The one error that users see."""

import sys


class InputError(Exception):
    """Something that the user named is missing, unreadable or unsupported."""

    def __init__(self, subject: str, reason: str) -> None:
        super().__init__(f"{subject}: {reason}")
        self.subject = subject
        self.reason = reason


def reason_of(error: OSError) -> str:
    """The system's words for an error, without its number or path."""
    words = error.strerror or str(error)
    return words[:1].lower() + words[1:]


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise InputError(sys.platform, "only Linux binaries are supported; `mkldoctor explain` works here too")

"""Open a manifest or a lock file, or say in one line what is wrong with it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.formats.toml import parse_toml
from mkldoctor.fs import FileSystem
from mkldoctor.text import listed


def read_text(path: str) -> str:
    if (text := FileSystem().text_if_any(path, limits.PROJECT_FILE)) is None:
        raise InputError(path, "no such file or directory")
    return text


def read_toml(path: str) -> dict[str, Any]:
    try:
        return parse_toml(read_text(path))
    except ValueError as error:
        raise InputError(path, f"not valid TOML: {error}") from None


def read_yaml(path: str) -> dict[str, Any]:
    from mkldoctor.formats.yaml import parse_yaml

    try:
        document = parse_yaml(read_text(path))
    except ValueError as error:
        raise InputError(path, f"not valid YAML: {error}") from None
    if not isinstance(document, dict):
        raise InputError(path, "it holds no YAML mapping")
    return document


def require_version(path: str, version: object, known: Sequence[str]) -> None:
    """A later minor version only adds to the format."""
    if version is None:
        raise InputError(path, "it states no version of its format")
    if str(version).partition(".")[0] not in known:
        raise InputError(path, f"its format has version {version!s:.20}, and mkldoctor reads only {listed(known)}")


@contextmanager
def well_formed(path: str) -> Iterator[None]:
    """Around code that takes the file's tables to be as its tool writes them."""
    try:
        yield
    except KeyError as error:
        raise InputError(path, f"damaged: {error!s:.80} is missing") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
        raise InputError(path, "damaged: a value in it is not of the kind that its format has there") from None

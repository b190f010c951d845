"""Run pip, uv, conda or pixi, and put its failure in one line."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mkldoctor.child import ChildResult, run_child
from mkldoctor.formats.credentials import redacted
from mkldoctor.install.installers import search_path
from mkldoctor.install.temporary_folder import Scratch

SECONDS_FOR_DOWNLOADS = 6 * 3600.0  # the installer has time-outs of its own for a dead connection
SECONDS_BETWEEN_NEWS = 0.5
_OFFLINE = re.compile(r"connection broken|NewConnectionError|error sending request|network was disabled", re.I)
_CACHE_FOLDERS = {"pip": "pip", "uv": "uv", "pixi": "rattler"}  # under ~/.cache. conda's is a part of its installation
_LONGEST_REASON = 500
_LONGEST_OUTPUT = 16 << 20  # conda's plan takes about 2 kB a package


class ResolutionError(Exception):
    """The installer gave up. The message says why, and holds no credentials."""

    def __init__(self, reason: str, *, needs_a_build: bool = False) -> None:
        super().__init__(redacted(" ".join(reason.split()))[:_LONGEST_REASON])
        self.needs_a_build = needs_a_build


def run_tool(
    name: str, command: Sequence[str], variables: Mapping[str, str], top: str, scratch: Scratch
) -> ChildResult:
    """It finds no program under `top`, the target's folder."""
    settings = {"TMPDIR": str(scratch.subfolder("downloads")), "PATH": search_path(top)}
    caches = variables.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # Use a cache that is there, but start none in an image.
    if name in _CACHE_FOLDERS and not os.path.isdir(f"{caches}/{_CACHE_FOLDERS[name]}"):
        settings["XDG_CACHE_HOME"] = str(scratch.cache)
    done = threading.Event()
    reporter = threading.Thread(target=_tell_progress, args=[name, scratch, done], daemon=True)
    reporter.start()
    try:
        return run_child(command, {**variables, **settings}, SECONDS_FOR_DOWNLOADS, kept_output=_LONGEST_OUTPUT)
    finally:
        done.set()
        reporter.join()


def complaint_in(output: str) -> str:
    """What a tool printed, without its warnings and the lines that it draws."""
    words = re.sub(r"^ ?(?:warning|WARN)\b.*|[^\0-\x7f]", "", output, flags=re.M).split()
    return re.sub(r"^[Ee]rror: ", "", " ".join(words))


def failure(name: str, result: ChildResult, complaint: str) -> ResolutionError:
    if "No space left on device" in result.output:
        return ResolutionError("no space left on device; set TMPDIR to a folder with room")
    offline = "the package index cannot be reached; " if _OFFLINE.search(result.output) else ""
    return ResolutionError(offline + (f"{name} says: {complaint}" if complaint else f"{name} {result.outcome}"))


def _tell_progress(name: str, scratch: Scratch, done: threading.Event) -> None:
    while not done.wait(SECONDS_BETWEEN_NEWS):
        size = 0
        for folder, _, files in os.walk(scratch.folder / "downloads"):
            with suppress(OSError):  # the installer moves files as we count
                size += sum(os.path.getsize(f"{folder}/{file}") for file in files)
        scratch.progress(f"{name} is resolving and downloading" + (f": {size >> 20:,} MB so far" if size else ""))

"""Where the loader looks for a name, and in what order."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from mkldoctor.formats.ld_cache import parse_ld_cache
from mkldoctor.loader.libc import Libc
from mkldoctor.loader.outcomes import Loaded, Route, Step
from mkldoctor.target import Target

_TOKEN = re.compile(r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)(?!\w))")

Place = tuple[str, Route]


class Search:
    def __init__(self, target: Target, libc: Libc) -> None:
        self._target = target
        self.libc = libc
        self._lists: dict[tuple[str, str, Step, str], list[Place]] = {}
        self._variants: dict[str, list[str]] = {}

    def candidates(self, name: str, requester: Loaded, program: Loaded) -> Iterator[Place]:
        """Every path that the loader would try for this name, in order."""
        if "/" in name:
            yield self.expand(name, requester.origin), Route(Step.PATH)
            return
        own = self._musl_folders(requester, program) if self.libc.is_musl else self._glibc_folders(requester, program)
        for folder, route in own:
            yield f"{folder}/{name}", route
        skips_defaults = requester.binary.skips_default_folders
        defaults = self.libc.default_folders
        for path in self._cached(name):
            if not (skips_defaults and path.startswith(tuple(f"{folder}/" for folder in defaults))):
                yield path, Route(Step.CACHE)
        if not skips_defaults:
            for folder, route in self._folders(":".join(defaults), "", Step.DEFAULT):
                yield f"{folder}/{name}", route

    def expand(self, entry: str, origin: str) -> str:
        values = {"ORIGIN": origin, "LIB": self.libc.lib, "PLATFORM": self.libc.platform}
        expanded = _TOKEN.sub(lambda token: values[token[1] or token[2]], entry) if "$" in entry else entry
        return posixpath.join(self._target.cwd, expanded)

    @cached_property
    def cache(self) -> dict[str, list[str]]:
        try:
            return {} if self.libc.is_musl else parse_ld_cache(self._target.fs.read_bytes("/etc/ld.so.cache"))
        except OSError:
            return {}

    def _cached(self, name: str) -> list[str]:
        paths = self.cache.get(name, [])
        tuned = [path for sub in self.libc.subfolders for path in paths if f"/{sub}/" in path and "hwcaps" in sub]
        return tuned + [path for path in paths if "/glibc-hwcaps/" not in path]

    def _glibc_folders(self, requester: Loaded, program: Loaded) -> Iterator[Place]:
        if requester.binary.runpath is None:
            for holder in dict.fromkeys([*_lineage(requester), program]):
                if holder.binary.runpath is None:  # a file with both tags has no RPATH
                    yield from self._folders(holder.binary.rpath, holder.origin, Step.RPATH, holder.path)
        yield from self._library_path(program)
        yield from self._folders(requester.binary.runpath, requester.origin, Step.RUNPATH, requester.path)

    def _musl_folders(self, requester: Loaded, program: Loaded) -> Iterator[Place]:
        yield from self._library_path(program)
        for holder in dict.fromkeys([*_lineage(requester), program]):
            yield from self._folders(
                holder.binary.runpath or holder.binary.rpath, holder.origin, Step.RPATH, holder.path
            )

    def _library_path(self, program: Loaded) -> list[Place]:
        entries = self._target.variables.get("LD_LIBRARY_PATH", "").replace(";", ":")
        return self._folders(entries, program.origin, Step.LIBRARY_PATH)

    def _folders(self, entries: str | None, origin: str, step: Step, holder: str = "") -> list[Place]:
        if not entries:
            return []
        if (key := (entries, origin, step, holder)) not in self._lists:
            self._lists[key] = [
                (folder, Route(step, entry, holder))
                for entry in entries.split(":")
                for folder in self._with_subfolders(self.expand(entry, origin).rstrip("/"))
            ]
        return self._lists[key]

    def _with_subfolders(self, folder: str) -> list[str]:
        if folder not in self._variants:
            is_dir = self._target.fs.is_dir
            tops = {top for top in {sub.partition("/")[0] for sub in self.libc.subfolders} if is_dir(f"{folder}/{top}")}
            tuned = [f"{folder}/{sub}" for sub in self.libc.subfolders if sub.partition("/")[0] in tops]
            self._variants[folder] = [*filter(is_dir, tuned), folder]
        return self._variants[folder]


def _lineage(loaded: Loaded) -> Iterator[Loaded]:
    """A file and those that needed it, up to the program or a dlopen, across which no RPATH is inherited."""
    yield loaded
    while loaded.requester and not loaded.opened_at_run_time:
        loaded = loaded.requester
        yield loaded

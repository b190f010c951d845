"""Where the loader looks for a name, and in what order."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from mkldoctor.formats.ld_cache import CacheEntry
from mkldoctor.loader.cache import chosen_path, read_cache
from mkldoctor.loader.libc import Libc
from mkldoctor.loader.outcomes import Loaded, Route, Step
from mkldoctor.target import Target

_TOKEN = re.compile(r"\$(?:\{(ORIGIN|LIB|PLATFORM)\}|(ORIGIN|LIB|PLATFORM)(?!\w))")
_MUSL_TOKEN = re.compile(r"\$ORIGIN|\$\{ORIGIN\}")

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
        skips_defaults = requester.binary.skips_default_folders and not self.libc.is_musl
        defaults = self.libc.default_folders
        cached = chosen_path(self.cache.get(name, ()), self.libc)
        if cached and not (skips_defaults and cached.startswith(tuple(f"{folder}/" for folder in defaults))):
            yield cached, Route(Step.CACHE)
        if not skips_defaults:
            for folder, route in self._folders(":".join(defaults), "", Step.DEFAULT):
                yield f"{folder}/{name}", route

    def preload_candidates(self, name: str, program: Loaded) -> Iterator[Place]:
        places = self.candidates(name, program, program)
        return (place for place in places if not (self.libc.is_musl and place[1].step == Step.RPATH))

    def is_in_subfolder(self, path: str) -> bool:
        return posixpath.dirname(path).endswith(tuple(f"/{subfolder}" for subfolder in self.libc.subfolders))

    def expand(self, entry: str, origin: str, step: Step = Step.PATH) -> str:
        if not self.libc.is_musl:
            values = {"ORIGIN": origin, "LIB": self.libc.lib, "PLATFORM": self.libc.platform}
            entry = _TOKEN.sub(lambda token: values[token[1] or token[2]], entry)
        elif step == Step.RPATH:  # musl expands nothing anywhere else
            entry = _MUSL_TOKEN.sub(lambda _: origin, entry)
        return posixpath.join(self._target.cwd, entry)

    @cached_property
    def cache(self) -> dict[str, list[CacheEntry]]:
        path = self.libc.cache
        return read_cache(self._target.fs, posixpath.join(self._target.cwd, path)) if path else {}

    def _glibc_folders(self, requester: Loaded, program: Loaded) -> Iterator[Place]:
        if requester.binary.runpath is None:
            for holder in dict.fromkeys([*_lineage(requester), program]):
                if holder.binary.runpath is None:  # a file with both tags has no RPATH
                    yield from self._folders(holder.binary.rpath, holder.origin, Step.RPATH, holder.path)
        yield from self._library_path(program)
        yield from self._folders(requester.binary.runpath, requester.origin, Step.RUNPATH, requester.path)

    def _musl_folders(self, requester: Loaded, program: Loaded) -> Iterator[Place]:
        yield from self._library_path(program)
        lineage = list(_lineage(requester))
        is_under_a_preload = lineage[-1] is program and any(member.route.step == Step.PRELOAD for member in lineage)
        holders = lineage[:-1] if is_under_a_preload else [*lineage, program]
        for holder in dict.fromkeys(holders):
            run_path = holder.binary.runpath or holder.binary.rpath or ""
            if "$" not in _MUSL_TOKEN.sub("", run_path):  # any other token, such as $LIB, voids all of it
                yield from self._folders(run_path, holder.origin, Step.RPATH, holder.path)

    def _library_path(self, program: Loaded) -> list[Place]:
        entries = self._target.variables.get("LD_LIBRARY_PATH", "")
        if not self.libc.is_musl:
            entries = entries.replace(";", ":")
        return self._folders(entries, program.origin, Step.LIBRARY_PATH)

    def _folders(self, entries: str | None, origin: str, step: Step, holder: str = "") -> list[Place]:
        if not entries:
            return []
        if (key := (entries, origin, step, holder)) not in self._lists:
            # To glibc an empty entry is the working folder. musl skips it.
            listed = re.findall(r"[^:\n]+", entries) if self.libc.is_musl else entries.split(":")
            self._lists[key] = [
                (folder, Route(step, entry, holder))
                for entry in listed
                for folder in self._with_subfolders(self.expand(entry, origin, step).rstrip("/"))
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

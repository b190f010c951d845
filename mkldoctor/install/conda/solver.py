"""Have conda, mamba or micromamba solve and download. They see only a copy of an environment's records."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mkldoctor.atlas.installers import CONDAS
from mkldoctor.child import ChildResult, probe_source
from mkldoctor.discovery.installers import conda_program
from mkldoctor.errors import InputError
from mkldoctor.formats.credentials import secret_spans
from mkldoctor.install.conda.archives import CachedPackage, CondaArchive, in_caches
from mkldoctor.install.installers import find_tool
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError, complaint_in, failure, run_tool
from mkldoctor.target import Target

_SETTINGS = {"CONDA_QUIET": "true", "CONDA_NOTIFY_OUTDATED_CONDA": "false", "CONDA_NUMBER_CHANNEL_NOTICES": "0"}
# mamba asks an environment's Python what pip has installed. This answers in its place.
_NO_PIP_PACKAGES = """#!/bin/sh\necho '{"version": "1", "installed": []}'\n"""
_SPEC = re.compile(r"\w[^\n\r]*(?<!\.conda)(?<!\.tar\.bz2)")


class Transaction(NamedTuple):
    linked: list[CachedPackage]
    unlinked: set[str]  # names


class CondaSolver:
    def __init__(self, program: str, prefix: str, variables: Mapping[str, str], scratch: Scratch) -> None:
        self._program, self._name = program, os.path.basename(program)
        self._prefix, self._scratch = prefix, scratch
        self._variables = {**variables, **_SETTINGS}

    @classmethod
    def find(cls, prefix: str, variables: Mapping[str, str], scratch: Scratch) -> CondaSolver | None:
        """The one that last changed the environment, or else any. One inside it serves only if it is conda's base."""
        top = "/" if os.path.isdir(f"{prefix}/condabin") else prefix
        # The environment's history is the target's own word, so it gives the name but never the path.
        last_used = os.path.basename(conda_program(Target.open(), prefix) or "conda")
        names = dict.fromkeys((last_used, *CONDAS))
        program = next(filter(None, (find_tool(name, top) for name in names)), None)
        return cls(program, prefix, variables, scratch) if program else None

    def solve(self, specs: Sequence[str], channels: Sequence[str], *, into_existing: bool = False) -> Transaction:
        for spec in specs:
            if not _SPEC.fullmatch(spec):
                raise InputError(spec, "not a conda spec; a package's file or address belongs in an explicit list")
        options, variables = _channel_settings(channels)
        # mamba's plan hides the tokens in addresses, so it downloads at once. conda would then print no plan.
        mode = "--dry-run" if self._conda_python else "--download-only"
        plan = self._install([mode, *options], specs, variables, into_existing).get("actions", {})
        fetched = {archive.stem: archive for archive in map(_archive, plan.get("FETCH", ()))}
        linked = [fetched.get(archive.stem, archive) for archive in map(_archive, plan.get("LINK", ()))]
        return Transaction(self.fetch(linked), {record["name"] for record in plan.get("UNLINK", ())})

    def fetch(self, archives: Sequence[CondaArchive]) -> list[CachedPackage]:
        caches = self._info.get("pkgs_dirs") or self._info.get("package cache", [])
        cached = in_caches(archives, caches)
        if len(cached) < len(archives):
            present = {package.archive for package in cached}
            self._download([archive for archive in archives if archive not in present])
            cached = in_caches(archives, caches)
        if lost := set(archives) - {package.archive for package in cached}:
            raise ResolutionError(f"{self._name} did not leave {min(lost).stem} in its package cache")
        return cached

    def _download(self, archives: Sequence[CondaArchive]) -> None:
        if not self._conda_python:
            lines = [f"{archive.url}#{archive.digest}".removesuffix("#") for archive in archives]
            self._install(["--download-only"], ["@EXPLICIT", *lines], {}, into_existing=False)
            return
        listing = self._scratch.folder / "archives.json"
        listing.write_text(json.dumps([(archive.url, archive.checksum) for archive in archives]))
        result = self._run([self._conda_python, "-I", "-c", probe_source("conda_fetch"), str(listing)], {})
        if result.status != 0:
            raise failure(self._name, result, complaint_in(result.output))

    def _install(
        self, options: Sequence[str], lines: Sequence[str], variables: Mapping[str, str], into_existing: bool
    ) -> dict[str, Any]:
        scratch = self._scratch.apart()
        prefix, listing = scratch.subfolder("env/conda-meta").parent, scratch.folder / "specs.txt"
        (prefix / "conda-meta/history").touch()
        if into_existing:
            self._copy_records(prefix)
        listing.write_text("".join(f"{line}\n" for line in lines), "utf-8", "replace")
        return self._ask(["install", "--yes", f"--prefix={prefix}", f"--file={listing}", *options], variables)

    def _copy_records(self, prefix: Path) -> None:
        for name in os.listdir(f"{self._prefix}/conda-meta"):
            if os.path.isfile(record := f"{self._prefix}/conda-meta/{name}"):
                shutil.copyfile(record, prefix / "conda-meta" / name)
        (prefix / "bin").mkdir()
        (prefix / "bin/python").write_text(_NO_PIP_PACKAGES)
        (prefix / "bin/python").chmod(0o755)

    @cached_property
    def _info(self) -> dict[str, Any]:
        return self._ask(["info"], {})

    @property
    def _conda_python(self) -> str | None:
        """None for micromamba and mamba 2, which are not written in Python."""
        return self._info.get("sys.executable")

    def _ask(self, arguments: Sequence[str], variables: Mapping[str, str]) -> dict[str, Any]:
        result = self._run([self._program, *arguments, "--json"], variables)
        answer = _json_in(result.output)
        if result.status != 0 or not answer:
            logged = [entry["message"] for entry in answer.get("log_history", ()) if entry["level"] != "warning"]
            reason = answer.get("message") or max(logged, key=len, default="") or result.output
            raise failure(self._name, result, complaint_in(reason))
        return answer

    def _run(self, command: Sequence[str], variables: Mapping[str, str]) -> ChildResult:
        return run_tool(self._name, command, {**self._variables, **variables}, self._prefix, self._scratch)


def _channel_settings(channels: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Options, or else a variable: any user of the machine could read credentials from the arguments."""
    named = [channel for channel in channels if channel != "nodefaults"]
    if any(map(secret_spans, named)):
        return [], {"CONDA_CHANNELS": ",".join(named)}
    only_these = ["--override-channels"] if named and "nodefaults" in channels else []
    return [*only_these, *(f"--channel={channel}" for channel in named)], {}


def _archive(record: Mapping[str, str]) -> CondaArchive:
    url = record.get("url") or f"{record['base_url']}/{record['platform']}/{record['dist_name']}"
    return CondaArchive(url, record.get("sha256") or record.get("md5") or "")


def _json_in(output: str) -> dict[str, Any]:
    """Warnings may stand before and after it."""
    start = re.search(r"^\{", output, re.M)
    try:
        answer: dict[str, Any] = json.JSONDecoder().raw_decode(output, start.start())[0] if start else {}
    except ValueError:
        return {}
    return answer

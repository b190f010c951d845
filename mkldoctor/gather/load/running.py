"""What a running process has mapped."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.errors import InputError, reason_of
from mkldoctor.facts.base import Fact, Member
from mkldoctor.facts.load import Victims
from mkldoctor.facts.process import MixedMkl, SeveralOpenMp, StaleMapping, ThreadingClash
from mkldoctor.formats.proc import parse_environ, parse_maps
from mkldoctor.fs import FileSystem
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load.clashes import KMP_RUNTIMES
from mkldoctor.target import Binaries, Target
from mkldoctor.target.cpu import host_cpu


class RunningProcess:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        folder = Path(f"/proc/{pid}")
        try:
            self.mapped = parse_maps(os.fsdecode((folder / "maps").read_bytes()))
            variables = parse_environ((folder / "environ").read_bytes())
            started_as = os.fsdecode((folder / "cmdline").read_bytes().partition(b"\0")[0])
            cwd = os.readlink(folder / "cwd")
            fs = FileSystem("" if os.path.samefile(folder / "root", "/") else f"{folder}/root")
        except FileNotFoundError:
            raise InputError(f"process {pid}", "not running") from None
        except OSError as error:
            raise InputError(f"process {pid}", f"cannot be read: {reason_of(error)}") from None
        python = started_as if "python" in os.path.basename(started_as) else None
        self.target = Target(fs, Binaries(fs), variables, cwd, host_cpu(), python).despite_a_broken_environment()
        self.describer = Describer(self.target)

    def facts(self) -> Iterator[Fact]:
        math = [file for file in self.mapped if is_math_library(file.path)]
        if stale := [file.path for file in math if file.deleted]:
            replaced = tuple(filter(self.target.fs.exists, stale))
            yield StaleMapping(self.pid, tuple(path for path in stale if path not in replaced), replaced)
        members = [Member(self.describer.library(file.path)) for file in math]
        common = Victims((f"process {self.pid}",), named=True), self.describer.setup
        by_key = {
            key: [one for one in members if one.library.product and one.library.product.key == key]
            for key in (*KMP_RUNTIMES, "gnu-openmp", "mkl")
        }
        if len(runtimes := [member for key in KMP_RUNTIMES for member in by_key[key]]) > 1:
            yield SeveralOpenMp(*common, tuple(member.library for member in runtimes), tuple(runtimes))
        layers = [member for member in by_key["mkl"] if member.library.path not in stale]
        if len({member.library.version for member in layers} - {None}) > 1:
            yield MixedMkl(*common, tuple(member.library for member in layers), tuple(layers))
        intel = [member.library for member in layers if stem(member.library.path) == "libmkl_intel_thread"]
        preloads = self.target.variables.get("LD_PRELOAD", "")
        # Maps do not show who answers a symbol, so only a preloaded libgomp is sure to.
        for gnu in (member for member in by_key["gnu-openmp"] if intel and "libgomp" in preloads):
            yield ThreadingClash(*common, tuple(intel), gnu, chosen_at_run_time=True, stopped_by_mkl_service=False)

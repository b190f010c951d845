"""Which conda package or wheel to install for each file, by the packages themselves."""

from __future__ import annotations

import json
import re
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from mkldoctor.atlas.packages import Holder
from tools.atlas.sources import PLATFORMS
from tools.packages import wanted
from tools.packages.commands import output_of

_SEARCHED = re.compile(r"(?:lib|lib/pkgconfig|include)/([^/]+)")  # below the environment's prefix


def conda_table(channel: str, specs: Iterable[str]) -> dict[str, Holder]:
    own: dict[str, Holder] = {}
    brought: dict[str, Holder] = {}
    for spec in specs:
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(scratch, "env")
            source = ["--override-channels", "-c", channel, "--platform", "linux-64"]
            output_of("micromamba", "create", "-qy", "-p", str(prefix), *source, spec)
            for record in (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")):
                table = own if record["name"] == spec.partition("=")[0] else brought
                for file in _wanted(path for path in record["files"] if (prefix / path).exists()):
                    table.setdefault(file, Holder(spec))
    return dict(sorted((brought | own).items()))


def pypi_table(specs: Iterable[str]) -> dict[str, Holder]:
    table: dict[str, Holder] = {}
    for spec in specs:
        with tempfile.TemporaryDirectory() as folder:
            options = ["--no-deps", "--only-binary=:all:", *(f"--platform={name}" for name in PLATFORMS)]
            output_of(sys.executable, "-m", "pip", "download", *options, f"-d{folder}", spec.replace("=", "=="))
            with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                for file in _wanted(name.partition(".data/data/")[2] for name in wheel.namelist()):
                    table.setdefault(file, Holder(spec))
    return dict(sorted(table.items()))


def _wanted(paths: Iterable[str]) -> Iterator[str]:
    return (found[1] for found in map(_SEARCHED.fullmatch, paths) if found and wanted.is_wanted(found[1]))

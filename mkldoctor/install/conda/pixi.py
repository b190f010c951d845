"""Have pixi solve and download, in workspaces of our own that hold nothing for it to build or run."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mkldoctor.formats.toml import toml_text
from mkldoctor.install.conda.archives import CachedPackage, CondaArchive, own_subdir, read_record
from mkldoctor.install.project_files import read_toml
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import complaint_in, failure, run_tool

_SETTINGS = {"run-post-link-scripts": "false", "detached-environments": False}
_STEERING = ("PIXI_FROZEN", "PIXI_LOCKED", "PIXI_NO_INSTALL", "PIXI_ENVIRONMENT_NAME", "PIXI_PROJECT_MANIFEST")


class Pixi:
    def __init__(self, program: str, folder: str, variables: Mapping[str, str], scratch: Scratch) -> None:
        """`folder` is the user's project, whose settings hold."""
        self._program, self._folder, self._scratch = program, folder, scratch
        self._variables = {name: value for name, value in variables.items() if name not in _STEERING}

    def lock(self, manifest: Mapping[str, Any]) -> str:
        """The path of a new lock file. As with `pixi add`, the project's own is kept to where it can be."""
        workspace = self._workspace(manifest)
        if os.path.isfile(own := f"{self._folder}/pixi.lock"):
            shutil.copyfile(own, workspace / "pixi.lock")
        self._run(workspace, "lock", "--no-install")
        return str(workspace / "pixi.lock")

    def fetch(self, archives: Sequence[CondaArchive]) -> list[CachedPackage]:
        """pixi cannot just download, so it links them into a temporary prefix, whose records lead to its cache."""
        workspace = self._workspace({"workspace": {"name": "fetch", "channels": [], "platforms": [own_subdir()]}})
        environment = {"channels": [], "packages": {own_subdir(): [{"conda": archive.url} for archive in archives]}}
        packages = [{"conda": one.url, "subdir": _subdir(one), **one.checksum} for one in archives]
        lock = {"version": 6, "environments": {"default": environment}, "packages": packages}
        (workspace / "pixi.lock").write_text(json.dumps(lock))
        self._run(workspace, "install", "--frozen")
        records = (read_record(f"{workspace}/.pixi/envs/default/conda-meta/{one.stem}.json") for one in archives)
        return [
            CachedPackage(one, record["extracted_package_dir"]) for one, record in zip(archives, records, strict=True)
        ]

    def _workspace(self, manifest: Mapping[str, Any]) -> Path:
        workspace = self._scratch.apart().subfolder(".pixi").parent
        own = f"{self._folder}/.pixi/config.toml"
        settings = (read_toml(own) if os.path.isfile(own) else {}) | _SETTINGS
        (workspace / ".pixi/config.toml").write_text(toml_text(settings), "utf-8", "replace")
        (workspace / "pixi.toml").write_text(toml_text(manifest), "utf-8", "replace")
        return workspace

    def _run(self, workspace: Path, *arguments: str) -> None:
        command = [self._program, *arguments, "--color=never", f"--manifest-path={workspace}/pixi.toml"]
        result = run_tool("pixi", command, self._variables, f"{self._folder}/.pixi", self._scratch)
        if result.status != 0:
            raise failure("pixi", result, complaint_in(result.output).replace(str(workspace), self._folder))


def _subdir(archive: CondaArchive) -> str:
    """pixi does not work it out from every address."""
    return "noarch" if archive.url.split("/")[-2] == "noarch" else own_subdir()

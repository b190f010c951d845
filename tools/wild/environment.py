"""Build one environment of the catalogue, and run things in its shell."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from tools.benchmark.measure import MKLDOCTOR
from tools.wild.catalogue import EnvironmentSpec

_AMBIENT = re.compile(r"LD_|MKL|OMP_|KMP_|CONDA_PREFIX|VIRTUAL_ENV|PYTHON(PATH|HOME)")
_PYTHON = "3.11"


class BuiltEnvironment:
    def __init__(self, spec: EnvironmentSpec, folder: Path) -> None:
        self.spec = spec
        self.folder = folder
        self.prefix = folder / "env"
        self._pristine = folder / ".pristine"
        self.exports: dict[str, str] = {}
        self._variables = {name: value for name, value in os.environ.items() if not _AMBIENT.match(name)}
        self._variables["PATH"] = f"{self.prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self._variables["CONDA_PREFIX" if spec.installer == "conda" else "VIRTUAL_ENV"] = str(self.prefix)

    def build(self) -> subprocess.CompletedProcess[str]:
        packages = self.spec.packages.split()
        if self.spec.installer == "conda":
            packages += [f"python={_PYTHON}"] if self.spec.imports else []
            script = f"micromamba create -qy --always-copy -p {self.prefix} -c conda-forge {shlex.join(packages)}"
        else:
            script = (
                f"uv venv -q --seed -p {sys.executable} env; uv pip install -q --link-mode=copy {shlex.join(packages)}"
            )
        return self.shell(script)

    def snapshot(self) -> None:
        """Hard links, which is safe because breakages and fixes replace files and never write into them."""
        subprocess.run(["cp", "-al", self.prefix, self._pristine], check=True)

    def restore(self) -> None:
        self.exports = {}
        shutil.rmtree(self.prefix)
        shutil.rmtree(self.folder / "stray", ignore_errors=True)
        subprocess.run(["cp", "-al", self._pristine, self.prefix], check=True)

    def shell(self, script: str) -> subprocess.CompletedProcess[str]:
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.exports.items())
        return subprocess.run(
            ["bash", "-ec", exports + script], cwd=self.folder, env=self._variables, stdin=subprocess.DEVNULL,
            capture_output=True, text=True, errors="replace", timeout=900, check=False,
        )  # fmt: skip

    @property
    def proof(self) -> str:
        return f"{'python -c' if self.spec.imports else 'Rscript -e'} {shlex.quote(self.spec.proof)}"

    def troubles(self, *arguments: str) -> list[dict[str, Any]]:
        done = self.shell(shlex.join([MKLDOCTOR, "check", "--format", "json", *arguments]))
        if not done.stdout:
            raise RuntimeError(done.stderr)
        return [finding for finding in json.loads(done.stdout)["findings"] if finding["severity"] != "info"]

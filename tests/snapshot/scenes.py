"""Two real virtualenvs that start alike, and stored snapshots to alter."""

import json
import shutil
from pathlib import Path

from jsonschema import Draft202012Validator

import mkldoctor
from tests.load.mini_mkl import MiniMkl
from tests.sandbox import CHECKOUT, PYTHON, Sandbox

SAMPLES = Path(__file__).parents[1] / "released/snapshots"
SCHEMA = Draft202012Validator(json.loads((CHECKOUT / "docs/snapshot.schema.json").read_text()))


class Scene:
    """`good` and `bad` each have a package `solver` on a miniature MKL, and a package `net` on a miniature oneDNN."""

    def __init__(self, sandbox, healthy):
        self.sandbox = sandbox
        self.good, self.bad = (
            shutil.copytree(healthy, sandbox.folder / name, symlinks=True) for name in ("good", "bad")
        )
        sandbox.prefix, sandbox.site = self.bad, self.bad / "lib" / PYTHON / "site-packages"

    @staticmethod
    def build(folder):
        sandbox = Sandbox(folder)
        prefix = sandbox.venv()
        mkl = MiniMkl(sandbox, prefix / "lib", "2024.2.2")
        solver = sandbox.extension("solver._core", ["cblas_dgemm"], links=mkl.layers("rt"), runpath="$ORIGIN/../../..")
        onednn = sandbox.library(sandbox.site / "net/libdnnl.so.3", ["dnnl_sgemm"])
        net = sandbox.extension("net._core", ["dnnl_sgemm"], links=[onednn], runpath="$ORIGIN")
        for name, files in {"solver": [solver], "net": [net, onednn]}.items():
            sandbox.write(sandbox.site / name / "__init__.py", "from . import _core\n")
            sandbox.record(name, "1.0", files)
        sandbox.record("intel-openmp", "2024.2.1", [mkl.openmp])
        sandbox.record("six", "1.16.0", [])
        return prefix

    def upgrade(self, package, version):
        """In `bad`, and in name only."""
        (record,) = self.sandbox.site.glob(f"{package}-*.dist-info")
        record.rename(record.with_name(f"{package}-{version}.dist-info"))

    def stored(self, name, **variables):
        """The path of a snapshot of `good` or `bad`."""
        path = self.sandbox.folder / f"{name}.json"
        mkldoctor.take_snapshot(path, python=self.sandbox.folder / name, env=variables)
        return path


def sample(host="node001"):
    """A real snapshot of conda's NumPy on MKL."""
    return json.loads((SAMPLES / "format-1.json").read_text()) | {"host": host}


def package_in(snapshot, name):
    return next(package for package in snapshot["packages"] if package["name"] == name)


def alarms(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def only_alarm(report, rule):
    assert [finding.rule for finding in alarms(report)] == [rule], report.findings
    return report.findings[0]


def commands_in(report):
    return [line for finding in report.findings for fix in finding.fixes for line in fix.commands]

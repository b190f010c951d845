"""Try `diff` on snapshots from before and after a change, with unrelated packages upgraded in between."""

from __future__ import annotations

import json
import shlex

from tools.benchmark.measure import MKLDOCTOR
from tools.wild.environment import BuiltEnvironment, ReportedFinding, TrialError
from tools.wild.toolbox import tail

# An old and a new release of each. No environment has any of them, and some hold native code.
_UNRELATED_ON_PYPI = {
    "bitarray": ("2.8.1", "3.0.0"),
    "humanize": ("4.6.0", "4.11.0"),
    "tabulate": ("0.8.10", "0.9.0"),
    "ujson": ("5.7.0", "5.10.0"),
    "xxhash": ("3.2.0", "3.5.0"),
}
_UNRELATED_ON_CONDA = {"ripgrep": ("13.0.0", "14.1.1")}  # where there is no Python, since conda's solver is slow
_OLD, _NEW = 0, 1


class BeforeAndAfter:
    """Each method leaves the unrelated packages installed."""

    def __init__(self, built: BuiltEnvironment) -> None:
        self._built = built
        self._unrelated = _UNRELATED_ON_PYPI if built.spec.imports else _UNRELATED_ON_CONDA
        # Outside the folder that is restored.
        self._before, self._after = (shlex.quote(f"{built.work.parent}/{name}.json") for name in ("before", "after"))

    def record_before(self) -> None:
        self._record(_OLD, self._before)

    def findings_now(self) -> list[ReportedFinding]:
        self._record(_NEW, self._after)
        done = self._built.shell(f"{shlex.quote(MKLDOCTOR)} diff --format json {self._before} {self._after}")
        report = json.loads(done.stdout or "{}")
        if "groups" not in report:
            raise TrialError(f"diff compared nothing: {tail(done)}")
        if unseen := self._unrelated.keys() - {found["name"] for found in report["groups"][1]["differences"]}:
            raise TrialError(f"diff did not see the upgrade of {', '.join(sorted(unseen))}")
        findings: list[ReportedFinding] = report["findings"]
        return findings

    def _record(self, age: int, file: str) -> None:
        prefix = shlex.quote(str(self._built.prefix))
        installer = "uv pip install -q" if self._built.spec.imports else "micromamba install -qy -c conda-forge"
        pins = " ".join(f"{name}=={releases[age]}" for name, releases in self._unrelated.items())
        self._built.require(f"{installer} --no-deps -p {prefix} {pins}", "installing unrelated packages")
        self._built.require(f"{shlex.quote(MKLDOCTOR)} snapshot -o {file}", "snapshot")

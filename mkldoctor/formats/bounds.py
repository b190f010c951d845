"""What a requirement of pip or conda allows of a package's version."""

from __future__ import annotations

import re
from typing import NamedTuple

_REQUIREMENT = re.compile(r"\s*(?:\S+::)?([\w.-]+)\s*(?:\[[^\]]*\])?\s*\(?([^;)#@]*)\)?[^;#]*(?:;([^#]*))?")


class Bound(NamedTuple):
    name: str
    versions: str  # `>=2022,<2026`, `2024.*`, or nothing
    marker: str = ""
    set_by: str | None = None  # the package that requires it; None for a pin of the user's
    build: str = ""  # conda's, such as `*mkl`
    holds_here: bool = True  # False once its marker is known to exclude this machine

    @classmethod
    def parse(cls, line: str, set_by: str | None = None) -> Bound | None:
        if not (parts := _REQUIREMENT.match(line)) or parts[1].startswith(("-", ".")):
            return None
        words = re.sub(r"\s*([,|])\s*|(?<=[<>=])\s+", r"\1", parts[2]).split()
        # conda adds a build, after a space or a second `=`.
        versions, build, *_ = *re.split(r"(?<=[\w*])=| ", " ".join(words)), ""
        return cls(parts[1], versions, (parts[3] or "").strip(), set_by, build)

    @property
    def is_for_an_extra(self) -> bool:
        return "extra" in self.marker

    @property
    def is_one_build(self) -> bool:
        return bool(self.build) and "*" not in self.build

    def allows(self, version: str) -> bool:
        """What cannot be read allows anything."""
        from packaging.specifiers import SpecifierSet

        try:
            choices = [
                SpecifierSet(",".join(map(_as_pip_has_it, part.split(",")))) for part in self.versions.split("|")
            ]
            return any(choice.contains(version, prereleases=True) for choice in choices)
        except ValueError:
            return True

    def applies(self, python_version: str) -> bool:
        """Whether it holds on Linux with this Python, when no extra is asked for."""
        if not self.marker:
            return True
        from packaging.markers import Marker

        try:
            return Marker(self.marker).evaluate({"python_version": python_version, "extra": ""})
        except (ValueError, KeyError):
            return True


def _as_pip_has_it(clause: str) -> str:
    """conda's `2024.2`, `=2024.2` and `2024.2*` stand for every release that starts so."""
    start = re.fullmatch(r"=?(\d[\d.]*?)\.?\*?", clause)
    return f"=={start[1]}.*" if start else clause

"""Build each environment, prove that it works, and count false alarms. Then break it, and count finds and cures.

A breakage counts only if the proof then really fails. Needs uv, micromamba and patchelf.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from itertools import product
from pathlib import Path
from random import Random

import click

from mkldoctor.atlas.products import stem
from tools.wild.breakage import WAYS, break_it, loaded_math_libraries
from tools.wild.catalogue import ENVIRONMENTS
from tools.wild.environment import BuiltEnvironment

_MAX_TRIES = 3  # for each breakage wanted


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option("--breakages", default=3, show_default=True, help="For each environment.")
@click.option("--seed", default=1, show_default=True)
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-atlas", help="Where downloads stay.")
def main(patterns: tuple[str, ...], breakages: int, seed: int, cache: Path) -> None:
    counts: Counter[str] = Counter()
    for spec in ENVIRONMENTS:
        if any(fnmatch(spec.name, pattern) for pattern in patterns or ["*"]):
            with tempfile.TemporaryDirectory() as folder:
                built = BuiltEnvironment(spec, Path(folder).resolve())
                if _is_healthy(built, counts) and breakages:
                    _break(built, breakages, Random(f"{seed} {spec.name}"), cache, counts)
    click.echo(", ".join(f"{what} {number}" for what, number in counts.items()))
    sys.exit(
        counts["quiet"] < counts["healthy"]
        or counts["found"] < 0.95 * counts["broken"]
        or counts["cured"] < 0.9 * counts["broken"]
    )


def _is_healthy(built: BuiltEnvironment, counts: Counter[str]) -> bool:
    name, imports = built.spec.name, built.spec.imports
    if (done := built.build()).returncode or (done := built.shell(built.proof)).returncode:
        counts["not built"] += 1
        click.echo(f"{name}: not built: {done.stderr[-400:]}")
        return False
    alarms = built.troubles() + (built.troubles("--import", imports) if imports else [])
    counts.update(healthy=1, quiet=not alarms)
    click.echo(f"{name}: {'FALSE ALARM ' + json.dumps(alarms) if alarms else 'quiet'}")
    return True


def _break(built: BuiltEnvironment, wanted: int, random: Random, cache: Path, counts: Counter[str]) -> None:
    choices = list(product(loaded_math_libraries(built), WAYS))
    random.shuffle(choices)
    built.snapshot()
    for library, way in choices[: wanted * _MAX_TRIES]:
        names = {stem(library.name), stem(library.resolve().name)}
        if wanted and break_it(built, library, way, random, cache):
            if built.shell(built.proof).returncode:
                wanted -= 1
                click.echo(f"  {way} {library.name}: {_diagnose(built, names, way, counts)}")
            else:
                counts["harmless"] += 1
            built.restore()


def _diagnose(built: BuiltEnvironment, names: set[str], way: str, counts: Counter[str]) -> str:
    """As a user would: a plain check, then one with the imports if that finds no error."""
    errors = [finding for finding in built.troubles() if finding["severity"] == "error"]
    counts["found without importing"] += bool(errors)
    if not errors and built.spec.imports:
        errors = built.troubles("--import", built.spec.imports)
    told = json.dumps([[finding["summary"], finding["evidence"]] for finding in errors])
    is_whole_package = way == "downgrade" and any(name.startswith("libmkl_") for name in names)
    found = any(name in told for name in ({"libmkl_"} if is_whole_package else names))
    commands = [line for finding in errors for fix in finding["fixes"][:1] for line in fix["commands"]]
    after = built.shell("\n".join([*dict.fromkeys(commands), built.proof]))
    cured = bool(commands) and after.returncode == 0
    counts.update(broken=1, found=found, cured=cured)
    if found and cured:
        return f"found and cured ({', '.join(finding['rule'] for finding in errors)})"
    verdict = f"{'found' if found else 'NOT FOUND'}, {'cured' if cured else 'NOT CURED'}"
    return f"{verdict} {told} {commands} {after.stderr[-300:]}"


if __name__ == "__main__":
    main()

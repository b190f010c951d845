"""Build each pinned environment, prove that it works, and count false alarms. Then break it, and count finds and cures.

A breakage counts only if the proof then really fails. Every verified fix is pasted into the freshly restored broken
environment, and must cure it both before and after its tool syncs it again. `diff` compares snapshots from before and
after each breakage, and after none, with unrelated packages upgraded in between.

PATTERNS choose environments by name or by kind.
Needs micromamba and Python 3.11; the other tools are installed into the cache.
"""

from __future__ import annotations

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from fnmatch import fnmatch
from pathlib import Path
from random import Random

import click

from tools.wild.breakage import SORTS
from tools.wild.catalogue import ENVIRONMENTS, QUICK, EnvironmentSpec
from tools.wild.environment import BuiltEnvironment, TrialError
from tools.wild.pins import update_pins
from tools.wild.toolbox import Toolbox
from tools.wild.trial import EnvironmentTrial, Tally


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option("--quick", is_flag=True, help="One small environment of each kind.")
@click.option("--breakages", default=3, show_default=True, help="For each environment.")
@click.option("--seed", default=1, show_default=True)
@click.option("--jobs", default=2, type=click.IntRange(1), show_default=True, help="Environments at a time.")
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-wild", help="Where downloads stay.")
@click.option("--list", "only_list", is_flag=True, help="Print the environments, and stop.")
@click.option("--update-pins", "only_pin", is_flag=True, help="Resolve the environments anew, and stop.")
def main(
    patterns: tuple[str, ...],
    quick: bool,
    breakages: int,
    seed: int,
    jobs: int,
    cache: Path,
    only_list: bool,
    only_pin: bool,
) -> None:
    specs = _chosen((*patterns, *(QUICK if quick else ())))
    if only_list:
        click.echo("\n".join(f"{spec.name:30}{spec.kind:16}{spec.packages} {spec.over_conda}" for spec in specs))
        return
    toolbox, tally = Toolbox(cache.resolve()), Tally()
    with tally.timing("installing tools"):
        toolbox.install()
    if only_pin:
        for spec in specs:
            click.echo(f"{spec.name} ({spec.kind})")
            update_pins(spec, toolbox)
        return
    with ThreadPoolExecutor(jobs) as pool:
        trials = [pool.submit(_try, spec, toolbox, breakages, seed) for spec in specs]
        try:
            for trial in as_completed(trials):
                click.echo("\n".join(trial.result().lines))
                tally.add(trial.result())
        finally:
            pool.shutdown(cancel_futures=True)
    _summarise(tally)
    sys.exit(not _passes(tally))


def _chosen(patterns: tuple[str, ...]) -> list[EnvironmentSpec]:
    def matching(pattern: str) -> list[EnvironmentSpec]:
        if found := [spec for spec in ENVIRONMENTS if fnmatch(spec.name, pattern) or spec.kind == pattern]:
            return found
        raise click.UsageError(f"no environment matches {pattern!r}; --list shows them")

    return list(dict.fromkeys(spec for pattern in patterns or ["*"] for spec in matching(pattern)))


def _try(spec: EnvironmentSpec, toolbox: Toolbox, breakages: int, seed: int) -> Tally:
    """An environment meets the same breakages whichever others are chosen."""
    random, tally = Random(f"{seed} {spec.name}"), Tally()
    tally.say(f"{spec.name} ({spec.kind})")
    with tempfile.TemporaryDirectory(prefix="wild-") as folder:
        trial = EnvironmentTrial(BuiltEnvironment(spec, Path(folder).resolve(), toolbox), tally)
        try:
            trial.run(breakages, random.randrange(len(SORTS)), random)
        except TrialError as error:
            tally.counts["unfinished"] += 1
            tally.say(f"  UNFINISHED: {error}")
    tally.say(f"  took {tally.time_spent}")
    return tally


def _summarise(tally: Tally) -> None:
    counts = tally.counts
    ways = ", ".join(f"{way} {number}" for way, number in sorted(tally.ways.items()) if number)
    click.echo(f"""
healthy environments      {counts["healthy"]} ({counts["unfinished"]} unfinished)
  the right one checked   {counts["right environment"]}
  quiet                   {counts["quiet"]}
  quiet in diff           {counts["quiet diff"]}
breakages                 {counts["broken"]} ({ways}); {counts["harmless"]} more did no harm
  found by check          {counts["found by check"]}
  found only by --import  {counts["found only by --import"]}
  not found               {counts["not found"]}
  first in diff           {counts["first in diff"]}
  cured by the first fix  {counts["cured"]}
verified fixes pasted     {counts["verified"]} ({counts["without proof"]} judged by check alone)
  failed                  {counts["verified and failed"]}
time, over all jobs       {tally.time_spent}""")


def _passes(tally: Tally) -> bool:
    counts = tally.counts
    return (
        not (counts["unfinished"] or counts["verified and failed"])
        and counts["quiet"] == counts["quiet diff"] == counts["right environment"] == counts["healthy"]
        and counts["not found"] <= 0.05 * counts["broken"]
        and counts["first in diff"] >= 0.95 * counts["broken"]
        and counts["cured"] >= 0.9 * counts["broken"]
    )


if __name__ == "__main__":
    main()

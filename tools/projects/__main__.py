"""Configure real projects, each soundly and not, and count false alarms, finds and cures.

The judge is the smallest real build or link that settles the case, and a run of its result. A sound case counts only if
the judge passes, and a misconfigured one only if it fails. PATTERNS choose cases as `project/case`. Needs micromamba,
apt-get, GCC with gfortran, CMake, Ninja, pkg-config and automake.
"""

from __future__ import annotations

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

import click

from tools.projects.recipe import Recipe, recipes_in
from tools.projects.trial import CaseResult, try_case
from tools.projects.workshop import Workshop


@click.command(help=__doc__)
@click.argument("patterns", nargs=-1)
@click.option(
    "--recipes",
    "own_recipes",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of more recipes, whose sources may be folders beside them.",
)
@click.option("--jobs", default=2, type=click.IntRange(1), show_default=True, help="Projects at a time.")
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-projects", help="Where downloads stay.")
@click.option("--verbose", is_flag=True, help="Show each finding and its first fix.")
def main(patterns: tuple[str, ...], own_recipes: Path | None, jobs: int, cache: Path, verbose: bool) -> None:
    recipes = recipes_in(Path(__file__).with_name("recipes")) + (recipes_in(own_recipes) if own_recipes else [])
    recipes = [chosen for recipe in recipes if (chosen := _chosen(recipe, patterns or ("*",))).cases]
    if not recipes:
        raise click.UsageError("no case matches")
    workshop = Workshop(cache.resolve())
    workshop.install()
    sources = {recipe.name: workshop.source_of(recipe) for recipe in recipes}

    def try_project(recipe: Recipe) -> list[CaseResult]:
        results = []
        for case in recipe.cases:
            results.append(result := try_case(workshop, recipe, sources[recipe.name], case))
            click.echo(f"{f'{recipe.name}/{case.name}':44}{result.outcome}")
            if result.details and (verbose or result.outcome not in ("quiet", "cured")):
                click.echo("\n".join(f"    {line}" for line in result.details))
        return results

    with ThreadPoolExecutor(jobs) as pool:
        counts = Counter(result.outcome for results in pool.map(try_project, recipes) for result in results)
    found = counts["cured"] + counts["not cured"]
    broken = found + counts["not found"]
    click.echo(f"""
recipes                   {len(recipes)}
sound                     {counts["quiet"] + counts["false alarm"]}
  false alarms            {counts["false alarm"]}
misconfigured             {broken}
  found                   {found}
  cured by the first fix  {counts["cured"]}
not as the recipe says    {counts["invalid"]}""")
    sys.exit(bool(counts["false alarm"] or counts["invalid"]) or found < 0.9 * broken or counts["cured"] < 0.9 * found)


def _chosen(recipe: Recipe, patterns: tuple[str, ...]) -> Recipe:
    def matches(name: str) -> bool:
        return any(pattern == recipe.name or fnmatch(f"{recipe.name}/{name}", pattern) for pattern in patterns)

    return recipe._replace(cases=[case for case in recipe.cases if matches(case.name)])


if __name__ == "__main__":
    main()

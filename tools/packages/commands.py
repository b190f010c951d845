"""Running a package manager."""

from __future__ import annotations

import subprocess
from pathlib import Path

import click


def output_of(*command: str, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    except FileNotFoundError:
        raise click.ClickException(f"{command[0]} is not installed") from None
    if done.returncode:
        raise click.ClickException(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout

"""Fixes that change which libraries a file is linked to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.elf import EditElf
from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.facts import Library, Setup
from mkldoctor.finding import Fix, fix
from mkldoctor.rules.fixes.search_path import patch, searching_first
from mkldoctor.text import listed, version_key


def link_to(
    setup: Setup,
    files: Sequence[Library],
    provider: Library,
    instead_of: Sequence[str] = (),
    before: Sequence[Action] = (),
) -> Fix | None:
    """Make the files load `provider`, in place of the libraries `instead_of`."""
    edits = []
    for file in files:
        old = [name for name in file.needed if name in instead_of and name != provider.name]
        edit = searching_first(file, provider.folder) if provider.folder else EditElf(file.real_path or file.path)
        if old:
            edits.append(replace(edit, replace=((old[0], provider.name),), remove=tuple(old[1:])))
        else:
            edits.append(replace(edit, add=() if provider.name in file.needed else (provider.name,)))
    return patch(setup, f"link {listed([file.name for file in files], limit=2)} to {provider.name}", edits, before)


def default_threading(setup: Setup, file: Library) -> Fix | None:
    """For a threading layer that fails, and that only the variable asked for."""
    value = setup.variables.get("MKL_THREADING_LAYER", "")
    asked = mkl.threading_asked_for(setup.variables, version_key(file.version or ""))
    if not asked or asked == "INTEL" or mkl.THREADING_LAYERS[asked] != stem(file.path):
        return None
    return fix(f"drop MKL_THREADING_LAYER={value}, which chose that layer", setup.export("MKL_THREADING_LAYER", None))


def to_single_library(setup: Setup, linkers: Sequence[Library], layer: Library) -> Fix | None:
    """Swap MKL's layers for libmkl_rt, which loads them itself and in the right way."""
    layers = [name for file in linkers for name in file.needed if mkl.is_part(name)]
    if any(map(mkl.is_ilp64, layers)):  # libmkl_rt would take 32-bit integers
        return None
    dispatcher = Library(mkl.sibling(layer.path, mkl.RT))
    return link_to(setup, linkers, dispatcher, [name for name in layers if not mkl.is_linked_beside_rt(name)])

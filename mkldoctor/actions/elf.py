"""Editing an ELF file with patchelf."""

from __future__ import annotations

import posixpath

from mkldoctor.actions.base import FileChange
from mkldoctor.actions.lookups import Lookup
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote


@frozen
class EditElf(FileChange):
    """Change a library's dynamic section or headers with patchelf."""

    path: str
    search_path: str | None = None
    as_rpath: bool = False  # RPATH comes before LD_LIBRARY_PATH and is inherited; RUNPATH is neither
    add: tuple[str, ...] = ()
    replace: tuple[tuple[str, str], ...] = ()
    remove: tuple[str, ...] = ()
    clear_executable_stack: bool = False
    patchelf: tuple[str, ...] = ("patchelf",)  # the command that starts it
    lookup: Lookup | None = None  # finds the file, where `path` is only its name
    is_permitted: bool = True

    @property
    def refusal(self) -> str | None:
        folder = posixpath.dirname(self.path)
        return None if self.is_permitted else f"you cannot write to {folder}, so ask its owner or work on a copy"

    @property
    def new_needs(self) -> tuple[str, ...]:
        return (*self.add, *(new for _, new in self.replace))

    def commands(self, *, in_an_image: bool = False) -> list[str]:
        # On a copy, because uv and conda hard-link installed files from their caches.
        # One edit a call, because older patchelf corrupts a file when it makes several.
        edits = [f'{command_line([*self.patchelf, *edit])} "$f.new"' for edit in self._edits()]
        steps = ['cp -p "$f" "$f.new"', *edits, 'mv -f "$f.new" "$f"']
        if self.lookup:
            return [self.lookup.followed_by(f"(f=$found; {' && '.join(steps)})", in_an_image=in_an_image)]
        path = f"./{self.path}" if self.path.startswith("-") else self.path
        return [f"(f={quote(path)}; {' && '.join(steps)})"]

    def notes(self) -> list[str]:
        return ["Rebuilding or reinstalling the file undoes this."]

    def _edits(self) -> list[list[str]]:
        edits = [["--replace-needed", old, new] for old, new in self.replace]
        edits += [["--remove-needed", name] for name in self.remove]
        edits += [["--add-needed", name] for name in self.add]
        if self.search_path is not None:
            option = ["--force-rpath", "--set-rpath"] if self.as_rpath else ["--set-rpath"]
            edits.append([*option, self.search_path])
        if self.clear_executable_stack:
            edits.append(["--clear-execstack"])
        return edits

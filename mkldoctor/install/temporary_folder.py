"""The temporary folder in which an install is resolved and unpacked."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from mkldoctor.cleanup import no_room, temporary_folder
from mkldoctor.formats.wheel import Wheel

Progress = Callable[[str], None]  # told now and then what is going on


class Scratch(NamedTuple):
    folder: Path
    cleanup: ExitStack
    progress: Progress
    cache: Path  # for an installer that has none of its own

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def apart(self) -> Scratch:
        """An empty one for another attempt, with the same cache."""
        return self._replace(folder=Path(tempfile.mkdtemp(dir=self.folder)))

    def open_wheel(self, path: str) -> Wheel:
        wheel = Wheel(path)
        self.cleanup.callback(wheel.archive.close)
        return wheel


@contextmanager
def scratch_space(progress: Progress | None = None) -> Iterator[Scratch]:
    try:
        with ExitStack() as cleanup:
            folder = cleanup.enter_context(temporary_folder())
            yield Scratch(Path(folder), cleanup, progress or (lambda _: None), Path(folder, "cache"))
    except OSError as error:
        raise no_room(error) from None

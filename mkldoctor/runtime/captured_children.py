"""Keep oneDNN's verbose variables from the children whose output this process captures or redirects."""

from __future__ import annotations

import functools
import os
import subprocess
from collections.abc import Mapping
from typing import Any

from mkldoctor.formats.verbose import VARIABLES_OF
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.script_settings import scripts_of


class CapturedChildren:
    """Wraps `subprocess.Popen` until it is closed. `before` are the variables as they were without a trace."""

    def __init__(self, before: Mapping[str, str]) -> None:
        self._before = before
        self._start = start = subprocess.Popen.__init__
        self.were_started = False

        @functools.wraps(start)
        def start_muted(popen: subprocess.Popen[Any], args: Any, *more: Any, **options: Any) -> None:
            if not more and _is_diverted(args, options):
                self.were_started = True
                options["env"] = self._muted(options.get("env"))
            start(popen, args, *more, **options)

        subprocess.Popen.__init__ = start_muted  # type: ignore[method-assign,assignment]

    def close(self) -> None:
        subprocess.Popen.__init__ = self._start  # type: ignore[method-assign]

    def _muted(self, given: Mapping[str, str] | None) -> Mapping[str, str]:
        """A trace sets every one of the names, so a single one is the caller's own wish."""
        variables, names = os.environ if given is None else given, VARIABLES_OF["onednn"]
        if any(variables.get(name) != "1" for name in names):
            return variables
        others = {name: value for name, value in variables.items() if name not in names}
        return others | {name: self._before[name] for name in names if name in self._before}


def _is_diverted(args: Any, options: Mapping[str, Any]) -> bool:
    if options.get("stdout") is not None:
        return True
    given = args if isinstance(args, list | tuple) else [args]
    words = [os.fsdecode(word) for word in given if isinstance(word, str | bytes | os.PathLike)]
    try:
        folder = os.path.abspath(os.fsdecode(options.get("cwd") or "."))
        return any(script.may_redirect for script in scripts_of(FileSystem(), words, folder))
    except (OSError, ValueError):  # Popen has its own way to say so
        return False

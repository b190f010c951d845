"""Where the files that a pasted error names are on this machine, look at them and keep the one cause."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace

from mkldoctor.elf.image import MAGIC
from mkldoctor.finding import Finding
from mkldoctor.logs.load_messages import LoadMessage, NotALibrary, SymbolNotFound
from mkldoctor.logs.message import Message
from mkldoctor.logs.run_messages import ArgumentsRefused, SecondOpenMp, ThreadingLayerRefused

_SHOWN_BY_CHECK = (LoadMessage, SecondOpenMp, ThreadingLayerRefused, ArgumentsRefused)


class Confirmation:
    def __init__(self) -> None:
        self._checked: dict[tuple[str | None, str | None], list[Finding]] = {}

    def narrowed(self, message: Message, candidates: list[Finding]) -> list[Finding]:
        """What `check` finds, if that is the same failure; else the candidates."""
        if not isinstance(message, _SHOWN_BY_CHECK):
            return candidates
        file, python = _file_here(message), _python_here(message)
        # An error inside MKL or a bundled library shows only in the process of whatever loads it.
        for place in dict.fromkeys([(file, python), (None, python)]):
            live = [one for one in self._check(*place) if _is_same_failure(one, message, candidates)]
            if live:
                return [_with_evidence(live[0], "Confirmed from the files on this machine.")]
        if file and file == getattr(message, "file", None):
            note = f"{file} is on this machine and does not fail so in this shell: compare the variables where it does."
            return [_with_evidence(candidates[0], note), *candidates[1:]]
        return candidates

    def _check(self, file: str | None, python: str | None) -> list[Finding]:
        if (file or python) and (file, python) not in self._checked:
            from mkldoctor.commands.check import check

            self._checked[file, python] = list(check(*filter(None, [file]), python=python).findings)
        return self._checked.get((file, python), [])


def _file_here(message: Message) -> str | None:
    file = message.file if isinstance(message, LoadMessage) else None
    if isinstance(message, SymbolNotFound) and message.in_mkl_layer:  # a layer alone says nothing
        file = message.program
    if file and "/" not in file:
        file = shutil.which(file) or file
    if not (file and os.path.isfile(file)):
        return None
    try:
        with open(file, "rb") as stream:
            return file if stream.read(len(MAGIC)) == MAGIC or isinstance(message, NotALibrary) else None
    except OSError:
        return None


def _python_here(message: Message) -> str | None:
    """A common prefix such as /usr/local proves nothing, unless a package from the text is in it too."""
    clues = message.clues
    site, prefix = clues.site, clues.setup.prefix
    if not (site and any(os.path.isdir(f"{site}/{package}") for package in clues.packages or [""])):
        return None
    return next(filter(os.path.isfile, (f"{prefix}/bin/python", f"{prefix}/bin/python3")), None)


def _is_same_failure(live: Finding, message: Message, candidates: list[Finding]) -> bool:
    if live.severity == "info" or not live.fixes:
        return False
    is_candidate = any(live.rule == one.rule for one in candidates)
    if not (isinstance(message, LoadMessage) and message.keywords):
        return is_candidate
    said = "\n".join((live.summary, *live.evidence))
    # Of many missing symbols, a finding names only the first few.
    in_same_file = isinstance(message, SymbolNotFound) and message.name and f"{message.name} need" in said
    return any(word in said for word in message.keywords) or bool(in_same_file and is_candidate)


def _with_evidence(finding: Finding, line: str) -> Finding:
    return replace(finding, evidence=(*finding.evidence, line))

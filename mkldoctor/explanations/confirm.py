"""Where the files that a pasted error names are on this machine, look at them and keep the one cause."""

from __future__ import annotations

import os
import shutil

from mkldoctor.errors import InputError, require_linux
from mkldoctor.finding import Evidence, Finding, Report, unanswered
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.blas_arguments import ArgumentsRefused
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound
from mkldoctor.logs.messages.openmp import SecondOpenMp, ThreadingLayerRefused
from mkldoctor.logs.messages.unusable_library import NotALibrary

_SHOWN_BY_CHECK = (LoadMessage, SecondOpenMp, ThreadingLayerRefused, ArgumentsRefused)


class Confirmation:
    def __init__(self) -> None:
        self._checked: dict[tuple[str | None, str | None], Report] = {}

    def narrowed(self, message: Message, candidates: list[Finding]) -> list[Finding]:
        """What `check` finds, if that is the same failure; else the candidates."""
        if not isinstance(message, _SHOWN_BY_CHECK):
            return candidates
        file, python = _file_here(message), _python_here(message)
        # An error inside MKL or a bundled library shows only in the process of whatever loads it.
        for place in dict.fromkeys([(file, python), (None, python)]):
            found = self._check(*place).findings
            live = [finding for finding in found if _is_same_failure(finding, message, candidates)]
            if live:
                return [live[0].with_evidence(Evidence("Confirmed from the files on this machine."))]
        if file and isinstance(message, LoadMessage) and file == message.file:
            return [candidates[0].with_evidence(_why_unconfirmed(file, self._check(file, python))), *candidates[1:]]
        return candidates

    def _check(self, file: str | None, python: str | None) -> Report:
        if (file or python) and (file, python) not in self._checked:
            self._checked[file, python] = _check_here(file, python)
        return self._checked.get((file, python), Report())


def _why_unconfirmed(file: str, report: Report) -> Evidence:
    if gap := next(iter(report.unknown), None):
        return Evidence(f"{file} is here and could not be judged, so see to this first: {gap.subject}: {gap.reason}")
    note = f"{file} is on this machine and does not fail so in this shell: compare the variables where it does."
    return Evidence(note)


def _check_here(file: str | None, python: str | None) -> Report:
    from mkldoctor.load.check import check_binaries, check_environment
    from mkldoctor.target import Target

    try:
        require_linux()
        target = Target.open(python=python)
        if not file:
            return check_environment(target)
        return check_binaries(target if python else target.in_environment_of([file]), [target.absolute(file)])
    except InputError as error:
        return unanswered(error)


def _file_here(message: Message) -> str | None:
    file = message.file if isinstance(message, LoadMessage) else None
    if isinstance(message, SymbolNotFound) and message.in_mkl_layer:  # a layer alone says nothing
        file = message.program
    if file and "/" not in file:
        file = shutil.which(file) or file
    if not (file and os.path.isfile(file)):
        return None
    from mkldoctor.elf.image import MAGIC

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
    if message.names_involved:
        return not set(message.names_involved).isdisjoint(live.names)
    return any(live.rule == candidate.rule for candidate in candidates)

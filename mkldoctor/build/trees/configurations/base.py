"""What every configuring tool is asked."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from mkldoctor import limits
from mkldoctor.actions.builds import Reconfigure
from mkldoctor.build.configure_facts import FailedSearch
from mkldoctor.build.model import BuildSetting, BuildTool
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS
from mkldoctor.build.trees.steps import BuildSteps
from mkldoctor.finding import Unknown
from mkldoctor.formats.configure_logs import ConfigureTest
from mkldoctor.target import Target


class Configuration(ABC):
    """The record that a tool left in a build tree."""

    tool: BuildTool

    def __init__(self, target: Target, folder: str) -> None:
        self.folder = folder
        self.settings: list[BuildSetting] = []
        self.has_finished = True
        self.error: str | None = None  # what it stopped with, if it records that
        self.unknown: list[Unknown] = []
        self._target, self._fs = target, target.fs

    def toolchain(self) -> Toolchain:
        return Toolchain(self._target)

    @abstractmethod
    def read_steps(self, toolchain: Toolchain) -> BuildSteps:
        """Raises InputError past a limit."""

    @abstractmethod
    def flag_settings(self, compiled: str, linked: str) -> tuple[BuildSetting | None, BuildSetting | None]:
        """Where more flags go, to compile the one language and to link with the other."""

    def command(self) -> Reconfigure | None:
        """What configures the tree again as it is, if the tool's plain name does not."""
        return None

    def tests(self) -> Sequence[ConfigureTest]:
        return ()

    def failed_search(self) -> FailedSearch | None:
        """The BLAS that it looked for in vain. It may have gone on to find another."""
        return None

    def has_found_blas(self) -> bool:
        """For a tree of archives, which has no link to show it."""
        return any(test.has_passed and re.search(r" -l\S*(blas|mkl_)", test.command) for test in self.tests())

    def has_stopped_for_blas(self) -> bool:
        return bool(self.error and NAMES_A_BLAS.search(self.error))

    def _read(self, path: str) -> str:
        return self._fs.text_if_any(path, limits.GENERATED_FILE) or ""

    def _setting(self, blank: BuildSetting) -> BuildSetting:
        """The setting of this name, or else `blank`."""
        return next((setting for setting in self.settings if setting.name == blank.name), blank)

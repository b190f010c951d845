"""How far input may expand. Past a limit it is refused, never cut short. docs/limits.md states each."""

from __future__ import annotations

from typing import NamedTuple

from mkldoctor.errors import InputError

MIB = 1 << 20
GIB = 1 << 30


class Limit(NamedTuple):
    most: int
    unit: str  # `bytes`, or what is counted
    what: str  # completes "past the limit of 16 MiB ..."

    def __str__(self) -> str:
        if self.unit != "bytes":
            return f"{self.most:,} {self.unit} {self.what}"
        size = f"{self.most // GIB} GiB" if self.most >= GIB else f"{self.most // MIB} MiB"
        return f"{size} {self.what}"

    def enforce(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise InputError(subject, f"past the limit of {self}")


class Budget:
    """A limit on the sum of many amounts."""

    def __init__(self, limit: Limit) -> None:
        self._limit = limit
        self._spent = 0

    def spend(self, amount: int, subject: str) -> None:
        self._spent += amount
        self._limit.enforce(self._spent, subject)


class Budgets(dict[Limit, Budget]):
    """One for each limit, for several readers to share."""

    def __missing__(self, limit: Limit) -> Budget:
        return self.setdefault(limit, Budget(limit))


TEXT_FILE = Limit(64 * MIB, "bytes", "for a text file")
GENERATED_FILE = Limit(256 * MIB, "bytes", "for a file that CMake or Meson wrote")
SCRIPT = Limit(1 * MIB, "bytes", "for a script")
TOML_KEY = Limit(100, "parts", "in a dotted TOML key")

INCLUDE_DEPTH = Limit(64, "files", "that include one another")

MAKEFILE_TEXT = Limit(16 * MIB, "bytes", "for a Makefile and what it includes")
MAKEFILE_LINES = Limit(200_000, "lines", "in a Makefile and what it includes")
VARIABLE_DEPTH = Limit(100, "variables", "that refer to one another")
VARIABLE_REFERENCES = Limit(500_000, "references", "to variables and functions")
EXPANDED_TEXT = Limit(32 * MIB, "bytes", "for all that variables expand to")
MAKEFILE_WORDS = Limit(1_000_000, "words", "in the rules of a Makefile")
COMPILATIONS = Limit(50_000, "compilations", "in a Makefile")

RESPONSE_FILES = Limit(2000, "response files", "for one command")  # GCC's own
RESPONSE_TEXT = Limit(2 * MIB, "bytes", "for the response files of one command")
ALL_RESPONSE_TEXT = Limit(64 * MIB, "bytes", "for the response files of a whole build")

REQUIREMENTS_TEXT = Limit(16 * MIB, "bytes", "for requirements files, with their variables filled in")
REQUIREMENTS_LINES = Limit(20_000, "requirements and options", "in requirements files")
REQUIREMENT_LENGTH = Limit(8192, "characters", "for a requirement or an option, without its hashes")

PROJECT_FILE = Limit(32 * MIB, "bytes", "for a manifest or lock file")
YAML_DEPTH = Limit(100, "levels", "of nesting in YAML")
YAML_VALUES = Limit(2_000_000, "values", "in YAML, with its aliases filled in")

WHEEL_SIZE = Limit(32 * GIB, "bytes", "for an unpacked wheel")  # the largest CUDA wheels unpack to about 5 GiB
WHEEL_MEMBERS = Limit(200_000, "files", "in a wheel")
WHEEL_MEMBER_NAME = Limit(1024, "characters", "for a name in a wheel")
WHEEL_METADATA = Limit(32 * MIB, "bytes", "for a wheel's METADATA or RECORD")

IMAGE_SIZE = Limit(64 * GIB, "bytes", "for what an image unpacks to, or for an image on standard input")
IMAGE_LAYERS = Limit(500, "layers", "in an image")  # about what overlayfs can stack
IMAGE_MANIFESTS = Limit(1000, "manifests", "in a saved image")
IMAGE_JSON = Limit(4 * MIB, "bytes", "for an image's index, manifest or configuration")  # as registries have it
ARCHIVE_FILES = Limit(2_000_000, "files", "in an image or a frozen app")
ARCHIVE_NAMES = Limit(256 * MIB, "bytes", "for all the paths and links in an image or a frozen app")
ARCHIVE_PATH = Limit(4096, "characters", "for a path or a link in an archive")
TAR_HEADER = Limit(1 * MIB, "bytes", "for the extended headers of one file in a tar archive")
FROZEN_SIZE = Limit(32 * GIB, "bytes", "for an unpacked frozen app")

SHELL_TEXT = Limit(4 * MIB, "bytes", "for a launcher and the scripts that it reads")
SHELL_STEPS = Limit(50_000, "steps", "to follow a launcher")
SHELL_DEPTH = Limit(50, "levels", "of nesting in a launcher")
SHELL_LAUNCHES = Limit(64, "programs", "that a launcher starts")

_GROWTH_ALLOWANCE = 64 * MIB
GROWTH = Limit(200, "times", f"its packed size, for what unpacks to over {_GROWTH_ALLOWANCE // MIB} MiB")


def enforce_growth(packed: int, unpacked: int, subject: str) -> None:
    if unpacked > _GROWTH_ALLOWANCE:
        GROWTH.enforce(unpacked // max(packed, 1), subject)

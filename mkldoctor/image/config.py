"""An image's configuration: how a container of it starts, and the Dockerfile lines that made it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}  # uname's, and Go's
_BUILD_ARGUMENTS = re.compile(r"(?:RUN )?\|\d+ ")
_SHELL = re.compile(r"(?:^| )/\S{0,20}sh(?: -\w+| pipefail){0,4} -\w*c ")


class ImageConfig(NamedTuple):
    system: str
    architecture: str
    variables: Mapping[str, str]
    working_folder: str
    user: str
    command: tuple[str, ...]  # the entry point, and its arguments
    lines: tuple[str, ...]  # of the Dockerfile, one for each layer; none if the history does not fit the layers
    build_arguments: Mapping[str, str]

    @classmethod
    def parse(cls, document: Any, layers: int) -> ImageConfig:
        settings = document.get("config") or {}
        steps = [(str(step.get("created_by") or ""), step.get("empty_layer")) for step in document.get("history") or ()]
        lines = tuple(_dockerfile_line(text) for text, is_empty in steps if not is_empty)
        assignments = (assignment.partition("=") for assignment in _texts(settings.get("Env")))
        return cls(
            system=str(document.get("os") or "linux"),
            architecture=str(document.get("architecture") or host_architecture()),
            variables={name: value for name, equals, value in assignments if equals},
            working_folder=posixpath.join("/", settings.get("WorkingDir") or ""),
            user=str(settings.get("User") or "root").partition(":")[0],
            command=(*_texts(settings.get("Entrypoint")), *_texts(settings.get("Cmd"))),
            lines=lines if len(lines) == layers else (),
            build_arguments=dict(pair for text, _ in steps for pair in _build_arguments(text)),
        )

    @property
    def is_for_this_machine(self) -> bool:
        return self.architecture == host_architecture() or (self.architecture, host_architecture()) == ("386", "amd64")


def host_architecture() -> str:
    """As images name it."""
    machine = os.uname().machine
    return _ARCHITECTURES.get(machine, machine)


def _texts(value: Any) -> list[str]:
    if not isinstance(value, list | None):
        raise TypeError
    for text in value or ():
        os.fsencode(text)  # raises for what is no text, or could be no name
    return value or []


def _dockerfile_line(created_by: str) -> str:
    """Without what the builder added: the shell, its own marks, and the build's arguments, which may be secrets."""
    text = " ".join(created_by.removesuffix("# buildkit").split())
    has_arguments = _BUILD_ARGUMENTS.match(text)
    shell = _SHELL.search(text)
    if shell and (has_arguments or text[: shell.start()] in ("", "RUN")):
        command = text[shell.end() :]
        return command.removeprefix("#(nop) ") if command.startswith("#(nop) ") else f"RUN {command}"
    return "RUN ..." if has_arguments else text  # with no shell between them, there is no telling where they end


def _build_arguments(created_by: str) -> list[tuple[str, str]]:
    is_declaration = re.match(r"(/bin/sh -c #\(nop\) +)?(ARG|ENV) ", created_by)
    has_some = is_declaration or _BUILD_ARGUMENTS.match(created_by)
    return re.findall(r"(?<= )(\w+)=(\S+)", created_by) if has_some else []

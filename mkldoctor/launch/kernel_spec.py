"""A Jupyter kernel.json: the command and the variables that a notebook's kernel starts with."""

from __future__ import annotations

import json
import posixpath
import re
from string import Template

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.launch.follow import follow_command, is_python
from mkldoctor.launch.model import Followed, LauncherFile, Setting, Span
from mkldoctor.launch.recognize import KERNEL_SPEC
from mkldoctor.launch.shell.state import State
from mkldoctor.target import Target

_STRING = r'"(?:[^"\\]|\\.)*"'


def follow_kernel(target: Target, path: str) -> Followed:
    path = f"{path}/{KERNEL_SPEC}" if target.fs.is_dir(path) else path
    source = LauncherFile(target.fs.realpath(path), target.fs.text_if_any(path, limits.SCRIPT) or "")
    argv, variables = _read(source.text, path)
    state = State.starting(target.cwd, target.variables)
    for name, template in variables.items():
        state.variables[name] = Template(template).safe_substitute(target.variables)
        state.exported.add(name)
        if member := re.search(rf'"{re.escape(name)}"\s*:\s*{_STRING}', source.text):
            state.settings[name] = Setting(
                Span(source, *member.span()), "json", previous=target.variables.get(name, "")
            )
    # Jupyter starts a bare `python` as the one that it runs in itself, which is where such a kernel is installed.
    prefix, is_installed, _ = path.rpartition("/share/jupyter/kernels/")
    if is_installed and "/" not in argv[0] and is_python(argv[0]) and target.fs.is_file(f"{prefix}/bin/python"):
        argv[0] = f"{prefix}/bin/python"
    argv = [word.replace("{resource_dir}", posixpath.dirname(path)) for word in argv]
    followed = follow_command(target, argv, path, state)
    whole = Setting(Span(source, 0, len(source.text)), "json")
    return followed._replace(launches=[launch._replace(command=whole) for launch in followed.launches])


def _read(text: str, path: str) -> tuple[list[str], dict[str, str]]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(path, "not a kernel spec: it is not valid JSON") from None
    argv, variables = (document.get("argv"), document.get("env") or {}) if isinstance(document, dict) else (None, {})
    if not (argv and isinstance(argv, list) and all(map(_is_text, argv))):
        raise InputError(path, "not a kernel spec: `argv` is not a list of strings")
    if not (isinstance(variables, dict) and all(map(_is_text, variables.values()))):
        raise InputError(path, "not a kernel spec: `env` is not an object of strings")
    return argv, variables


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)

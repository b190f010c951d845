"""Programs that start other programs, and conda's activation."""

from __future__ import annotations

import posixpath
import re

from mkldoctor.formats.unknown_text import is_known
from mkldoctor.fs import FileSystem
from mkldoctor.launch.shell.state import State
from mkldoctor.launch.shell.utilities import find_program

SHELLS = ("sh", "bash", "dash", "ash", "ksh", "zsh")
# Each passes its variables on to the first of its arguments that is a program.
WRAPPERS = (
    *("nohup", "nice", "ionice", "time", "timeout", "stdbuf", "setsid", "taskset", "numactl", "chrt", "xvfb-run"),
    *("mpirun", "mpiexec", "mpiexec.hydra", "srun", "tini", "dumb-init", "catatonit", "gosu", "su-exec"),
    *("xargs", "parallel", "flock", "gdb", "valgrind", "strace", "perf", "hyperfine"),
)
# Each starts its program with other variables, or on other files.
_ISOLATING = ("sudo", "su", "ssh", "docker", "podman", "singularity", "apptainer", "uv", "poetry", "pdm", "pixi")
_TAKES_A_NAME = ("-o", "-e", "-J", "-p", "--output", "--error", "--job-name", "--partition", "--hostfile", "-f")


def interpreter_of(fs: FileSystem, path: str) -> list[str]:
    """The words after `#!`."""
    try:
        line = fs.read(path, 0, 256).partition(b"\n")[0].decode(errors="replace")
    except OSError:
        return []
    return re.findall(r"[^ \t]+", line[2:]) if line.startswith("#!") else []


def language_of(interpreter: list[str]) -> str:
    """The program that a `#!` line leads to."""
    names = (posixpath.basename(word) for word in interpreter if not word.startswith("-") and "=" not in word)
    return next((name for name in names if name != "env"), "")


def hides_its_program(argv: list[str], is_main: bool) -> bool:
    """Also a loader that is started by name, which may not be the one that its program asks for."""
    name = posixpath.basename(argv[0])
    is_isolating = name in _ISOLATING and (is_main or "run" in argv or "exec" in argv)
    return is_isolating or name.startswith(("ld-linux", "ld-musl", "ld.so"))


def wrapped_command(fs: FileSystem, state: State, arguments: list[str]) -> list[str]:
    for number, word in enumerate(arguments):
        is_a_value = word.startswith("-") or "=" in word or (number and arguments[number - 1] in _TAKES_A_NAME)
        path = None if is_a_value or not is_known(word) else find_program(fs, state, word)
        if path and is_known(path) and fs.stat(path).st_mode & 0o111:
            return arguments[number:]
    return []


def conda_prefix(fs: FileSystem, state: State, tool: str, name: str) -> str | None:
    """The folder of the environment that `conda activate NAME` means."""
    variables = state.variables
    programs = filter(None, (variables.get("CONDA_EXE"), find_program(fs, state, tool)))
    roots = [variables.get("MAMBA_ROOT_PREFIX"), *(posixpath.dirname(posixpath.dirname(path)) for path in programs)]
    own = f"{variables.get('HOME', '')}/.conda"
    folders = [root if name == "base" else f"{root}/envs/{name}" for root in (*roots, own) if root]
    folders += [line for line in fs.text(f"{own}/environments.txt").splitlines() if line.endswith(f"/envs/{name}")]
    if "/" in name:
        folders = [posixpath.normpath(posixpath.join(state.cwd, name))]
    return next((folder for folder in folders if is_known(folder) and fs.is_dir(f"{folder}/conda-meta")), None)

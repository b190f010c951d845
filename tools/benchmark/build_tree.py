"""Time `check` on a CMake tree of many objects: `python -m tools.benchmark.build_tree [--python ENV]`."""

from __future__ import annotations

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import click

from tools.benchmark.measure import MKLDOCTOR, side_by_side

PER_LIBRARY = 100
SYMBOLS = 100  # that each object defines, and as many that it needs
KERNEL = """#ifdef USE_MKL
#include <mkl_cblas.h>
#endif
int kernel(void) {
#ifdef USE_MKL
    return cblas_gemm_s8u8s32();
#endif
}
"""


@click.command()
@click.option("--objects", default=2000, show_default=True)
@click.option("--python", help="An environment to time a plain `check` on, for comparison.")
def main(objects: int, python: str | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        write_project(project, objects)
        trees = {
            "Ninja, sound": make_tree(project, "sound", "Ninja", ""),
            "Ninja, MKL not linked": make_tree(project, "ninja", "Ninja", "-DUSE_MKL"),
            "Makefiles, MKL not linked": make_tree(project, "make", "Unix Makefiles", "-DUSE_MKL"),
            "Ninja, MKL not linked, unbuilt": make_tree(project, "unbuilt", "Ninja", "-DUSE_MKL", compiled=False),
        }
        commands = {name: [MKLDOCTOR, "check", str(tree)] for name, tree in trees.items()}
        for name, command in commands.items():
            expected = 0 if trees[name] == project / "sound" else 1
            if subprocess.run(command, stdout=subprocess.DEVNULL).returncode != expected:
                raise click.ClickException(f"the verdict on '{name}' is wrong, so its time would mean nothing")
        side_by_side(commands | ({"the environment": [MKLDOCTOR, "check", "--python", python]} if python else {}))


def write_project(project: Path, objects: int) -> None:
    filler = "".join(f"int far{at}(void); int near{at}(void) {{ return far{at}(); }}\n" for at in range(SYMBOLS))
    files = [f"part{at}.c" for at in range(objects - 2)]
    for name in files:
        (project / name).write_text(filler)
    (project / "kernel.c").write_text(KERNEL)
    (project / "mkl_cblas.h").write_text("int cblas_gemm_s8u8s32(void);\n")
    (project / "main.c").write_text("int kernel(void); int main(void) { return kernel(); }\n")
    files.append("kernel.c")
    libraries = {f"group{at}": files[at : at + PER_LIBRARY] for at in range(0, len(files), PER_LIBRARY)}
    lines = ["cmake_minimum_required(VERSION 3.13)", "project(large C)", "include_directories(.)"]
    lines += [f"add_library({name} STATIC {' '.join(sources)})" for name, sources in libraries.items()]
    lines += ["add_executable(app main.c)", f"target_link_libraries(app {' '.join(libraries)})"]
    (project / "CMakeLists.txt").write_text("\n".join(lines))


def make_tree(project: Path, name: str, generator: str, flags: str, *, compiled: bool = True) -> Path:
    """The parts are all alike, so one is compiled and the rest are copies of it."""
    tree = project / name
    options = ["-G", generator, f"-DCMAKE_C_FLAGS={flags}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-S", project, "-B", tree, *options], check=True, stdout=subprocess.DEVNULL)
    first_part = None
    for entry in json.loads((tree / "compile_commands.json").read_text()) if compiled else ():
        output = tree / entry["command"].partition(" -o ")[2].split()[0]
        is_part = output.name.startswith("part")
        if is_part and first_part:
            shutil.copy(first_part, output)
        else:
            subprocess.run(entry["command"], shell=True, check=True, cwd=entry["directory"])
            first_part = output if is_part else first_part
    return tree


if __name__ == "__main__":
    main()

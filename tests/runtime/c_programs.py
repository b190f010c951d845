"""Build the programs of `programs/`, each of which holds many cases."""

import platform
import subprocess
from pathlib import Path

import pytest

only_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="programs are traced only on x86-64")


def build(name, folder, *flags):
    source, program = Path(__file__).parent / "programs" / f"{name}.c", folder / name
    command = ["gcc", "-w", "-O1", "-rdynamic", "-pthread", source, "-o", program, *flags, "-ldl"]
    subprocess.run(command, check=True)
    return str(program)

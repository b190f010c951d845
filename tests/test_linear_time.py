"""Fuzz every parser for blow-ups: repeat a piece of a sound input until anything quadratic runs into a cap on CPU."""

import cProfile
import json
import pstats
import random
from contextlib import suppress

import pytest

import mkldoctor
from mkldoctor.commands.preinstall import preinstall
from mkldoctor.formats.configure_logs.cmake import logged_tests
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.formats.toml import toml_value
from mkldoctor.install.project_files import read_yaml
from mkldoctor.runtime.script_settings import Script, assignments
from tests import samples
from tests.cpu_cap import cpu_cap
from tests.explain.test_messages import CASES
from tests.sandbox import FUZZ_EXAMPLES
from tests.snapshot.scenes import sample

SIZE = 100_000  # characters, for which a linear parser takes well under a second
FILLERS = [*" \t\n\"'\\([{<,:/.-$#a", "$(", "/*", "\\\n", '\\"', "&amp;", "mkl", ".so"]
FORTRAN_MAKEFILE = "app: a.F90\n\tgfortran -DUSE_MKL a.F90 -o app -lmkl_rt\n"
LOGS = [
    f"cd /b && cc a.o -o app {samples.FLAGS}\na.o: undefined reference to `cblas_dgemm'\n",
    '{"log": "\\u001b[1m12:00:00 > a&#39;<span class="b">c</span>\\n"}\n',
    "MKL_VERBOSE DGEMM(N,N,8,0x1) 1.00ms CNR:OFF NThr:2\nMKL_VERBOSE oneMKL 2024.0 for architecture a, Lnx 2GHz lp64\n",
    "onednn_verbose,v1,primitive,exec,cpu,matmul,brg:avx2,undef,src:f32,,,8x8:8x8,0.1\n",
    *(text for text, _, _ in CASES),
]


def checking(name, argument, **beside):
    def check(sandbox, text):
        for file, content in {"a.c": samples.SOURCE, **beside, name: text}.items():
            sandbox.write(file, content)
        mkldoctor.check(sandbox.folder / argument)

    return check


def read_script(sandbox, text):
    script = Script("job.sh", text, is_python=False)
    return script.may_redirect, list(assignments(script, ()))


PARSERS = {
    "Makefile": ([samples.MAKEFILE], checking("Makefile", "Makefile")),
    "source": ([samples.SOURCE], checking("a.c", "Makefile", Makefile=samples.MAKEFILE)),
    "response file": ([samples.FLAGS], checking("more", "Makefile", Makefile=samples.MAKEFILE)),
    "CMakeCache.txt": ([samples.CACHE], checking("CMakeCache.txt", ".", **{"build.ninja": samples.NINJA})),
    "build.ninja": ([samples.NINJA], checking("build.ninja", ".")),
    "compile_commands.json": ([samples.DATABASE], checking("compile_commands.json", "compile_commands.json")),
    "variable": ([samples.FLAGS], lambda sandbox, text: mkldoctor.check(python=sandbox.prefix, env={"CFLAGS": text})),
    "requirements": (
        [samples.REQUIREMENTS],
        lambda sandbox, text: InstallRequest({}).add_file(str(sandbox.write("r", text))),
    ),
    "TOML": ([samples.TOML], lambda sandbox, text: toml_value(text, "tool", "mkldoctor")),
    "script": ([samples.SCRIPT], read_script),
    "Fortran": ([samples.FORTRAN], checking("a.F90", "Makefile", Makefile=FORTRAN_MAKEFILE)),
    "make -n": ([samples.DRY_RUN], checking("make.txt", "make.txt")),
    "config.log": ([samples.CONFIG_LOG], checking("config.log", ".")),
    "meson-log.txt": ([samples.MESON_LOG], checking("meson-logs/meson-log.txt", ".")),
    "CMakeError.log": ([samples.CMAKE_LOG], lambda sandbox, text: list(logged_tests(text))),
    "launcher": ([samples.LAUNCHER], checking("run.sh", "run.sh")),
    "kernel.json": ([samples.KERNEL_SPEC], checking("kernel.json", "kernel.json")),
    "uv.lock": ([samples.UV_LOCK], lambda sandbox, text: preinstall(sandbox.write("uv.lock", text))),
    "poetry.lock": ([samples.POETRY_LOCK], lambda sandbox, text: preinstall(sandbox.write("poetry.lock", text))),
    "YAML": ([samples.ENVIRONMENT_YML], lambda sandbox, text: read_yaml(str(sandbox.write("a.yml", text)))),
    "snapshot": ([json.dumps(sample())], lambda sandbox, text: mkldoctor.diff(sample(), sandbox.write("a.json", text))),
    "log": (LOGS, lambda sandbox, text: mkldoctor.explain(text)),
}


@pytest.mark.parametrize("parser", PARSERS)
def test_no_repeated_piece_makes_it_slow(sandbox, parser):
    texts, parse = PARSERS[parser]
    sandbox.venv()
    generator = random.Random(parser)
    for _ in range(FUZZ_EXAMPLES // 40):
        sound = generator.choice(texts)
        at = generator.randrange(len(sound))
        piece = generator.choice([generator.choice(FILLERS), sound[at : at + generator.choice([2, 4, 8, 16, 64])]])
        text = sound[:at] + piece * (SIZE // len(piece)) + generator.choice(["", "!"]) + sound[at:]
        with cpu_cap(10, f"{piece!r} repeated after {sound[:at][-40:]!r}"), suppress(mkldoctor.InputError):
            parse(sandbox, text)


def many_programs(count, libraries):
    rules = (f"t{n}: o{n}.o\n\tcc o{n}.o -o t{n} {libraries}\no{n}.o: o{n}.c\n\tcc -c $<\n" for n in range(count))
    return {"Makefile": "".join(rules)}


def many_targets(count, libraries):
    compiles = (f"build o{n}.o: C_COMPILER__t o{n}.c\n" for n in range(count))
    links = (f"build t{n}: C_EXECUTABLE_LINKER__t o{n}.o\n  LINK_LIBRARIES = {libraries}\n" for n in range(count))
    return {"build.ninja": "".join([*compiles, *links])}


@pytest.mark.parametrize("libraries", ["-lm", "-lmkl_rt"])
@pytest.mark.parametrize("project", [many_programs, many_targets])
def test_the_work_grows_with_the_number_of_programs(sandbox, project, libraries):
    """Work is counted in function calls."""
    calls = []
    for count in (20, 40, 160):  # the first run pays for the imports
        for number in range(count):
            sandbox.write(f"o{number}.c", "#include <mkl.h>\nint main() { mkl_free_buffers(); }\n")
        ((name, text),) = project(count, libraries).items()
        path = sandbox.write(name, text)
        with cProfile.Profile() as profile:
            report = mkldoctor.check(path)
        assert report.status == "error"
        calls.append(pstats.Stats(profile).total_calls)
    assert calls[2] < 4.5 * calls[1]

"""Fuzz every parser for blow-ups: repeat a piece of a sound input until anything quadratic runs into a cap on CPU."""

import cProfile
import json
import pstats
import random
from contextlib import suppress

import pytest

import mkldoctor
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.formats.toml import toml_value
from mkldoctor.runtime.script_settings import Script, assignments
from tests.cpu_cap import cpu_cap
from tests.explain.test_messages import CASES
from tests.sandbox import FUZZ_EXAMPLES

SIZE = 100_000  # characters, for which a linear parser takes well under a second
FILLERS = [*" \t\n\"'\\([{<,:/.-$#a", "$(", "/*", "\\\n", '\\"', "&amp;", "mkl", ".so"]
FLAGS = "-DUSE_MKL -I /opt/mkl/include -L/opt/mkl/lib -Wl,-rpath,/r \"-DA='b'\" @more x.so.1 -lmkl_rt"
MAKEFILE = f"""MKL_ROOT := /opt/mkl
export CFLAGS += $(strip $(MKL_ROOT)) ${{A}} \\
  -g # why
define block
endef
ifeq ($(A),b)
else ifneq "a" "b"
-include $(wildcard more.mk)
endif
app: a.o ; $(CC) $^ -o $@ $(CFLAGS) $(patsubst a,b,c)
\tcc a.c {FLAGS}
"""
SOURCE = """#ifndef GUARD
#define GUARD
#include <mkl.h> /* a */ // b
#include "own.h"
#if defined (USE_MKL) && !B || C == 1
int main() { puts("a\\"b"); cblas_dgemm ('"'); }
#elif 0
#endif
#endif
"""
CACHE = "CMAKE_CACHEFILE_DIR:INTERNAL=.\nMKL_ROOT:PATH=/opt/mkl\n\"A B\":STRING='a '\nMKLINC:PATH=MKLINC-NOTFOUND\n"
NINJA = f"""include rules.ninja
build a.o: C_COMPILER__app a.c | x$ y $
  z
  FLAGS = -DUSE_MKL -I/opt/mkl/include
build app: C_EXECUTABLE_LINKER__app a.o
  LINK_LIBRARIES = {FLAGS}
"""
DATABASE = json.dumps([{"directory": "/", "file": "a.c", "command": f"cc -c a.c {FLAGS}"}])
REQUIREMENTS = """# coding: utf-8
-i https://${A}@example.org/simple 'a b'
one[a,b] >= 1, \\
  < 2 ; python_version > '3' --hash=sha256:00  # why
two[x] @ https://example.org/two-1-py3-none-any.whl#sha256=00
"""
SCRIPT = (
    "os.environ['MKL_VERBOSE'] = '1' # a\nputenv( 'DNNL_VERBOSE', '0')\nA=$(b) > c\nmkldnn.flags( enabled = False)\n"
)
TOML = """[tool.mkldoctor]\nstrict = true # a\na.b."c".d = [{ e = 'f' }, [1.5]]\n"""
LOGS = [
    f"cd /b && cc a.o -o app {FLAGS}\na.o: undefined reference to `cblas_dgemm'\n",
    '{"log": "\\u001b[1m12:00:00 > a&#39;<span class="b">c</span>\\n"}\n',
    "MKL_VERBOSE DGEMM(N,N,8,0x1) 1.00ms CNR:OFF NThr:2\nMKL_VERBOSE oneMKL 2024.0 for architecture a, Lnx 2GHz lp64\n",
    "onednn_verbose,v1,primitive,exec,cpu,matmul,brg:avx2,undef,src:f32,,,8x8:8x8,0.1\n",
    *(text for text, _, _ in CASES),
]


def checking(name, argument, **beside):
    def check(sandbox, text):
        for file, content in {"a.c": SOURCE, **beside, name: text}.items():
            sandbox.write(file, content)
        mkldoctor.check(sandbox.folder / argument)

    return check


def read_script(sandbox, text):
    script = Script("job.sh", text, is_python=False)
    return script.may_redirect, list(assignments(script, ()))


PARSERS = {
    "Makefile": ([MAKEFILE], checking("Makefile", "Makefile")),
    "source": ([SOURCE], checking("a.c", "Makefile", Makefile=MAKEFILE)),
    "response file": ([FLAGS], checking("more", "Makefile", Makefile=MAKEFILE)),
    "CMakeCache.txt": ([CACHE], checking("CMakeCache.txt", ".", **{"build.ninja": NINJA})),
    "build.ninja": ([NINJA], checking("build.ninja", ".")),
    "compile_commands.json": ([DATABASE], checking("compile_commands.json", "compile_commands.json")),
    "variable": ([FLAGS], lambda sandbox, text: mkldoctor.check(python=sandbox.prefix, env={"CFLAGS": text})),
    "requirements": ([REQUIREMENTS], lambda sandbox, text: InstallRequest({}).add_file(str(sandbox.write("r", text)))),
    "TOML": ([TOML], lambda sandbox, text: toml_value(text, "tool", "mkldoctor")),
    "script": ([SCRIPT], read_script),
    "log": (LOGS, lambda sandbox, text: mkldoctor.explain(text)),
}


@pytest.mark.parametrize("parser", PARSERS)
def test_no_repeated_piece_makes_it_slow(sandbox, parser):
    samples, parse = PARSERS[parser]
    sandbox.venv()
    generator = random.Random(parser)
    for _ in range(FUZZ_EXAMPLES // 40):
        sample = generator.choice(samples)
        at = generator.randrange(len(sample))
        piece = generator.choice([generator.choice(FILLERS), sample[at : at + generator.choice([2, 4, 8, 16, 64])]])
        text = sample[:at] + piece * (SIZE // len(piece)) + generator.choice(["", "!"]) + sample[at:]
        with cpu_cap(10, f"{piece!r} repeated after {sample[:at][-40:]!r}"), suppress(mkldoctor.InputError):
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

"""The reader of C sources against the real preprocessor, on generated input."""

import itertools
import random

from mkldoctor.formats.c_conditions import Macro
from mkldoctor.formats.c_source import Preprocessor, Unseen, parsed, read_source

NAMES = ["A", "B", "C", "D"]  # each is defined only by those before it
OPERATORS = ["&&", "||", "==", "!=", "<", ">=", "+", "-", "*", "&", "|", "^", "&&", "||"]


def condition(generator, names, depth=3, with_defined=True):
    def inner():
        return condition(generator, names, depth - 1, with_defined)

    if depth and generator.random() < 0.7:
        return generator.choice(
            [
                lambda: f"{inner()} {generator.choice(OPERATORS)} {inner()}",
                lambda: f"({inner()}) {generator.choice(OPERATORS)} {inner()}",
                lambda: f"{generator.choice('!-~')}({inner()})",
                lambda: f"({inner()} ? {inner()} : {inner()})",
                lambda: f"({inner()}) {generator.choice(['/', '%', '>>'])} 3",
            ]
        )()
    tests = [form.format(name) for name in names for form in ("defined({})", "defined {}") if with_defined]
    return generator.choice(["0", "1", "2L", "0x10", "010", "1u", *names, *names, *tests])


def block(generator, marks, headers, depth=2):
    lines = []
    for _ in range(generator.randint(1, 4)):
        at = generator.randrange(len(NAMES))
        name, kind = NAMES[at], generator.random()
        if depth and kind < 0.5:
            opening = generator.choice(
                [f"#ifdef {name}", f"# ifndef {name}", *[f"#if {condition(generator, NAMES)}"] * 3]
            )
            lines += [f"{opening} /* #else */", block(generator, marks, headers, depth - 1)]
            if generator.random() < 0.5:
                lines += [f"#elif {condition(generator, NAMES)}", block(generator, marks, headers, depth - 1)]
            lines += ["#else // why", block(generator, marks, headers, depth - 1), "#endif"]
        elif kind < 0.65:
            lines += [f"#undef {name}", f"#define {name} \\\n  ({condition(generator, NAMES[:at], 1, False)})"]
        elif kind < 0.7:
            lines.append(f"#undef {name}")
        elif kind < 0.8 and headers:
            lines.append(f'#include "{generator.choice(headers)}"')
        lines.append(f"m{next(marks)}")
    return "\n".join(lines) + "\n"


def project(seed):
    generator, marks = random.Random(seed), itertools.count()
    files = {
        "guarded.h": f"#ifndef GUARDED\n#define GUARDED\n{block(generator, marks, [], 1)}#endif\n",
        "plain.h": block(generator, marks, ["guarded.h"], 1),
    }
    files["main.c"] = block(generator, marks, list(files))
    return files, {name: generator.choice("012") for name in generator.sample(NAMES, 2)}


def our_marks(files, macros, is_readable):
    def find(name, beside):
        return parsed(name, files[name]) if is_readable else Unseen.ANYTHING

    preprocessor = Preprocessor({name: Macro(True, body) for name, body in macros.items()}, find)
    preprocessor.read(parsed("main.c", files["main.c"]))
    certain = [mark for piece in preprocessor.code if piece.is_certain for mark in piece.text.split()]
    return certain, [mark for piece in preprocessor.code for mark in piece.text.split()]


def real_marks(sandbox, files, macros):
    for name, text in files.items():
        sandbox.write(name, text)
    done = sandbox.run("cpp", "-P", "-w", *(f"-D{name}={body}" for name, body in macros.items()), "main.c")
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_code_is_what_the_preprocessor_keeps(sandbox):
    decided = 0
    for seed in range(200):
        files, macros = project(seed)
        real = real_marks(sandbox, files, macros)
        certain, possible = our_marks(files, macros, is_readable=True)
        assert set(certain) <= set(real) <= set(possible), seed
        decided += certain == real
    assert decided > 150  # the rest mix unsigned and negative numbers


def test_a_header_that_is_not_read_may_define_anything(sandbox):
    for seed in range(100):
        files, macros = project(seed)
        files["plain.h"] = "".join(f"#ifndef {name}\n#define {name} {seed % 3}\n#endif\n" for name in NAMES)
        files["guarded.h"] = ""
        certain, possible = our_marks(files, macros, is_readable=False)
        assert set(certain) <= set(real_marks(sandbox, files, macros)) <= set(possible), seed


def test_a_standard_header_defines_no_switch_of_a_project():
    choice = "#ifdef HAVE_MKL\n#include <mkl.h>\n#else\n#include <cblas.h>\n#endif\n"
    assert read_source(f"#include <stdio.h>\n{choice}", {}).includes == ["stdio.h", "cblas.h"]
    assert read_source(f'#include "config.h"\n{choice}', {}).includes == ["config.h"]

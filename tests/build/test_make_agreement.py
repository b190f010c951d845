"""The reader of Makefiles against the real make, on generated input."""

import random

import pytest

from mkldoctor.build.makefiles.folder import MakeFolder
from mkldoctor.formats.make.dry_run import default_goals, steps_for
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.recipe_commands import commands_in
from mkldoctor.formats.unknown_text import is_known
from mkldoctor.target import Target

NAMES = ["A", "B", "C", "CFLAGS", "LDLIBS", "CC"]  # each may refer only to those before it, so none refers to itself
WORDS = ["a", "b", "x.c", "src/y.c", "x.o", "-lm", "-DN=1", "$$ORIGIN", "\\#", "a,b"]
FILES = ["x.c", "z.cpp", "w.f", "src/y.c", "src/v.c", "more.mk"]
CALLS = [
    *("$(subst a,b,{})", "$(patsubst %.c,%.o,{})", "$(strip {})", "$(findstring a,{})", "$(filter %.c a,{})"),
    *("$(filter-out -l%,{})", "$(sort {})", "$(word 2,{})", "$(wordlist 2,3,{})", "$(words {})", "$(firstword {})"),
    *("$(lastword {})", "$(dir {})", "$(notdir {})", "$(suffix {})", "$(basename {})", "$(addsuffix .o,{})"),
    *("$(addprefix -I,{})", "$(join a b,{})", "$(if {},yes,no)", "$(or ,{},c)", "$(and a,{})", "$(call twice,{})"),
    *("$(foreach w,{},<$(w)>)", "$(wildcard src/*.c {})", "$(notdir $(abspath {}))"),
]
RULES = [
    "app: x.o z.o",
    "app: x.o w.o\n\t$(CC) $^ -o $@ $(LDLIBS)",
    "app: x\nx: x.o y.o\nvpath %.c src",
    "app: x.c\n\t$(LINK.c) $< $(LDLIBS) \\\n\t  -o $@",
    "app: obj/x.o obj/src/y.o ; link $+ $(A)\nobj/%.o: %.c | obj\n\t@cc $(CFLAGS) -c $< $* $(@D) $(<F)\nobj: ; mk $@",
    "app: x.o v.o\n\tlink $^ $(B)\nVPATH = src\n.c.o:\n\t-mycc $(CFLAGS) $<",
    "app: x.o z.o\n\tlink $? $(C)\nx.o: %.o: %.c more.mk\n\tstatic $^ $* $(A)\nx.o: src/y.c",
    "define program\n$(1): $(2)\n\tlink $$^ $$(LDLIBS) $(A) -o $$@\nendef\n$(eval $(call program,app,x.o))",
    "app:: x.o\n\tfirst $^\napp:: z.o\nifdef B\n\tsecond $^\nelse\n\tthird $(A)\nendif",
    "define steps\none $@ $(A)\n@two $(B)\nendef\n.PHONY: app z\napp: z x\n\t$(steps)",
]


def value(generator, names, depth=2):
    def word():
        kind = generator.random()
        if names and kind < 0.35:
            return generator.choice(["$({})", "$({})", "$({}:.c=.o)", "$(origin {})"]).format(generator.choice(names))
        if depth and kind < 0.6:
            return generator.choice(CALLS).format(value(generator, names, depth - 1).replace("\\#", ""))
        return generator.choice(WORDS)

    return " ".join(word() for _ in range(generator.randint(0, 3)))


def statement(generator, depth=2):
    at = generator.randrange(len(NAMES))
    name, text = NAMES[at], value(generator, NAMES[:at])
    operator = generator.choice(["=", ":=", "+=", "+=", "?="])
    forms = [
        *[f"{name} {operator} {text}"] * 4,
        f"{name}{operator}{text} # why",
        f"{name} {operator} ${{sort {'${A}' if at else 'b a'}}}",
        f"{generator.choice(['override', 'export'])} {name} {operator} {text}",
        f"{name} {operator} {text} \\\n   -g",
        f"$(firstword {name} x) {operator} {text}",
        f"undefine {name}",
        f"{generator.choice(['app', 'x.o', '%.o'])}: {name} {generator.choice(['=', '+='])} {text}",
        f"define {name}\n{text.replace(chr(92), '')}\nendef",
        "include more.mk",
    ]
    if depth:
        tests = [f"ifeq ($({name}),a)", f"ifneq ($(strip $({name})), )", f"ifdef {name}", f'ifeq "$({name})" "b"']
        inner = [statement(generator, depth - 1) for _ in range(3)]
        first, second = generator.sample(tests, 2)
        forms += [f"{first}\n{inner[0]}\nelse {second}\n{inner[1]}\nelse\n{inner[2]}\nendif"] * 3
    return generator.choice(forms)


def makefile(seed, rules=RULES):
    generator = random.Random(seed)
    statements = [statement(generator) for _ in range(generator.randint(3, 10))]
    return "\n".join(["twice = $(1) $(1)", *statements, generator.choice(rules), ""])


def our_commands(sandbox, variables):
    make = Makefile("Makefile", MakeFolder(Target.open(), str(sandbox.folder)), variables)
    make.include("Makefile")
    make.finish()
    return [step.text for step in steps_for(make, default_goals(make))], make


def words(commands):
    return [command.replace("\\\n", " ").split() for command in commands]


@pytest.mark.parametrize("batch", range(4))
def test_the_commands_are_those_of_make(sandbox, batch):
    for name in FILES:
        sandbox.write(name, "B += more\n")
    sandbox.variables["C"] = "inherited"
    for seed in range(batch * 100, batch * 100 + 100):
        sandbox.write("Makefile", makefile(seed))
        real = sandbox.run("make", "-Bn")
        assert real.returncode == 0, real.stderr
        ours, _ = our_commands(sandbox, {"C": "inherited"})
        expected = [line for line in words(real.stdout.replace("\\\n", " ").splitlines()) if line]
        assert [line for line in words(ours) if line] == expected, makefile(seed)


def test_what_a_program_decides_is_never_taken_for_known(sandbox):
    """Whichever way the program answers, a command that is called known is one that make runs."""
    for name in FILES:
        sandbox.write(name, "")
    known = 0
    for seed in range(100):
        generator = random.Random(seed)
        doubt = f"ifeq ($(shell cat answer),a)\n{statement(generator)}\nelse\n{statement(generator)}\nendif"
        opening = generator.choice(["", "A != cat answer", "B := $(if $(shell cat answer),a)"])
        fixed_steps = RULES[:-2]  # in the others, the answer may decide whether a command runs at all
        sandbox.write("Makefile", makefile(seed, fixed_steps).replace("\n", f"\n{opening}\n{doubt}\n", 1))
        ours = [command for command in our_commands(sandbox, {})[0] if is_known(command)]
        known += len(ours)
        for answer in ("a", ""):
            sandbox.write("answer", answer)
            real = words(sandbox.run("make", "-Bn").stdout.replace("\\\n", " ").splitlines())
            assert all(line in real for line in words(ours) if line), seed
    assert known > 50


def test_a_recipes_words_are_those_of_the_shell(sandbox):
    pieces = [
        "a",
        " ",
        " ",
        "'$ORIGIN b'",
        '"$V c"',
        "$V",
        "${V}",
        "$NONE",
        "\\$",
        '\\"',
        '""',
        "*.c",
        "-L",
        "\\\n",
        "=",
    ]
    sandbox.write("x.c", "")
    sandbox.variables["V"] = "one two"
    generator = random.Random(1)
    lines = ["show " + "".join(generator.choices(pieces, k=6)) + " end" for _ in range(300)]
    real = sandbox.shell("\n".join(['show() { printf "<%s>" "$@"; echo; }', *lines])).stdout.splitlines()

    def matching(folder, pattern):
        return MakeFolder(Target.open(), folder).matching(pattern) or [pattern]

    for line, expected in zip(lines, real, strict=True):
        (command,) = commands_in(line, str(sandbox.folder), {"V": "one two"}, matching)
        assert "".join(f"<{word}>" for word in command.argv[1:]) == expected, line

"""The readers of flags, sources, Makefiles and objects, each against the real tool."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkldoctor.build.toolchain import Toolchain
from mkldoctor.formats.flags import parse_line, split_words
from mkldoctor.formats.ninja import statements
from mkldoctor.target import Target


@given(st.text(" ab'\"\\=-", max_size=12))
def test_words_are_split_as_a_shell_splits_them(text):
    try:
        expected = shlex.split(text)
    except ValueError:
        with pytest.raises(ValueError, match="never closed"):
            split_words(text)
    else:
        assert split_words(text) == expected


def test_the_linkers_state_follows_each_operand():
    text = "cc -Wl,--push-state,--as-needed -la -Xlinker --pop-state -Wl,-Bstatic,-lb"
    text += " -Xlinker -rpath -Xlinker /r x.o -oout"
    line = parse_line(text.split())
    assert [(operand.name, operand.as_needed, operand.static) for operand in line.operands[:2]] == [
        ("-la", True, False),
        ("-lb", None, True),
    ]
    assert (line.run_folders, line.output) == (("/r",), "out")


def test_response_files_are_spelled_out_in_order():
    files = {"outer": "-la @inner -ld", "inner": "-lb @empty '-lc'", "empty": ""}
    assert parse_line(["cc", "@outer", "@absent"], files.get).argv == ("cc", "-la", "-lb", "-lc", "-ld", "@absent")


def test_ninja_escapes():
    (statement,) = statements("build a$ b.o: cc $\n  c$:d.c | x.h\n  FLAGS = -DP=$$1\nbuild all: phony a\n")
    assert (statement.output, statement.inputs, statement.joined("FLAGS")) == ("a b.o", ["c:d.c"], "-DP=$1")


@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_an_objects_symbols_agree_with_nm(sandbox, flags):
    source = "int need(void); int maybe(void) __attribute__((weak)); static int own;"
    source += "int give(void) { return need() + maybe() + own; }"
    path = sandbox.compile("x.o", source, "-c", "-fno-pic", *flags)
    sandbox.run("ar", "rcs", "libx.a", "x.o")
    listed = [line.split()[-2:] for line in sandbox.run("nm", "-g", "x.o").stdout.splitlines()]
    toolchain = Toolchain(Target.open())
    archive = toolchain.archive(f"{sandbox.folder}/libx.a")
    for member in (toolchain.object(str(path)), *archive.members()):
        assert member.undefined() == [name.encode() for kind, name in listed if kind == "U"]
        assert member.defined() == [name.encode() for kind, name in listed if kind == "T"]
    assert (archive.defines(b"give"), archive.defines(b"ive")) == (True, False)


def test_a_damaged_object_is_no_object(sandbox):
    whole = sandbox.compile("x.o", "int f(void) { return 0; }", "-c").read_bytes()
    for size in range(0, len(whole), 97):
        assert Toolchain(Target.open()).object(str(sandbox.write("cut.o", whole[:size]))) is None

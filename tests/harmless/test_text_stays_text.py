"""Hostile names are quoted in every fix and escaped in every format."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkldoctor.report import FORMATS
from mkldoctor.text import printable, quote

HOSTILE = [
    "two words",
    'it\'s "so"',
    "`touch owned`",
    "$(touch owned)",
    "new\nline",
    "\x1b[31mred",
    os.fsdecode(b"caf\xe9"),
    "<b>|*é*",
]
WORDS = st.binary().filter(lambda data: 0 not in data).map(os.fsdecode) | st.text(
    st.characters(codec="utf-8", min_codepoint=1)
)


@settings(max_examples=30)
@given(st.lists(WORDS, min_size=1, max_size=20))
def test_a_shell_reads_back_what_was_quoted(words):
    line = " ".join(map(quote, words))
    assert line.isprintable()
    printed = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"])
    assert printed.split(b"\0")[:-1] == list(map(os.fsencode, words))


@given(WORDS)
def test_nothing_unprintable_is_left(text):
    assert printable(text).isprintable()


@pytest.mark.parametrize("name", HOSTILE)
def test_every_fix_can_be_pasted(sandbox, name):
    library = sandbox.library(f"{name}/lib/libdnnl.so.3", ["dnnl_sgemm"])
    program = sandbox.program(f"{name}/app", ["dnnl_sgemm"], links=[library])
    fixes = sandbox.finding("library-off-path", "check", program)["fixes"]
    assert len(fixes) == 2
    for fix in fixes:
        assert sandbox.shell(*fix["commands"], quote(str(program))).returncode == 0
    assert not list(sandbox.folder.rglob("owned"))


@pytest.mark.parametrize("format_", FORMATS)
def test_every_format_escapes(sandbox, format_):
    name = os.fsdecode(b"\x1b[2J\nforged \xff")
    library = sandbox.library(f"{name}/libdnnl.so.3", ["dnnl_sgemm"])
    source = 'int odd(void) __asm__("\\"dnnl_\\033[2J\\""); int use(void) { return odd(); }'
    user = sandbox.library(f"{name}/libuser.so", source=source, links=[library], runpath="$ORIGIN")
    done = sandbox.doctor("check", "--format", format_, "--verbose", user)
    assert done.returncode == 1
    assert not {"\x1b", "\ufffd"} & set(done.stdout)
    assert "\nforged" not in done.stdout

"""Whatever the bytes, a reader answers or refuses; it never crashes or hangs."""

import os
import struct
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.elf import ElfError, read_binary
from mkldoctor.formats.ld_cache import cache_entries
from mkldoctor.formats.proc import parse_environ, parse_maps
from mkldoctor.target import Target
from tests.sandbox import FUZZ_EXAMPLES, Sandbox

EDITS = st.lists(
    st.tuples(
        st.floats(0, 1, exclude_max=True),
        st.sampled_from([b"\0", b"\xff", b"\xff" * 8, b"\0" * 8, b"\x7f"]) | st.binary(min_size=1, max_size=4),
    ),
    min_size=1,
    max_size=6,
)


def edited(data, edits, places):
    data = bytearray(data)
    for where, patch in edits:
        at = places[int(where * len(places))]
        data[at : at + len(patch)] = patch
    return bytes(data)


def with_its_tables(path):
    """The file, its bytes, and the offsets of its headers and tables."""
    dynamic = Target.open().binaries.read(str(path)).image.segment(2)
    return path, path.read_bytes(), [*range(0x700), *range(dynamic.offset, dynamic.offset + dynamic.size)]


@pytest.fixture(scope="module")
def specimens(tmp_path_factory):
    """A program and its library."""
    sandbox = Sandbox(tmp_path_factory.mktemp("fuzz"))
    script = sandbox.write("map", "V1 { global: *; };")
    flags = [f"-Wl,--version-script={script},--hash-style=both"]
    library = sandbox.library("libdnnl.so.3", ["dnnl_sgemm", "dnnl_version"], ["puts"], flags=flags)
    program = sandbox.program("app", ["dnnl_sgemm"], links=[library], runpath="$ORIGIN")
    return [with_its_tables(path) for path in (library, program)]


@settings(max_examples=FUZZ_EXAMPLES)
@given(which=st.integers(0, 1), edits=EDITS)
def test_check_survives_a_damaged_elf_file(specimens, which, edits):
    path, data, places = specimens[which]
    path.write_bytes(edited(data, edits, places))
    try:
        report = mkldoctor.check(specimens[1][0], path.parent, tree=True)
    finally:
        path.write_bytes(data)
    assert all(finding.summary for finding in report.findings)


@pytest.fixture(scope="module")
def lacking_a_library(tmp_path_factory):
    """An environment in which a module, its helper and a program all need an MKL that is gone."""
    sandbox = Sandbox(tmp_path_factory.mktemp("fuzz"))
    sandbox.venv()
    gone = sandbox.library("libmkl_rt.so.2", ["cblas_sgemm"])
    linking = {"calls": ["cblas_sgemm", "getpid", "help"], "runpath": "$ORIGIN"}
    helper = sandbox.library(sandbox.site / "p/libhelper.so", ["help"], ["cblas_sgemm", "getpid"], links=[gone])
    module = sandbox.extension("p.x", links=[gone, helper], **linking)
    program = sandbox.program(sandbox.site / "p/app", links=[gone, helper], **linking)
    sandbox.write(sandbox.site / "p/__init__.py", "from . import x")
    gone.unlink()
    return sandbox.prefix, [with_its_tables(path) for path in (helper, module, program)]


@settings(max_examples=FUZZ_EXAMPLES // 5)
@given(which=st.integers(0, 2), edits=EDITS, is_named=st.booleans())
def test_check_survives_a_damaged_file_that_also_lacks_a_library(lacking_a_library, which, edits, is_named):
    prefix, files = lacking_a_library
    path, data, places = files[which]
    path.write_bytes(edited(data, edits, places))
    try:
        report = mkldoctor.check(path if is_named else path.parent, python=prefix, tree=True)
    finally:
        path.write_bytes(data)
    assert is_named or report.status == "error"  # the other two files are whole
    assert all(finding.summary for finding in report.findings)


def test_a_file_that_shrinks_while_it_is_read(specimens, tmp_path):
    path = tmp_path / "libstdc++.so.6"
    real = subprocess.check_output(["gcc", "-print-file-name=libstdc++.so.6"], text=True).strip()
    with open(real, "rb") as source:
        path.write_bytes(source.read())
    binary = Target.open().binaries.read(str(path))
    os.truncate(path, 5000)
    with pytest.raises(ElfError, match="cut short"):
        binary.symbols.defines("__cxa_demangle")


def test_a_huge_table_is_refused_without_being_read(specimens):
    data = bytearray(specimens[0][1])
    data[56:58] = struct.pack("<H", 0xFFFF)
    asked = []

    def read(offset, size):
        asked.append(size)
        return bytes(data[offset : offset + size])

    with pytest.raises(ElfError):
        read_binary(read, len(data))
    assert max(asked) <= 1 << 16


@given(edits=EDITS, length=st.integers(0, 400))
def test_a_damaged_cache_is_read_as_far_as_it_goes(edits, length):
    strings = b"libdnnl.so.3\0/lib/libdnnl.so.3\0"
    cache = b"glibc-ld.so.cache1.1" + struct.pack("<II20xiIIIQ", 1, len(strings), 0x303, 72, 85, 0, 0) + strings
    assert [entry.path for entry in cache_entries(cache)["libdnnl.so.3"]] == ["/lib/libdnnl.so.3"]
    assert len(cache_entries(edited(cache, edits, range(len(cache)))[:length])) <= 2


@given(st.binary())
def test_proc_files(data):
    assert all(file.path.startswith("/") for file in parse_maps(os.fsdecode(data)))
    assert all("=" not in name for name in parse_environ(data))


def test_a_bucket_that_points_past_the_symbols_is_damage(sandbox):
    names = [f"dnnl_function_{number}" for number in range(60)]
    library = sandbox.library("libdnnl.so.3", names, flags=["-Wl,--hash-style=gnu"])
    sandbox.program("app", names, links=[library], runpath="$ORIGIN")
    table, _ = Target.open().binaries.read(str(library)).image.section(b".gnu.hash")
    data = bytearray(library.read_bytes())
    count, _, bloom_words = struct.unpack_from("<3I", data, table)
    struct.pack_into(f"<{count // 2}I", data, table + 16 + 8 * bloom_words, *[0x7FFFFF00] * (count // 2))
    library.write_bytes(data)
    assert sandbox.shell("./app").returncode
    sandbox.finding("damaged-library", "check", "app")

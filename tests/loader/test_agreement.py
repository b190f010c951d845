"""The real loader and pyelftools are the oracles."""

import glob
import os
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mkldoctor.elf.object_files import read_object
from mkldoctor.formats.ld_cache import parse_ld_cache
from mkldoctor.loader import Loader
from mkldoctor.target import Target
from tests.sandbox import c_source
from tools.agreement.builder import Builder
from tools.agreement.graphs import compare
from tools.agreement.system_libraries import against_ldd, against_pyelftools


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    return Builder(tmp_path_factory.mktemp("graphs"))


@settings(max_examples=150)
@example(seed=34033312)  # a local dlopen does not widen the scope of what came with the program
@example(seed=1799)  # a folder in a RUNPATH has the name of a symbol
@example(seed=9172)  # a link loop ends the list of folders that it is in
@given(seed=st.integers(min_value=0))
def test_generated_graphs_load_as_in_glibc(builder, seed):
    assert compare(builder, seed)[1] is None


def system_file(name):
    return os.path.realpath(subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip())


@pytest.mark.parametrize("name", ["libstdc++.so.6", "libgomp.so.1", "libm.so.6", sys.executable, "/bin/ls"])
def test_real_files_agree_with_ldd_and_pyelftools(name):
    path = os.path.realpath(name) if "/" in name else system_file(name)
    target = Target.open()
    assert against_ldd(Loader(target), path, target.binaries.read(path)) is None
    assert against_pyelftools(path) is None


@pytest.mark.parametrize("pattern", ["/usr/lib32", "/usr/s390x-linux-gnu/lib", "/usr/powerpc-linux-gnu/lib"])
def test_32_bit_and_big_endian_files(pattern):
    if not (paths := glob.glob(f"{pattern}/libm.so.6")):
        pytest.skip(f"no {pattern}")
    assert against_pyelftools(paths[0]) is None
    assert Target.open().binaries.read(paths[0]).symbols.defines("sin")


def test_a_library_that_exports_nothing_still_has_imports(sandbox):
    script = sandbox.write("none.map", "{ local: *; };")
    path = sandbox.library("libmute.so", calls=["cblas_sgemm"], flags=[f"-Wl,--version-script={script}"])
    assert b"cblas_sgemm" in Target.open().binaries.read(str(path)).symbols.imports


def test_data_that_a_program_copies_must_still_be_defined(sandbox):
    library = sandbox.library("libtable.so", source="int table = 1;")
    sandbox.program(
        "app", source="extern int table; int get(void) { return table; }", links=[library], runpath="$ORIGIN"
    )
    sandbox.library("libtable.so")
    assert "undefined symbol: table" in sandbox.shell("./app").stderr
    assert "table" in sandbox.finding("undefined-symbol", "check", "./app")["summary"]


@pytest.mark.parametrize("format_", ["new", "compat"])
def test_the_cache_is_read_as_ldconfig_wrote_it(sandbox, format_):
    library = sandbox.library("lib/libdnnl.so.3")
    written = sandbox.shell(f"PATH=$PATH:/sbin; ldconfig -X -c {format_} -C cache -f /dev/null {library.parent}")
    assert written.returncode == 0, written.stderr
    assert parse_ld_cache((sandbox.folder / "cache").read_bytes())["libdnnl.so.3"] == [str(library)]


@pytest.mark.parametrize("width", ["-m64", "-m32"])
def test_object_files_of_both_widths(sandbox, width):
    data = sandbox.compile("unit.o", c_source(["own"], ["cblas_sgemm"]), "-c", "-fno-pic", width).read_bytes()
    unit = read_object(lambda offset, size: data[offset : offset + size], len(data))
    assert (unit.undefined(), sorted(unit.defined())) == ([b"cblas_sgemm"], [b"own", b"use_all"])

"""What the generated graphs seldom or never hold. The real loader is the judge here too."""

import random

import pytest
from elftools.elf.elffile import ELFFile

from mkldoctor.elf.hashing import gnu_hash

DT_RUNPATH = 29


def soname_as_runpath(path):
    """No linker writes both tags any more, but old files have them."""
    with path.open("r+b") as file:
        dynamic = ELFFile(file).get_section_by_name(".dynamic")
        at = [tag.entry.d_tag for tag in dynamic.iter_tags()].index("DT_SONAME")
        file.seek(dynamic["sh_offset"] + at * dynamic["sh_entsize"])
        file.write(bytes([DT_RUNPATH]))


def test_a_file_with_both_tags_passes_no_rpath_on(sandbox):
    onednn = sandbox.library("deep/libdnnl.so.3", ["dnnl_sgemm"])
    net = sandbox.library("near/libnet.so", ["net"], ["dnnl_sgemm"], links=[onednn])
    soname = [f"-Wl,-soname,{net.parent}"]
    app = sandbox.program("app", ["net"], links=[net], rpath=f"{net.parent}:{onednn.parent}", flags=soname)
    assert (sandbox.run(app).returncode, sandbox.problems("check", "app")) == (0, [])
    soname_as_runpath(app)
    assert "libdnnl.so.3" in sandbox.run(app).stderr
    sandbox.finding("library-off-path", "check", "app")


def test_what_one_program_supplies_does_not_count_for_the_next(sandbox):
    onednn = sandbox.library("lib/libdnnl.so.3", ["dnnl_sgemm"])
    net = sandbox.library("lib/libnet.so", source="int dnnl_sgemm(void); int net(void) { return dnnl_sgemm(); }")
    for name, links in {"a": [net, onednn], "b": [net]}.items():
        sandbox.program(f"bin/{name}", ["net"], links=links, runpath=str(net.parent))
    assert [bool(sandbox.run(f"bin/{name}").returncode) for name in "ab"] == [False, True]
    (finding,) = sandbox.problems("check", "bin")
    assert "bin/b" in finding["summary"]


@pytest.mark.parametrize("length", [0, 1, 7, 255, 256, 257, 5000])
def test_the_gnu_hash_is_the_loaders(length):
    name, expected = random.Random(length).randbytes(length), 5381
    for byte in name:
        expected = (expected * 33 + byte) % 2**32
    assert gnu_hash(name) == expected

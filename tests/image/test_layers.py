"""How layers combine, and that nothing in them reaches outside the image."""

import tarfile

import pytest

from mkldoctor.target import Target
from tests.image.saved_images import FOLDER, Link, image_of


def files_of(sandbox, *layers):
    return Target.open(root=str(sandbox.write("image.tar", image_of(*layers)))).fs


def contents(fs):
    paths = (f"{folder}/{entry.name}" for folder, entries in fs.walk("/") for entry in entries if not entry.is_dir)
    return {path[1:]: fs.link_target(path) or fs.read_bytes(path) for path in paths}


CASES = {
    "a later file wins": ([{"a": b"1"}, {"./a": b"2"}], {"a": b"2"}),
    "folders merge": ([{"d/a": b"1"}, {"d": FOLDER, "d/b": b"2"}], {"d/a": b"1", "d/b": b"2"}),
    "a whiteout": ([{"a": b"1", "b": b"2"}, {".wh.a": b""}], {"b": b"2"}),
    "a whiteout of a folder": ([{"d/e/a": b"1"}, {".wh.d": b""}], {}),
    "a whiteout of a link": ([{"a": b"1", "l": Link("a")}, {".wh.l": b""}], {"a": b"1"}),
    "a whiteout spares its own layer": ([{"a": b"1"}, {"a": b"2", ".wh.a": b""}], {"a": b"2"}),
    "a file comes back": ([{"a": b"1"}, {".wh.a": b""}, {"a": b"3"}], {"a": b"3"}),
    "an opaque folder": ([{"d/a": b"1", "b": b"1"}, {"d/.wh..wh..opq": b"", "d/c": b"2"}], {"b": b"1", "d/c": b"2"}),
    "opaque, listed last": ([{"d/e/a": b"1"}, {"d/e/c": b"2", "d/.wh..wh..opq": b""}], {"d/e/c": b"2"}),
    "a file over a folder": ([{"d/a": b"1"}, {"d": b"2"}], {"d": b"2"}),
    "a folder over a link": (
        [{"usr/a": b"1", "lib": Link("usr")}, {"lib": FOLDER, "lib/.wh..wh..opq": b"", "lib/b": b"2"}],
        {"usr/a": b"1", "lib/b": b"2"},
    ),
    "through a link": ([{"usr": FOLDER, "lib": Link("/usr")}, {"lib/a": b"1"}], {"lib": "/usr", "usr/a": b"1"}),
    "a hard link keeps its bytes": (
        [{"a": b"1", "b": Link("a", tarfile.LNKTYPE)}, {"a": b"2"}],
        {"a": b"2", "b": b"1"},
    ),
    "names that climb out": ([{"../../a": b"1", "/b": b"2", "//c": b"3"}], {"a": b"1", "b": b"2", "c": b"3"}),
    "an empty layer": ([{"a": b"1"}, {}, b""], {"a": b"1"}),
}


@pytest.mark.parametrize("case", CASES)
def test_layers(sandbox, case):
    layers, expected = CASES[case]
    assert contents(files_of(sandbox, *layers)) == expected


def test_hard_links_are_one_file_to_the_loader(sandbox):
    fs = files_of(sandbox, {"a": b"1", "b": Link("a", tarfile.LNKTYPE), "c": b"1"})
    assert fs.stat("/a").st_ino == fs.stat("/b").st_ino != fs.stat("/c").st_ino


def test_links_neither_read_nor_write_outside(sandbox):
    outside = sandbox.write("outside/kept", "the host's")
    links = {"out": Link(str(outside.parent)), "up": Link("../" * 20 + str(outside)), "loop": Link("loop")}
    fs = files_of(sandbox, links, {"out/planted": b"1"}, {"out/.wh.kept": b""})
    assert [fs.exists(path) for path in ("/out/kept", "/up", "/loop", "/out/planted")] == [False, False, False, True]
    assert list(outside.parent.iterdir()) == [outside]

"""The readers of tar, gzip and zstd, against the standard library."""

import gzip
import io
import random
import subprocess
import sys
import tarfile
from contextlib import suppress
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkldoctor import InputError
from mkldoctor.formats.compressed import unpacking
from mkldoctor.formats.tar import tar_members
from tests.image.saved_images import Link, tar_of

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
NAMES = st.lists(st.text("ab é\n", min_size=1, max_size=60), min_size=1, max_size=4).map("/".join)


def reading(data):
    return lambda offset, size: data[offset : offset + size]


def listing(data):
    members = tar_members(reading(data), "a.tar")
    return [(member.path.rstrip("/"), member.offset, member.size, member.link) for member in members]


def listing_by_tarfile(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return [(member.name, member.offset_data, member.size, member.linkname) for member in archive]


@given(
    st.dictionaries(NAMES, st.none() | st.binary(max_size=1100) | st.builds(Link, NAMES), max_size=5),
    st.sampled_from([tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]),
)
def test_members_are_those_that_tarfile_finds(entries, format):
    try:
        data = tar_of(entries, format)
    except ValueError:  # a name that ustar cannot hold
        data = tar_of(entries)
    assert listing(data) == listing_by_tarfile(data)


@given(st.integers(0, 3000), st.binary(min_size=1, max_size=12), st.integers(0, 4000))
def test_damage_is_an_input_error_or_harmless(place, junk, length):
    data = tar_of({"a" * 120: b"x" * 600, "b": Link("c" * 120)})
    with suppress(InputError):
        assert len(listing((data[:place] + junk + data[place + len(junk) :])[:length])) <= 2


@pytest.mark.parametrize("format", ["gnu", "posix"])
def test_the_member_after_a_sparse_file_is_found(tmp_path, format):
    with (tmp_path / "holes").open("wb") as file:
        for number in range(40):
            file.seek(number << 16)
            file.write(b"x")
    (tmp_path / "plain").write_text("text")
    data = subprocess.check_output(["tar", "-cS", f"--format={format}", "holes", "plain"], cwd=tmp_path)
    holes, plain = tar_members(reading(data), "a.tar")
    assert holes.path == "holes"
    assert holes.is_sparse or holes.size == (39 << 16) + 1  # where the file system keeps no holes
    assert data[plain.offset :][: plain.size] == b"text"


@pytest.mark.parametrize("packer", [gzip, zstd], ids=["gzip", "zstd"])
@pytest.mark.parametrize("size", [0, 1 << 18, 5_000_001])
def test_any_part_of_compressed_data_can_be_read(packer, size):
    chance = random.Random(size)
    data = b"".join(chance.randbytes(100) * 100 for _ in range(501))[:size]
    amounts = []
    packed = packer.compress(data[: size // 3], 1) + packer.compress(data[size // 3 :], 1)
    read = unpacking(reading(packed), "a", amounts.append)
    for _ in range(60):
        offset, length = chance.randrange(size + 1000), chance.choice([1, 512, 600_000])
        assert read(offset, length) == data[offset : offset + length]
    assert (read(0, size + 1), sum(amounts)) == (data, size)
    with pytest.raises(InputError, match="cut short"):
        unpacking(reading(packed[:-3]), "a", amounts.append)(0, size + 1)

"""A bad wheel or requirements file gives a reason and status 3."""

import io
import struct
import sys
from contextlib import suppress
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkldoctor.commands.preinstall import preinstall
from mkldoctor.errors import InputError
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import InstallRequest
from tests.install.wheelhouse import pack
from tests.sandbox import Sandbox


def with_member(data, name, content=b"", method=ZIP_STORED):
    with ZipFile(file := io.BytesIO(data), "a") as archive:
        archive.writestr(name, content, method)
    return file.getvalue()


def claiming_36_gib(data):
    for number in range(9):
        data = bytearray(with_member(data, f"part{number}"))
        struct.pack_into("<I", data, data.rfind(b"PK\x01\x02") + 24, 0xFFFFFFF0)
    return data


SPOILERS = {
    "cut short": lambda data: data[: len(data) // 2],
    "no zip archive": lambda data: b"<html>404</html>",
    "points outside": lambda data: with_member(data, "../../escaped.so"),
    "'/etc/passwd' points outside": lambda data: with_member(data, "/etc/passwd"),
    "limit of 32 GiB": claiming_36_gib,
    "limit of 200 times": lambda data: with_member(data, "zeros.py", bytes(70 << 20), ZIP_DEFLATED),
    "limit of 1,024 characters": lambda data: with_member(data, "a/" * 600),
    "not packed with deflate": lambda data: with_member(data, "x.so", b"any", ZIP_BZIP2),
    "is damaged": lambda data: data[:200] + bytes(50) + data[250:],
    "several .dist-info": lambda data: with_member(data, "other-1.dist-info/METADATA"),
}


@pytest.mark.parametrize("command", ["preinstall", "check"])
@pytest.mark.parametrize("reason", SPOILERS)
def test_a_spoilt_wheel(sandbox, wheelhouse, command, reason):
    wheel = wheelhouse.solver(bundled=True)
    wheel.write_bytes(SPOILERS[reason](wheel.read_bytes()))
    report = sandbox.report(command, wheel)
    assert report["exit"] == 3
    assert reason in report["unknown"][0]["reason"]


def test_a_disk_that_takes_no_more(sandbox, wheelhouse):
    wheel = wheelhouse.solver(bundled=True)
    done = sandbox.shell("ulimit -f 4", f"{sys.executable} -B -m mkldoctor preinstall {wheel}")
    assert done.returncode == 3
    assert "TMPDIR" in done.stdout


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"-r pins.txt", "includes itself"),
        (b"-r absent.txt", "no such file"),
        (b"numpy\nnumpy=1.2", "pins.txt:2: numpy=1.2: neither a requirement"),
        (b"dist/absent-1-py3-none-any.whl", "no such file"),
        (b"numpy # caf\xe9", "not utf-8 text"),
        (b"\xff\x00\x80", "not text"),
        (b"-f 'open", "not closed"),
    ],
)
def test_a_bad_requirements_file(tmp_path, content, reason):
    (tmp_path / "pins.txt").write_bytes(content)
    with pytest.raises(InputError, match=reason):
        InstallRequest({}).add_file(str(tmp_path / "pins.txt"))


def test_a_requirements_file_is_not_taken_for_a_package(sandbox, wheelhouse):
    sandbox.write("pins.txt", "numpy\n")
    report = sandbox.report("preinstall", "pins.txt")
    assert (report["exit"], report["unknown"][0]["reason"]) == (3, "a requirements file needs -r before it")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_lines_are_read_as_pip_reads_them(tmp_path, encoding):
    wheel = pack(tmp_path, "ours", "1.0")
    lines = [
        "# a comment that ends in a backslash \\",
        "-i https://${TOKEN}@example.org/simple",
        "one[a,b] >= 1, \\",
        "  < 2 ; python_version > '3' --hash=sha256:00  # why",
        f"{wheel}[fast] ; os_name == 'posix'",
        "two @ https://example.org/two-1-py3-none-any.whl#sha256=00",
        "git+https://example.org/three.git@main#egg=three",
    ]
    (tmp_path / "pins.txt").write_bytes("\r\n".join(lines).encode(encoding))
    request = InstallRequest({"TOKEN": "t"})
    request.add_file(str(tmp_path / "pins.txt"))
    assert request.options == ["-i https://t@example.org/simple"]
    assert [(line.kind, line.place.line) for line in request.wanted] == [
        ("index", 3),
        ("wheel", 5),
        ("download", 6),
        ("source", 7),
    ]
    assert [str(line.requirement) for line in request.wanted[:2]] == [
        'one[a,b]<2,>=1; python_version > "3"',
        'ours[fast]==1.0; os_name == "posix"',
    ]


@pytest.mark.parametrize("secret", ["me:hush", "hush", "me:hu@sh", "me:hu/sh", "me:hu%40sh"])
def test_credentials_are_hidden(secret):
    assert redacted(f"at https://{secret}@example.org/simple now") == "at https://****@example.org/simple now"


PIECES = ["numpy", "==", "1.0", ";", " ", "\\", "\n", "\r", "#", "-r ", "-c", "-e", "-f", "--hash=", "[", "]", "@", "'"]
PIECES += ["${A}", "./", "a-1-py3-none-any.whl", "file:", "https://", "os_name", "\0", "é", "pins.txt", "coding:"]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join).map(str.encode) | st.binary(max_size=30))
def test_any_requirements_file_is_read_or_refused(tmp_path, content):
    (tmp_path / "pins.txt").write_bytes(content)
    request = InstallRequest({"A": "b"})
    with suppress(InputError):
        request.add_file(str(tmp_path / "pins.txt"))
    assert all(line.requirement.name and "\n" not in line.text for line in request.wanted)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("fuzz"))
    library = sandbox.library("libdnnl.so.3", ["dnnl_sgemm"], flags=["-s"]).read_bytes()
    wheel = pack(sandbox.folder, "fuzz", "1.0", {"data/lib/libdnnl.so.3": library, "fuzz/__init__.py": b"import os"})
    return sandbox.venv(), wheel, wheel.read_bytes()


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(-900, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_to_a_wheel_ends_in_a_report(sound, changes):
    prefix, wheel, data = sound
    damaged = bytearray(data)
    for offset, byte in changes:
        damaged[offset] = byte
    wheel.write_bytes(damaged)
    report = preinstall(wheel, python=prefix)
    assert report.status == "unknown" or report.details["install"][0].name == "fuzz"

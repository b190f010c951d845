"""The generator reads a tiny archive with the real apt, and a tiny channel with the real micromamba."""

import gzip
import hashlib
import io
import json
import shutil
import subprocess
import tarfile

import pytest
from click.testing import CliRunner

from mkldoctor.atlas.packages import Holder
from tools.packages.__main__ import main
from tools.packages.python_holders import conda_table

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="needs apt")
LIB = "usr/lib/x86_64-linux-gnu"
CLANG = "usr/lib/llvm-9/lib/clang/9/include"
PACKAGES = {
    "libgomp1": {"files": [f"{LIB}/libgomp.so.1"]},
    "lib32gomp1": {"files": ["usr/lib32/libgomp.so.1"]},
    "libtbb2": {"files": [f"{LIB}/libtbb.so.2"], "component": "non-free"},
    "vendor-app": {"files": ["opt/app/libgfortran.so.3", f"{LIB}/app/libcblas.so.3"]},
    "libopenblas0": {"depends": "libopenblas0-pthread (>= 1) | libopenblas0-openmp"},
    "libopenblas0-openmp": {"files": [f"{LIB}/openmp/libopenblas.so.0"]},
    "libopenblas0-pthread": {
        "files": [f"{LIB}/pthread/libopenblas.so.0"],
        "postinst": f"update-alternatives --install /{LIB}/libopenblas.so.0 \\\n  a /{LIB}/pthread/libopenblas.so.0 9",
    },
    "libomp-9-dev": {"files": [f"{CLANG}/omp.h", "usr/lib/llvm-9/lib/libomp.so", "usr/lib/llvm-9/lib/libomp.so.5"]},
}
HOLDERS = {
    "libgomp.so.1": {"package": "libgomp1"},
    "libtbb.so.2": {"package": "libtbb2", "component": "non-free"},
    "libopenblas.so.0": {"package": "libopenblas0"},
    "libomp.so": {"package": "libomp-9-dev", "folder": "/usr/lib/llvm-9/lib"},
    "omp.h": {"package": "libomp-9-dev"},
}


def build(root, name, files=(), depends="", postinst="", component="main"):
    """Make the package; return its component, its stanza and its lines of the index of files."""
    tree, deb = root / "trees" / name, root / f"{name}.deb"
    control = f"Package: {name}\nVersion: 1\nArchitecture: amd64\nMaintainer: a <a@example.org>\nDescription: a\n"
    control += f"Depends: {depends}\n" if depends else ""
    texts = {"DEBIAN/control": control, "DEBIAN/postinst": f"#!/bin/sh\n{postinst}\n", **dict.fromkeys(files, "")}
    for path, text in texts.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
    (tree / "DEBIAN/postinst").chmod(0o755)
    subprocess.run(["dpkg-deb", "-Znone", "--build", tree, deb], check=True, capture_output=True)
    digest = hashlib.sha256(deb.read_bytes()).hexdigest()
    stanza = f"{control}Filename: {deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n\n"
    return component, stanza, "".join(f"{path}   libs/{name}\n" for path in files)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """A suite for each way to publish the index of files: by component, as one, not at all, and damaged."""
    root = tmp_path_factory.mktemp("archive")
    built = [build(root, name, **fields) for name, fields in PACKAGES.items()]
    for suite in ("split", "whole", "none", "damaged"):
        indexes = {}
        for component, stanza, lines in built:
            contents = "Contents-amd64" if suite == "whole" else f"{component}/Contents-amd64"
            for path, text in ((f"{component}/binary-amd64/Packages", stanza), (contents, lines)):
                indexes[path] = indexes.get(path, b"") + text.encode()
        indexes = {path: data for path, data in indexes.items() if suite != "none" or "Contents" not in path}
        release = f"Suite: {suite}\nDate: Sat, 01 Jan 2000 00:00:00 UTC\nArchitectures: amd64\n"
        release += "Components: main non-free\nSHA256:\n"
        for path, data in indexes.items():
            packed = gzip.compress(data)
            file = root / "dists" / suite / f"{path}.gz"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(gzip.compress(b"other") if suite == "damaged" and "Contents" in path else packed)
            for name, content in ((path, data), (f"{path}.gz", packed)):
                release += f" {hashlib.sha256(content).hexdigest()} {len(content)} {name}\n"
        (root / "dists" / suite / "Release").write_text(release)
    return root


def generate(archive, folder, *suites):
    arguments = ["--cache", folder / "cache", "--output", folder / "packages.json"]
    for suite in suites:
        arguments += ["--apt", suite, f"deb [trusted=yes] copy:{archive} {suite} main non-free"]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("suite", ["split", "whole"])
def test_only_a_file_that_would_be_found_counts(archive, tmp_path, suite):
    generate(archive, tmp_path, suite)
    assert json.loads((tmp_path / "packages.json").read_text()) == {"apt": {suite: HOLDERS}}


@pytest.mark.parametrize("suite", ["none", "damaged"])
def test_without_an_index_of_files_the_packages_of_other_releases_are_opened(archive, tmp_path, suite):
    known = {name: HOLDERS[name] for name in ("libgomp.so.1", "libopenblas.so.0")}
    earlier = known | {"libgfortran.so.4": {"package": "libgfortran4"}, "libGL.so.1": {"package": "lib32gomp1"}}
    (tmp_path / "packages.json").write_text(json.dumps({"apt": {"earlier": earlier}}))
    generate(archive, tmp_path, suite)
    assert json.loads((tmp_path / "packages.json").read_text()) == {"apt": {"earlier": earlier, suite: known}}


def test_a_release_that_cannot_be_read_is_an_error_and_writes_nothing(archive, tmp_path):
    assert generate(archive, tmp_path, "absent").exit_code == 1
    assert not (tmp_path / "packages.json").exists()


@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_a_conda_package_answers_for_its_own_files_before_one_that_depends_on_it(tmp_path, monkeypatch):
    packages = {
        "front": ("opt/libomp.so.5", ["core", "extra"]),
        "core": ("lib/libgomp.so.1", []),
        "extra": ("include/omp.h", []),
    }
    records = {}
    for subdir in ("linux-64", "noarch"):
        (tmp_path / subdir).mkdir()
    for name, (file, depends) in packages.items():
        record = {"name": name, "version": "1", "build": "0", "build_number": 0, "depends": depends}
        path = tmp_path / "linux-64" / f"{name}-1-0.tar.bz2"
        with tarfile.open(path, "w:bz2") as tar:
            for member, text in {"info/index.json": json.dumps(record), "info/files": file, file: "x"}.items():
                info = tarfile.TarInfo(member)
                info.size = len(text)
                tar.addfile(info, io.BytesIO(text.encode()))
        records[path.name] = record | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    (tmp_path / "linux-64/repodata.json").write_text(json.dumps({"info": {"subdir": "linux-64"}, "packages": records}))
    (tmp_path / "noarch/repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": {}}))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CONDA_PKGS_DIRS", str(tmp_path / "cache"))
    table = conda_table(tmp_path.as_uri(), ["front", "core=1"])
    assert table == {"libgomp.so.1": Holder("core=1"), "omp.h": Holder("front")}

"""Two generations of a miniature MKL and their users, as a package index and as a conda channel."""

import hashlib
import io
import json
import re
import shutil
import tarfile

import pytest

from tests.install.wheelhouse import pack
from tests.load.mini_mkl import MiniMkl

OLD, NEW = "2025.3.1", "2026.1.0"  # with libmkl_rt.so.2 and libmkl_rt.so.3


def needs(tool):
    return pytest.mark.skipif(not shutil.which(tool), reason=f"{tool} is not installed")


def _next_generation(data):
    return re.sub(rb"(libmkl_\w+\.so\.)2", rb"\g<1>3", data)


def _conda_path(path, data):
    if isinstance(data, str):
        return {"_path": path, "path_type": "softlink", "size_in_bytes": 0}
    digest = hashlib.sha256(data).hexdigest()
    return {"_path": path, "path_type": "hardlink", "size_in_bytes": len(data), "sha256": digest}


class Releases:
    """`solver` is built for the old generation, and `modern` for the new one. Neither states a bound."""

    def __init__(self, sandbox, address):
        self.address = f"{address}/index/"  # Poetry takes no index from a folder
        self.index, self.channel = sandbox.folder / "index", sandbox.folder / "vendor/label/stable"
        old = MiniMkl(sandbox, sandbox.folder / "built", OLD, recorded=False)
        files = {f"lib/{path.name}": path.read_bytes() for path in (*old.files.values(), old.openmp)}
        newer = {_next_generation(path.encode()).decode(): _next_generation(data) for path, data in files.items()}
        self.mkl = {OLD: files, NEW: newer}
        links = old.layers("rt")
        solver, modern = (
            sandbox.extension(name, ["cblas_dgemm"], links=links, runpath="$ORIGIN/../..")
            for name in ("solver", "modern")
        )
        self.app = sandbox.program("app", ["cblas_dgemm"], links=links, runpath="$ORIGIN/../lib").read_bytes()
        for version, members in self.mkl.items():
            pack(self.index / "mkl", "mkl", version, {f"data/{path}": data for path, data in members.items()})
            pack(self.index / "mkl-devel", "mkl-devel", version, requires=[f"mkl=={version}"])
        pack(self.index / "solver", "solver", "1.0", {solver.name: solver.read_bytes()}, requires=["mkl"])
        module = {modern.name: _next_generation(modern.read_bytes())}
        pack(self.index / "modern", "modern", "1.0", module, requires=["mkl"])
        pack(self.index / "picky", "picky", "1.0", requires=["mkl>=2026"])
        pack(self.index / "portable", "portable", "1.0", requires=["mkl>=2026; platform_system == 'Windows'"])
        for folder in list(self.index.iterdir()):
            anchors = (f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in folder.iterdir())
            (folder / "index.html").write_text("<!DOCTYPE html>" + "".join(anchors))
        self._make_channel()

    def _make_channel(self):
        records = {}
        for subdir in ("linux-64", "noarch", "osx-arm64"):
            (self.channel / subdir).mkdir(parents=True)
        for version, generation in ((OLD, 2), (NEW, 3)):
            records |= self._conda_package("mkl", version, self.mkl[version])
            link, year = {"lib/libblas.so.3": f"libmkl_rt.so.{generation}"}, int(version[:4])
            records |= self._conda_package(
                "libblas", "3.11", link, f"mkl >={year},<{year + 1}.0a0", build=f"{year}_mkl"
            )
        records |= self._conda_package("app", "1.0", {"bin/app": self.app}, "mkl", "libblas")
        for folder in self.channel.iterdir():
            packages = records if folder.name == "linux-64" else {}
            (folder / "repodata.json").write_text(json.dumps({"info": {"subdir": folder.name}, "packages": packages}))

    def _conda_package(self, name, version, files, *depends, build="0"):
        """`files` maps a path to its bytes, or to the name that it is a link to."""
        index = {"name": name, "version": version, "build": build, "build_number": 0, "depends": list(depends)}
        index["subdir"] = "linux-64"
        paths = {"paths_version": 1, "paths": [_conda_path(path, data) for path, data in files.items()]}
        info = {"index.json": json.dumps(index), "paths.json": json.dumps(paths), "files": "\n".join(files)}
        archive = self.channel / f"linux-64/{name}-{version}-{build}.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for path, data in (files | {f"info/{file}": text.encode() for file, text in info.items()}).items():
                entry = tarfile.TarInfo(path)
                if isinstance(data, str):
                    entry.type, entry.linkname = tarfile.SYMTYPE, data
                    tar.addfile(entry)
                else:
                    entry.size, entry.mode = len(data), 0o755
                    tar.addfile(entry, io.BytesIO(data))
        data = archive.read_bytes()
        sums = {"sha256": hashlib.sha256(data).hexdigest(), "md5": hashlib.md5(data).hexdigest(), "size": len(data)}
        return {archive.name: index | sums}

    def serve(self, sandbox):
        """Have every installer of the sandbox see only these packages, and keep its files in a home of its own."""
        kept = {name: value for name, value in sandbox.variables.items() if not re.match("PIP_|UV_|XDG_|MAMBA_", name)}
        home = sandbox.folder / ".home"
        home.mkdir()
        sandbox.variables = kept | {
            "HOME": str(home),
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PDM_CHECK_UPDATE": "0",
            "POETRY_KEYRING_ENABLED": "false",
            "POETRY_VIRTUALENVS_IN_PROJECT": "true",
            "MAMBA_ROOT_PREFIX": str(home / "mamba"),
            "CONDA_PKGS_DIRS": str(home / "pkgs"),
            "CONDA_CHANNELS": self.channel.as_uri(),
        }
        sandbox.variables |= dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PDM_PYPI_URL"), self.address)


def must(sandbox, *lines):
    done = sandbox.shell(*lines)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

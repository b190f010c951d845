"""Pack real wheels, and offer them to pip and uv from a folder or over HTTP."""

import base64
import hashlib
import io
import sys
import tarfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import pip

HERE = "cp{0}{1}-cp{0}{1}-linux_x86_64".format(*sys.version_info)
TO_PREFIX_LIB = "$ORIGIN/../.."
ONEDNN, OLD, NEW = "onednn-cpu-gomp", "2022.2.1", "2023.2.0"  # as on PyPI, with libdnnl.so.2 and libdnnl.so.3


def pack(folder, name, version, files=(), *, requires=(), tag=HERE, headers=()):
    """`files` maps members to their bytes; `data/` stands for the prefix."""
    stem = f"{name.replace('-', '_')}-{version}"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    members = {f"{stem}.data/{path}" if path.startswith("data/") else path: data for path, data in dict(files).items()}
    members[f"{stem}.dist-info/METADATA"] = "\n".join([*lines, *(f"Requires-Dist: {r}" for r in requires), ""]).encode()
    members[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    rows = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{stem}.dist-info/RECORD"] = "".join([*rows, f"{stem}.dist-info/RECORD,,\n"]).encode()
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ZipFile(wheel := Path(folder, f"{stem}-{tag}.whl"), "w", ZIP_DEFLATED) as archive:
        for path, data in members.items():
            archive.writestr(path, data)
    return wheel


def _digest(data):
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


class Wheelhouse:
    """An active virtualenv whose installer sees only the folder `index`."""

    def __init__(self, sandbox, installer="pip"):
        self.sandbox = sandbox
        self.index = sandbox.folder / "index"
        self.temporary = sandbox.folder / "tmp"
        self.tripwire = sandbox.folder / "a build ran"
        for folder in (self.index, self.temporary):
            folder.mkdir()
        sandbox.venv()
        sandbox.variables = {
            name: value for name, value in sandbox.variables.items() if not name.startswith(("PIP_", "UV_"))
        }
        sandbox.variables |= {"TMPDIR": str(self.temporary), "XDG_CACHE_HOME": str(sandbox.folder / "cache")}
        sandbox.variables |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.index)}
        sandbox.variables |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_RETRIES": "0"}
        sandbox.write("uv.toml", f"no-index = true\nfind-links = ['{self.index}']\n")
        self.install = "uv pip install -q" if installer == "uv" else "python -m pip install -q"
        if installer == "pip":
            (sandbox.site / "pip").symlink_to(Path(pip.__file__).parent)
            sandbox.write(sandbox.site / "README", "Without a file here, pip removes the folder along with a package.")

    def offer(self, name, version="1.0", files=(), **details):
        return pack(self.index, name, version, files, **details)

    def onednn(self, version):
        library = self._onednn_library(version)
        return self.offer(ONEDNN, version, {f"data/lib/{library.name}": library.read_bytes()})

    def solver(self, against=OLD, *, calls=("dnnl_sgemm",), runpath=TO_PREFIX_LIB, bundled=False, **details):
        """A wheel in `dist` whose one module is linked to oneDNN."""
        library = self._onednn_library(against)
        module = self.sandbox.extension(
            "solver", calls, links=[library], runpath="$ORIGIN/libs" if bundled else runpath
        )
        files = {module.name: module.read_bytes()} | ({f"libs/{library.name}": library.read_bytes()} if bundled else {})
        module.unlink()
        return pack(self.sandbox.folder / "dist", "solver", "1.0", files, **details)

    def source(self, name, version="1.0"):
        """A source distribution whose build backend needs nothing, and springs the tripwire."""
        files = {
            "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
            "backend.py": f"open({str(self.tripwire)!r}, 'w')\n",
        }
        with tarfile.open(path := self.index / f"{name}-{version}.tar.gz", "w:gz") as archive:
            for file, text in files.items():
                self.sandbox.write(f"{name}/{file}", text)
                entry = tarfile.TarInfo(f"{name}-{version}/{file}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        return path

    def really_install(self, *requirements):
        done = self.sandbox.run(*self.install.split(), *requirements)
        assert done.returncode == 0, done.stderr

    def trigger(self, arguments):
        return f"{self.install} {arguments}\npython -c 'import solver'"

    def assert_cures(self, finding, arguments):
        """Pasted before the install, the first fix leaves it working."""
        done = self.sandbox.shell(*finding["fixes"][0]["commands"], self.trigger(arguments))
        assert done.returncode == 0, done.stderr
        return done

    @contextmanager
    def served(self, password):
        """The index over HTTP, for `me` with this password. Yields its host, and the paths asked for."""
        asked = []

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{password}".encode()).decode():
                    return self.send_error(403)
                asked.append(self.path)
                return super().do_GET()

            def log_message(self, *arguments):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=self.index)) as server:
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield f"127.0.0.1:{server.server_port}", asked
            finally:
                server.shutdown()

    def _onednn_library(self, version):
        return self.sandbox.library(f".built/libdnnl.so.{2 if version == OLD else 3}", ["dnnl_sgemm"])

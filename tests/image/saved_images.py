"""Write small images as `docker save` does, from layers that are given entry by entry."""

import hashlib
import io
import json
import re
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

OCI = "application/vnd.oci.image."
FOLDER = None


class Link(NamedTuple):
    target: str
    type: bytes = tarfile.SYMTYPE


def tar_of(entries, format=tarfile.PAX_FORMAT):
    """Each entry is a path with its bytes, a Link or FOLDER."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for name, content in entries.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, Link):
                member.linkname, member.type = content
            elif content is FOLDER:
                member.type = tarfile.DIRTYPE
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return buffer.getvalue()


def blob(files, kind, data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    digest = hashlib.sha256(data).hexdigest()
    files[f"blobs/sha256/{digest}"] = data
    return {"mediaType": OCI + kind, "digest": f"sha256:{digest}", "size": len(data)}


def add_image(files, layers, pack=bytes, history=(), architecture="amd64", os="linux", **settings):
    """Add one image's blobs to the files of an OCI layout, and give its entry for the index."""
    tars = [layer if isinstance(layer, bytes) else tar_of(layer) for layer in layers]
    config = {"architecture": architecture, "os": os, "config": settings}
    config["history"] = [step if isinstance(step, dict) else {"created_by": step} for step in history]
    manifest = {"schemaVersion": 2, "config": blob(files, "config.v1+json", config)}
    manifest["layers"] = [blob(files, "layer.v1.tar", pack(tar)) for tar in tars]
    return blob(files, "manifest.v1+json", manifest)


def layout(files, *entries):
    index = json.dumps({"schemaVersion": 2, "manifests": entries}).encode()
    return files | {"index.json": index, "oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}


def image_of(*layers, **options):
    files = {}
    entry = add_image(files, layers, **options)
    return tar_of(layout(files, entry))


def base_layer(*programs):
    """The loader, and the system's libraries that these programs need."""
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    paths = re.findall(r"\s(/(?:usr/)?lib\S+) \(", listing)
    return {path[1:]: Path(path).read_bytes() for path in paths} | {"etc/os-release": b"ID=debian\nVERSION_ID=12\n"}

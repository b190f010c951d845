"""Find the one image in what `docker save`, `podman save` or an OCI tool wrote."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.fs import FileSystem
from mkldoctor.image.config import host_architecture
from mkldoctor.text import listed

_NAME_ANNOTATIONS = ("org.opencontainers.image.ref.name", "io.containerd.image.name")


class ImageManifest(NamedTuple):
    config: str  # a path in the archive, like each layer
    layers: tuple[str, ...]
    names: tuple[str, ...] = ()
    platform: str = ""  # such as linux/arm64, where an index says it
    sizes: Mapping[str, int] = {}  # of the layers, where it states them


def choose_manifest(files: FileSystem, name: str, tag: str | None) -> ImageManifest:
    """Raises InputError unless exactly one image is there, or has this tag."""
    manifests = list(_Manifests(files, name).all())
    names = list(dict.fromkeys(known for manifest in manifests for known in manifest.names or _own_name(manifest)))
    if tag is not None:
        manifests = [manifest for manifest in manifests if _is_called(manifest, tag)]
        if not manifests:
            raise InputError(name, f"it holds no image {tag}, only {listed(names, limit=10) or 'an empty index'}")
    if len({manifest.names for manifest in manifests}) == 1 or tag is not None:  # one image, for several platforms
        manifests = [one for one in manifests if one.platform == f"linux/{host_architecture()}"] or manifests
    images = {(manifest.config, manifest.layers): manifest for manifest in manifests}
    if not images:
        raise InputError(name, "it holds no image")
    if len(images) > 1:
        choices = listed([_label(manifest) for manifest in images.values()], limit=10)
        example = _label(manifests[0])
        raise InputError(name, f"it holds {len(images)} images ({choices}); choose one, as in --root {name}:{example}")
    return manifests[0]


def read_json(files: FileSystem, path: str, name: str) -> Any:
    """Raises OSError and ValueError."""
    limits.IMAGE_JSON.enforce(files.stat(path).st_size, name)
    return json.loads(files.read_bytes(path))


def _own_name(manifest: ImageManifest) -> tuple[str]:
    """Its ID, as `docker images` shows it."""
    return (manifest.config.rpartition("/")[2][:12],)


def _label(manifest: ImageManifest) -> str:
    return (manifest.names if manifest.names and not manifest.platform else _own_name(manifest))[0]


def _is_called(manifest: ImageManifest, tag: str) -> bool:
    """`shop:1.0` also names `docker.io/library/shop:1.0`, and `shop` names `shop:latest`."""
    names = (*manifest.names, *_own_name(manifest))
    return any(f"/{name}".endswith((f"/{tag}", f"/{tag}:latest", f":{tag}")) for name in names)


class _Manifests:
    def __init__(self, files: FileSystem, name: str) -> None:
        self._files = files
        self._name = name
        self._count = limits.Budget(limits.IMAGE_MANIFESTS)

    def all(self) -> Iterator[ImageManifest]:
        has_manifest = self._files.is_file("/manifest.json")
        match read_json(self._files, "/manifest.json", self._name) if has_manifest else None:
            case [{"Config": _}, *_] as images:  # docker save
                for image in images:
                    self._count.spend(1, self._name)
                    layers = tuple(f"/{layer}" for layer in image["Layers"] or ())
                    yield ImageManifest(f"/{image['Config']}", layers, tuple(map(str, image.get("RepoTags") or ())))
            case {"config": _, "layers": _} as manifest:  # podman's docker-dir
                yield self._manifest(manifest, (), "")
            case _ if self._files.is_file("/oci-layout"):
                yield from self._indexed()
            case _:
                raise InputError(
                    self._name,
                    "not an image from `docker save`, `podman save` or an OCI tool; "
                    "if it holds a root file system, unpack it and name the folder",
                )

    def _indexed(self) -> Iterator[ImageManifest]:
        pending = [(entry, _names(entry)) for entry in read_json(self._files, "/index.json", self._name)["manifests"]]
        listed_at_top = len(pending)
        for number, (entry, names) in enumerate(pending):
            self._count.spend(1, self._name)
            platform = "{os}/{architecture}".format_map(entry["platform"]) if entry.get("platform") else ""
            is_left_out = number >= listed_at_top and not self._files.exists(self._blob(entry))  # another platform's
            if is_left_out or platform == "unknown/unknown":  # which marks an attestation
                continue
            document = read_json(self._files, self._blob(entry), self._name)
            if "manifests" in document:
                pending += [(child, names) for child in document["manifests"]]
            elif re.search(r"image\.(config\.)?v1\+json", document["config"].get("mediaType", "image.v1+json")):
                yield self._manifest(document, names, platform)

    def _manifest(self, document: Any, names: tuple[str, ...], platform: str) -> ImageManifest:
        layers = document["layers"] or ()
        sizes = {self._blob(layer): int(layer.get("size", 0)) for layer in layers}
        return ImageManifest(self._blob(document["config"]), tuple(map(self._blob, layers)), names, platform, sizes)

    def _blob(self, descriptor: Any) -> str:
        algorithm, _, digest = descriptor["digest"].partition(":")
        return f"/blobs/{algorithm}/{digest}" if self._files.is_dir("/blobs") else f"/{digest}"


def _names(entry: Any) -> tuple[str, ...]:
    annotations = entry.get("annotations") or {}
    return tuple(str(annotations[key]) for key in _NAME_ANNOTATIONS if key in annotations)

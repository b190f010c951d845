"""Write a snapshot so that no reader ever sees a part of it, even on a file system that many hosts share."""

from __future__ import annotations

import json
import os
import re
import stat
from contextlib import suppress

from mkldoctor.cleanup import owned
from mkldoctor.errors import InputError, reason_of
from mkldoctor.report.json_sections import Json


def snapshot_text(document: Json) -> str:
    return json.dumps(document, indent=1)


def output_path(pattern: str, host: str) -> str:
    """`%h` is the host's name, and `%%` a percent sign."""
    return re.sub("%[h%]", lambda found: "%" if found[0] == "%%" else host.replace("/", "_"), pattern)


def write_snapshot(document: Json, path: str) -> None:
    """Its folder is made if need be. Raises InputError."""
    data = f"{snapshot_text(document)}\n".encode()
    try:
        if not os.path.basename(path) or os.path.isdir(path):
            raise InputError(path, f"a folder; name a file, such as {os.path.join(path, '%h.json')}")
        if _is_device_or_pipe(path):  # such as /dev/stdout, which a rename would replace
            with open(path, "wb") as file:
                file.write(data)
        else:
            _replace(os.path.realpath(path), data)
    except OSError as error:
        raise InputError(path, f"cannot be written: {reason_of(error)}") from None


def _is_device_or_pipe(path: str) -> bool:
    return os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode)


def _replace(path: str, data: bytes) -> None:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    # In the same folder, because only there is a rename atomic. Process ids repeat from host to host.
    draft = os.path.join(folder, f".mkldoctor-{os.urandom(8).hex()}.tmp")

    def discard(descriptor: int) -> None:
        os.close(descriptor)
        with suppress(FileNotFoundError):
            os.unlink(draft)

    with owned(lambda: os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), discard) as descriptor:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(data)
        os.fsync(descriptor)  # NFS reports a full disk only now
        os.replace(draft, path)

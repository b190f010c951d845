"""Tell what could not be read from what is not there."""

from __future__ import annotations

import errno

# EINVAL is this package's answer for a pipe or a device.
_CONCLUSIVE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL)


def is_unreadable(error: OSError) -> bool:
    """Whether the error leaves open what is at the path, as a refusal or a failing disk does."""
    return error.errno not in _CONCLUSIVE

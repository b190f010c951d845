"""Keep the secrets in an index's address out of reports."""

from __future__ import annotations

import re

# The second form is a password with a slash in it, which users do leave unescaped.
_USER_INFO = re.compile(r"://(?:[^\s/]*|[^\s/:]*:\S*)@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s'\")]+")


def redacted(text: str) -> str:
    return _QUERY.sub(r"\1****", _USER_INFO.sub("://****@", text))

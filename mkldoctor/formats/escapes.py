"""Undo the escapes of a log that was copied out of a web page, JSON or a Python repr."""

from __future__ import annotations

import re

# The patterns are compiled at their first use, since most logs need none.
# Only with its semicolon, since `&copy=1` in an address is no entity. `&amp;lt;` was escaped twice.
_ENTITY = r"&(?:amp;)?(#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"
_LINE_BREAK_TAG = r"<br ?/?>(?:\r?\n)?|</(?:p|div|pre)>"
_OTHER_TAG = r"</(?:span|code|b|a)>|<(?:span|code|b|a|p|div|pre)(?: [^<>\n]{0,200}=[^<>\n=]{0,200})?>"
_CLOSING_TAG = r"<br ?/?>|</(?:span|code|b|a|p|div|pre)>"
_SIGN_OF_ESCAPES = r'\\(?:n|/|u[0-9a-fA-F]{4}|x[0-9a-f]{2})|": ?"'
# Escaped text has no backslash after a drive's letter, or before a letter that makes no escape. Windows paths have.
_PLAIN_WINDOWS_PATH = r"(?<![\w\\])[A-Za-z]:\\(?!\\)|(?<!\\)\\(?![nrtuxbfe]|U[0-9a-f]{8})[A-Za-z_]"
_ESCAPED_WINDOWS_PATH = r"\b[A-Za-z]:\\\\|\\\\site-packages\\\\"
_SHORT_ESCAPES = {"r\\n": "\n", "n": "\n", "r": "\n", "t": "\t", '"': '"', "'": "'", "/": "/"}
_CODE_UNITS = r"(?:\\u[0-9a-fA-F]{4}){1,1000}"
_BYTES = r"(?:\\x[0-9a-f]{2}){1,1000}"


def unescaped(text: str) -> str:
    """JSON first, since it may spell the `&` of an entity as `\\u0026`."""
    if "\\" in text and re.search(_SIGN_OF_ESCAPES, text):
        text = "\n".join(map(_without_backslashes, text.split("\n")))
    if "<" in text and re.search(_CLOSING_TAG, text):
        text = re.sub(_OTHER_TAG, "", re.sub(_LINE_BREAK_TAG, "\n", text))
    return re.sub(_ENTITY, _character, text) if "&" in text else text


def _without_backslashes(line: str) -> str:
    """Line by line, so that a compiler's `-DNAME=\\"x\\"` stays as it is beside a line of JSON."""
    if "\\" not in line or not re.search(_SIGN_OF_ESCAPES, line) or re.search(_PLAIN_WINDOWS_PATH, line):
        return line
    if re.search(_ESCAPED_WINDOWS_PATH, line):  # the `\\n` of `\\numpy` is no line break
        return "\\".join(map(_decoded, re.split(r"(?:\\\\)+", line)))
    return _decoded(line.replace("\\\\", "\\").replace("\\\\", "\\"))  # JSON inside JSON


def _decoded(line: str) -> str:
    for letters, character in _SHORT_ESCAPES.items():
        line = line.replace(f"\\{letters}", character)
    line = re.sub(
        _CODE_UNITS, lambda run: bytes.fromhex(run[0].replace("\\u", "")).decode("utf-16-be", "replace"), line
    )
    return re.sub(_BYTES, lambda run: bytes.fromhex(run[0].replace("\\x", "")).decode("utf-8", "surrogateescape"), line)


def _character(entity: re.Match[str]) -> str:
    from html import unescape

    return "\x1b" if entity[1].lower() in ("#27", "#x1b") else unescape(f"&{entity[1]};")

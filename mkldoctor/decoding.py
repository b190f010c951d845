"""From bytes to text, for every file and log.

Bytes that are not UTF-8, such as Latin-1's, are kept as `os.fsdecode` keeps them, so a path in the text still names
its file.
"""

from __future__ import annotations

import codecs

_HEAD = 4096  # bytes from which the encoding is told
_MARKS = {  # UTF-32 first: its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Without a mark: which of every four bytes are zero in text that is mostly ASCII.
_ZEROS = {(1, 3): "utf-16-le", (0, 2): "utf-16-be", (1, 2, 3): "utf-32-le", (0, 1, 2): "utf-32-be"}
_AN_ARCHIVE = "an archive; unpack it first"
_NOT_TEXT = {
    (b"\x7fELF",): "a program or library, not text; give it to `mkldoctor check`",
    (b"PK\3\4", b"7z\xbc\xaf"): _AN_ARCHIVE,
    (b"\x1f\x8b", b"\x1f\x9d", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"\x04\x22\x4d\x18"): "compressed; unpack it first",
    (b"\x89PNG", b"\xff\xd8\xff", b"%PDF-"): "not text",
}


def encoding_of(data: bytes) -> str:
    """The codec for a file that starts with these bytes."""
    head = data[:_HEAD]
    if marked := next((name for mark, name in _MARKS.items() if head.startswith(mark)), None):
        return marked
    if b"\0" not in head:
        return "utf-8"
    zeros = tuple(place for place in range(4) if head[place::4].count(0) > len(head[place::4]) / 2)
    return _ZEROS.get(zeros, "utf-8")


def is_wide(data: bytes) -> bool:
    """Whether it is UTF-16 or UTF-32, which neither make nor sed reads."""
    return not encoding_of(data).startswith("utf-8")


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar"


def why_not_text(data: bytes) -> str | None:
    head = data[:_HEAD]
    if reason := next((reason for magic, reason in _NOT_TEXT.items() if head.startswith(magic)), None):
        return reason
    if is_tar(head):
        return _AN_ARCHIVE
    return "not text" if not is_wide(head) and head.count(0) > len(head) / 4 else None


def decoder_for(head: bytes) -> codecs.IncrementalDecoder:
    """For a stream that starts with `head`. It never raises, and leaves the line ends as they are."""
    return codecs.getincrementaldecoder(encoding_of(head))("replace" if is_wide(head) else "surrogateescape")


def text_of(data: bytes) -> str:
    """A whole file, with `\\n` at the ends of its lines."""
    text = decoder_for(data).decode(data, final=True)
    if "\r" not in text:
        return text
    return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

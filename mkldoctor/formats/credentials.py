"""Recognise passwords, tokens and keys in text. Every repeat is bounded, so that no text makes this slow."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

MASK = "****"
_CONTEXT = 2_000  # characters around a cut, because half an address is not recognised
_SHORTEST_KNOWN_SECRET = 6  # a shorter value of a variable could be any word

_SECRET_NAME = re.compile(
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|licen[cs]e)[_-]?key"
    r"|[_-](?:key|pass|pwd|pat|auth))(?:[_-](?:key|id|value|\d{1,3}))?$"
)
_VALUE = r"""(?:"(?P<double>[^"\n]{1,500})"|'(?P<single>[^'\n]{1,500})'|\\?["']?(?P<bare>[^\s"'\\]{1,2000}))"""
# Before each pattern stand its cues, in lower case. It is compiled only once a text has one.
# NAME=VALUE, "name": "value", password: VALUE and --name VALUE. These count only if the name says so.
_NAMED = (
    ("=", rf"""(?<![\w-])(?P<name>[\w-]{{1,80}})(?::[A-Z]{{4,8}})?=(?={_VALUE})"""),
    ("':|\":", rf"""(?P<name>(?<=["'])[\w-]{{1,80}})["']: ?(?=["'])(?={_VALUE})"""),
    ("pass|secret|key", rf"""(?i)\b(?P<name>passw(?:or)?d|passphrase|secret|api[_-]?key): +(?={_VALUE})"""),
    ("--", rf"""(?<![\w-])(?P<name>--[\w-]{{1,80}}) (?!-)(?={_VALUE})"""),
    ("'--|\"--", rf"""["'](?P<name>--[\w-]{{1,80}})["'], ?(?=["'][^-])(?={_VALUE})"""),  # in a list of arguments
)
_BY_SHAPE = (
    # The second form is a password with a slash in it, which users do leave unescaped.
    ("://", r"://([^\s/]{1,2000}|[^\s/:]{0,200}:(?!\d{1,5}/)\S{1,2000})@"),
    ("://", r"""://[^\s?]{0,2000}\?([^\s'")]{1,4000})"""),
    ("://", r"://[^\s/]{1,300}/t/([\w-]{8,200})(?=/)"),  # conda's channels
    (
        "authorization:|key:|token:",
        r"(?i)(?:authorization|x-api-key|private-token): ?(?:bearer |basic |token )?([\w.~+/=*-]{1,4000})",
    ),
    ("-u", r"""(?<!\S)(?:-u|--user)[ =]['"]?[\w.@-]{1,100}:(?!\d{1,10}\b)([^\s'"]{1,200})"""),
    (
        "",
        r"(?<![\w-])((?:gh[pousr]_|github_pat_|glpat-|hf_(?=[A-Za-z]{30})|sk-|xox[abprs]-|pypi-Ag)[\w-]{20,300}"
        r"|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,4000}\.[\w-]{8,2000})",
    ),
)
# A path says where a secret is kept, a `$` names its variable, and the rest are the values of a switch.
_NO_SECRET = re.compile(rf"(?i)[\"']?[/$~].*|\d{{1,3}}|true|false|on|off|yes|no|none|{re.escape(MASK)}")
_HIDDEN_ALREADY = re.compile(rf"""(?:[\w.%+-]{{0,200}}:)?['"]{{0,2}}(?:\$\{{?\w+\}}?|{re.escape(MASK)})['"]{{0,2}}""")


def is_secret(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and bool(value) and not _NO_SECRET.fullmatch(value)


def known_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    """The value of each variable that holds a secret and nothing else, with the variable's name."""
    long_enough = {name: value for name, value in variables.items() if len(value) >= _SHORTEST_KNOWN_SECRET}
    return {value: name for name, value in long_enough.items() if is_secret(name, value)}


def secret_spans(text: str, known: Iterable[str] = ()) -> list[tuple[int, int]]:
    """Where the secrets are, in order and without overlaps."""
    spans = [found.span(1) for found in _matches(_BY_SHAPE, text)]
    spans += [found.span() for value in known for found in re.finditer(re.escape(value), text)]
    for found in _matches(_NAMED, text):
        group = next(group for group in ("double", "single", "bare") if found[group])
        if is_secret(found["name"], found[group]):
            spans.append(found.span(group))
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        elif not _HIDDEN_ALREADY.fullmatch(text, start, end):
            joined.append((start, end))
    return joined


def _matches(patterns: Iterable[tuple[str, str]], text: str) -> Iterator[re.Match[str]]:
    lowered = text.lower()
    for cues, pattern in patterns:
        if any(cue in lowered for cue in cues.split("|")):
            yield from re.finditer(pattern, text)


def redacted(text: str, known: Iterable[str] = ()) -> str:
    for start, end in reversed(secret_spans(text, known)):
        text = text[:start] + MASK + text[end:]
    return text


def redacted_part(text: str, start: int, end: int) -> str:
    """`text[start:end]`, without what the text around it shows to be a secret."""
    offset = max(start - _CONTEXT, 0)
    around = text[offset : end + _CONTEXT]
    start, end = start - offset, end - offset
    part = around[start:end]
    for first, last in reversed(secret_spans(around)):
        if first < end and last > start:
            part = part[: max(first - start, 0)] + MASK + part[last - start :]
    return part


def last_lines(output: str, count: int = 3, width: int = 400) -> tuple[str, ...]:
    """The end of a child's output, to quote in a report."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return tuple(redacted_part(line, 0, width) for line in lines[-count:])

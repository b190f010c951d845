"""YAML, as environment.yml and pixi.lock use it. Every scalar is a string, so that `3.10` stays `3.10`."""

from __future__ import annotations

from typing import Any

import yaml

from mkldoctor import limits

_Loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # mkldoctor.pyz has no compiled code


class YamlText(str):
    """A scalar that knows its line."""

    line: int


def parse_yaml(text: str) -> Any:
    """Raises ValueError, with the reason, for what is not YAML or is past a limit."""
    builder = _ValueBuilder()
    try:
        for event in yaml.parse(text.encode(errors="replace"), _Loader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        where = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{where}") from None
    except yaml.YAMLError:
        raise ValueError("it holds a control character") from None
    return builder.documents[0] if builder.documents else None


class _ValueBuilder:
    """PyYAML's own recurses, which in C ends the process, and knows no bound on what aliases stand for."""

    def __init__(self) -> None:
        self.documents: list[Any] = []
        self._open: list[tuple[list[Any], str | None, int]] = [(self.documents, None, 0)]  # items, anchor, count so far
        self._anchored: dict[str | None, tuple[Any, int]] = {}  # with the number of values in it
        self._count = 0

    def take(self, event: yaml.Event) -> None:
        if isinstance(event, yaml.CollectionStartEvent):
            self._open.append(([], event.anchor, self._count))
            if len(self._open) > limits.YAML_DEPTH.most:
                raise ValueError(f"past the limit of {limits.YAML_DEPTH}")
        elif isinstance(event, yaml.CollectionEndEvent):
            items, anchor, count_before = self._open.pop()
            is_mapping = isinstance(event, yaml.MappingEndEvent)
            value = dict(zip(map(str, items[::2]), items[1::2], strict=True)) if is_mapping else items
            self._add(value, 1)
            self._anchored[anchor] = value, self._count - count_before
        elif isinstance(event, yaml.ScalarEvent):
            scalar = YamlText(event.value)
            scalar.line = event.start_mark.line + 1 if event.start_mark else 1
            self._add(scalar, 1)
            self._anchored[event.anchor] = scalar, 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchored:
                raise ValueError(f"the alias *{event.anchor} has no anchor")
            self._add(*self._anchored[event.anchor])

    def _add(self, value: Any, count: int) -> None:
        self._open[-1][0].append(value)
        self._count += count
        if self._count > limits.YAML_VALUES.most:
            raise ValueError(f"past the limit of {limits.YAML_VALUES}")

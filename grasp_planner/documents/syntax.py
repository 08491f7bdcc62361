"""Text to lists and mappings, within limits.

YAML scalars stay text, and the reader that knows the field converts them. That avoids YAML 1.1's guesses:
`5e-3` as text, `010` as eight, `1:30` as ninety and `no` as false.
"""

import contextlib
import json
import math
import re
from typing import Any

import yaml

from grasp_planner.errors import InputError
from grasp_planner.values import as_number

MAX_JSON_BYTES = 256 * 2**20
MAX_YAML_BYTES = 16 * 2**20
MAX_DEPTH = 32
MAX_ALIASED_VALUES = 2_000_000

Place = tuple[str | int, ...]

_UNPRINTABLE = re.compile(r"[\x80-\xa0]")  # a no-break space, or what a comment in another code page leaves
_NULLS = ("", "~", "null", "Null", "NULL")
_WHOLE = re.compile(r"[+-]?\d+")
_JSON_START = re.compile(r"\s*([{\[]|//|/\*+\s)")
_STRING_OR_COMMENT = re.compile(
    r"""("(?:\\.|[^"\\\n])*+"?|'[^'\n]*+')|(?<![^\s,{\[])(?://.*|/\*+\s[\s\S]*?(?:\*/|\Z))"""
)


def parse(text: str, allow_repeated_keys: bool = False) -> Any:
    """JSON goes to its own parser, which is far faster. What that rejects may still be YAML."""
    if _JSON_START.match(text):
        try:
            return json.loads(text, object_pairs_hook=_unique_keys)
        except RecursionError:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels") from None
        except ValueError as error:
            if len(text) > MAX_YAML_BYTES:
                raise InputError(str(error)) from None
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"larger than YAML's limit of {MAX_YAML_BYTES // 2**20} MiB; use JSON")
    return _Reader(text, allow_repeated_keys).document()


def line_of(text: str, place: Place) -> int | None:
    """The line of a value, or of the alias that holds it. Only an error needs it, so it reads again."""
    if len(text) > MAX_YAML_BYTES // 8:
        return None
    reader = _Reader(text, allow_repeated_keys=True, sought=place)
    with contextlib.suppress(InputError):
        reader.document()
    return reader.line


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key, first in zip(keys, [*mapping, None], strict=False) if key != first)
        raise InputError(f"the key '{repeated}' appears twice; keep one")
    return mapping


class _Reader:
    """Values from libyaml's events. The loaders above those have no limit on nesting or on aliases."""

    def __init__(self, text: str, allow_repeated_keys: bool, sought: Place | None = None) -> None:
        if _JSON_START.match(text):
            text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
        self._events = yaml.parse(_UNPRINTABLE.sub(" ", text), yaml.CBaseLoader)
        self._hint = "; indent with spaces, not tabs" if "\t" in text else ""
        self._allow_repeated_keys, self._sought = allow_repeated_keys, sought
        self._anchors: dict[str, tuple[Any, int]] = {}  # each one's value, and how many values that holds
        self._values = self._aliased_values = 0
        self.line: int | None = None

    def document(self) -> Any:
        """The one that is not empty."""
        found = None
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent) and (value := self._value(event, (), event)) is not None:
                    if found is not None:
                        raise _at(event, "a second document starts here; keep one in each file")
                    found = value
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"line {line}: not valid YAML or JSON: {error.problem}{self._hint}") from None
        except (yaml.YAMLError, UnicodeError) as error:
            raise InputError(f"not YAML or JSON text: {str(error).splitlines()[0]}") from None
        return found

    def _value(self, event: Any, place: Place, label: Any) -> Any:
        """`label` is the event whose line stands for the value: its key's, if it has one."""
        if len(place) > MAX_DEPTH:
            raise _at(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if self._sought is not None and place == self._sought[: len(place)]:
            self.line = label.start_mark.line + 1
        before = self._values
        self._values += 1
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if isinstance(event, yaml.MappingStartEvent):
            value: Any = self._mapping(event, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                value.append(self._value(item, (*place, len(value)), item))
        elif event.tag == "!degrees":  # xacro's, as in Universal Robots' joint limits
            value = repr(math.radians(as_number(event.value)))
        else:
            value = None if not event.style and event.value in _NULLS else event.value
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event, f"the alias *{event.anchor} must come after the end of its anchor")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise _at(event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        return value

    def _mapping(self, start: Any, place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        previous = None
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key = self._value(event, (*place, -1), event)
            if not isinstance(key := getattr(event, "value", key), str):
                raise _at(event, "a key must be plain text")
            if key[:1].isdigit() and isinstance(previous, str) and _WHOLE.fullmatch(previous):
                raise _at(event, f"'{previous},{key}' has a decimal comma; write {previous}.{key}")
            if key in mapping and not self._allow_repeated_keys:
                raise _at(event, f"the key '{key}' appears twice; keep one")
            mapping[key] = previous = self._value(next(self._events), (*place, key), event)
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise _at(start, "'<<' merges mappings only")
            mapping = source | mapping
        return mapping


def _at(event: Any, problem: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1}: {problem}")

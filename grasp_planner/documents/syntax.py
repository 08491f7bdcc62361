"""Text to lists and mappings, within limits.

YAML scalars stay text, and the reader that knows the field converts them. That avoids YAML 1.1's guesses:
`5e-3` as text, `010` as eight, `1:30` as ninety and `no` as false.
"""

import gc
import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml
from yaml.composer import Composer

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


def parse(text: str) -> Any:
    """JSON goes to its own parser, which is far faster. What that rejects may still be YAML."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(text, object_pairs_hook=_unique_keys)
        except RecursionError:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels") from None
        except ValueError as error:
            if len(text) > MAX_YAML_BYTES:
                raise InputError(str(error)) from None
            text = re.sub(r"(?m)^\s*//.*$", lambda comment: "\n" * comment[0].count("\n"), text)
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"larger than YAML's limit of {MAX_YAML_BYTES // 2**20} MiB; use JSON")
    with _collector_paused():
        return _read_yaml(text)[0]


def line_of(text: str, place: Place) -> int | None:
    """The line of a value. Only an error needs it, so it is found by reading again."""
    if len(text) > MAX_YAML_BYTES // 8:
        return None
    try:
        marked = node = _read_yaml(text)[1]
    except InputError:
        return None
    for step in place:
        is_list = isinstance(node, yaml.SequenceNode)
        children = {i: (n, n) for i, n in enumerate(node.value)} if is_list else _by_key(node)
        if step not in children:  # it was merged in
            break
        marked, node = children[step]
    return marked and marked.start_mark.line + 1


def _by_key(node: Any) -> dict[Any, Any]:
    return {pair[0].value: pair for pair in node.value} if isinstance(node, yaml.MappingNode) else {}


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key, first in zip(keys, [*mapping, None], strict=False) if key != first)
        raise InputError(f"the key '{repeated}' appears twice; keep one")
    return mapping


class _Loader(yaml.CBaseLoader):
    """libyaml's composer, with limits, and with the checks that PyYAML's constructor leaves out."""

    def __init__(self, text: str) -> None:
        super().__init__(_UNPRINTABLE.sub(" ", text))
        self.anchors: dict[str, yaml.Node] = {}
        self._depth = self._values = self._aliased_values = 0
        self._sizes: dict[yaml.Node, int] = {}

    def descend_resolver(self, parent: Any, index: Any) -> None:
        if self._depth > MAX_DEPTH:
            raise _at(parent, f"nested deeper than the limit of {MAX_DEPTH} levels")
        self._depth += 1

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            self._values += 1
            if node.tag == "!degrees":  # xacro's, as in Universal Robots' joint limits
                return repr(math.radians(as_number(node.value)))
            return None if not node.style and node.value in _NULLS else node.value
        if node in self.recursive_objects:
            raise _at(node, "an alias lies within its own anchor")
        before, size = self._values, self._sizes.get(node, 0)
        self._values += size or 1
        self._aliased_values += size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise _at(node, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        value = super().construct_object(node)
        self._sizes[node] = self._values - before
        return value

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping: dict[str, Any] = {}
        previous = None
        for key_node, value_node in node.value:
            if not isinstance(key := key_node.value, str):
                raise _at(key_node, "a key must be plain text")
            if key[:1].isdigit() and isinstance(previous, str) and _WHOLE.fullmatch(previous):
                raise _at(key_node, f"'{previous},{key}' has a decimal comma; write {previous}.{key}")
            if key in mapping:
                raise _at(key_node, f"the key '{key}' appears twice; keep one")
            mapping[key] = previous = self.construct_object(value_node)
        merged = mapping.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise _at(node, "'<<' merges mappings only")
            mapping = source | mapping
        return mapping


class _ReusingLoader(Composer, _Loader):  # type: ignore[misc]
    """YAML lets an anchor's name be used again, and libyaml's composer does not."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # type: ignore[union-attr]
        return super().compose_node(parent, index)

    def check_event(self, *kinds: Any) -> bool:
        return isinstance(self.peek_event(), kinds)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would walk the growing tree of nodes again and again, which takes three quarters of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _read_yaml(text: str, loader_class: type[_Loader] = _Loader) -> tuple[Any, Any]:
    """The one document that is not empty, and its node."""
    found: tuple[Any, Any] = None, None
    try:
        loader = loader_class(text)
        while loader.check_node():
            node = loader.get_node()
            if (value := loader.construct_object(node)) is not None:
                if found[1]:
                    raise _at(node, "a second document starts here; keep one in each file")
                found = value, node
    except yaml.MarkedYAMLError as error:
        if "duplicate anchor" in str(error.context):
            return _read_yaml(text, _ReusingLoader)
        line = error.problem_mark.line if error.problem_mark else 0
        hint = "; indent with spaces, not tabs" if "\t" in text else ""
        raise InputError(f"line {line + 1}: not valid YAML or JSON: {error.problem}{hint}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"not YAML or JSON text: {str(error).splitlines()[0]}") from None
    return found


def _at(node: Any, problem: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1}: {problem}")

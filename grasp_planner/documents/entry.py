"""A value in a file that knows its place, so that every complaint says where to look."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.documents import syntax
from grasp_planner.documents.text import read_text
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.options import Options, specs
from grasp_planner.spatial import Array

OptionsT = TypeVar("OptionsT", bound=Options)

POSE_KEYS = ("position", "orientation", "rpy")


def read_document(path: str | Path, allow_repeated_keys: bool = False) -> "Entry":
    """The top of a YAML or JSON file. Where a key may be repeated, its last value counts."""
    text = read_text(path, syntax.MAX_JSON_BYTES)
    try:
        raw = syntax.parse(text, allow_repeated_keys)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if raw is None:
        raise InputError(f"{path}: the file is empty")
    return Entry(raw, (), Path(path), text)


@dataclass(slots=True)
class Entry:
    raw: Any
    place: syntax.Place
    file: Path
    source: str

    def error(self, problem: object) -> InputError:
        line = syntax.line_of(self.source, self.place)
        steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)
        parts = (self.file, line and f"line {line}", steps.lstrip("."), problem)
        return InputError(": ".join(str(part) for part in parts if part))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give this place to an `InputError` from code that knows nothing of files."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self.file}: "):
                raise
            raise self.error(error) from None

    def child(self, step: str | int) -> "Entry":
        return Entry(self.raw[step], (*self.place, step), self.file, self.source)

    def mapping(self, required: Iterable[str] = (), optional: Iterable[str] = ()) -> dict[str, "Entry"]:
        """The entries by key. Unknown, repeated and missing keys are errors; empty ones count as absent."""
        required = tuple(required)
        known = (*required, *optional)
        found: dict[str, Entry] = {}
        for key, entry in self.named().items():
            name = values.plain_name(key)
            if name not in known:
                raise entry.error(unknown_name("key", key, known))
            if name in found:
                raise entry.error(f"the key '{name}' appears twice; keep one")
            found[name] = entry
        found = {name: entry for name, entry in found.items() if entry.raw is not None}
        for name in required:
            if name not in found:
                raise self.error(f"'{name}' is missing")
        return found

    def named(self) -> dict[str, "Entry"]:
        """A mapping whose keys are the user's own names, such as joints."""
        if not isinstance(self.raw, dict):
            raise self.error(f"expected 'key: value' pairs, got {reprlib.repr(self.raw)}")
        return {key: self.child(key) for key in self.raw}

    def items(self, at_most: int | None = None) -> list["Entry"]:
        if not isinstance(self.raw, list):
            raise self.error(f"expected a list, got {reprlib.repr(self.raw)}")
        if at_most is not None and len(self.raw) > at_most:
            raise self.error(f"has {len(self.raw):,} items, past the limit of {at_most:,}")
        return [self.child(index) for index in range(len(self.raw))]

    def number(
        self, low: float | None = None, high: float | None = None, above: float | None = None
    ) -> float:
        with self.blamed():
            number = values.as_number(self.raw)
            values.check_range(number, low, high, above)
        return number

    def integer(self, low: int | None = None, high: int | None = None) -> int:
        with self.blamed():
            number = values.as_integer(self.raw)
            values.check_range(number, low, high)
        return number

    def flag(self) -> bool:
        with self.blamed():
            return values.as_flag(self.raw)

    def text(self) -> str:
        with self.blamed():
            return values.as_text(self.raw)

    def choice(self, choices: Iterable[str], kind: str = "value") -> str:
        with self.blamed():
            return values.as_choice(self.raw, choices, kind)

    def path(self) -> Path:
        """A file's name, relative to the file that gives it."""
        return self.file.parent / Path(self.text().replace("\\", "/")).expanduser()

    def vector(self, size: int | None = None, above: float | None = None) -> Array:
        items = self.items()
        if size is not None and len(items) != size:
            hint = "; write decimals with a point, not a comma" if len(items) > size else ""
            raise self.error(f"expected {size} numbers, got {len(items)}{hint}")
        return np.array([item.number(above=above) for item in items])

    def options(self, options_class: type[OptionsT], others: Iterable[str] = ()) -> OptionsT:
        """This mapping as options. It may also hold the keys in `others`, which the caller reads."""
        known = {spec.name: spec for spec in specs(options_class)}
        given = {}
        for name, entry in self.mapping(optional=[*known, *others]).items():
            if name in known:
                with entry.blamed():
                    given[name] = known[name].convert(entry.raw)
        with self.blamed():
            return options_class(**given)


def read_pose(fields: dict[str, Entry]) -> Array:
    """The pose in a mapping's `POSE_KEYS`: a position, and a quaternion or roll-pitch-yaw."""
    X = spatial.pose(fields["position"].vector(3)) if "position" in fields else np.eye(4)
    if "rpy" in fields:
        if "orientation" in fields:
            raise fields["rpy"].error("give either 'orientation' or 'rpy', not both")
        X[:3, :3] = spatial.rotation_from_rpy(fields["rpy"].vector(3))
    elif "orientation" in fields:
        with fields["orientation"].blamed():
            X[:3, :3] = spatial.rotation_from_quaternion(fields["orientation"].vector(4))
    return X

"""How each sort of value is written as JSON, and checked as it is read. Large arrays go beside the JSON."""

import dataclasses
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.options import Options, specs

_MOST_INLINE = 64  # numbers of an array that stay in the JSON


@dataclass
class Reading:
    array: Callable[[int], np.ndarray]
    notes: list[str] = field(default_factory=list)  # of what was passed over


class Codec(NamedTuple):
    write: Callable[[Any, list[np.ndarray]], Any]
    read: Callable[[Any, Reading], Any]  # raises `InputError`


class Kind(NamedTuple):
    """One class's place in the format. Its `tag` and the keys of its `fields` never change."""

    tag: str
    of: type
    fields: Mapping[str, Codec]
    get: Mapping[str, Callable[[Any], Any]] = {}  # where a key is not the name of an attribute


def _expect(value: Any, kind: Any, words: str) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InputError(f"expected {words}, got {brief(value)}")
    return value


def _write_number(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def _read_number(value: Any) -> float:
    return float(value if value in ("inf", "-inf", "nan") else _expect(value, int | float, "a number"))


def _write_array(value: Any, arrays: list[np.ndarray]) -> Any:
    array = np.asarray(value)
    if 0 < array.size <= _MOST_INLINE and np.isfinite(array).all():
        return array.tolist()
    arrays.append(array)
    return {"array": len(arrays) - 1}


def _read_array(value: Any, reading: Reading) -> np.ndarray:
    try:
        array = (
            reading.array(value["array"])
            if isinstance(value, dict)
            else np.array(_expect(value, list, "numbers"))
        )
        return array if array.dtype.kind in "iuf" else np.vectorize(_read_number)(np.array(value, object))
    except (KeyError, ValueError):
        raise InputError(f"expected an array of numbers, got {brief(value)}") from None


TEXT = Codec(lambda value, _: str(value), lambda value, _: _expect(value, str, "text"))
FLAG = Codec(lambda value, _: bool(value), lambda value, _: _expect(value, bool, "true or false"))
COUNT = Codec(lambda value, _: int(value), lambda value, _: _expect(value, int, "a whole number"))
NUMBER = Codec(lambda value, _: _write_number(value), lambda value, _: _read_number(value))
ARRAY = Codec(_write_array, _read_array)


def shaped(*shape: int) -> Codec:
    """An array of that shape, in which -1 stands for any length."""

    def read(value: Any, reading: Reading) -> np.ndarray:
        array = _read_array(value, reading)
        if array.ndim != len(shape) or any(n not in (-1, m) for n, m in zip(shape, array.shape, strict=True)):
            raise InputError(f"expected an array of shape {shape}, got {array.shape}")
        return array.astype(float)

    return Codec(_write_array, read)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value, arrays: None if value is None else codec.write(value, arrays),
        lambda value, reading: None if value is None else codec.read(value, reading),
    )


def many(codec: Codec) -> Codec:
    return Codec(
        lambda values, arrays: [codec.write(each, arrays) for each in values],
        lambda values, reading: tuple(
            read_at(row, codec, each, reading) for row, each in enumerate(_expect(values, list, "a list"))
        ),
    )


def named(codec: Codec) -> Codec:
    return Codec(
        lambda values, arrays: {name: codec.write(each, arrays) for name, each in values.items()},
        lambda values, reading: {
            name: read_at(name, codec, each, reading)
            for name, each in _expect(values, dict, "a mapping").items()
        },
    )


def choice(tags: Mapping[str, Any]) -> Codec:
    def read(value: Any, _: Reading) -> Any:
        if _expect(value, str, "text") not in tags:
            raise unknown_name("value", value, tags)
        return tags[value]

    return Codec(lambda value, _: next(tag for tag, each in tags.items() if each == value), read)


def one_of(*kinds: Kind) -> Codec:
    """An object with its `kind`. A field that is left out takes its default."""
    by_tag, by_class = {kind.tag: kind for kind in kinds}, {kind.of: kind for kind in kinds}

    def write(value: Any, arrays: list[np.ndarray]) -> dict[str, Any]:
        kind = next(by_class[parent] for parent in type(value).__mro__ if parent in by_class)
        found = {key: kind.get[key](value) if key in kind.get else getattr(value, key) for key in kind.fields}
        return {"kind": kind.tag} | {key: kind.fields[key].write(each, arrays) for key, each in found.items()}

    def read(value: Any, reading: Reading) -> Any:
        given = dict(_expect(value, dict, f"one of {', '.join(by_tag)}"))
        if (tag := read_at("kind", TEXT, given.pop("kind", None), reading)) not in by_tag:
            raise unknown_name("kind", tag, by_tag)
        kind = by_tag[tag]
        for key in given.keys() - kind.fields.keys():
            raise unknown_name("field", key, kind.fields)
        for key, parameter in inspect.signature(kind.of).parameters.items():
            if parameter.default is parameter.empty and key not in given:
                raise InputError(f"'{key}' is missing")
        return kind.of(**{key: read_at(key, kind.fields[key], each, reading) for key, each in given.items()})

    return Codec(write, read)


def options_of(options_class: type[Options]) -> Codec:
    """By their names as parameters. One that this release no longer has is noted, and passed over."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return list(map(plain, value))
        return _write_number(value) if isinstance(value, float) else value

    def read(value: Any, reading: Reading) -> Options:
        given, known = _expect(value, dict, "a mapping"), {spec.name for spec in specs(options_class)}
        reading.notes += [
            f"the option {brief(name)} is retired, and was ignored" for name in given if name not in known
        ]
        return options_class(**{name: each for name, each in given.items() if name in known})

    return Codec(
        lambda options, _: {f.name: plain(getattr(options, f.name)) for f in dataclasses.fields(options)},
        read,
    )


def read_at(key: str | int, codec: Codec, value: Any, reading: Reading) -> Any:
    """An error names the key."""
    try:
        return codec.read(value, reading)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None

"""The Point Cloud Library's PCD format: ascii, binary and binary_compressed."""

import io
import re
import struct
from dataclasses import dataclass

import lzf
import numpy as np

from grasp_planner import spatial
from grasp_planner.documents.text import decode
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.geometry.formats.raw import MAX_UNPACKED_BYTES, RawShape
from grasp_planner.spatial import Array
from grasp_planner.values import as_integer

_MAX_HEADER_BYTES = 2**16
_DATA_LINE = re.compile(rb"^[ \t]*DATA[ \t]+(\w+)[ \t]*(\r?\n|\Z)", re.IGNORECASE | re.MULTILINE)
_KEYS = ("version", "fields", "size", "type", "count", "width", "height", "viewpoint", "points")
_SIZES = {"f": (4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}
_POSITION, _NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")


@dataclass(frozen=True)
class _Field:
    name: str
    dtype: np.dtype
    count: int

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.count


def parse_pcd(data: bytes) -> RawShape:
    if not re.search(rb"(?im)^[ \t]*DATA\s+binary", data[:_MAX_HEADER_BYTES]):
        data = decode(data).encode()
    end = _DATA_LINE.search(data, 0, _MAX_HEADER_BYTES)
    if end is None:
        raise InputError("is not a PCD file: its header has no DATA line")
    header = _parse_header(data[: end.start()].decode("latin-1"))
    fields, count = _fields(header), _point_count(header)
    encoding = end[1].decode().lower()
    readers = {"ascii": _read_ascii, "binary": _read_binary, "binary_compressed": _read_compressed}
    if encoding not in readers:
        raise unknown_name("DATA encoding", encoding, readers)
    columns = readers[encoding](data[end.end() :], fields, count)
    named = {field.name: column for field, column in zip(fields, columns, strict=True)}
    with np.errstate(invalid="ignore"):
        points = np.column_stack([named[name] for name in _POSITION]).astype(float)
        has_normals = set(_NORMAL) <= set(named)
        normals = np.column_stack([named[name] for name in _NORMAL]).astype(float) if has_normals else None
    rows = as_integer(header.get("height", ["1"])[0])
    grid = (rows, count // rows) if rows > 1 else None
    return RawShape(points, normals, grid=grid, X_FS=_viewpoint(header.get("viewpoint", [])))


def _parse_header(text: str) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    for key, *words in filter(None, (line.partition("#")[0].split() for line in text.lower().split("\n"))):
        if key not in _KEYS:
            raise unknown_name("header line", key, _KEYS)
        if key in header:
            raise InputError(f"the header has two {key.upper()} lines")
        header[key] = words
    return header


def _viewpoint(words: list[str]) -> Array | None:
    """A position, and a quaternion with w first. Some writers leave the line empty, or all zeros."""
    try:
        numbers = spatial.as_array(words, (7,), "VIEWPOINT")
        return spatial.pose(numbers[:3], spatial.rotation_from_quaternion(np.roll(numbers[3:], -1)))
    except InputError:
        return None


def _fields(header: dict[str, list[str]]) -> list[_Field]:
    names = header.get("fields", [])
    if any(names.count(name) != 1 for name in _POSITION):
        raise InputError(f"FIELDS must name x, y and z once each, got {brief(names)}")
    header.setdefault("count", ["1"] * len(names))
    for key in ("size", "type", "count"):
        if len(header.get(key, [])) != len(names):
            raise InputError(f"{key.upper()} must have one value for each of the {len(names)} FIELDS")
    fields = []
    for name, size, kind, count in zip(names, header["size"], header["type"], header["count"], strict=True):
        if as_integer(size) not in _SIZES.get(kind, ()):
            raise InputError(f"field {brief(name)} has the unknown TYPE {brief(kind)} of SIZE {brief(size)}")
        if not 1 <= as_integer(count) <= (1 if name in _POSITION + _NORMAL else 2**16):
            raise InputError(f"field {brief(name)} cannot have a COUNT of {brief(count)}")
        fields.append(_Field(name, np.dtype(f"<{kind}{as_integer(size)}"), as_integer(count)))
    return fields


def _point_count(header: dict[str, list[str]]) -> int:
    given = {key: as_integer(" ".join(header[key])) for key in ("width", "height", "points") if key in header}
    grid = given.get("width", given.get("points", 0)) * given.get("height", 1)
    count = given.get("points", grid)
    if not 0 < count <= MAX_POINTS:
        raise InputError(f"POINTS must be from 1 to {MAX_POINTS:,}, got {brief(count)}")
    if count != grid:
        raise InputError(f"POINTS is {count:,}, but WIDTH × HEIGHT is {brief(grid)}")
    return count


def _read_ascii(body: bytes, fields: list[_Field], count: int) -> list[Array]:
    starts = np.cumsum([0] + [field.count for field in fields])
    if not re.search(rb"^\s*[^\s#]", body, re.MULTILINE):
        raise InputError("no points follow the header")
    try:
        table = np.loadtxt(io.StringIO(body.decode("latin-1")), ndmin=2)
    except ValueError as error:
        hint = "; write decimals with a point, and spaces between numbers" if b"," in body else ""
        raise InputError(f"after the header: {str(error).partition(';')[0]}{hint}") from None
    if table.shape != (count, starts[-1]):
        raise InputError(f"the header gives {count}×{starts[-1]} numbers, but {table.shape} follow")
    return [table[:, start] for start in starts[:-1]]


def _read_binary(body: bytes, fields: list[_Field], count: int) -> list[Array]:
    *starts, step = np.cumsum([0] + [field.size for field in fields]).tolist()
    if len(body) < step * count:
        raise InputError(f"is cut short: {len(body):,} bytes of points, not {step * count:,}")
    return [np.ndarray(count, f.dtype, body, start, (step,)) for f, start in zip(fields, starts, strict=True)]


def _read_compressed(body: bytes, fields: list[_Field], count: int) -> list[Array]:
    """Here each field's values lie together."""
    *starts, size = (np.cumsum([0] + [field.size for field in fields]) * count).tolist()
    packed, unpacked = struct.unpack_from("<II", body.ljust(8))
    if len(body) < 8 + packed:
        raise InputError("is cut short within its compressed points")
    if unpacked != size or size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"unpacks to {unpacked:,} bytes; the header gives {size:,}, the limit is {MAX_UNPACKED_BYTES:,}"
        )
    try:
        data = lzf.decompress(body[8 : 8 + packed], size)
    except ValueError:
        data = None
    if data is None or len(data) != size:
        raise InputError("its compressed points are damaged")
    return [np.ndarray(count, f.dtype, data, at, (f.size,)) for f, at in zip(fields, starts, strict=True)]

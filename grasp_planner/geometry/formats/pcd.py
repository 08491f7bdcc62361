"""The Point Cloud Library's PCD format. pypcd4 trusts a header's counts, so they are checked first."""

import io
import re
import struct
from typing import Any

import numpy as np
import pypcd4

from grasp_planner import spatial
from grasp_planner.documents.text import decode
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry.cloud import MAX_POINTS
from grasp_planner.geometry.formats.raw import MAX_UNPACKED_BYTES, RawShape
from grasp_planner.spatial import Array
from grasp_planner.values import as_choice, as_integer

_MAX_HEADER_BYTES = _MAX_COLUMNS = 2**16
_DATA_LINE = re.compile(rb"^[ \t]*DATA[ \t]+\w+[ \t]*(\r?\n|\Z)", re.IGNORECASE | re.MULTILINE)
_KEYS = ("version", "fields", "size", "type", "count", "width", "height", "viewpoint", "points", "data")
_POSITION, _NORMAL = ("x", "y", "z"), ("normal_x", "normal_y", "normal_z")


def parse_pcd(data: bytes) -> RawShape:
    if not re.search(rb"(?im)^[ \t]*DATA\s+binary", data[:_MAX_HEADER_BYTES]):
        data = decode(data).encode()
    end = _DATA_LINE.search(data, 0, _MAX_HEADER_BYTES)
    if end is None:
        raise InputError("is not a PCD file: its header has no DATA line")
    lines = _header_lines(data[: end.end()].decode("latin-1"))
    header = _checked_header(lines)
    read = _read_ascii if header.data == pypcd4.Encoding.ASCII else _read_binary
    table = read(data[end.end() :], header)
    has_normals = set(_NORMAL) <= table.keys()
    with np.errstate(invalid="ignore"):
        points = np.column_stack([table[name] for name in _POSITION]).astype(float)
        normals = np.column_stack([table[name] for name in _NORMAL]).astype(float) if has_normals else None
    grid = (header.height, header.width) if header.height > 1 else None
    return RawShape(points, normals, grid=grid, X_FS=_viewpoint(lines.get("viewpoint", [])))


def _header_lines(text: str) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = {}
    for key, *words in filter(None, (line.partition("#")[0].split() for line in text.lower().split("\n"))):
        if key not in _KEYS:
            raise unknown_name("header line", key, _KEYS)
        if key in lines:
            raise InputError(f"the header has two {key.upper()} lines")
        lines[key] = words
    return lines


def _checked_header(lines: dict[str, list[str]]) -> pypcd4.MetaData:
    names = lines.get("fields", [])
    columns = {"count": ["1"] * len(names)} | lines
    for key in ("size", "type", "count"):
        if len(columns.get(key, [])) != len(names):
            raise InputError(f"{key.upper()} must have one value for each of the {len(names)} FIELDS")
    numbers = {key: as_integer(" ".join(lines[key])) for key in ("width", "height", "points") if key in lines}
    height = numbers.get("height", 1)
    width = numbers.get("width", numbers.get("points", 0))
    points = numbers.get("points", width * height)
    if not 0 < points <= MAX_POINTS:
        raise InputError(f"POINTS must be from 1 to {MAX_POINTS:,}, got {brief(points)}")
    if points != width * height:
        raise InputError(f"POINTS is {points:,}, but WIDTH × HEIGHT is {brief(width * height)}")
    encoding = as_choice(lines["data"][0], ("ascii", "binary", "binary_compressed"), "DATA encoding")
    sizes, counts = ([as_integer(word) for word in columns.get(key, [])] for key in ("size", "count"))
    if sum(counts) > _MAX_COLUMNS:
        raise InputError(f"a point has more than the limit of {_MAX_COLUMNS:,} numbers")
    # The other fields are numbered, since their names may repeat.
    fields = [name if name in _POSITION + _NORMAL else f"f{i}" for i, name in enumerate(names)]
    kinds = [kind.upper() for kind in columns.get("type", [])]
    stated: dict = {"fields": fields, "size": sizes, "type": kinds, "count": counts, "data": encoding}
    try:
        header = pypcd4.MetaData(points=points, width=width, height=height, **stated)
        found = header.build_dtype().names or ()
    except (KeyError, ValueError):
        raise InputError(
            f"a field is repeated, or has no such TYPE, SIZE or COUNT: {brief(stated)}"
        ) from None
    if not set(_POSITION) <= set(found):
        raise InputError(f"FIELDS must name x, y and z, each with a COUNT of 1, got {brief(names)}")
    return header


def _viewpoint(words: list[str]) -> Array | None:
    """A position, and a quaternion with w first. Some writers leave the line empty, or all zeros."""
    try:
        numbers = spatial.as_array(words, (7,), "VIEWPOINT")
        return spatial.pose(numbers[:3], spatial.rotation_from_quaternion(np.roll(numbers[3:], -1)))
    except InputError:
        return None


def _read_ascii(body: bytes, header: pypcd4.MetaData) -> dict[str, Array]:
    """pypcd4 would refuse a tab, or two spaces in a row."""
    if not re.search(rb"^\s*[^\s#]", body, re.MULTILINE):
        raise InputError("no points follow the header")
    try:
        table = np.loadtxt(io.StringIO(body.decode("latin-1")), ndmin=2)
    except ValueError as error:
        hint = "; write decimals with a point, and spaces between numbers" if b"," in body else ""
        raise InputError(f"after the header: {str(error).partition(';')[0]}{hint}") from None
    names = header.build_dtype().names or ()
    if table.shape != (header.points, len(names)):
        raise InputError(f"the header gives {header.points}×{len(names)} numbers, but {table.shape} follow")
    return dict(zip(names, table.T, strict=True))


def _read_binary(body: bytes, header: pypcd4.MetaData) -> dict[str, Array]:
    size = needed = header.points * header.build_dtype().itemsize
    if header.data != pypcd4.Encoding.BINARY:
        packed, unpacked = struct.unpack_from("<II", body.ljust(8))
        needed = 8 + packed
        if unpacked != size or size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"unpacks to {unpacked:,} bytes; the header gives {size:,}, limit {MAX_UNPACKED_BYTES:,}"
            )
    if len(body) < needed:
        raise InputError(f"is cut short: {len(body):,} bytes of points, not {needed:,}")
    try:
        file: Any = io.BufferedReader(io.BytesIO(header.compose_header().encode() + body))
        table = pypcd4.PointCloud.from_fileobj(file).pc_data
    except (ValueError, TypeError, RuntimeError):
        raise InputError("its compressed points are damaged") from None
    return {name: table[name] for name in table.dtype.names or ()}

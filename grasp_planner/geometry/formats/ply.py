"""PLY. Assimp trusts the header's counts, so the body is measured against them first."""

import re
from typing import Any, NamedTuple

import numpy as np

from grasp_planner.documents.text import decode
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.geometry.formats.assimp import NUMBER, bad_line, import_bytes
from grasp_planner.geometry.formats.raw import RawShape

_MAX_HEADER_BYTES = 2**16
_NAMES = ("char", "uchar", "short", "ushort", "int", "uint", "float", "double")
_TYPES = dict(zip(_NAMES, ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), strict=True))
_TYPES |= {np.dtype(code).name: code for code in (*_TYPES.values(), "i8", "u8", "f2")}
_POSITION, _NORMAL, _CORNERS = ("x", "y", "z"), ("nx", "ny", "nz"), ("vertex_indices", "vertex_index")


class _Element(NamedTuple):
    rows: int
    properties: dict[str, list[str]]  # each one's type, after that of its length if it is a list


def parse_ply(data: bytes) -> RawShape:
    binary = re.search(rb"(?im)^format\s+binary_(little|big)_endian", data[:_MAX_HEADER_BYTES])
    if not binary:
        data = decode(data).encode()
    end = re.search(rb"end_header[ \t]*(\r?\n|\Z)", data[:_MAX_HEADER_BYTES])
    if end is None:
        raise InputError("is not a PLY file: it has no end_header line")
    elements = _parse_header(data[: end.start()].decode("latin-1"))
    if binary:
        return _read_binary(data[end.end() :], elements, binary[1].decode().lower())
    return _import(_checked_text(data[end.end() :], elements), elements, "ascii")


def _parse_header(text: str) -> dict[str, _Element]:
    elements: dict[str, _Element] = {}
    properties: dict[str, list[str]] = {}
    for line in text.splitlines():
        match line.split():
            case ["element", name, rows] if re.fullmatch(r"[0-9]{1,9}", rows) and name not in elements:
                elements[name] = _Element(int(rows), properties := {})
            case ["property", "list", length, kind, name] if name not in properties:
                properties[name] = [length, kind]
            case ["property", kind, name] if name not in properties:
                properties[name] = [kind]
            case [first, *_] if "element" in first or "property" in first:  # or a stray byte beside one
                raise InputError(f"the header's line {brief(line)} is wrong or repeated")
    elements = {name: element for name, element in elements.items() if element.rows and element.properties}
    for kind in (kind for each in elements.values() for kinds in each.properties.values() for kind in kinds):
        if kind not in _TYPES:
            raise unknown_name("type of property", kind, _TYPES)
    if "vertex" not in elements or any(len(elements["vertex"].properties.get(x, ())) != 1 for x in _POSITION):
        raise InputError("has no vertices with x, y and z")
    if "face" in elements and not any(len(elements["face"].properties.get(n, ())) == 2 for n in _CORNERS):
        raise InputError("its faces have no list named vertex_indices")
    return elements


def _read_binary(body: bytes, elements: dict[str, _Element], byte_order: Any) -> RawShape:
    """Points and triangles are tables that NumPy maps as they lie. Faces of other sizes go to Assimp."""
    tables, start = {}, 0
    for name, (rows, properties) in elements.items():
        fields: list[tuple] = []
        for key, kinds in properties.items():
            *length, kind = (np.dtype(_TYPES[kind]).newbyteorder(byte_order) for kind in kinds)
            fields += [(f"{key} length", length[0]), (key, kind, 3)] if length else [(key, kind)]
        table = np.frombuffer(
            body, fields, min(rows, (len(body) - start) // np.dtype(fields).itemsize), start
        )
        is_regular = all((table[key] == 3).all() for key, *_ in fields if key.endswith(" length"))
        if not is_regular and rows < len(body):
            return _import(body, elements, f"binary_{byte_order}_endian")
        if len(table) < rows:
            raise InputError(f"is cut short: its header promises {rows:,} of '{name}', and fewer follow")
        tables[name], start = table, start + table.nbytes
    vertices, faces = tables["vertex"], None
    if "face" in tables:
        faces = tables["face"][next(key for key in _CORNERS if key in elements["face"].properties)]
    with np.errstate(invalid="ignore"):
        points = np.column_stack([vertices[key] for key in _POSITION]).astype(float)
        if faces is None and set(_NORMAL) <= set(elements["vertex"].properties):
            return RawShape(points, np.column_stack([vertices[key] for key in _NORMAL]).astype(float))
    return RawShape(points, faces=faces)


def _checked_text(body: bytes, elements: dict[str, _Element]) -> bytes:
    """One row on each line, with all its numbers."""
    lines = list(filter(None, map(bytes.strip, body.replace(b"\t", b" ").splitlines())))
    checked: list[bytes] = []
    start = 0
    for name, (rows, properties) in elements.items():
        # RealSense starts a new line for a vertex's normal, and for its colour.
        span = (
            max(len(properties) // 3, 1) if name == "vertex" and lines and len(lines[0].split()) == 3 else 1
        )
        block, start = lines[start : start + rows * span], start + rows * span
        if len(block) < rows * span:
            raise InputError(f"is cut short: its header promises {rows:,} of '{name}', and fewer follow")
        if span > 1:
            block = list(map(b" ".join, zip(*[iter(block)] * span, strict=True)))
        listed = rb"(?:3(?: +%b){3}|(?!3\b)\d+(?: +%b)*)" % (NUMBER, NUMBER)
        row = b" +".join(NUMBER if len(kinds) == 1 else listed for kinds in properties.values())
        checked.append(b"\n".join([b"", *block]))
        if line := re.search(rb"\n(?!%b(?: +%b)*+(?:\n|\Z)).+" % (row, NUMBER), checked[-1]):
            raise bad_line(line[0], f"the numbers {', '.join(properties)}")
        if len(next(iter(properties.values()))) > 1:
            for polygon in re.findall(rb"\n(?!3 )(.+)", checked[-1]):
                if float(polygon.split()[0]) >= len(polygon.split()):
                    raise bad_line(polygon, "a count and that many vertices")
    return b"".join(checked)[1:] + b"\n"


def _import(body: bytes, elements: dict[str, _Element], encoding: str) -> RawShape:
    header = ["ply", f"format {encoding} 1.0"]
    for name, (rows, properties) in elements.items():
        header.append(f"element {name} {rows}")
        header += [f"property {'list ' * (len(k) > 1)}{' '.join(k)} {key}" for key, k in properties.items()]
    return import_bytes("\n".join([*header, "end_header\n"]).encode() + body, "ply", "face" in elements)

"""STL, OBJ, OFF, COLLADA and 3MF: what must be checked or set right before Assimp reads each."""

import io
import re
import zipfile
import zlib
from dataclasses import replace

import numpy as np

from grasp_planner.documents.text import decode
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry.formats.assimp import NUMBER, bad_line, import_bytes
from grasp_planner.geometry.formats.raw import MAX_UNPACKED_BYTES, RawShape

_STL_HEADER = 84  # bytes
_STL_RECORD = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
_3MF_UNITS = {
    "micron": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 0.01,
    "inch": 0.0254,
    "foot": 0.3048,
    "meter": 1,
}


def parse_stl(data: bytes) -> RawShape:
    # Only its length marks a binary file, since its free-form header may start with "solid" too.
    count = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
    size = _STL_HEADER + _STL_RECORD.itemsize * count
    if count and size <= len(data) < size + _STL_RECORD.itemsize:
        corners = np.frombuffer(data, _STL_RECORD, count, _STL_HEADER)["corners"]
        with np.errstate(invalid="ignore"):
            return RawShape(corners.astype(float).reshape(-1, 3), faces=np.arange(3 * count).reshape(-1, 3))
    text = decode(data).encode().lower()
    if re.search(rb"facet\s+normal|outer\s+loop", text):
        return _parse_text_stl(text)
    if len(data) < _STL_HEADER or (text.lstrip().startswith(b"solid") and b"\0" not in text):
        raise InputError("has no triangles; is it a whole STL file?")
    fault = "is cut short" if len(data) < size else "is too long"
    raise InputError(f"{fault}: it promises {count:,} triangles ({size:,} bytes) and has {len(data):,} bytes")


def _parse_text_stl(text: bytes) -> RawShape:
    facets = re.sub(rb"solid[^\n]*?(?=facet\s+normal|\n|\Z)", b"", text.replace(b"endsolid", b"solid"))
    corners = re.findall(rb"outer\s+loop((?:\s+vertex(?:\s+%b){3}){3})\s+endloop\s+endfacet" % NUMBER, facets)
    if not corners or len(corners) != facets.count(b"outer") or b"facet" in facets.rpartition(b"endfacet")[2]:
        if line := re.search(rb"vertex(?!(?:\s+%b){3}(?:\s|\Z)).*\n" % NUMBER, facets):
            raise bad_line(line[0], "a vertex of three numbers")
        raise InputError("is cut short, or has a facet that is not three vertices")
    start, end = b"facet normal 0 0 0\nouter loop", b"\nendloop\nendfacet\n"
    return import_bytes(b"solid\n" + start + (end + start).join(corners) + end + b"endsolid\n", "stl")


def parse_obj(data: bytes) -> RawShape:
    """Only the vertices and faces are kept: lines, textures and materials say nothing of the solid."""
    text = b"\n" + decode(data).encode().replace(b"\t", b" ").replace(b"\\\n", b" ")
    text = b"\n" + b"\n".join(re.findall(rb"\n *+([vf] [^#\n]*+)", text)) + b"\n"
    text = re.sub(rb"/\S*", b"", text).replace(b" .", b" 0.")  # Assimp skips a vertex written as .5
    if line := re.search(rb"\n(?!(?:v(?: ++%b){3,}+|f(?: ++-?\d{1,9}+){3,}+) *+\n).+" % NUMBER, text):
        raise bad_line(line[0], "a vertex of three numbers, or a face of three or more vertices")
    if b"v" not in text:
        raise InputError("has no vertices; is it a whole OBJ file?")
    if re.search(rb"\nv(?: ++\S++){4}", text):  # a weight or a colour
        text = re.sub(rb"(\nv(?: ++\S++){3}).*", rb"\1", text)
    return import_bytes(text, "obj", has_faces=b"\nf" in text)


def parse_off(data: bytes) -> RawShape:
    text = re.sub(r"#.*", "", decode(data)).encode()
    header = re.match(rb"\s*(?:ST)?C?N?OFF\s*(\d{1,9})\s+(\d{1,9})(?:[ \t]+\d+)?\s*", text)
    if header is None:
        raise InputError(
            "is not a text OFF file: it must start with OFF and the counts of vertices and faces"
        )
    lines = [line.split() for line in text[header.end() :].splitlines() if line.strip()]
    vertices, faces = int(header[1]), int(header[2])
    if len(lines) < vertices + faces:
        raise InputError(f"is cut short: it promises {vertices + faces:,} lines, and {len(lines):,} follow")
    # As OBJ, since Assimp's OFF reader drops a face of over nine corners and forgives a wrong index.
    rows = [b"v " + b" ".join(words[:3]) for words in lines[:vertices]]
    for words in lines[vertices : vertices + faces]:
        corners = words[1 : int(words[0][:9]) + 1] if words[0].isdigit() else []
        if not (corners and b"".join(corners).isdigit() and b"%d" % len(corners) == words[0]):
            raise bad_line(b" ".join(words), "a count and that many vertices")
        rows.append(b"f " + b" ".join(b"%d" % (int(corner[:10]) + 1) for corner in corners))
    return parse_obj(b"\n".join(rows))


def parse_collada(data: bytes) -> RawShape:
    text = re.sub(r"\A\s*<\?xml.*?\?>", "", decode(data)).encode()
    # CAD exports draw the edges too.
    text = re.sub(rb"(?s)<(lines|linestrips)\b[^>]*(?<!/)>.*?</\1>", b"", text)
    for count in re.findall(rb"""\s(?:count|stride|offset)\s*=\s*["']([^"']*)""", text):
        if not re.fullmatch(rb"\s*\d{1,9}\s*", count) or int(count) > len(text):  # Assimp would reserve it
            raise bad_line(count, "a count that fits in the file")
    if commas := re.search(rb"<float_array[^>]*>([^<,]*+,\d[^<]*)", text):
        raise bad_line(commas[1][:80], "numbers")
    if indices := re.search(rb"<(?:p|vcount)\b[^>]*+>[\d\s]*+([^<]+)", text):  # Assimp would never return
        raise bad_line(indices[1][:80], "whole numbers")
    return import_bytes(text, "dae")


def parse_3mf(data: bytes) -> RawShape:
    """Assimp leaves the model's unit unread."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MiB")
            models = [archive.read(name) for name in archive.namelist() if name.lower().endswith(".model")]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"is not a readable 3MF file: {error}") from None
    if len(models) != 1:  # Assimp would leave out the parts that lie in the others
        raise InputError(f"holds {len(models)} model files, and only one can be read; export it as STL")
    stated = re.search(rb"""<model\b[^>]*\sunit\s*=\s*["'](\w*)""", models[0])
    unit = stated[1].decode() if stated else "millimeter"
    if unit not in _3MF_UNITS:
        raise unknown_name("unit", unit, _3MF_UNITS)
    return replace(import_bytes(data, "3mf"), unit=_3MF_UNITS[unit])

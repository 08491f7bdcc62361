"""Assimp, which reads most formats and splits concave faces rightly.

It reads past a garbled number or a missing line without a word, so each text format is checked first.
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import assimp_py
import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.geometry.formats.raw import RawShape
from grasp_planner.spatial import Array

NUMBER = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf))"


def import_bytes(data: bytes, kind: str, has_faces: bool = True) -> RawShape:
    with tempfile.NamedTemporaryFile(suffix=f".{kind}") as file:
        file.write(data)
        file.flush()
        return import_file(Path(file.name), has_faces)


def import_file(path: Path, has_faces: bool = True) -> RawShape:
    """All the parts as one, each where its node puts it."""
    kind = path.suffix[1:].upper()
    steps = assimp_py.Process_ValidateDataStructure | assimp_py.Process_Triangulate
    try:
        scene = assimp_py.import_file(str(path), steps if has_faces else 0)
    except (RuntimeError, OSError, UnicodeError) as error:
        cause = str(error).rpartition("': ")[2].replace(str(path), "it")
        raise InputError(f"is not a readable {kind} file: {cause:.200}") from None
    except ValueError:
        raise InputError("has lines or points among its faces; export the faces alone") from None
    X_FR, unit = np.array(scene.root_node.transformation), 1.0
    if kind == "DAE":  # Assimp's root holds the unit, and a turn to y-up that ROS does not make
        X_FR, unit = np.eye(4), float(f"{np.linalg.norm(X_FR[:3, 0]):.7g}")
    parts = [(scene.meshes[index], X_FP) for index, X_FP in _parts(scene.root_node, X_FR)]
    if not parts or not all(mesh.num_vertices for mesh, _ in parts):
        raise InputError("has no vertices")
    with np.errstate(all="ignore"):
        points = np.vstack([spatial.transform_points(X_FP, _rows(mesh.vertices)) for mesh, X_FP in parts])
        if not has_faces:
            normals = parts[0][0].normals
            return RawShape(points, _rows(normals) if normals else None)
    starts = np.cumsum([0] + [mesh.num_vertices for mesh, _ in parts[:-1]])
    faces = [_rows(mesh.indices, np.intp) + start for (mesh, _), start in zip(parts, starts, strict=True)]
    return RawShape(points, faces=np.vstack(faces), unit=unit)


def bad_line(line: bytes, expected: str) -> InputError:
    text = brief(line.strip().decode(errors="replace"))
    if re.search(rb"\d,\d", line):
        return InputError(f"{text} has a decimal comma; write decimals with a point")
    return InputError(f"expected {expected}, got {text}")


def _parts(node: Any, X_FN: Array) -> Iterator[tuple[int, Array]]:
    pending = [(node, X_FN)]
    for node, X_FN in pending:
        yield from ((index, X_FN) for index in node.mesh_indices)
        pending += [(child, X_FN @ child.transformation) for child in node.children]


def _rows(numbers: memoryview | None, kind: type = float) -> Any:
    return np.array(numbers or [], kind).reshape(-1, 3)

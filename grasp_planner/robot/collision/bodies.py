"""A URDF's collision elements, ready for distance queries."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry.files import read_raw_shape
from grasp_planner.geometry.mesh import Mesh
from grasp_planner.geometry.proximity.pieces import (
    BOX,
    CAPSULE,
    CYLINDER,
    Geometry,
    from_triangles,
    primitive,
)
from grasp_planner.robot.urdf.text import resolve_mesh
from grasp_planner.robot.urdf.tree import read_numbers, read_origin
from grasp_planner.spatial import Array


class Mounted(NamedTuple):
    """A shape S, carried by the model's joint J."""

    name: str
    geometry: Geometry
    joint: int
    X_JS: Array


def read_collision(collision: Element, package_dirs: Sequence[str | Path]) -> tuple[Geometry, Array]:
    """The shape of one `<collision>` element, and its pose in the link."""
    shape = collision.find("geometry/*")
    if shape is None:
        raise InputError("a <collision> has no shape that URDF defines")

    def sizes(key: str, count: int = 1) -> Array:
        numbers = spatial.as_array(read_numbers(shape.get(key, "")), (count,), f"<{shape.tag}> {key}")
        if numbers.min() < 0:
            raise InputError(f"<{shape.tag}> {key} must not be negative")
        return numbers

    if shape.tag == "box":
        geometry = primitive(BOX, sizes("size", 3) / 2)
    elif shape.tag == "sphere":
        geometry = primitive(CAPSULE, sizes("radius").repeat(3))
    elif shape.tag == "cylinder":
        geometry = primitive(CYLINDER, np.r_[sizes("radius").repeat(2), sizes("length") / 2])
    elif shape.tag == "capsule":
        geometry = primitive(CAPSULE, sizes("radius") + np.r_[0, 0, sizes("length") / 2])
    elif shape.tag == "mesh":
        path = resolve_mesh(shape.get("filename", ""), package_dirs)
        if path is None:
            raise InputError(f"{shape.get('filename')} was not found; set package_dirs")
        scale = spatial.as_array(read_numbers(shape.get("scale", "1 1 1")), (3,), "<mesh> scale")
        geometry = _read_mesh(path, path.stat().st_mtime, tuple(scale))
    else:
        raise InputError(f"<{shape.tag}> is not a shape that URDF defines")
    return geometry, read_origin(collision)


@functools.lru_cache(maxsize=256)
def _read_mesh(path: Path, _modified: float, scale: tuple[float, ...]) -> Geometry:
    mesh = read_raw_shape(path, any_format=True)
    if mesh.faces is None:
        raise InputError(f"{path} has no faces")
    return from_triangles(*Mesh(mesh.points * scale, mesh.faces).as_given)

"""A URDF's collision elements, ready for distance queries."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Cylinder, Mesh, Sphere, Surface
from grasp_planner.geometry.files import read_raw_shape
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
    shape = _shape_element(collision)
    sizes = functools.partial(_sizes, shape)
    if shape.tag == "box":
        geometry = primitive(BOX, sizes("size", 3) / 2)
    elif shape.tag == "sphere":
        geometry = primitive(CAPSULE, sizes("radius").repeat(3))
    elif shape.tag == "cylinder":
        geometry = primitive(CYLINDER, np.r_[sizes("radius").repeat(2), sizes("length") / 2])
    elif shape.tag == "capsule":
        geometry = primitive(CAPSULE, sizes("radius") + np.r_[0, 0, sizes("length") / 2])
    elif shape.tag == "mesh":
        geometry = _mesh_geometry(_mesh(shape, package_dirs))
    else:
        raise InputError(f"<{shape.tag}> is not a shape that URDF defines")
    return geometry, read_origin(collision)


def read_surface(collision: Element, package_dirs: Sequence[str | Path]) -> tuple[Surface, Array]:
    """The same, to be drawn. A capsule becomes the cylinder round it."""
    shape, X_LS = _shape_element(collision), read_origin(collision)
    if shape.tag == "mesh":
        return _mesh(shape, package_dirs), X_LS
    if shape.tag == "box":
        return Box(_sizes(shape, "size", 3)), X_LS
    (radius,) = _sizes(shape, "radius")
    if shape.tag == "sphere":
        return Sphere(radius), X_LS
    return Cylinder(radius, _sizes(shape, "length")[0] + 2 * radius * (shape.tag == "capsule")), X_LS


def _shape_element(collision: Element) -> Element:
    if (shape := collision.find("geometry/*")) is None:
        raise InputError("a <collision> has no shape that URDF defines")
    return shape


def _sizes(shape: Element, key: str, count: int = 1) -> Array:
    numbers = spatial.as_array(read_numbers(shape.get(key, "")), (count,), f"<{shape.tag}> {key}")
    if numbers.min() < 0:
        raise InputError(f"<{shape.tag}> {key} must not be negative")
    return numbers


def _mesh(shape: Element, package_dirs: Sequence[str | Path]) -> Mesh:
    path = resolve_mesh(shape.get("filename", ""), package_dirs)
    if path is None:
        raise InputError(f"{shape.get('filename')} was not found; set package_dirs")
    scale = spatial.as_array(read_numbers(shape.get("scale", "1 1 1")), (3,), "<mesh> scale")
    return _read_mesh(path, path.stat().st_mtime, tuple(scale))


@functools.lru_cache(maxsize=256)
def _read_mesh(path: Path, _modified: float, scale: tuple[float, ...]) -> Mesh:
    mesh = read_raw_shape(path, any_format=True)
    if mesh.faces is None:
        raise InputError(f"{path} has no faces")
    return Mesh(mesh.points * scale, mesh.faces)


@functools.lru_cache(maxsize=256)
def _mesh_geometry(mesh: Mesh) -> Geometry:
    return from_triangles(*mesh.as_given)


def box_lattice(half: Array, spacing: float) -> Array:
    """Points on the surface of a box with those half sides, at most `spacing` apart."""
    lines = [np.linspace(-side, side, int(2 * side / spacing) + 2) for side in half]
    points = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, 3)
    return points[(np.abs(points) == half).any(axis=1)]

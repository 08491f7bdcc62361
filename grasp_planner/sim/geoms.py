"""Shapes and URDF geometry as MuJoCo geoms."""

import functools
import xml.etree.ElementTree as ET
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import trimesh

from grasp_planner import spatial
from grasp_planner.errors import InputError, brief
from grasp_planner.geometry import Box, Cylinder, Mesh, PointCloud, Sphere, Surface
from grasp_planner.geometry.convexity import hull_if_convex
from grasp_planner.geometry.surface import hull_vertices
from grasp_planner.robot.urdf.text import resolve_mesh
from grasp_planner.sim.decomposition import convex_parts, covering_parts, shell_parts
from grasp_planner.spatial import Array

_TYPE = mujoco.mjtGeom
_SHELL_SPACING = 0.004  # m
_AROUND = np.array([[-_SHELL_SPACING], [_SHELL_SPACING]])
_CREASE = np.radians(35)  # a sharper edge is drawn sharp


def placed(X: Array) -> dict[str, Array]:
    """A pose as MuJoCo's `pos` and `quat`."""
    return {"pos": X[:3, 3], "quat": np.roll(spatial.quaternion_from_rotation(X[:3, :3]), 1)}


def pose_from(pos: Array, quat: Array) -> Array:
    R = np.empty(9)
    mujoco.mju_quat2Mat(R, quat)
    return spatial.pose(pos, R.reshape(3, 3))


def add_shape(spec: mujoco.MjSpec, body: Any, shape: Surface, X_BS: Array, exact: bool) -> list[Any]:
    """Add geoms for `shape`. A mesh goes in as convex parts to collide with, or else `exact`, to look at."""
    if isinstance(shape, Box):
        return [body.add_geom(type=_TYPE.mjGEOM_BOX, size=shape.size / 2, **placed(X_BS))]
    if isinstance(shape, Sphere):
        return [body.add_geom(type=_TYPE.mjGEOM_SPHERE, size=[shape.radius, 0, 0], **placed(X_BS))]
    if isinstance(shape, Cylinder):
        size = [shape.radius, shape.length / 2, 0]
        return [body.add_geom(type=_TYPE.mjGEOM_CYLINDER, size=size, **placed(X_BS))]
    if isinstance(shape, Mesh) and exact:
        return [_add_mesh(spec, body, spatial.transform_points(X_BS, shape.vertices), shape.faces)]
    parts = convex_parts(shape) if isinstance(shape, Mesh) else [shape.hull_points()]
    return [_add_mesh(spec, body, spatial.transform_points(X_BS, part)) for part in parts]


def add_fixture(spec: mujoco.MjSpec, body: Any, shape: Surface, X_BS: Array, exact: bool) -> list[Any]:
    """As `add_shape`, but a cloud or a mesh with an opening is a shell, and not a solid."""
    if isinstance(shape, Mesh) and not shape.is_closed:
        vertices, faces = shape.as_given
        if exact:
            return [_add_mesh(spec, body, spatial.transform_points(X_BS, vertices), faces)]
        points = np.vstack(
            [vertices[np.unique(faces)], shape.obstacle_points(_SHELL_SPACING, shape.bounds + _AROUND)]
        )
    elif isinstance(shape, PointCloud):
        points = shape.points
    else:
        return add_shape(spec, body, shape, X_BS, exact)
    return [_add_mesh(spec, body, spatial.transform_points(X_BS, part)) for part in shell_parts(points)]


def add_link_geometry(spec: mujoco.MjSpec, body: Any, element: ET.Element, is_tool: bool) -> list[Any]:
    """Add geoms for a URDF `<collision>` or `<visual>`. A collision mesh goes in as convex parts."""
    origin, color = element.find("origin"), element.find("material/color")
    X_BS = spatial.pose(_numbers(origin, "xyz"), spatial.rotation_from_rpy(_numbers(origin, "rpy")))
    geoms = []
    for form in element.findall("geometry/*"):
        if form.tag != "mesh":
            geoms += add_shape(spec, body, _primitive(form), X_BS, exact=True)
            continue
        path, scale = resolve_mesh(uri := form.get("filename", "")), _numbers(form, "scale", "1 1 1")
        if path is None:
            raise InputError(f"the robot's mesh {brief(uri)} cannot be found")
        if element.tag == "collision":
            geoms += [
                _add_mesh(spec, body, spatial.transform_points(X_BS, part))
                for part in _solid_parts(path, tuple(scale), is_tool)
            ]
            continue
        for part, rgba in _colored_parts(path):
            geoms.append(
                _add_mesh(spec, body, spatial.transform_points(X_BS, part.vertices * scale), part.faces)
            )
            geoms[-1].rgba = rgba
    for geom in geoms if color is not None else []:
        geom.rgba = _numbers(color, "rgba", "0.6 0.6 0.6 1")
    return geoms


def _primitive(form: ET.Element) -> Surface:
    if form.tag == "box":
        return Box(_numbers(form, "size"))
    radius = _numbers(form, "radius", "0")[0]
    return Sphere(radius) if form.tag == "sphere" else Cylinder(radius, _numbers(form, "length", "0")[0])


def _numbers(element: ET.Element | None, key: str, default: str = "0 0 0") -> Array:
    text = default if element is None else element.get(key, default)
    return spatial.as_array(text.split(), (len(default.split()),), f"the URDF's '{key}'")


def _add_mesh(spec: mujoco.MjSpec, body: Any, vertices: Array, faces: Any = None) -> Any:
    mesh = spec.add_mesh(name=f"mesh{len(spec.meshes)}", uservert=vertices.ravel().tolist())
    mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL  # unused, but the others refuse thin meshes
    if faces is not None:
        mesh.userface = faces.ravel().tolist()
    return body.add_geom(type=_TYPE.mjGEOM_MESH, meshname=mesh.name)


def _load(path: Path, skip_materials: bool) -> Any:
    try:
        scene = trimesh.load_scene(path, skip_materials=skip_materials, allow_remote=False)
        return scene.convert_units("meters") if scene.units not in (None, "meters") else scene
    except Exception as error:  # trimesh raises whatever its parsers trip over
        raise InputError(f"the robot's mesh {path} cannot be read: {brief(error)}") from None


@functools.cache
def _solid_parts(path: Path, scale: tuple[float, ...], is_tool: bool) -> list[Array]:
    mesh = _load(path, skip_materials=True).to_mesh()
    vertices, faces = np.array(mesh.vertices) * scale, np.array(mesh.faces)
    if hull_if_convex(vertices, faces):
        return [hull_vertices(vertices)]
    return (convex_parts if is_tool else covering_parts)(Mesh(vertices, faces))


@functools.cache
def _colored_parts(path: Path) -> list[tuple[Any, Array]]:
    parts = []
    for part in _load(path, skip_materials=False).dump():
        if (
            isinstance(part, trimesh.Trimesh)
            and np.linalg.matrix_rank(part.vertices - part.vertices[0], 1e-5) == 3
        ):
            look: Any = getattr(part.visual, "material", part.visual)
            rgb = look.main_color[:3] / 255
            plain = trimesh.Trimesh(part.vertices, part.faces)
            parts.append(
                (trimesh.graph.smooth_shade(plain, _CREASE, facet_minarea=None), np.append(rgb, 1.0))
            )
    return parts

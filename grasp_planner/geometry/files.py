"""Shapes from files: meshes, clouds, and the shape keys of a YAML document."""

from pathlib import Path

from grasp_planner.documents import Entry, read_bytes
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry.cloud import PointCloud
from grasp_planner.geometry.formats import assimp, meshes
from grasp_planner.geometry.formats.ply import parse_ply
from grasp_planner.geometry.formats.raw import RawShape
from grasp_planner.geometry.mesh import Mesh
from grasp_planner.geometry.primitives import Box, Cylinder, Sphere
from grasp_planner.geometry.surface import Surface
from grasp_planner.values import as_choice

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SHAPE_KEYS = ("box", "sphere", "cylinder", "mesh", "units")

MAX_FILE_BYTES = 2**28
MAX_OBJECT_SIZE = 2.5  # m


def _parse_pcd(data: bytes) -> RawShape:
    from grasp_planner.geometry.formats.pcd import parse_pcd  # pypcd4 takes 0.1 s to import

    return parse_pcd(data)


_PARSERS = {
    "stl": meshes.parse_stl,
    "obj": meshes.parse_obj,
    "ply": parse_ply,
    "pcd": _parse_pcd,
    "off": meshes.parse_off,
    "dae": meshes.parse_collada,
    "3mf": meshes.parse_3mf,
}
_FORMATS = (*_PARSERS, "glb", "gltf")


def load_surface(path: str | Path, units: str = "m") -> Mesh | PointCloud:
    """A mesh from STL, OBJ, PLY, OFF, glTF, GLB, DAE or 3MF, or a cloud from PCD or a file with no faces.

    DAE and 3MF state their unit; any `units` but "m" replaces it. A bad file raises `InputError`.
    """
    raw = read_raw_shape(path, units)
    try:
        return raw.surface()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_raw_shape(path: str | Path, units: str = "m", any_format: bool = False) -> RawShape:
    """What `load_surface` builds on, in metres. With `any_format`, Assimp tries the other file types."""
    units = as_choice(units, UNITS, "unit")
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in _FORMATS and not any_format:
        raise InputError(f"{path}: {unknown_name('file type', kind, _FORMATS)}")
    data = read_bytes(path, MAX_FILE_BYTES)
    try:
        raw = _PARSERS[kind](data) if kind in _PARSERS else assimp.import_file(Path(path).expanduser())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return raw.in_metres(None if units == "m" else UNITS[units])


def check_object_size(surface: Surface) -> None:
    """Refuse an object so large that its file cannot be in metres."""
    size = float(surface.extents.max())
    if size > MAX_OBJECT_SIZE:
        raise InputError(
            f"the object is {size:.4g} m long, so it looks like millimetres{' or centimetres' * (size < 50)}"
            ", not metres. Pass --units mm, cm or in (`units` in a scene file or to load_surface)"
        )


def read_shape(fields: dict[str, Entry]) -> Surface:
    """The shape in a mapping's `SHAPE_KEYS`, which is one of

    `box: [x, y, z]`, `sphere: {radius: r}`, `cylinder: {radius: r, length: l}` and `mesh: FILE`.
    """
    kinds = [key for key in SHAPE_KEYS[:-1] if key in fields]
    if len(kinds) != 1:
        problem = f"give exactly one of box, sphere, cylinder and mesh, got {', '.join(kinds) or 'none'}"
        raise next(iter(fields.values())).error(problem) if fields else InputError(problem)
    kind, entry = kinds[0], fields[kinds[0]]
    units = fields["units"].choice(UNITS, "unit") if "units" in fields else "m"
    scale = UNITS[units]
    with entry.blamed():
        if kind == "mesh":
            return load_surface(entry.path(), units)
        if kind == "box":
            return Box(_only_value(entry, "size").vector(3, above=0) * scale)
        if kind == "sphere":
            return Sphere(_only_value(entry, "radius").number(above=0) * scale)
        sizes = entry.mapping(required=("radius", "length"))
        return Cylinder(sizes["radius"].number(above=0) * scale, sizes["length"].number(above=0) * scale)


def _only_value(entry: Entry, key: str) -> Entry:
    """`sphere: 0.03` is short for `sphere: {radius: 0.03}`."""
    return entry.mapping(required=[key])[key] if isinstance(entry.raw, dict) else entry

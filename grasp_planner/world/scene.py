"""What stands around the arm. Every pose is in the arm's base frame, W, whose z is up."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from grasp_planner import spatial, values
from grasp_planner.documents import POSE_KEYS, Entry, read_pose
from grasp_planner.documents.shipped import locate, read_fields, read_name
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import SHAPE_KEYS, Box, Obstacle, Surface, check_object_size, read_shape
from grasp_planner.spatial import Array
from grasp_planner.world.camera import Camera, cameras_around, read_camera
from grasp_planner.world.moveit_scene import read_moveit_scene
from grasp_planner.world.nest import Nest

Color = tuple[float, ...]  # red, green and blue, from 0 to 1

GREY = (0.6, 0.6, 0.6)
RED = (0.8, 0.12, 0.1)
HAND = "hand"  # in `Scene.frictions`, the whole gripper
_MAX_ITEMS = 500
_MAX_DISTANCE = 100.0  # m from the arm
_RIB_WIDTH = 0.03  # m
_RANGES = {"mass": (1e-4, 1e3), "friction": (0.0, 10.0)}


@dataclass(frozen=True, eq=False)
class Bin:
    name: str
    size: Array  # inside: length, width and wall height
    X_WB: Array  # the centre of the floor's top face
    wall: float = 0.01  # the thickness of the walls and the floor
    heaped: bool = False  # objects with no pose are dropped into it, one on another
    friction: float = 0.35  # of smooth plastic: the most that an object has on it
    taper: float = 0.0  # m by which each wall's top is further out than its foot
    ribs: float = 0.0  # m by which upright ribs stand in front of the walls

    def obstacles(self) -> list[Obstacle]:
        (x, y, z), wall = self.size, self.wall
        boxes = {
            "floor": ((x + 2 * wall, y + 2 * wall, wall), (0, 0, -wall / 2)),
            "wall+x": ((wall, y + 2 * wall, z), ((x + wall) / 2, 0, z / 2)),
            "wall-x": ((wall, y + 2 * wall, z), (-(x + wall) / 2, 0, z / 2)),
            "wall+y": ((x, wall, z), (0, (y + wall) / 2, z / 2)),
            "wall-y": ((x, wall, z), (0, -(y + wall) / 2, z / 2)),
        }
        parts = {name: (np.array(size), spatial.pose(center)) for name, (size, center) in boxes.items()}
        for side, name in enumerate(list(parts)[1:]) if self.taper or self.ribs else ():
            parts |= self._shaped(name, *parts[name], side)
        return [
            Obstacle(f"{self.name}/{name}", Box(size), self.X_WB @ X) for name, (size, X) in parts.items()
        ]

    def _shaped(self, name: str, size: Array, X_BP: Array, side: int) -> dict[str, tuple[Array, Array]]:
        """A wall that leans out about its foot, and its ribs."""
        out, along = np.eye(3)[side // 2] * (-1) ** side, np.eye(3)[1 - side // 2]
        lean, foot = np.arctan2(self.taper, size[2]), X_BP[:3, 3] * [1, 1, 0]
        X_BP = spatial.pose(foot, spatial.rotation_from_rotvec(lean * np.cross([0, 0, 1], out)))
        size = size * [1, 1, 1 / np.cos(lean)] + 2 * self.taper * along
        parts = {name: (size, X_BP := X_BP @ spatial.pose([0, 0, size[2] / 2]))}
        rib = self.ribs * np.abs(out) + _RIB_WIDTH * along + [0, 0, size[2]]
        for row, share in enumerate((-0.25, 0.25) if self.ribs else ()):
            middle = share * (self.size @ along) * along - (self.wall + self.ribs) / 2 * out
            parts[f"{name}_rib{row}"] = rib, X_BP @ spatial.pose(middle)
        return parts

    def holds(self, points: Array) -> bool:
        """Whether points in W reach below the rim, and none hangs out past the walls."""
        local = spatial.transform_points(spatial.invert(self.X_WB), points)
        is_within = (np.abs(local[:, :2]) <= self.size[:2] / 2 + self.wall + self.taper).all()
        return bool(is_within and -self.wall < local[:, 2].min() < self.size[2] - 0.001)


@dataclass(frozen=True, eq=False)
class SceneObject:
    """A free body of uniform density. Its friction holds but against a bin and in `Scene.frictions`."""

    name: str
    shape: Surface
    mass: float
    friction: float = 0.6
    color: Color = RED
    X_WO: Array | None = None  # None: at rest in the first bin, where the seed puts it
    X_WO_placed: Array | None = None  # None: in the middle of the second bin, the same way up
    insert: bool = False  # its place is an opening, to be found by touch
    no_depth: bool = False  # as of glass: a camera gets none from it

    def __post_init__(self) -> None:
        for key, (low, high) in _RANGES.items():
            try:
                values.check_range(values.as_number(getattr(self, key)), low, high)
            except InputError as error:
                raise InputError(f"the {key} of '{self.name}': {error}") from None


@dataclass(frozen=True, eq=False)
class Scene:
    fixtures: tuple[Obstacle, ...] = ()  # what stands still, other than the bins
    bins: tuple[Bin, ...] = ()
    objects: tuple[SceneObject, ...] = ()
    cameras: tuple[Camera, ...] = ()
    colors: dict[str, Color] = dataclasses.field(default_factory=dict)  # of fixtures and bins, by name
    # Of pairs of objects, fixtures, bins and the `HAND`, by name, in place of an object's own.
    frictions: dict[tuple[str, str], float] = dataclasses.field(default_factory=dict)

    @property
    def obstacles(self) -> list[Obstacle]:
        """The fixtures, and the floor and walls of every bin."""
        return [*self.fixtures, *(part for bin_ in self.bins for part in bin_.obstacles())]

    def bin(self, name: str) -> Bin:
        known = {bin_.name: bin_ for bin_ in self.bins}
        if name not in known:
            raise unknown_name("bin", name, known)
        return known[name]

    def color_of(self, obstacle: Obstacle) -> Color:
        return self.colors.get(obstacle.name) or self.colors.get(obstacle.name.rpartition("/")[0], GREY)

    def with_objects(self, *objects: SceneObject) -> "Scene":
        """The same surroundings with other objects in them."""
        return dataclasses.replace(self, objects=objects)


def load_scene(name_or_path: str | Path = "two_bins") -> Scene:
    """A shipped scene such as `two_bins`, a YAML file like theirs, or one of MoveIt's `.scene` files."""
    if (path := locate("scene", name_or_path)).suffix.lower() == ".scene":
        return Scene(tuple(read_moveit_scene(path)))
    fields = read_fields(path, (), ("obstacles", "bins", "objects", "nests", "cameras", "frictions"))
    colors: dict[str, Color] = {}

    def named_items(key: str, required: tuple[str, ...], optional: tuple[str, ...]) -> list[dict[str, Entry]]:
        entries = fields[key].items(_MAX_ITEMS) if key in fields else []
        items = [entry.mapping(("name", *required), ("color", *POSE_KEYS, *optional)) for entry in entries]
        for item in items:
            if (name := read_name(item["name"])) in colors:
                raise item["name"].error(f"the name '{name}' is used twice")
            colors[name] = (
                _read_color(item["color"]) if "color" in item else RED if key == "objects" else GREY
            )
        return items

    fixtures = tuple(
        Obstacle(item["name"].text(), read_shape(item), _read_nearby_pose(item))
        for item in named_items("obstacles", (), SHAPE_KEYS)
    )
    for item in named_items("nests", ("opening", "depth"), ("wall",)):
        fixtures += tuple(_read_nest(item).obstacles())
    bins = tuple(
        _read_bin(item)
        for item in named_items("bins", ("size",), ("wall", "heaped", "friction", "taper", "ribs"))
    )
    objects = tuple(
        _read_object(item, colors[item["name"].text()], has_bin=bool(bins))
        for item in named_items("objects", ("mass",), ("friction", "place", "no_depth", *SHAPE_KEYS))
    )
    cameras = cameras_around(bins[0].X_WB[:3, 3]) if bins else ()
    if "cameras" in fields:
        cameras = tuple(read_camera(entry) for entry in fields["cameras"].items(_MAX_ITEMS))
    entries = fields["frictions"].items(_MAX_ITEMS) if "frictions" in fields else []
    frictions = dict(_read_friction(entry, [*colors, HAND]) for entry in entries)
    return Scene(fixtures, bins, objects, cameras, colors, frictions)


def _read_friction(entry: Entry, known: list[str]) -> tuple[tuple[str, str], float]:
    fields = entry.mapping(("between", "friction"), ())
    names = [read_name(name) for name in fields["between"].items(_MAX_ITEMS)]
    if len(names) != 2:
        raise fields["between"].error(f"expected two names, got {len(names)}")
    if unknown := [name for name in names if name not in known]:
        raise fields["between"].error(str(unknown_name("surface", unknown[0], known)))
    return (names[0], names[1]), fields["friction"].number(*_RANGES["friction"])


def _read_bin(fields: dict[str, Entry]) -> Bin:
    wall = fields["wall"].number(0.001, 1) if "wall" in fields else Bin.wall
    with fields["size"].blamed():
        size = Box(fields["size"].vector(3, above=0)).size
        values.check_range(size.max(), high=_MAX_DISTANCE)
    friction = fields["friction"].number(*_RANGES["friction"]) if "friction" in fields else Bin.friction
    is_heaped = "heaped" in fields and fields["heaped"].flag()
    taper, ribs = (fields[key].number(0, size.min()) if key in fields else 0.0 for key in ("taper", "ribs"))
    return Bin(fields["name"].text(), size, _read_nearby_pose(fields), wall, is_heaped, friction, taper, ribs)


def _read_nest(fields: dict[str, Entry]) -> Nest:
    entry, wall = fields["opening"], fields["wall"].number(0.001, 1) if "wall" in fields else Nest.wall
    opening = [each.number(0.001, 1) for each in (entry.items(2) if isinstance(entry.raw, list) else [entry])]
    with entry.blamed():
        depth = fields["depth"].number(0.001, 1)
        return Nest(fields["name"].text(), np.array(opening), depth, _read_nearby_pose(fields), wall)


def _read_object(fields: dict[str, Entry], color: Color, has_bin: bool) -> SceneObject:
    if "position" not in fields and (not has_bin or any(key in fields for key in POSE_KEYS)):
        raise fields["name"].error(
            "'position' is missing. With no pose at all, an object rests in the first bin"
        )
    shape = read_shape(fields)
    with fields["name"].blamed():
        check_object_size(shape)
    numbers = {key: fields[key].number(*_RANGES[key]) for key in _RANGES if key in fields}
    X_WO = _read_nearby_pose(fields) if "position" in fields else None
    item = SceneObject(fields["name"].text(), shape, color=color, X_WO=X_WO, **numbers)  # type: ignore[arg-type]
    item = dataclasses.replace(item, no_depth="no_depth" in fields and fields["no_depth"].flag())
    if "place" not in fields:
        return item
    place = fields["place"].mapping(("position",), (*POSE_KEYS, "insert"))
    insert = "insert" in place and place["insert"].flag()
    return dataclasses.replace(item, X_WO_placed=_read_nearby_pose(place), insert=insert)


def _read_nearby_pose(fields: dict[str, Entry]) -> Array:
    X = read_pose(fields)
    if np.abs(X[:3, 3]).max() > _MAX_DISTANCE:
        raise fields["position"].error(
            f"must be within {_MAX_DISTANCE:g} m of the arm; is it in millimetres?"
        )
    return X


def _read_color(entry: Entry) -> Color:
    color = entry.vector(3)
    if color.min() < 0 or color.max() > 1:
        raise entry.error("expected red, green and blue, each from 0 to 1")
    return tuple(color.tolist())

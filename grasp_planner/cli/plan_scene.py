"""What `plan` makes of its file: one camera's view, a tabletop merged from all round, or one object."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Mesh, Obstacle, PointCloud, Surface, split_tabletop
from grasp_planner.geometry.files import read_raw_shape
from grasp_planner.geometry.formats.raw import RawShape
from grasp_planner.geometry.tabletop import Tabletop, detect_tabletop
from grasp_planner.perception import Heap, HeapOptions, View, leveled, perceive, pixels_at, pixels_in
from grasp_planner.perception.depth_files import DEPTH_SUFFIXES, read_camera_info, read_depth, read_image
from grasp_planner.perception.lens import Lens, unproject
from grasp_planner.perception.scene_split import one_object
from grasp_planner.perception.view import NotOneViewError
from grasp_planner.spatial import Array

if TYPE_CHECKING:
    from grasp_planner.cli.plan_options import Subject


@dataclass(frozen=True)
class Setting:
    """F is the file's frame, and W a world whose z is up."""

    subject: Heap | Surface
    """A heap is in W, and a surface in F."""
    X_WF: Array = field(default_factory=spatial.pose)
    obstacles: list[Obstacle] = field(default_factory=list)
    is_tabletop: bool = False
    notes: list[str] = field(default_factory=list)


def read_setting(path: str, subject: "Subject", options: HeapOptions) -> Setting:
    is_image = Path(path).suffix.lower() in DEPTH_SUFFIXES
    raw, view = _read_frame(path, subject) if is_image else (read_raw_shape(path, subject.units), None)
    try:
        whole = raw.surface()
        setting = _as_view(raw, whole, view, subject, options) or _as_given(whole, subject)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if isinstance(whole, PointCloud) and whole.blanks and not is_image:
        setting.notes.append(f"ignored {whole.blanks:,} points at the origin, which have no depth")
    return setting


def _read_frame(path: str, subject: "Subject") -> tuple[RawShape, View]:
    if bool(subject.intrinsics) == bool(subject.camera_info):
        raise InputError(f"{path}: a depth image needs either --intrinsics FX FY CX CY or --camera-info FILE")
    if subject.intrinsics:
        fx, fy, cx, cy = subject.intrinsics
        lens = Lens(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]))
    else:
        lens = read_camera_info(subject.camera_info)
        lens = Lens(lens.K) if subject.rectified else lens
    depth = read_depth(path, subject.depth_scale)
    color = read_image(subject.color) if subject.color else None
    empty = read_depth(subject.empty, subject.depth_scale) if subject.empty else None
    try:
        view = View.from_depth(depth, **lens._asdict(), color=color)
        view = view if empty is None else view.compared_with(View.from_depth(empty, **lens._asdict()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return RawShape(unproject(depth, *lens).reshape(-1, 3), grid=depth.shape), view


def _as_view(
    raw: RawShape, whole: Surface, view: View | None, subject: "Subject", options: HeapOptions
) -> Setting | None:
    """None unless one camera saw it. With no viewpoint stated, the origin is only a guess."""
    stated = (
        np.array(subject.viewpoint) if subject.viewpoint else None if raw.X_FS is None else raw.X_FS[:3, 3]
    )
    must_be_view = bool(view or subject.viewpoint or subject.box or subject.mask)
    is_sheet = isinstance(whole, Mesh) and not whole.is_closed
    if not must_be_view and (subject.on_table or not (is_sheet or isinstance(whole, PointCloud))):
        return None
    cloud = PointCloud(raw.points, viewpoint=stated)
    try:
        view = view or View.from_cloud(cloud)
    except InputError as error:
        if must_be_view or not (is_sheet or isinstance(error, NotOneViewError)):
            raise InputError(f"{error}. Check --viewpoint and --units") from None
        return None
    is_guess = not must_be_view and (stated is None or not stated.any())
    level = None if subject.tabletop is False else leveled(view)
    X_WF = spatial.pose() if level is None else level.X_WC @ spatial.invert(view.X_WC)
    view = level or view
    if subject.box or subject.mask:
        heap = _chosen(raw, view, X_WF, subject, options)
    elif level or (subject.any_object and not is_sheet):
        heap = perceive(view, options)
        if is_guess and not heap.objects and (is_sheet or detect_tabletop(cloud)):
            return None  # the origin is beneath a merged table, or the sheet is an object with a flat side
    elif (is_sheet and is_guess) or (subject.tabletop and is_guess):
        return None
    else:
        heap = one_object(view)
    notes = ["the mesh is one camera's depth frame, so its vertices were read as a view"] * is_sheet
    return Setting(heap, X_WF, _table(heap, subject), level is not None, notes)


def _chosen(raw: RawShape, view: View, X_WF: Array, subject: "Subject", options: HeapOptions) -> Heap:
    if subject.box:
        low, high = np.sort(np.reshape(subject.box, (2, 3)), axis=0)
        box = Obstacle("box", Box(high - low), X_WF @ spatial.pose((low + high) / 2))
        if subject.any_object:
            return perceive(view, options, region=box)
        return perceive(view, options, target=pixels_in(view, box))
    is_marked = np.atleast_3d(read_image(subject.mask)).any(axis=2)
    if is_marked.shape != raw.grid:
        raise InputError(f"--mask has {is_marked.shape} rows and columns, and the cloud {raw.grid}")
    is_marked = is_marked.ravel() & raw.points.any(axis=1)
    points = raw.points[is_marked & np.isfinite(raw.points).all(axis=1)]
    return perceive(view, options, target=pixels_at(view, spatial.transform_points(X_WF, points)))


def _as_given(whole: Surface, subject: "Subject") -> Setting:
    scene: Tabletop | None = None
    if isinstance(whole, PointCloud) and subject.tabletop is not False:
        scene = split_tabletop(whole) if subject.tabletop else detect_tabletop(whole)
    elif subject.tabletop:
        raise InputError("--tabletop needs a point cloud; for a mesh that rests on a table, pass --on-table")
    if scene is None:
        return Setting(whole, obstacles=_table(whole, subject))
    X_WF = spatial.pose(rotation=scene.table.X_WO[:3, :3].T)
    if subject.any_object:
        return Setting(Heap.of_tabletop(scene, X_WF), X_WF, is_tabletop=True)
    surface, obstacles = scene.single_out(subject.object_index, X_WF)
    return Setting(surface, X_WF, obstacles, True, [choice_note(subject.object_index, len(scene.objects))])


def choice_note(index: int, count: int) -> str:
    return (
        f"found a table, and chose object {index} of the {count} on it; "
        "see --any-object, --object-index and --no-tabletop"
    )


def body_of(surface: Surface) -> Surface:
    return surface.without_strays() if isinstance(surface, PointCloud) else surface


def _table(thing: Heap | Surface, subject: "Subject") -> list[Obstacle]:
    if not subject.on_table or (isinstance(thing, Heap) and (thing.support or not thing.objects)):
        return []
    low, high = body_of(PointCloud(thing.objects[0].seen.points) if isinstance(thing, Heap) else thing).bounds
    return [Obstacle("table", Box([10, 10, 1]), spatial.pose([*(low + high)[:2] / 2, low[2] - 0.5]))]

"""Grasps and the world as RViz markers. Each array first deletes the last one's, so none goes stale."""

import itertools
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from grasp_planner.geometry import Box, Cylinder, Mesh, PointCloud, Sphere, Surface
from grasp_planner.grasping import GraspPlan
from grasp_planner.mechanics import Contact
from grasp_planner.plots import sketch
from grasp_planner.robot import RobotPreset
from grasp_planner.robot.hands import Hand
from grasp_planner.ros.convert.standard import point_message, pose_message, vector_message
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, World

_MOST_GRASPS, _MOST_POINTS, _MOST_FACES = 20, 2000, 1000  # drawn; each point is a Python object
_LINE_WIDTH = 0.0008  # m
_STATE_COLORS = {BodyState.FIXED: "object", BodyState.FREE: "place", BodyState.HELD: "contacts"}
_STATE_COLORS[BodyState.ATTACHED] = _STATE_COLORS[BodyState.HELD]
_SOLIDS = {Box: Marker.CUBE, Sphere: Marker.SPHERE, Cylinder: Marker.CYLINDER}


def contact_markers(
    header: Header, X_WO: Array, grasps: Sequence[tuple[Sequence[Contact], Array]]
) -> MarkerArray:
    """From each grasp's contacts and their wrenches: the best in detail, and the others' contacts."""
    drawing = Drawing(header, X_WO)
    if grasps:
        drawing.contacts(*grasps[0])
    others = [contact.position for contacts, _ in grasps[1:_MOST_GRASPS] for contact in contacts]
    drawing.add("other grasps", Marker.SPHERE_LIST, 0.003, np.array(others))
    return drawing.array


def plan_markers(
    header: Header, X_WO: Array, surface: Surface, plan: GraspPlan, gripper: Hand
) -> MarkerArray:
    """The object, the best grasp in detail with the gripper, and the other grasps as forks."""
    drawing = Drawing(header, X_WO)
    drawing.shape("object", surface)
    if plan.grasps:
        best, *others = plan.grasps[:_MOST_GRASPS]
        drawing.contacts(best.contacts, best.contact_wrenches)
        drawing.lines("gripper", sketch.gripper_lines(gripper, best.X_OG, best.closed_posture))
        drawing.lines(
            "other grasps", np.array([sketch.fork_lines(gripper, g.X_OG, g.closed_posture) for g in others])
        )
    return drawing.array


class WorldMarkers:
    """Each body, under its name. A held one rides on the flange, if the robot is known."""

    def __init__(self, robot: RobotPreset | None) -> None:
        self._robot, self._ids = robot, itertools.count(1)
        self._known: dict[tuple[Body, str], Marker] = {}

    def array(self, world: World, frame: str) -> MarkerArray:
        keys = [(body, frame) for body in world.bodies if self._robot or not body.is_held]
        self._known = {key: self._known.get(key) or self._marker(*key) for key in keys}
        return MarkerArray(
            markers=[Marker(header=Header(frame_id=frame), action=Marker.DELETEALL), *self._known.values()]
        )

    def _marker(self, body: Body, frame: str) -> Marker:
        marker, X_FO = shape_marker(body.shape), body.X_WO
        if body.is_held and self._robot:
            frame, X_FO = self._robot.flange_frame, self._robot.X_FG @ X_FO
        marker.ns = body.name
        marker.id = next(self._ids) % 2**31
        marker.color = _color(_STATE_COLORS[body.state], 0.7)
        marker.header.frame_id = body.link or frame
        marker.pose = pose_message(X_FO)
        marker.frame_locked = body.is_carried
        return marker


def shape_marker(shape: Surface, most_faces: float = _MOST_FACES) -> Marker:
    """Its type, scale and points. A cloud, or a mesh of more faces, is drawn as some of its points."""
    if type(shape) in _SOLIDS:
        return Marker(type=_SOLIDS[type(shape)], scale=vector_message(shape.extents))
    if isinstance(shape, Mesh) and len(shape.as_given[1]) <= most_faces:
        kind, size, points = Marker.TRIANGLE_LIST, 1.0, shape.as_given[0][shape.as_given[1].ravel()]
    else:
        points = (
            shape.points
            if isinstance(shape, PointCloud)
            else shape.as_given[0]
            if isinstance(shape, Mesh)
            else shape.hull_points()
        )
        kind, size, points = Marker.POINTS, 0.003, points[:: len(points) // _MOST_POINTS + 1]
    return Marker(
        type=kind, scale=vector_message(np.full(3, size)), points=[point_message(p) for p in points]
    )


def _color(name: str, alpha: float) -> ColorRGBA:
    r, g, b = (byte / 255 for byte in bytes.fromhex(sketch.COLORS[name][1:]))
    return ColorRGBA(r=r, g=g, b=b, a=alpha)


class Drawing:
    def __init__(self, header: Header, X_WO: Array) -> None:
        self.array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])
        self._header, self._pose = header, pose_message(X_WO)

    def move_to(self, X_WO: Array) -> None:
        self._pose = pose_message(X_WO)

    def shape(self, name: str, shape: Surface) -> None:
        self._append(name, shape_marker(shape), alpha=0.5)

    def contacts(self, contacts: Sequence[Contact], wrenches: Array) -> None:
        self.add("contacts", Marker.SPHERE_LIST, 0.005, np.array([contact.position for contact in contacts]))
        for name, segments in sketch.contact_lines(contacts, wrenches).items():
            self.lines(name, segments)

    def lines(self, name: str, segments: Array) -> None:
        self.add(name, Marker.LINE_LIST, _LINE_WIDTH * (2 if name == "forces" else 1), segments)

    def add(self, name: str, kind: int, size: float, points: Array) -> None:
        if points.size:  # RViz shows an empty list as an error
            is_line = kind in (Marker.LINE_LIST, Marker.LINE_STRIP)
            scale = Vector3(x=size) if is_line else vector_message(np.full(3, size))
            self._append(
                name, Marker(type=kind, scale=scale, points=[point_message(p) for p in points.reshape(-1, 3)])
            )

    def _append(self, name: str, marker: Marker, alpha: float = 1.0) -> None:
        marker.header, marker.pose, marker.color = self._header, self._pose, _color(name, alpha)
        marker.ns, marker.id = name, len(self.array.markers)
        self.array.markers.append(marker)

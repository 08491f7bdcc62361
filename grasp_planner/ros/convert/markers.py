"""Grasps as RViz markers. Every array starts by deleting the last one's, so that none goes stale."""

from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from grasp_planner.geometry import Box, Cylinder, Sphere, Surface
from grasp_planner.grasping import GraspPlan
from grasp_planner.mechanics import Contact
from grasp_planner.plots import sketch
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.ros.convert.standard import point_message, pose_message, vector_message
from grasp_planner.spatial import Array

_MOST_GRASPS, _MOST_POINTS = 20, 2000  # drawn; each point is a Python object
_LINE_WIDTH = 0.0008  # m
_SOLIDS = {Box: Marker.CUBE, Sphere: Marker.SPHERE, Cylinder: Marker.CYLINDER}


def contact_markers(
    header: Header, X_WO: Array, grasps: Sequence[tuple[Sequence[Contact], Array]]
) -> MarkerArray:
    """From each grasp's contacts and their wrenches: the best in detail, and the others' contacts."""
    drawing = _Drawing(header, X_WO)
    if grasps:
        drawing.contacts(*grasps[0])
    others = [contact.position for contacts, _ in grasps[1:_MOST_GRASPS] for contact in contacts]
    drawing.add("other grasps", Marker.SPHERE_LIST, 0.003, np.array(others))
    return drawing.array


def plan_markers(
    header: Header, X_WO: Array, surface: Surface, plan: GraspPlan, gripper: Gripper
) -> MarkerArray:
    """The object, the best grasp in detail with the gripper, and the other grasps as forks."""
    drawing = _Drawing(header, X_WO)
    if type(surface) in _SOLIDS:
        drawing.add("object", _SOLIDS[type(surface)], surface.extents, alpha=0.5)
    else:
        points = surface.sample(max(surface.extents.max(), 1e-6) / 50).points
        drawing.add("object", Marker.POINTS, 0.002, points[:: len(points) // _MOST_POINTS + 1])
    if plan.grasps:
        best, *others = plan.grasps[:_MOST_GRASPS]
        drawing.contacts(best.contacts, best.contact_wrenches)
        drawing.lines("gripper", sketch.gripper_lines(gripper, best.X_OG, best.width))
        drawing.lines("other grasps", np.array([sketch.fork_lines(gripper, g.X_OG, g.width) for g in others]))
    return drawing.array


class _Drawing:
    def __init__(self, header: Header, X_WO: Array) -> None:
        self.array = MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])
        self._header, self._pose = header, pose_message(X_WO)

    def contacts(self, contacts: Sequence[Contact], wrenches: Array) -> None:
        self.add("contacts", Marker.SPHERE_LIST, 0.005, np.array([contact.position for contact in contacts]))
        for name, segments in sketch.contact_lines(contacts, wrenches).items():
            self.lines(name, segments)

    def lines(self, name: str, segments: Array) -> None:
        self.add(name, Marker.LINE_LIST, _LINE_WIDTH * (2 if name == "forces" else 1), segments)

    def add(
        self, name: str, kind: int, size: float | Array, points: Array | None = None, alpha: float = 1.0
    ) -> None:
        if points is not None and not points.size:
            return  # RViz shows an empty list as an error
        r, g, b = (byte / 255 for byte in bytes.fromhex(sketch.COLORS[name][1:]))
        scale = Vector3(x=size) if kind == Marker.LINE_LIST else vector_message(np.broadcast_to(size, 3))
        self.array.markers.append(
            Marker(
                header=self._header,
                ns=name,
                id=len(self.array.markers),
                type=kind,
                pose=self._pose,
                scale=scale,
                color=ColorRGBA(r=r, g=g, b=b, a=alpha),
                points=[] if points is None else [point_message(p) for p in points.reshape(-1, 3)],
            )
        )

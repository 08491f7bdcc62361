"""Plans an insertion: where to meet the rim, how tilted, and what the grasp can bear on the way in.

The object comes in tilted and aimed short, so that its leading point dips into the opening wherever that is
within a few millimetres. `execution/inserting.py` does the rest by touch.
"""

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry.footprint import bounding_rectangle
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.motion.kinematics.line import straight_path
from grasp_planner.motion.touch.contact import ContactPolicy
from grasp_planner.pick_place.goal import Straight
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.plan import Insertion
from grasp_planner.pick_place.routes.keyframes import UP, moved
from grasp_planner.pick_place.routes.route import Manner, Route, Stage
from grasp_planner.spatial import Array
from grasp_planner.world import Body

_TILT = np.radians(15)
_TIP = 0.003  # m of the object's end, whose outline enters the opening
_AIM_SHORT = 0.006  # m from each wall: more than the error of the pose
_ROUND = 0.87  # of its bounding rectangle: an outline that fills less has no corners. A circle fills 0.79.
_OVER_RIM = 0.003  # m from which it feels for the rim
_WALL = 0.004  # m from the seated object, within which a known body is a wall of the opening
_SEARCHED = 0.02  # m round the way in, where the search may meet the rim
_LONGEST = 0.2  # m of an opening
_USUAL_SPEED = 0.005  # m/s, over the whole of an insertion
_MAX_FORCE = 80.0  # N


def seated(route: Route, stage: Stage, X_WG: Array, approach: Straight) -> Route:
    """To the rim, and then by touch to `X_WG`. `stage` carries the object."""
    if route.fault:
        return route
    context, held = stage.context, stage.held
    assert held is not None
    axis = -UP if approach.direction is None else approach.direction
    insertion, X_WG_entry = _entry(stage, held, X_WG, axis)
    route = route.straight(stage, "place", X_WG_entry, Straight())
    if route.fault or isinstance(path := straight_path(context.arm, route.q, X_WG), str):
        return route if route.fault else route.failing(Fault("insert", str(path), route.site))
    contact = ContactPolicy(
        max_force=context.max_force or _MAX_FORCE, may_touch=stage.touched_at(path.points, _SEARCHED)
    )
    return route.along(stage, "insert", path, Straight(), Manner(_USUAL_SPEED, contact, insertion))


def _entry(stage: Stage, held: Body, X_WG: Array, axis: Array) -> tuple[Insertion, Array]:
    """With the pose of the hand from which it feels for the rim."""
    points = spatial.transform_points(X_WG @ held.X_WO, held.shape.hull_points())
    end = (points @ axis).max()
    tip = points[points @ axis > end - _TIP]
    tip = tip + np.outer(end - tip @ axis, axis)
    lead, p_WL, p_WT, short = _lead(tip, axis, X_WG[:3, :3])
    R_WF = np.column_stack([lead, np.cross(axis, lead), axis])
    depth = _known_depth(stage, held, X_WG, axis)
    reach = depth or _protrusion(stage, held, X_WG, axis, end)
    short = min(short, 0.45 * np.ptp(tip @ lead))
    tilt = spatial.rotation_from_rotvec(-_TILT * R_WF[:, 1])
    aim = p_WL - short * lead - (reach + _OVER_RIM) * axis
    p_GL, p_GT = spatial.transform_points(spatial.invert(X_WG), np.array([p_WL, p_WT]))
    insertion = Insertion(R_WF, p_GL, p_GT, X_WG, depth, _bearable(held, p_GT, X_WG[:3, :3].T @ R_WF))
    return insertion, spatial.pose(aim, tilt) @ spatial.pose(-p_WL) @ X_WG


def _lead(tip: Array, axis: Array, R_WG: Array) -> tuple[Array, Array, Array, float]:
    """The direction of the leading point, that point, the tip's middle, and how far short of the wall to aim.

    Along the closing axis a push cannot turn the object in the pads. An outline with corners leads with one.
    """
    closing = next(v for v in (R_WG[:, 1], R_WG[:, 0]) if abs(v @ axis) < 0.8)
    x = spatial.as_unit(closing - (closing @ axis) * axis, 3, "the closing axis")
    plane = np.column_stack([x, np.cross(axis, x)])
    box = bounding_rectangle(tip @ plane)
    middle = plane @ box.center + axis * (tip[0] @ axis)
    if box.fill < _ROUND:
        return x, middle + x * ((tip - middle) @ x).max(), middle, _AIM_SHORT
    diagonals = box.axes @ np.array([[1, 1, -1, -1], [1, -1, 1, -1]]) / np.sqrt(2)
    lead = plane @ diagonals[:, diagonals[0].argmax()]
    return lead, tip[(tip @ lead).argmax()], middle, np.sqrt(2) * _AIM_SHORT


def _known_depth(stage: Stage, held: Body, X_WG: Array, axis: Array) -> float | None:
    """How far the object must be drawn out to clear the known walls, in m. None if none is known."""
    probe, drawn = Probe(held.shape, stage.context.obstacles), 0.0
    while drawn < _LONGEST and probe.obstacles:
        gap = probe.distances(moved(X_WG @ held.X_WO, -drawn * axis), _WALL).min()
        if gap >= _WALL:
            break
        drawn += max(min(_WALL - gap, _WALL), 5e-4)
    return drawn - _WALL if drawn > 2 * _WALL else None


def _protrusion(stage: Stage, held: Body, X_WG: Array, axis: Array, end: float) -> float:
    """How far the object's `end` reaches past the hand, in m. No opening can be deeper."""
    boxes = stage.context.hand.rigid_boxes(held.holding.closed_posture)
    along = X_WG[:3, :3].T @ axis
    hand = (boxes * along).max(axis=1).sum(axis=1).max() + X_WG[:3, 3] @ axis
    return float(np.clip(end - hand, _TIP, _LONGEST))


def _bearable(held: Body, p_GT: Array, R_GF: Array) -> Array:
    hold, X_OG = held.holding, spatial.invert(held.X_WO)
    p_OT, forces = spatial.transform_points(X_OG, p_GT), (X_OG[:3, :3] @ R_GF).T * [[1], [1], [-1]]
    either_way = [[[*force, 0, 0, 0], [*-force, 0, 0, 0]] for force in forces[:2]]
    needs = [hold.required_force(loads, p_OT) for loads in (*either_way, [[*forces[2], 0, 0, 0]])]
    return hold.grip_force / np.maximum(needs, 1e-3)

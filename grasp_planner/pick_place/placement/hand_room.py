"""How far a hand may follow an object down, when a camera could only guess where that object ends."""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry import Box, PointCloud
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.placement.release import landing_of
from grasp_planner.pick_place.routes.keyframes import UP, moved
from grasp_planner.pick_place.routes.route import GRAZE, Stage
from grasp_planner.robot import CollisionModel
from grasp_planner.spatial import Array
from grasp_planner.world import Body, World

LEAST_ROOM = 0.005  # m that a spot should leave the hand, for the object's touch to be felt
_STEP = 0.001  # m between looks
_SAME_FLOOR = 0.015  # m by which a floor that a camera saw may lie over the known one
_POINT = Box([0.001] * 3)


class HandRoom(NamedTuple):
    depth: float  # m
    ends_at_floor: bool = False
    """The fingertips are then just above what lies beneath them, so the object has nowhere to fall."""


def hand_room(context: Context, held: Body, X_WG: Array, most: float) -> HandRoom:
    """Straight down from that pose, up to `most` m. Only bodies whose shapes are known stop the hand.

    Without this, a hand that landed on a rim would be taken for the object's touch.
    """
    context = context.hiding([body for body in context.obstacles if isinstance(body.shape, PointCloud)])
    collision = Stage.carrying(context, held).collision
    if (depth := _free_depth(collision, X_WG, most)) is None:
        return HandRoom(most)
    if (below := landing_of(context, _POINT, X_WG)) is None:
        return HandRoom(depth)
    floor = collision.in_world(World([below.obstacle]))
    return HandRoom(depth, _free_depth(floor, moved(X_WG, -depth * UP), _SAME_FLOOR) is not None)


def _free_depth(collision: CollisionModel, X_WG: Array, most: float) -> float | None:
    """None if the hand meets nothing."""
    depths = np.arange(0.0, most, _STEP)
    return next(
        (float(d) for d in depths if collision.tool_collision(moved(X_WG, -(d + _STEP) * UP), GRAZE)), None
    )

"""What opening the hand does to the world."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.geometry import PointCloud, Surface
from grasp_planner.geometry.proximity.probe import Landing, Probe
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.plan import Release
from grasp_planner.pick_place.routes.keyframes import UP, moved
from grasp_planner.spatial import Array
from grasp_planner.world import Body
from grasp_planner.world.edit import HAND, PLACED, Edit, Key
from grasp_planner.world.placed import placed_body

UNSEEN_FOOT = 0.025  # m by which the bottom of a seen object may be higher or lower than it seems
_OVERLAP = 0.003  # m by which two shapes must overlap to be in one another's place


def placed_in_the_way(context: Context, shape: Surface, X_WO: Array) -> list[Body]:
    """The objects that were placed without a name, and that a shape at that pose would overlap."""
    placed = [body for body in context.obstacles if body.owner == PLACED]
    distances = Probe(shape, placed).distances(X_WO, 0.0) if placed else ()
    return [body for body, distance in zip(placed, distances, strict=True) if distance < -_OVERLAP]


def landing_of(context: Context, shape: Surface, X_WO: Array) -> Landing | None:
    """What is known to be beneath a shape at that pose, and how far."""
    return Probe(shape, context.obstacles).fall(X_WO)


def is_drop(context: Context, landing: Landing | None) -> bool:
    return landing is not None and landing.height > context.options.max_drop


def drop_error(what: str, landing: Landing) -> InputError:
    return InputError(
        f"{what} is {landing.height * 1000:.0f} mm above {landing.obstacle.name}; lower it, or set allow_drop"
    )


def release_of(
    context: Context, held: Body, X_WO: Array, gone: Sequence[Body] = (), may_be_clamped: bool = False
) -> Release:
    """The object stays in the world where it lands, and the bodies that are `gone` leave it.

    One that `may_be_clamped` over a drop could be at either end of it, so the world gets both.
    """
    landing = landing_of(context.hiding(gone), held.shape, X_WO)
    poses = [moved(X_WO, -landing.height * UP) if landing else X_WO]
    if may_be_clamped and is_drop(context, landing):
        poses.insert(0, X_WO)
    left = [placed_body(context.world.without(*gone), held, poses[0])]
    if poses[1:]:
        unnamed = dataclasses.replace(held, hold=dataclasses.replace(held.holding, stays=False))
        left.append(placed_body(context.world.adding(*left), unnamed, poses[1]))
    effect = Edit(clear=frozenset([HAND]), remove=tuple(map(Key.of, gone)), add=tuple(left))
    return Release(X_WO, held.holding.open_posture, landing, effect)


def with_underside(context: Context, shape: Surface, X_WO: Array) -> Surface:
    """A cloud that seems to hover a little, down to what it lies on. No camera sees under a round thing."""
    landing = landing_of(context, shape, X_WO) if isinstance(shape, PointCloud) else None
    if not (isinstance(shape, PointCloud) and landing and _OVERLAP < landing.height < UNSEEN_FOOT):
        return shape
    heights = shape.points @ X_WO[2, :3]
    lowest = shape.points[heights < heights.min() + _OVERLAP]
    return PointCloud(np.vstack([shape.points, lowest - (landing.height - _OVERLAP / 3) * X_WO[2, :3]]))

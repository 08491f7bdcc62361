"""Follows the body of the world that a pick is for."""

import dataclasses

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Surface
from grasp_planner.pick_place.goal import AnyGoal, Pick
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.world import Body, World
from grasp_planner.world.placed import coincide

_SAME_BOUNDS = 0.001  # m


class TargetBody:
    """The world knows best where a body of its own is.

    A goal may show that body in a frame of its own, as a thing from a camera does. Its centre of mass, its
    grasps and its place are in that frame, so it keeps the frame, and only moves as the body does.
    """

    def __init__(self, goal: AnyGoal, world: World) -> None:
        body = _body_of(goal, world)
        has_own_frame = body and isinstance(goal, Pick) and not _is_same(body.shape, goal.shape)
        self._at_first = body if has_own_frame else None

    def as_it_lies(self, goal: AnyGoal, world: World) -> AnyGoal:
        """Raises `Stop` if the name has passed to another object."""
        if not isinstance(goal, Pick) or (body := _body_of(goal, world)) is None:
            return goal
        if self._at_first is None or _is_same(body.shape, goal.shape):
            return dataclasses.replace(goal, shape=body.shape, X_WO=body.X_WO)
        X_BO = spatial.invert(self._at_first.X_WO) @ goal.X_WO
        if not (_is_same(body.shape, self._at_first.shape) or coincide(body.shape, goal.shape, X_BO)):
            raise Stop(Outcome.NO_MOTION, f"{body.name} is no longer where the goal shows it; look again")
        return dataclasses.replace(goal, X_WO=body.X_WO @ X_BO)


def _body_of(goal: AnyGoal, world: World) -> Body | None:
    name = goal.body if isinstance(goal, Pick) else ""
    return next((body for body in world.obstacles if name and body.name == name), None)


def _is_same(first: Surface, second: Surface) -> bool:
    return np.allclose(first.bounds, second.bounds, rtol=0, atol=_SAME_BOUNDS)

"""Postures in which a camera sees the arm, for its calibration."""

from collections.abc import Iterator

import numpy as np

from grasp_planner import spatial
from grasp_planner.motion import IKOptions, solve_ik
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.robot import CollisionModel
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.camera import look_at

_TRIES, _QUICK = 600, IKOptions(restarts=0)
_LOWEST, _CLEAR, _FROM_CAMERA = 0.2, 0.03, 0.3  # m: the tool above the base; the arm from bodies; the camera
_MOST_TRAVEL = 2.2  # rad of any joint from home


def postures_for(
    planner: PickPlanner, world: World, X_MC: Array, is_on_wrist: bool, seed: int = 0
) -> Iterator[Array]:
    """Joint positions that are clear of the world. M is the flange if it `is_on_wrist`, and else the base."""
    rng, robot = np.random.default_rng(seed), planner.robot
    collision = planner.collision.in_world(world, planner.gripper.posture(planner.gripper.max_opening))
    X_WH = planner.arm.tool_pose(robot.home)
    for _ in range(_TRIES):
        X_WG = _looking_back(X_WH, X_MC, rng) @ robot.X_FG if is_on_wrist else _in_view(X_WH, X_MC, rng)
        is_near_camera = not is_on_wrist and np.linalg.norm((X_WG - X_MC)[:3, 3]) < _FROM_CAMERA
        if X_WG[2, 3] < _LOWEST or is_near_camera:
            continue
        found = solve_ik(planner.arm, X_WG, rng, start=robot.home, options=_QUICK)
        if (
            found.solved
            and np.abs(found.q - robot.home).max() < _MOST_TRAVEL
            and _is_clear(collision, found.q)
        ):
            yield found.q


def _is_clear(collision: CollisionModel, q: Array) -> bool:
    return not collision.first_collision(
        q[None], np.where(collision.limits_from(q, 1e-4, 0.0) > 0, _CLEAR, 0.005)
    )


def _in_view(X_WH: Array, X_WC: Array, rng: np.random.Generator) -> Array:
    """The tool somewhere before a fixed camera, and tipped a little from how it is at home."""
    p_W = spatial.transform_points(X_WC, rng.uniform(0.3, 1.5) * np.r_[rng.uniform(-0.35, 0.35, 2), 1])
    return spatial.pose(p_W, spatial.rotation_from_rotvec(rng.uniform(-0.8, 0.8, 3)) @ X_WH[:3, :3])


def _looking_back(X_WH: Array, X_FC: Array, rng: np.random.Generator) -> Array:
    """The flange's pose, at which its camera looks at the arm's foot."""
    bearing = np.arctan2(X_WH[1, 3], X_WH[0, 3]) + rng.uniform(-1.2, 1.2)
    reach, height, aim = rng.uniform([0.3, 0.3, 0.05], [0.55, 0.6, 0.2])
    X_WC = look_at(
        [reach * np.cos(bearing), reach * np.sin(bearing), height], [*rng.uniform(-0.07, 0.07, 2), aim]
    )
    roll = spatial.rotation_from_rpy([0, 0, rng.uniform(-np.pi, np.pi)])
    return X_WC @ spatial.pose(rotation=roll) @ spatial.invert(X_FC)

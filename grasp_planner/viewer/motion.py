"""What a timeline is made of: moments of a simulated run, of a plan, or of a refusal."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.pick_place import Attempt, Follow, Grip, Pick, PickPlanner, Plan
from grasp_planner.pick_place.explanation import gaps_along
from grasp_planner.pick_place.routes.grip_force import moving_wrench
from grasp_planner.spatial import Array

MAX_FRAMES = 600
_PERIOD = 0.04  # s
_GRIPPING = 0.4  # s that a plan's page gives to closing or opening, which the plan does not time
_MOST_COLLISIONS = 12
_DEEP_ENOUGH = 0.003  # m


class Moment(NamedTuple):
    time: float  # s
    caption: str
    q: Array
    fingers: Mapping[str, float]  # the positions of the hand's joints
    poses: Mapping[str, Array]  # of what moves, by name
    required_force: float = np.nan  # N
    available_force: float = np.nan
    marked: tuple[str, ...] = ()  # the names of what collides
    grip: Grip | None = None  # by which an object is held
    wrench: Array | None = None  # that the arm feels at the tool, in W's axes


def planned_moments(planner: PickPlanner, attempt: Attempt, plan: Plan) -> Iterator[Moment]:
    """The object's pose has the name ""."""
    arm, state = planner.arm, attempt.state
    time, q, held = 0.0, state.q(arm.joint_names), state.world.held
    poses = {"": attempt.goal.X_WO} if isinstance(attempt.goal, Pick) else {}
    grip = None
    for step in plan.steps:
        if not isinstance(step, Follow):
            grip, time = step if isinstance(step, Grip) else None, time + _GRIPPING
            held = grip.held if grip else None
            fingers = planner.gripper.posture(step.posture)
            yield Moment(time, step.phase, q, fingers, poses, grip=grip)
            continue
        motion, duration = ToolMotion(arm, step.trajectory), step.trajectory.duration
        for at in np.linspace(0, duration, 2 + int(duration / max(_PERIOD, plan.duration / MAX_FRAMES))):
            part = step.part_at(at)
            q, forces = step.trajectory.positions(at), (np.nan, np.nan)
            if held:
                poses = {"": arm.tool_pose(q) @ held.X_WO}
            if held and (hold := held.hold) and hold.contacts:
                load = moving_wrench(held, motion, at)[None]
                forces = hold.required_force(load), hold.grip_force
            yield Moment(time + at, part.phase, q, part.margins.fingers, poses, *forces, grip=grip)
        time += duration


def refused_moments(planner: PickPlanner, attempt: Attempt) -> Iterator[Moment]:
    """Where the arm stood, and then a posture for each pair that collided, the commonest first."""
    arm, state = planner.arm, attempt.state
    held, start = state.world.held, state.q(arm.joint_names)
    lying = {"": attempt.goal.X_WO} if isinstance(attempt.goal, Pick) else {}
    poses = {"": arm.tool_pose(start) @ held.X_WO} if held else lying
    yield Moment(0.0, "where the arm stood", start, state.positions, poses)
    for fault, count in attempt.collisions[:_MOST_COLLISIONS]:
        assert fault.clash is not None
        postures, gaps = gaps_along(fault.clash)
        q = postures[np.maximum(gaps, -_DEEP_ENOUGH).argmin()]  # where they first overlap, or are nearest
        carried = fault.clash.collision.world.held
        poses = {"": arm.tool_pose(q) @ carried.X_WO} if carried else lying
        caption = f"{fault} ({count} of the motions tried)"
        yield Moment(0.0, caption, q, fault.clash.fingers, poses, marked=fault.clash.pair)

"""What a timeline is made of: moments of a simulated run, of a plan, or of a refusal."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from grasp_planner.mechanics import required_force
from grasp_planner.motion import solve_ik
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.pick_place import Attempt, Follow, Grip, Pick, PickPlanner, Plan
from grasp_planner.pick_place.outcome import Clash
from grasp_planner.pick_place.routes.grip_force import moving_wrench
from grasp_planner.spatial import Array

MAX_FRAMES = 600
_PERIOD = 0.04  # s
_GRIPPING = 0.4  # s that a plan's page gives to closing or opening, which the plan does not time
_MOST_COLLISIONS = 12
_LOOKS = 80  # along a path, for the posture to show
_NEAR, _DEEP_ENOUGH = 0.1, 0.003  # m


class Moment(NamedTuple):
    time: float  # s
    caption: str
    q: Array
    fingers: Mapping[str, float]  # the positions of the hand's joints
    poses: Mapping[str, Array]  # of what moves, by name
    required_force: float = np.nan  # N
    available_force: float = np.nan
    marked: tuple[str, ...] = ()  # the names of what collides


def planned_moments(planner: PickPlanner, attempt: Attempt, plan: Plan) -> Iterator[Moment]:
    """The object's pose has the name ""."""
    arm, state = planner.arm, attempt.state
    time, q, held = 0.0, state.q(arm.joint_names), state.world.held
    poses = {"": attempt.goal.X_WO} if isinstance(attempt.goal, Pick) else {}
    for step in plan.steps:
        if not isinstance(step, Follow):
            held, time = step.held if isinstance(step, Grip) else None, time + _GRIPPING
            fingers = planner.gripper.posture(step.grasp.width if isinstance(step, Grip) else step.opening)
            yield Moment(time, step.phase, q, fingers, poses)
            continue
        motion, duration = ToolMotion(arm, step.trajectory), step.trajectory.duration
        for at in np.linspace(0, duration, 2 + int(duration / max(_PERIOD, plan.duration / MAX_FRAMES))):
            part = step.part_at(at)
            q, forces = step.trajectory.positions(at), (np.nan, np.nan)
            if held:
                poses = {"": arm.tool_pose(q) @ held.X_WO}
            if held and (hold := held.hold) and hold.contacts:
                load = moving_wrench(held, motion, at)[None]
                forces = required_force(list(hold.contacts), load, hold.p_OM), hold.grip_force
            yield Moment(time + at, part.phase, q, part.margins.fingers, poses, *forces)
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
        q = _posture_of(fault.clash)
        carried = fault.clash.collision.world.held
        poses = {"": arm.tool_pose(q) @ carried.X_WO} if carried else lying
        caption = f"{fault} ({count} of the motions tried)"
        yield Moment(0.0, caption, q, fault.clash.fingers, poses, marked=fault.clash.pair)


def _posture_of(clash: Clash) -> Array:
    """Where the pair first overlaps, or else where it is nearest."""
    model, path = clash.collision, clash.path
    if clash.X_WG is not None:
        return solve_ik(model.arm, clash.X_WG, np.random.default_rng(0), start=path[0]).q

    def distance(q: Array) -> float:
        near = model.near(q, 0.0, 0.0, _NEAR)
        is_pair = [set(model.pair_names(pair)) == set(clash.pair) for pair in near.pairs]
        return max(near.spare[np.array(is_pair, bool)].min(initial=np.inf), -_DEEP_ENOUGH)

    steps = np.linspace(0, len(path) - 1, _LOOKS)
    return min(np.transpose([np.interp(steps, range(len(path)), joint) for joint in path.T]), key=distance)

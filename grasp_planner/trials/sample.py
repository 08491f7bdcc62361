"""What a simulated cell shows after one period, for plots and replays."""

from typing import NamedTuple

import numpy as np

from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.motion.move import pose_distance
from grasp_planner.pick_place import Grip, Ports, Progress
from grasp_planner.pick_place.routes.grip_force import moving_wrench
from grasp_planner.spatial import Array
from grasp_planner.trials.simulated_cell import SimulatedArm, SimulatedCell


class Sample(NamedTuple):
    time: float
    progress: Progress
    tracking_error: float
    joint_velocity: Array
    pad_force: float
    required_force: float
    """At this moment of the carry. NaN outside it."""
    wrench: Array | None = None
    """What the arm feels at the tool, in W's axes."""
    grip: Grip | None = None
    """The step by which the object in the hand was taken."""


def sample_of(cell: SimulatedCell, ports: Ports, progress: Progress) -> Sample | None:
    """None until the arm has begun its first motion."""
    if not (isinstance(arm := ports.arm, SimulatedArm) and arm.step and arm.follower):
        return None
    sim, kinematics, now, required = cell.simulator, cell.servo.arm, arm.follower.time, np.nan
    (q, velocity), motion = sim.joint_state(), ToolMotion(kinematics, arm.step.trajectory)
    held, grips = ports.surroundings.world.held, progress.plan.grips if progress.plan else ()
    if held and held.holding.contacts and any(part.phase == progress.phase for part in arm.step.parts):
        wrench = moving_wrench(held, motion, now)
        required = held.holding.required_force(wrench[None])
    grip = min(grips, key=lambda g: pose_distance(g.held.X_WO, held.X_WO), default=None) if held else None
    error = pose_distance(kinematics.tool_pose(q), motion.pose(now))
    return Sample(sim.time, progress, error, velocity, sim.pad_force, required, cell.servo.touch.wrench, grip)

"""An object in a simulated hand, in mid-air and without gravity, under a load that grows until it lets go."""

import numpy as np

from grasp_planner import spatial
from grasp_planner.robot import load_robot
from grasp_planner.sim import Scene, SceneObject, Simulator

SLIPPED = 0.002  # m at the hand's frame, or at the end of a lever of 20 mm about the wrench's axis of torque


def hanging(robot_name, shape, X_OG, force=None, friction=0.5):
    robot = load_robot(robot_name)
    X_WO = Simulator(robot, Scene()).link_pose() @ spatial.invert(X_OG)
    sim = Simulator(robot, Scene(objects=(SceneObject("part", shape, 0.2, friction, X_WO=X_WO),)))
    sim.model.opt.gravity[2] = 0
    sim.command_gripper(0.0, force)
    for _ in range(250):  # it stands in for a table until the hand has it
        sim.data.qvel[-6:] = 0
        sim.step()
    sim.step(0.1)
    return sim


def load_at_letting_go(sim, p_OC, wrench_O, scales, spin_axis=2):
    """The first of `scales` times a wrench, which acts at `p_OC` and turns with the object, that it loses."""
    start = spatial.invert(sim.object_pose("part")) @ sim.link_pose()
    arm = p_OC - sim.scene.objects[0].shape.center_of_mass
    for scale in scales:
        force, torque = scale * np.reshape(wrench_O, (2, 3)) @ sim.object_pose("part")[:3, :3].T
        sim.data.xfrc_applied[-1] = *force, *(torque + np.cross(sim.object_pose("part")[:3, :3] @ arm, force))
        sim.step(0.04)
        moved = spatial.invert(start) @ spatial.invert(sim.object_pose("part")) @ sim.link_pose()
        slide, spin = np.delete(moved[:3, 3], spin_axis), spatial.pose_error(np.eye(4), moved)[3 + spin_axis]
        if not sim.pad_force or max(np.linalg.norm(slide), 0.02 * abs(spin)) > SLIPPED:
            return scale
    return np.inf

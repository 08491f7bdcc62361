"""VGN's protocol: a Panda hand with no arm, which starts each attempt 50 mm from its grasp."""

import dataclasses
import functools
import tempfile
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import spatial
from grasp_planner.robot import load_robot
from grasp_planner.robot.urdf.description import UrdfFile
from grasp_planner.sim import Simulator
from grasp_planner.sim.model import Group

FORCE, STOP_FORCE, SPEED, LEAST_WIDTH = 40.0, 5.0, 0.25, 0.008  # N, N, m/s, m
DOWN = np.diag([1.0, -1.0, -1.0])
PARKED = np.array([0.0, 0.0, 2.5, 0.0, 0.0, 0.0])
_FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def gantry():
    """Three slides and three hinges, which meet at the grasp frame."""
    names, links = ["x", "y", "z", "roll", "pitch", "yaw"], ""
    for i, name in enumerate(names):
        kind, effort = ("prismatic", 500) if i < 3 else ("revolute", 50)
        links += f"""<link name="l{i + 1}"/><joint name="{name}" type="{kind}"><parent link="l{i}"/>
            <child link="l{i + 1}"/><axis xyz="{" ".join(map(str, np.eye(3)[i % 3]))}"/>
            <limit lower="-9" upper="9" effort="{effort}" velocity="2"/></joint>"""
    path = Path(_FOLDER.name, "gantry.urdf")
    path.write_text(f'<robot name="gantry"><link name="l0"/>{links}</robot>')
    panda = load_robot("panda")
    X_FM = spatial.pose(rotation=DOWN) @ spatial.invert(panda.gripper.X_MG)
    frames = {"base_frame": "l0", "flange_frame": "l6", "X_FM": X_FM}
    return dataclasses.replace(panda, joints=tuple(names), home=PARKED, model=UrdfFile(path), **frames)


class FloatingHand:
    def __init__(self, scene, seed):
        self.sim = sim = Simulator(gantry(), scene, seed)
        if scene.bins[0].name == "tray":
            lying = [dataclasses.replace(item, X_WO=sim.object_pose(item.name)) for item in scene.objects]
            self.sim = Simulator(gantry(), dataclasses.replace(scene, bins=(), objects=tuple(lying)), seed)
        self.left = [item.name for item in scene.objects]
        self.settle()

    def attempt(self, X_WG, opening, settles=True):
        """How it ended: "lifted", "blocked", "wall", "thin" or "empty". A lifted object is taken away."""
        approach = X_WG[:3, 2]
        angles = Rotation.from_matrix(X_WG[:3, :3] @ DOWN).as_euler("XYZ")
        self._jump(np.r_[X_WG[:3, 3] - 0.05 * approach, angles], opening)
        ending = "blocked" if self._touched() else self._grasp(approach)
        self._jump(PARKED, opening)
        if settles:
            self.settle()
        return ending

    def state(self):
        return self.sim.data.qpos.copy(), self.sim.data.qvel.copy(), list(self.left)

    def restore(self, state):
        self.sim.data.qpos[:], self.sim.data.qvel[:], self.left[:] = state

    def penetration(self, X_WG, opening):
        """How deep, in m, the open hand is in any true solid, at the grasp or over its last 50 mm."""
        angles, deepest = Rotation.from_matrix(X_WG[:3, :3] @ DOWN).as_euler("XYZ"), 0.0
        for back in np.linspace(0, 0.05, 6):
            self._jump(np.r_[X_WG[:3, 3] - back * X_WG[:3, 2], angles], opening)
            deepest = max(deepest, -self.sim.data.contact.dist[self._own_contacts()].min(initial=0.0))
        self._jump(PARKED, opening)
        return deepest

    def _grasp(self, approach):
        sim = self.sim
        self._travel(0.05 * approach, stops=True)
        sim.command_gripper(0.0, FORCE)
        sim.step(0.06)
        for _ in range(50):
            sim.step(0.02)
            if abs(sim.gripper_speed) < 0.003:
                break
        pinches_wall = sum(name.startswith("fixture:") and "wall" in name for name in self._touched())
        self._travel(-0.1 * approach if approach[2] < -0.5 else np.array([0, 0, 0.1]))
        sim.step(0.06)
        held = [name[7:] for name in self._touched() if name.startswith("object:")]
        if not held:
            return "wall" if pinches_wall and sim.gripper_width > 0.005 else "empty"
        if sim.gripper_width < LEAST_WIDTH:
            return "thin"
        self.remove(max(held, key=held.count))
        return "lifted"

    def _travel(self, shift, stops=False):
        sim, steps = self.sim, round(1.5 * np.linalg.norm(shift) / SPEED / 0.01)
        shares = np.diff(np.polyval([-2, 3, 0, 0], np.linspace(0, 1, steps + 1)))
        for share in shares:
            sim.command_velocity(np.r_[shift * share / 0.01, 0, 0, 0])
            sim.step(0.01)
            if stops and self._force() > STOP_FORCE:
                break
        sim.command_velocity(np.zeros(6))

    def _force(self):
        wrench, largest = np.zeros(6), 0.0
        for contact in np.flatnonzero(self._own_contacts()):
            mujoco.mj_contactForce(self.sim.model, self.sim.data, contact, wrench)
            largest = max(largest, wrench[0])
        return largest

    def _own_contacts(self):
        return (self.sim.model.geom_group[self.sim.data.contact.geom] == Group.GRIPPER).any(axis=1)

    def _touched(self):
        model, geoms = self.sim.model, self.sim.data.contact.geom[self._own_contacts()].ravel()
        return [model.body(model.geom_bodyid[g]).name for g in geoms if model.geom_group[g] != Group.GRIPPER]

    def _jump(self, q, opening):
        """Only between attempts, and with the hand empty."""
        sim, fingers = self.sim, self.sim.devices.gripper
        sim.devices.put(q)
        sim.data.qpos[fingers._qpos_index] = sim.robot.gripper.joint_position(opening)
        sim.data.qvel[[*sim.devices.dof_index, *fingers._dof_index]] = 0
        sim.command_gripper(opening, FORCE)
        mujoco.mj_kinematics(sim.model, sim.data)
        mujoco.mj_collision(sim.model, sim.data)

    def remove(self, name):
        self.left.remove(name)
        self.sim._body(name).put(spatial.pose([100.0, len(self.left), 1e4]))

    def settle(self):
        for _ in range(20):
            self.sim.step(0.05)
            if all(self.sim._body(name).is_still(0.5) for name in self.left):
                return

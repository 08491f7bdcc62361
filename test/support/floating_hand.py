"""A hand with fingers on a gantry of six joints, over a table. It grips through the hand's own control."""

import copy
import dataclasses
import functools
import tempfile
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Obstacle, Sphere
from grasp_planner.grasping import PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.pick_place import PickOptions
from grasp_planner.robot import RobotPreset, load_gripper
from grasp_planner.robot.hands import HandOptions, HandReading
from grasp_planner.robot.presets import Driver
from grasp_planner.robot.urdf.description import UrdfFile
from grasp_planner.sim import Scene, SceneObject, Simulator
from grasp_planner.sim.model import object_body_name
from grasp_planner.world.scene import Bin

TABLE = Obstacle("table", Box([1.2, 1.2, 0.05]), spatial.pose([0, 0, -0.025]))
SPOT = Bin("spot", np.array([0.44, 0.44, 1e-4]), np.eye(4))
SHAKE, SHAKE_RATE = 5.0, 4 * np.pi  # m/s² and rad/s
_AXES = ("1 0 0", "0 1 0", "0 0 1", "0 0 1", "0 1 0", "1 0 0")
_FOLDER = tempfile.TemporaryDirectory()


def inertial(mass, moment):
    moments = f'ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"'
    return f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'


@functools.cache
def gantry(hand):
    """Its flange's pose is that of its joints: x, y, z, yaw, pitch and roll."""
    parts = ['<robot name="gantry"><link name="link0"/>']
    for index, axis in enumerate(_AXES):
        kind, effort = ("prismatic", 500) if index < 3 else ("revolute", 50)
        parts.append(
            f'<link name="link{index + 1}">{inertial(0.5, 0.01)}</link>'
            f'<joint name="axis{index}" type="{kind}">'
            f'<parent link="link{index}"/><child link="link{index + 1}"/><axis xyz="{axis}"/>'
            f'<limit lower="-7" upper="7" effort="{effort}" velocity="5"/></joint>'
        )
    (path := Path(_FOLDER.name, "gantry.urdf")).write_text("".join(parts) + "</robot>")
    return RobotPreset(
        name="gantry",
        joints=tuple(f"axis{index}" for index in range(6)),
        base_frame="link0",
        flange_frame="link6",
        home=np.array([0, 0, 1.0, 0, 0, np.pi]),
        driver=Driver(),
        X_FM=np.eye(4),
        mounted_gripper=load_gripper(hand),
        model=UrdfFile(path),
    )


def wide_object(seed):
    """A box, a can or a ball that is 85 to 130 mm across at its narrowest, and weighs 100 to 500 g."""
    rng = np.random.default_rng(seed)
    across, long, high = np.sort(rng.uniform(0.085, 0.13, 3)) * [1, 1.2, 1]
    shape = (Box([across, long, high]), Cylinder(across / 2, high), Sphere(across / 2))[seed % 3]
    return SceneObject(f"wide_{seed}", shape, rng.uniform(0.1, 0.5), friction=0.8)


class FloatingHand:
    """Also the hand's port."""

    def __init__(self, hand, item, seed=0, is_upright=True):
        self.robot, self.item = gantry(hand), item
        self.hand, self.hull = self.robot.gripper, item.shape.hull_points()
        turn = spatial.rotation_from_rpy([0, 0, np.random.default_rng(seed).uniform(0, 2 * np.pi)])
        standing = spatial.pose([0, 0, 1e-4 - self.hull[:, 2].min()], turn) if is_upright else None
        scene = Scene(bins=(SPOT,), objects=(dataclasses.replace(item, X_WO=standing),))
        settling = Simulator(self.robot, scene, seed, None)
        settling.step(0.3)
        self.X_WO = settling.object_pose(item.name)
        placed = dataclasses.replace(item, X_WO=self.X_WO)
        self.sim = Simulator(self.robot, Scene(fixtures=(TABLE,), objects=(placed,)), force_sensor=None)
        self.control, self._commanded = self.hand.control(self, HandOptions()), None
        self._options = PlanOptions(friction=item.friction, approach_angle=1.7)

    def plan(self):
        return plan_grasps(self.item.shape, self.hand, self.item.mass, self.X_WO, [TABLE], self._options)

    def command(self, width, force):
        self._commanded = width
        self.sim.command_gripper(width)

    def read(self):
        return HandReading(
            self.sim.time, self.sim.gripper_width, False, self._commanded, self.sim.gripper_joints
        )

    def wait(self):
        self.sim.step(0.02)

    def grip(self, grasp, X_WE=None, force=np.inf):
        """Come in, with the hand off by `X_WE`. Returns the joints there, and the width or None."""
        X_WG = self.X_WO @ grasp.X_OG if X_WE is None else X_WE @ self.X_WO @ grasp.X_OG
        self.sim.reset(q=self._joints(X_WG @ spatial.pose([0, 0, -0.08])), width=grasp.open_posture)
        self.move(q := self._joints(X_WG), 0.5)
        return q, self.control.grip(grasp, np.clip(force, self.hand.min_force, self.hand.max_force))

    def move(self, q, duration):
        self.sim.command_trajectory([duration], [q], [0 * q])
        self.sim.step(duration + 0.04)

    def shake(self, grasp, X_WE=None):
        """`firm` within 10 mm and 10°, `held` within 75 mm and 30°, `dropped`, or `collision`."""
        q, _ = self.grip(grasp, X_WE, PickOptions().safety_factor * (1 + SHAKE / 9.81) * grasp.required_force)
        X_GO = self._in_hand()
        self.move(q := q + np.eye(6)[2] * 0.1, 0.6)
        times = np.linspace(0, 4 * np.pi / SHAKE_RATE, 41)[1:]
        for axis in np.eye(6)[:3]:
            ways, speeds = (1 - np.cos(SHAKE_RATE * times)) / SHAKE_RATE, np.sin(SHAKE_RATE * times).round(9)
            self.sim.command_trajectory(
                times,
                q + np.outer(ways, axis) * SHAKE / SHAKE_RATE,
                np.outer(speeds, axis) * SHAKE / SHAKE_RATE,
            )
            self.sim.step(times[-1] + 0.05)
        distance, angle = self._slip_since(X_GO)
        if self.sim.collisions:
            return "collision"
        if distance > 0.075 or angle > 30 or not self._hangs():
            return "dropped"
        return "firm" if distance < 0.01 and angle < 10 else "held"

    def slip_ratio(self, grasp):
        """The mass at which it slips, over the prediction. The hand is told the mass."""
        predicted = self.item.mass * self.hand.max_force / grasp.required_force
        body = self.sim.model.body(object_body_name(self.item.name))
        low, high, inertia = 0.0, 2.0, copy.copy(body.inertia)
        for _ in range(6):
            mass = (ratio := (low + high) / 2) * predicted
            told = min(mass, 0.95 * predicted)
            (check,) = evaluate_grasps(
                self.item.shape, self.hand, told, [grasp], self.X_WO, [TABLE], self._options
            )
            body.mass[:], body.inertia[:] = mass, inertia * mass / self.item.mass
            mujoco.mj_setConst(self.sim.model, self.sim.data)
            q, _ = self.grip(check.grasp if check.feasible else grasp)
            self.move(q + np.eye(6)[2] * 0.06, 1.5)
            X_GO = self._in_hand()
            self.sim.step(0.5)
            low, high = (ratio, high) if self._hangs() and self._slip_since(X_GO)[0] < 0.003 else (low, ratio)
        return (low + high) / 2

    def _hangs(self):
        self.sim.take_touches(self.item.name)
        by_hand, others = self.sim.take_touches(self.item.name)
        return by_hand and not others

    def _in_hand(self):
        X_WM = self.sim.object_pose(self.item.name) @ spatial.pose(self.item.shape.center_of_mass)
        return spatial.invert(self.sim.link_pose()) @ X_WM

    def _slip_since(self, X_GM):
        distance, angle = np.linalg.norm(spatial.pose_error(X_GM, self._in_hand()).reshape(2, 3), axis=1)
        return distance, np.degrees(angle)

    def _joints(self, X_WG):
        X_WF = X_WG @ spatial.invert(self.robot.X_FG)
        return np.r_[X_WF[:3, 3], Rotation.from_matrix(X_WF[:3, :3]).as_euler("ZYX")]

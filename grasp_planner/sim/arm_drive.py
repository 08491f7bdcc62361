"""The arm's joint servos. As in ros2_control, the last command stays in force until another replaces it."""

import xml.etree.ElementTree as ET
from collections.abc import Callable, Sequence

import mujoco
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

from grasp_planner.errors import InputError, unknown_name
from grasp_planner.robot.presets import RobotPreset
from grasp_planner.spatial import Array, as_array

# Gains follow each joint's effort limit, so that any arm is about as stiff for its size.
_FULL_EFFORT_ERROR = 0.01  # rad
_DAMPING_TIME = 0.03  # s: damping over stiffness
_ARMATURE_PER_EFFORT = 0.01  # kg·m² for each N·m
_POSITION_LAG = 0.008  # s; smooths the steps between position commands
_MAX_LEAD = 0.1  # rad by which the set point may run ahead of a blocked joint


def add_arm_drive(spec: mujoco.MjSpec, robot: RobotPreset, urdf: ET.Element) -> None:
    limits = {j.get("name", ""): j.find("limit") for j in urdf.findall("joint") if j.get("type") != "fixed"}
    for name in robot.joints:
        if name not in limits:
            raise unknown_name("joint", name, limits)
        limit = {} if (element := limits[name]) is None else element.attrib
        effort = float(limit.get("effort", 0)) or 100.0
        spec.add_numeric(name=f"speed:{name}", data=[float(limit.get("velocity", 0)) or 3.0], size=1)
        spec.joint(name).armature = _ARMATURE_PER_EFFORT * effort
        spec.joint(name).frictionloss = 0
        stiffness = effort / _FULL_EFFORT_ERROR
        actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        actuator.set_to_position(kp=stiffness, kv=stiffness * _DAMPING_TIME)
        actuator.dyntype = mujoco.mjtDyn.mjDYN_INTEGRATOR  # its control is the speed of its target


class ArmDrive:
    """One controller. It moves a set point as the command says, and feeds its velocity forward."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, names: Sequence[str]) -> None:
        self._data, self._dt = data, model.opt.timestep
        self.joints, joints = tuple(names), [model.joint(name).id for name in names]
        self.qpos_index, self.dof_index = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        limits = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.inf, np.inf])
        self._lower, self._upper = limits.T
        self._max_speed = np.array([model.numeric(f"speed:{name}").data[0] for name in names])
        self._actuators = np.array([model.actuator(name).id for name in names])
        self._targets = model.actuator_actadr[self._actuators]
        self.reset(np.zeros(len(names)))

    def reset(self, q: ArrayLike) -> None:
        self._set_point = self._checked(q, "joint positions")
        self._velocity = np.zeros_like(self._set_point)
        self._data.qpos[self.qpos_index] = self._data.act[self._targets] = self._set_point
        self.command_velocity(self._velocity)

    def command_velocity(self, velocity: ArrayLike) -> None:
        wanted = self._checked(velocity, "joint velocities")
        self._wanted_velocity: Callable[[], Array] = lambda: wanted
        self.is_steady = True

    def command_position(self, position: ArrayLike) -> None:
        goal = self._checked(position, "joint positions")
        self._wanted_velocity = lambda: (goal - self._set_point) / _POSITION_LAG
        self.is_steady = False

    def command_trajectory(
        self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None = None
    ) -> None:
        t = as_array(times, (-1,), "a trajectory's times")
        q = as_array(positions, (len(t), len(self._set_point)), "a trajectory's positions")
        v = None if velocities is None else as_array(velocities, q.shape, "a trajectory's velocities")
        if not len(t) or (np.diff(t) <= 0).any():
            raise InputError("a trajectory needs at least one point, and its times must rise")
        if v is not None and np.abs(v[-1]).max() > 1e-6:
            raise InputError("a trajectory must end at rest")
        ahead = t > 1e-6
        if not ahead.any():
            self.command_position(q[-1])
            return
        t, q = np.append(0.0, t[ahead]) + self._data.time, np.vstack([self._set_point, q[ahead]])
        self.is_steady = False
        if v is None:
            path = make_interp_spline(t, q, k=1)
        else:
            path = CubicHermiteSpline(t, q, np.vstack([self._velocity, v[ahead]]))
        self._wanted_velocity = lambda: (
            (path(min(self._data.time + self._dt, t[-1])) - self._set_point) / self._dt
        )

    def update(self, steps: int) -> None:
        """Set the servos for so many steps of physics, which must be one unless it `is_steady`."""
        duration = steps * self._dt
        q = self._data.qpos[self.qpos_index]
        velocity = np.minimum(np.maximum(self._wanted_velocity(), -self._max_speed), self._max_speed)
        moved = np.maximum(self._set_point + velocity * duration, np.maximum(self._lower, q - _MAX_LEAD))
        moved = np.minimum(moved, np.minimum(self._upper, q + _MAX_LEAD))
        self._velocity = self._data.ctrl[self._actuators] = (moved - self._set_point) / duration
        self._data.act[self._targets] = self._set_point + _DAMPING_TIME * self._velocity
        self._set_point = moved

    def _checked(self, value: ArrayLike, name: str) -> Array:
        return as_array(value, (len(self.qpos_index),), name)

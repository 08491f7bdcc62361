"""The gripper's motor: it runs at the gripper's speed, and stalls with the commanded force on each pad.

By virtual work, a force F on each pad takes an effort of F·dw/dq at the driven joint, w being the width.
Pads that advance as they close would also be pulled shut by their load, so the motor takes that share off.
The motor is a stiff position servo clipped at that effort, against a damper that balances it at full speed.
"""

from collections.abc import Mapping

import mujoco
import numpy as np
from scipy.interpolate import make_interp_spline

from grasp_planner import values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Surface
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.robot.urdf.description import GRASP_FRAME
from grasp_planner.sim.drive import HandDrive
from grasp_planner.spatial import Array

_FULL_FORCE_ERROR = 0.0008  # m of width
_INERTIA_TIME = 0.004  # s: the drive's inertia over its damping
_LEAST_FORCE = 0.01  # N
_LIGHTEST_DRIVE = 2.0  # N; for less, the drive stays as heavy as for this, to outweigh its links


def _add_motor(spec: mujoco.MjSpec, gripper: Gripper) -> None:
    if gripper.model is None:
        raise InputError(f"the gripper '{gripper.name}' cannot be simulated: its file names no 'model'")
    for pad in gripper.model.pads:
        if spec.body(gripper.model.prefix + pad) is None:
            raise unknown_name("pad link", gripper.model.prefix + pad, [body.name for body in spec.bodies])
    if spec.joint(gripper.joint) is None:
        raise unknown_name("gripper joint", gripper.joint, [joint.name for joint in spec.joints])
    mimics = [equality for equality in spec.equalities if equality.name2 == gripper.joint]
    for equality in mimics:  # stiff, so that the pads stay parallel and centred under load
        equality.solref, equality.solimp = [0.004, 1], [0.9999, 0.9999, 0.001, 0.5, 2]
        spec.joint(equality.name1).limited = mujoco.mjtLimited.mjLIMITED_FALSE
    for name in (gripper.joint, *(equality.name1 for equality in mimics)):
        spec.joint(name).armature = _INERTIA_TIME * _damping(gripper, gripper.max_force, 1 + len(mimics))
        spec.joint(name).actfrclimited = mujoco.mjtLimited.mjLIMITED_FALSE
        spec.joint(name).frictionloss = 0
    actuator = spec.add_actuator(name=gripper.joint, target=gripper.joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
    actuator.set_to_position(kp=1)
    actuator.forcelimited, actuator.forcerange = True, [-1, 1]


def _mean_slope(gripper: Gripper) -> float:
    return float(np.ptp(gripper.stroke[:, 1]) / np.ptp(gripper.stroke[:, 0]))


def _damping(gripper: Gripper, force: float, joints: int) -> float:
    """For each of the linkage's joints. Shared evenly, it does not strain the couplings between them."""
    return force / gripper.speed * _mean_slope(gripper) ** 2 / joints


class JawDrive(HandDrive):
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, gripper: Gripper, shapes: Mapping[int, Surface]
    ) -> None:
        assert gripper.model is not None
        self._model, self._data, self._gripper = model, data, gripper
        leader = model.joint(gripper.joint).id
        mimics = np.flatnonzero(model.eq_obj2id == leader)
        joints = np.append(leader, model.eq_obj1id[mimics])
        self._qpos_index, self._dof_index = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self._offsets, self._multipliers = np.vstack([[0, 1], model.eq_data[mimics, :2]]).T
        self._actuator = model.actuator(gripper.joint)
        self._pads = [model.body(gripper.model.prefix + pad).id for pad in gripper.model.pads]
        self._R_WG = data.body(GRASP_FRAME).xmat.reshape(3, 3)
        rows = gripper.stroke[np.argsort(gripper.stroke[:, 0])]
        self._path = make_interp_spline(rows[:, 0], rows[:, 1:], k=min(3, len(rows) - 1))
        self.reset()

    @staticmethod
    def add_to(spec: mujoco.MjSpec, hand: Gripper) -> None:
        _add_motor(spec, hand)

    def reset(self) -> None:
        position = self._gripper.joint_position(self._gripper.max_opening)
        self._data.qpos[self._qpos_index] = self._offsets + self._multipliers * position
        self.command(self._gripper.max_opening, self._gripper.max_force)

    def command(self, width: float, force: float) -> None:
        width, force = values.as_number(width), values.as_number(force)
        self._force = min(max(force, _LEAST_FORCE), self._gripper.max_force)
        damping = _damping(self._gripper, self._force, len(self._dof_index))
        self._model.dof_damping[self._dof_index] = damping
        self._model.dof_armature[self._dof_index] = (
            _INERTIA_TIME * damping * max(1, _LIGHTEST_DRIVE / self._force)
        )
        stiffness = self._force / _FULL_FORCE_ERROR * _mean_slope(self._gripper) ** 2
        self._actuator.gainprm[0], self._actuator.biasprm[1] = stiffness, -stiffness
        self._data.ctrl[self._actuator.id] = self._gripper.joint_position(width)
        self.update()

    def update(self) -> None:
        """Call every few steps of physics: a linkage's leverage changes as it closes."""
        widening, advance = self._path(self.position, 1)
        pull = self.pad_forces()[:, 2].sum() * -advance / widening if advance else 0.0
        effort = max(self._force - pull, self._force / 2) * abs(widening)
        self._actuator.forcerange[:] = -effort, effort

    def touch(self) -> None:
        pass

    @property
    def width(self) -> float:
        return self._gripper.width(self.position)

    @property
    def force(self) -> float:
        """Along the closing axis, as the mean of the two pads."""
        return float(np.abs(self.pad_forces()[:, 1]).mean())

    @property
    def position(self) -> float:
        return float(self._data.qpos[self._qpos_index[0]])

    @property
    def width_rate(self) -> float:
        stroke = self._gripper.stroke
        sign = np.sign(stroke[-1, 0] - stroke[0, 0])
        return float(sign * self._data.qvel[self._dof_index[0]] * _mean_slope(self._gripper))

    def pad_forces(self) -> Array:
        """The force of contacts on each pad, in the grasp frame's axes."""
        mujoco.mj_rnePostConstraint(self._model, self._data)
        return self._data.cfrc_ext[self._pads, 3:] @ self._R_WG

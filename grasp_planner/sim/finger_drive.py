"""The motors of a hand with fingers: position loops with the driver's gains and torque limits."""

from collections.abc import Mapping

import mujoco
import numpy as np

from grasp_planner.geometry import Surface
from grasp_planner.robot.hands import FingerHand
from grasp_planner.sim.drive import HandDrive
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

_INERTIA_TIME = 0.006  # s: a motor's inertia over its damping
_GEAR_FRICTION = 0.01  # of its greatest torque


class FingerDrive(HandDrive):
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, hand: FingerHand, shapes: Mapping[int, Surface]
    ) -> None:
        self._model, self._data, self._hand = model, data, hand
        motors = [model.joint(name).id for name in hand.joints]
        self._qpos_index, self._dof_index = model.jnt_qposadr[motors], model.jnt_dofadr[motors]
        self._actuators = [model.actuator(name).id for name in hand.joints]
        self._links = [model.body(name).id for name in hand.model.tree.links]
        self._followers = [
            (
                model.jnt_qposadr[model.eq_obj1id[row]],
                model.jnt_qposadr[model.eq_obj2id[row]],
                *model.eq_data[row, :2],
            )
            for row in np.flatnonzero(np.isin(model.eq_obj2id, motors))
        ]
        self.reset()

    @staticmethod
    def add_to(spec: mujoco.MjSpec, hand: FingerHand) -> None:
        for name, torque, stiffness, damping in zip(
            hand.joints, hand.max_torque, hand.stiffness, hand.damping, strict=True
        ):
            mimics = [equality for equality in spec.equalities if equality.name2 == name]
            for equality in mimics:
                equality.solref, equality.solimp = [0.004, 1], [0.9999, 0.9999, 0.001, 0.5, 2]
            for joint in map(spec.joint, (name, *(equality.name1 for equality in mimics))):
                joint.armature, joint.frictionloss = _INERTIA_TIME * damping, _GEAR_FRICTION * torque
                joint.damping = 0 * joint.damping  # the position loop has it
            actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            actuator.set_to_position(kp=stiffness, kv=damping)
            actuator.forcelimited, actuator.forcerange = True, [-torque, torque]

    def reset(self, width: Posture | None = None) -> None:
        qpos = self._data.qpos
        qpos[self._qpos_index] = joints = self._hand.vector(np.inf if width is None else width)
        for follower, leader, offset, multiplier in self._followers:
            qpos[follower] = offset + multiplier * qpos[leader]
        self.command(joints, 0.0)

    def command(self, width: Posture, force: float) -> None:
        model = self._hand.model
        self._data.ctrl[self._actuators] = np.clip(self._hand.vector(width), model.lower, model.upper)

    def update(self) -> None:
        """The gains are constant."""

    def touch(self) -> None:
        """MuJoCo's own contacts serve."""

    @property
    def joints(self) -> Array:
        return self._data.qpos[self._qpos_index]

    @property
    def width(self) -> float:
        return self._hand.model.width(self.joints)

    @property
    def width_rate(self) -> float:
        ahead = self.joints + 1e-3 * self._data.qvel[self._dof_index]
        return (self._hand.model.width(ahead) - self.width) / 1e-3

    @property
    def force(self) -> float:
        """Of the link that presses hardest."""
        mujoco.mj_rnePostConstraint(self._model, self._data)
        return float(np.linalg.norm(self._data.cfrc_ext[self._links, 3:], axis=1).max())

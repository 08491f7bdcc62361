"""The gripper's motor: it runs at the gripper's speed, and stalls with the commanded force on each pad.

By virtual work, a force F on each pad takes an effort of F·dw/dq at the driven joint, w being the width.
Pads that advance as they close would also be pulled shut by their load, so the motor takes that share off.
The motor is a stiff position servo clipped at that effort, against a damper that balances it at full speed.
"""

from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, unknown_name
from grasp_planner.geometry import Surface
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.sim.drive import HandDrive
from grasp_planner.sim.geoms import pose_from
from grasp_planner.sim.pad_rubber import REACH, PadRubber
from grasp_planner.sim.springs import remake_constraints
from grasp_planner.spatial import Array

_FULL_FORCE_ERROR = 0.0008  # m of width
_INERTIA_TIME = 0.004  # s: the drive's inertia over its damping
_FACING = 0.7  # the cosine from a pad's normal, within which a contact is on its rubber
_PROUD = 0.003  # m by which a convex part may stand above the true surface
_LEAST_FORCE = 0.01  # N
_LIGHTEST_DRIVE = 2.0  # N; for less, the drive stays as heavy as for this, to outweigh its links


class _Meeting(NamedTuple):
    """MuJoCo's contacts between one pad and one object, with the signs that turn their normals inward."""

    rubber: PadRubber
    body: int
    geom: int
    rows: NDArray[np.intp]
    signs: Array


def _add_motor(spec: mujoco.MjSpec, gripper: Gripper) -> None:
    if gripper.model is None:
        raise InputError(f"the gripper '{gripper.name}' cannot be simulated: its file names no 'model'")
    for pad in gripper.model.pads:
        if (link := spec.body(gripper.model.prefix + pad)) is None:
            raise unknown_name("pad link", gripper.model.prefix + pad, [body.name for body in spec.bodies])
        for geom in link.geoms:
            geom.gap = REACH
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
        self._R_WG = data.body(gripper.model.frame).xmat.reshape(3, 3)
        rows = gripper.stroke[np.argsort(gripper.stroke[:, 0])]
        self._path = make_interp_spline(rows[:, 0], rows[:, 1:], k=min(3, len(rows) - 1))
        self._is_free = np.isin(model.geom_bodyid, list(shapes))
        self._rubbers: list[PadRubber] = []
        self._grouped: tuple[bytes, list[_Meeting]] = b"", []
        self.reset()
        self._rubber_of = np.full(model.ngeom, -1)
        mujoco.mj_kinematics(model, data)
        for link in self._pads:
            self._add_rubber(link, shapes)

    def _add_rubber(self, link: int, shapes: Mapping[int, Surface]) -> None:
        """Where the gripper's file says that the open pad is. It covers the link's geoms behind it."""
        data, gripper = self._data, self._gripper
        assert gripper.model is not None
        X_WG = pose_from(data.body(gripper.model.frame).xpos, data.body(gripper.model.frame).xquat)
        geoms, half = np.flatnonzero(self._model.geom_bodyid == link), np.array(gripper.pad_size) / 2
        centers = spatial.transform_points(spatial.invert(X_WG), data.geom_xpos[geoms])
        if not len(geoms := geoms[(abs(centers[:, ::2]) <= half).all(axis=1)]):
            return
        side = np.sign(centers[:, 1].mean())
        X_GP = spatial.pose([0, side * gripper.max_opening / 2, 0], np.diag([-side, -side, 1]))
        X_BP = spatial.invert(pose_from(data.xpos[link], data.xquat[link])) @ X_WG @ X_GP
        self._rubber_of[geoms] = len(self._rubbers)
        self._rubbers.append(PadRubber(self._model, int(geoms[0]), X_BP, half, shapes))

    @staticmethod
    def add_to(spec: mujoco.MjSpec, hand: Gripper) -> None:
        _add_motor(spec, hand)

    def reset(self, width: float | None = None) -> None:
        for rubber in self._rubbers:
            rubber.forget()
        width = self._gripper.max_opening if width is None else width
        position = self._gripper.joint_position(width)
        self._data.qpos[self._qpos_index] = self._offsets + self._multipliers * position
        self.command(width, self._gripper.max_force)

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
        """MuJoCo's own contacts say which objects are before a pad, and stay for its tip, sides and back."""
        data, contacts = self._data, self._data.contact
        if (key := contacts.geom.tobytes()) != self._grouped[0]:
            self._grouped = key, self._meetings(contacts.geom)
        for rubber, body, geom, rows, signs in self._grouped[1]:
            if rubber.touches(body) and rubber.press(data, body, geom):
                data.contact.exclude[rows] = 1
                continue
            on_face = data.contact.frame[rows, :3] @ rubber.normal(data) * signs > _FACING
            is_pressed = on_face.any() and rubber.press(data, body, geom)
            data.contact.exclude[
                rows if is_pressed else rows[on_face & (data.contact.dist[rows] > -_PROUD)]
            ] = 1
        if self._grouped[1]:
            remake_constraints(self._model, data)

    def _meetings(self, pairs: NDArray[np.int32]) -> list[_Meeting]:
        rubbers = self._rubber_of[pairs]
        rows = np.flatnonzero((rubbers >= 0).any(axis=1) & self._is_free[pairs].any(axis=1))
        is_second = rubbers[rows, 1] >= 0
        others, rubbers = np.where(is_second, *pairs[rows].T), rubbers[rows].max(axis=1)
        bodies, meetings = self._model.geom_bodyid[others], []
        for index, body in sorted(set(zip(rubbers.tolist(), bodies.tolist(), strict=True))):
            own = (rubbers == index) & (bodies == body)
            meetings.append(
                _Meeting(self._rubbers[index], body, others[own][0], rows[own], 1.0 - 2 * is_second[own])
            )
        return meetings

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

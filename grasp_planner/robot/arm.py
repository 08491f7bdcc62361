"""Kinematics and dynamics of one chain of a robot, from a base frame B to a tool frame T."""

import copy
import math
import threading
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.errors import InputError, brief, unknown_name
from grasp_planner.robot.kinematics import Chain, Linkage
from grasp_planner.robot.limits import LimitOptions, joint_limits
from grasp_planner.robot.urdf.model import TreeModel
from grasp_planner.robot.urdf.tree import LinkTree, attributes
from grasp_planner.spatial import Array
from grasp_planner.world import Body

METRES_PER_RADIAN = 0.2  # about the lever of a wrist
_BASE_AXES = pin.ReferenceFrame.LOCAL_WORLD_ALIGNED


class _Scratch(threading.local):
    def __init__(self, model: pin.Model) -> None:
        self._model, self.data = model, model.createData()

    def __reduce__(self) -> tuple[type, tuple[pin.Model]]:
        return _Scratch, (self._model,)


class Arm:
    """A fixed-base arm. `q` and `v` hold one number for each of `joint_names`.

    An empty `base_frame` is the URDF's root, and an empty `tool_frame` its only tip. `joints` gives the
    order, by default from base to tool. `tool_offset` is the pose of T in `tool_frame`.
    Threads may share an arm.
    """

    def __init__(
        self,
        urdf: str,
        base_frame: str = "",
        tool_frame: str = "",
        joints: Sequence[str] | None = None,
        tool_offset: ArrayLike | None = None,
        limits: LimitOptions | None = None,
    ) -> None:
        self.tree = tree = LinkTree(urdf)
        self.base_frame = base_frame or tree.root
        self.tool_frame = tool_frame or _only_tip(tree)
        self.tool_offset = np.eye(4) if tool_offset is None else spatial.as_pose(tool_offset, "tool_offset")
        chain = tree.chain(self.base_frame, self.tool_frame)
        self.joint_names = _command_order([joint.leader for joint in chain], joints)
        commanded = [tree.joints[name] for name in self.joint_names]
        followers = [joint for joint in chain if joint.leader != joint.name]
        self.limits = joint_limits(commanded, followers, limits or LimitOptions())
        self.slides = np.array([joint.kind == "prismatic" for joint in commanded])
        self.units = np.where(self.slides, METRES_PER_RADIAN, 1.0)
        """For each joint, what a tolerance of one rad means: a sliding joint's is in m."""
        self.continuous = [index for index, joint in enumerate(commanded) if joint.kind == "continuous"]

        moving = {joint.name for joint in chain}
        built = TreeModel(tree, moving, self.base_frame)
        self.coupling = built.coupling(self.joint_names)
        self._offsets = built.offsets
        self._is_plain = not followers and np.array_equal(self.coupling, np.eye(len(chain)))
        self._model = built.model
        index, X_JF = built.mounts[self.tool_frame]
        X_JT = pin.SE3(X_JF @ self.tool_offset)
        self._tool = self._model.addFrame(pin.Frame("tool", index, 0, X_JT, pin.FrameType.OP_FRAME))
        self._scratch = _Scratch(self._model)
        self.chain = _compiled_chain(built, self.coupling, X_JT.homogeneous)
        above_base = set(tree.joints_above(self.base_frame))
        self._mounts = {
            link: mount
            for link, mount in built.mounts.items()
            if above_base ^ set(tree.joints_above(link)) <= moving
        }
        self.up = -self._model.gravity.linear / np.linalg.norm(self._model.gravity.linear)
        """Against gravity, in the base's axes."""
        self.hand_mass = _mass_beyond(tree, self.tool_frame)
        self.has_inertias = all(inertia.mass > 0 for inertia in list(self._model.inertias)[1:])
        self.warnings = self._torque_warnings()

    @property
    def frames(self) -> Collection[str]:
        """The links whose pose in the base depends on this arm's joints alone."""
        return self._mounts.keys()

    def tool_pose(self, q: ArrayLike) -> Array:
        """`X_BT`."""
        pin.forwardKinematics(self._model, self._scratch.data, self._chain_positions(q))
        return pin.updateFramePlacement(self._model, self._scratch.data, self._tool).homogeneous

    def frame_pose(self, frame: str, q: ArrayLike) -> Array:
        """The pose in the base of one of `frames`."""
        if frame not in self._mounts:
            raise unknown_name("frame", frame, self._mounts)
        index, X_JF = self._mounts[frame]
        pin.forwardKinematics(self._model, self._scratch.data, self._chain_positions(q))
        return self._scratch.data.oMi[index].homogeneous @ X_JF

    def pivot(self, q: ArrayLike) -> Array:
        """The x and y about which the arm swings: those of its first joint that turns."""
        pin.forwardKinematics(self._model, self._scratch.data, self._chain_positions(q))
        first = 1 + int(np.argmin(self.chain.linkage.slides[1:]))
        return self._scratch.data.oMi[first].translation[:2].copy()

    def jacobian(self, q: ArrayLike) -> Array:
        """The geometric Jacobian: `V_BT_B = J @ v`, the twist at the tool point in the base's axes."""
        return self.chain_jacobian(q) @ self.coupling

    def chain_jacobian(self, q: ArrayLike) -> Array:
        """The same with a column for each joint from base to tool, mimic joints too."""
        J = pin.computeFrameJacobian(
            self._model, self._scratch.data, self._chain_positions(q), self._tool, _BASE_AXES
        )
        return J if J.ndim == 2 else J[:, None]

    def analytic_jacobian(self, q: ArrayLike) -> Array:
        """Maps `v` to the rates of the tool's position and roll-pitch-yaw. Unbounded at a pitch of ±90°."""
        J = self.jacobian(q)
        rpy = pin.rpy.matrixToRpy(self.tool_pose(q)[:3, :3])
        return np.vstack([J[:3], pin.rpy.computeRpyJacobianInverse(rpy, _BASE_AXES) @ J[3:]])

    def manipulability(self, q: ArrayLike, rows: Sequence[int] = range(6)) -> float:
        """The product of the singular values of the Jacobian's `rows`: √det(J Jᵀ), given enough joints."""
        return float(np.linalg.svd(self.jacobian(q)[list(rows)], compute_uv=False).prod())

    def least_singular_value(self, q: ArrayLike, rows: Sequence[int] = range(6)) -> float:
        return float(np.linalg.svd(self.jacobian(q)[list(rows)], compute_uv=False)[-1])

    def dynamics(self, q: ArrayLike, v: Array) -> tuple[Array, Array]:
        """`M` and `b` in `torque = M @ acceleration + b`, with gravity along -z of the URDF's root."""
        positions, C = self._chain_positions(q), self.coupling
        M = pin.crba(self._model, self._scratch.data, positions).reshape(len(C), len(C))
        b = pin.nonLinearEffects(self._model, self._scratch.data, positions, v if self._is_plain else C @ v)
        return (M, b) if self._is_plain else (C.T @ M @ C, b @ C)

    def carrying(self, held: Body | None) -> "Arm":
        """The same arm, with the inertia of a held body in `dynamics` and in `chain`."""
        if held is None or held.hold is None:
            return self
        load = pin.Inertia(held.hold.mass, held.hold.p_OM, np.diag(held.moments))
        joint, X_JF = self._mounts[self.tool_frame]
        loaded = copy.copy(self)
        loaded._model = model = self._model.copy()
        model.appendBodyToJoint(joint, load, pin.SE3(X_JF @ self.tool_offset @ held.X_WO))
        loaded._scratch, loaded.chain = _Scratch(model), self.chain._replace(**_inertial_arrays(model))
        return loaded

    def overload(self, mass: float) -> str:
        """Why the arm may not hold an object of `mass` kg, or "" if it may."""
        if mass + self.hand_mass <= (rated := self.limits.rated_payload):
            return ""
        load = (
            f"{mass:.3g} kg and the hand's {self.hand_mass:.2g} kg are"
            if self.hand_mass
            else f"{mass:.3g} kg is"
        )
        return f"{load} over the arm's rated_payload of {rated:g} kg"

    def difference(self, q: Array, q_from: Array) -> Array:
        """`q - q_from`, the short way round for continuous joints and for no others."""
        change = q - q_from
        for joint in self.continuous:
            change[joint] = math.remainder(change[joint], math.tau)
        return change

    def amount(self, joint: int, change: float) -> str:
        """A change of that joint's position, in words."""
        return f"{abs(change):.3f} {'m' if self.slides[joint] else 'rad'}"

    def random_positions(self, rng: np.random.Generator) -> Array:
        """Uniform within the limits, or within a turn where there are none."""
        lower, upper = self.limits.lower, self.limits.upper
        low = np.where(np.isfinite(lower), lower, np.minimum(upper, np.pi) - 2 * np.pi)
        return rng.uniform(low, np.where(np.isfinite(upper), upper, low + 2 * np.pi))

    def _chain_positions(self, q: ArrayLike) -> Array:
        q = np.asarray(q, dtype=float)
        if q.shape != self.limits.lower.shape:
            raise InputError(f"expected {len(self.joint_names)} joint positions, got {brief(q.tolist())}")
        return q if self._is_plain else self.coupling @ q + self._offsets

    def _torque_warnings(self) -> tuple[str, ...]:
        if not self.has_inertias:
            return ("torque is not limited: the URDF lacks an <inertial> for some moving links",)
        unknown = [
            name for name, limit in zip(self.joint_names, self.limits.torque, strict=True) if np.isinf(limit)
        ]
        if unknown:
            return (f"a missing or zero effort limit for {', '.join(unknown)}; set max_torque to limit them",)
        return ()


def _compiled_chain(built: TreeModel, coupling: Array, X_JT: Array) -> Chain:
    model, count = built.model, len(built.joints)
    linkage = Linkage(
        parents=np.array(list(model.parents), np.int64),
        X_PJ=np.array([X.homogeneous for X in model.jointPlacements]),
        axes=np.array([np.zeros(3), *(joint.axis for joint in built.joints)]),
        slides=np.array([False, *(joint.kind == "prismatic" for joint in built.joints)]),
        joints=np.array([count]),
        X_JS=np.array([X_JT]),
    )
    x, y, z = model.gravity.linear.tolist()
    return Chain(linkage, coupling, built.offsets.astype(float), gravity=(x, y, z), **_inertial_arrays(model))


def _inertial_arrays(model: pin.Model) -> dict[str, Any]:
    parts = {"masses": "mass", "centers": "lever", "inertias": "inertia"}
    return {name: np.array([getattr(body, part) for body in model.inertias]) for name, part in parts.items()}


def _mass_beyond(tree: LinkTree, flange: str) -> float:
    links = {flange}
    for joint in tree.walk():
        if joint.parent in links:
            links.add(joint.child)
    masses = (
        attributes(inertial, "mass")
        for link in links - {flange}
        for inertial in tree.links[link].findall("inertial")
    )
    return math.fsum(values.as_number(mass.get("value", 0.0)) for mass in masses)


def _only_tip(tree: LinkTree) -> str:
    tips = [tip for tip in tree.tips if tree.joints_above(tip)]
    if len(tips) != 1:
        raise InputError(f"set tool_frame; the URDF's moving tips are: {', '.join(tips) or 'none'}")
    return tips[0]


def _command_order(leaders: Sequence[str], joints: Sequence[str] | None) -> tuple[str, ...]:
    chain = tuple(dict.fromkeys(leaders))
    if joints and sorted(joints) != sorted(chain):
        raise InputError(
            f"joints must name each joint from base to tool once, in any order: {', '.join(chain)}; "
            f"got {brief(list(joints))}"
        )
    return tuple(joints or chain)

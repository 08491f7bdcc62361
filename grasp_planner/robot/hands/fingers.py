"""A hand with fingers: a URDF, whose joints a driver holds at commanded positions with a known stiffness.

A grip force is the most that any contact may press. It also allows each motor the same share of its torque
as it is of `max_force`. A width stands for a posture between `closed` and `open`.
"""

import xml.etree.ElementTree as ET
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from grasp_planner import spatial
from grasp_planner.documents import Entry
from grasp_planner.errors import InputError
from grasp_planner.robot.hands import fingers_file
from grasp_planner.robot.hands.fingers_control import FingerControl
from grasp_planner.robot.hands.fingers_file import FingerDriver, FingerUrdf
from grasp_planner.robot.hands.hand import Hand, HandControl, HandOptions, HandPort
from grasp_planner.robot.urdf.description import add_joint, cut_at_flange
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

if TYPE_CHECKING:
    from grasp_planner.robot.hands.fingers_model import FingerModel

_USABLE_TORQUE = 0.9  # of a motor's limit. At the limit its position loop has no stiffness left.
_AS_OPENED = 0.005  # m of any part of the hand. Its fingers' own weight bends it a little.
_SHARES = np.linspace(0, 1, 9)  # of the way from closed to open


@dataclass(frozen=True, eq=False, kw_only=True)
class FingerHand(Hand):
    """Each array has a value for each of `joints`."""

    kind: ClassVar[str] = "fingers"
    driver_keys: ClassVar[tuple[str, ...]] = fingers_file.DRIVER_KEYS

    name: str
    motors: tuple[str, ...]
    fingertips: tuple[str, ...]  # links; the first is the thumb, which faces the others
    open: Array
    closed: Array
    max_torque: Array  # N·m
    stiffness: Array  # N·m/rad
    damping: Array  # N·m·s/rad
    min_force: float
    max_force: float
    tip_friction: float
    urdf: FingerUrdf
    driver: FingerDriver
    joint_states_topic: str = "joint_states"

    @property
    def joints(self) -> tuple[str, ...]:
        return self.motors

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self.motors, zip(self.model.lower, self.model.upper, strict=True), strict=True))

    @cached_property
    def description(self) -> str:
        """A URDF of the hand alone, with its driver's names."""
        robot = ET.Element("robot", name="hand")
        robot.extend(self.urdf.parts(self.motors, self.fingertips, self.max_torque))
        return ET.tostring(robot, encoding="unicode")

    @cached_property
    def model(self) -> "FingerModel":
        """Raises `InputError` if the URDF is missing, or does not match the hand's file."""
        from grasp_planner.robot.hands.fingers_model import FingerModel  # it is slow to load

        try:
            tips = [self.urdf.prefix + tip for tip in self.fingertips]
            model = FingerModel(self.description, self.motors, tips, (self.open + self.closed) / 2)
            for key, posture in (("open", self.open), ("closed", self.closed)):
                for row in np.flatnonzero((posture < model.lower) | (posture > model.upper)):
                    limits = f"{model.lower[row]:g} to {model.upper[row]:g} rad"
                    raise InputError(f"'{key}' puts {self.motors[row]} outside its range of {limits}")
            if model.width(self.open) <= model.width(self.closed):
                raise InputError("the fingertips must be farther apart in 'open' than in 'closed'")
        except InputError as error:
            raise type(error)(f"the hand '{self.name}': {error}") from None
        return model

    @property
    def X_MG(self) -> Array:  # type: ignore[override]
        return self.urdf.X_MR @ self.model.X_RG

    @property
    def max_opening(self) -> float:
        return float(self._widths[-1])

    @property
    def friction(self) -> float:
        return self.tip_friction

    @classmethod
    def read(cls, path: Path) -> "FingerHand":
        return cls(**fingers_file.read(path))

    def with_driver(self, fields: dict[str, Entry]) -> "FingerHand":
        changes: dict[str, Any] = fingers_file.changes(fields, self.motors, self.urdf, self.driver)
        return replace(self, **changes)

    def mount(self, robot: ET.Element, flange: str, X_FM: Array) -> None:
        root = self.model.tree.root
        cut_at_flange(robot, flange)
        robot.extend(ET.fromstring(self.description))
        add_joint(robot, f"{root}_mount", "fixed", flange, root, X_FM @ self.urdf.X_MR)

    def vector(self, posture: Posture) -> Array:
        """The position of each joint. A width in m stands for a posture between `closed` and `open`."""
        if np.ndim(posture):
            return spatial.as_array(posture, self.open.shape, "the hand's posture")
        return self.closed + np.interp(posture, self._widths, _SHARES) * (self.open - self.closed)

    def posture(self, width: Posture) -> dict[str, float]:
        return dict(zip(self.motors, self.vector(width).tolist(), strict=True))

    def posture_in(self, positions: Mapping[str, float]) -> Array:
        return np.array([positions[name] for name in self.motors])

    def boxes(self, opening: Posture) -> Array:
        return self.model.boxes(self.vector(opening))

    def is_at(self, posture: Posture, other: Posture) -> bool:
        return self.distance(posture, other) <= _AS_OPENED

    def loosened(self, closed: Posture, opened: Posture, gap: float) -> Posture:
        """Fingers give way under a load, so they need twice the gap of a jaw."""
        closed, opened = self.vector(closed), self.vector(opened)
        return closed + min(1.0, 2 * gap / max(self.distance(closed, opened), 1e-9)) * (opened - closed)

    def distance(self, posture: Posture, other: Posture) -> float:
        """m: the farthest that any part of the hand moves between the two."""
        apart = self.model.centers(self.vector(posture)) - self.model.centers(self.vector(other))
        return float(np.linalg.norm(apart, axis=1).max())

    def outline(self, width: Posture) -> Array:
        """The bones, from the palm to the tips."""
        model, vector = self.model, self.vector(width)
        origins, parents = model.joint_poses(vector)[:, :3, 3], model.linkage.parents
        origins[0] = origins[1:][parents[1:] == 0].mean(axis=0)
        starts = origins[np.r_[parents[1:], model.balls.joints[: model.tip_count]]]
        return np.stack([starts, np.vstack([origins[1:], model.centers(vector)[: model.tip_count]])], axis=1)

    def control(self, port: HandPort, options: HandOptions) -> HandControl:
        offset = _USABLE_TORQUE * (self.max_torque / self.stiffness).min() / self.max_force
        return FingerControl(port, self, self.model, offset, options)

    def torque_rows(self, posture: Array, jacobian: Array) -> Array:
        """Each motor's limit in each direction, as `TorqueLimitedGrasp` takes them.

        A command stays within the joint's range, so near its end a motor has less to give.
        """
        rooms = np.array([self.model.upper - posture, posture - self.model.lower])
        torques = np.clip(self.stiffness * rooms, 1e-3 * self.max_torque, _USABLE_TORQUE * self.max_torque)
        return np.concatenate([jacobian, -jacobian]) * (self.max_force / torques).reshape(-1, 1, 1)

    @cached_property
    def _widths(self) -> Array:
        postures = self.closed + np.outer(_SHARES, self.open - self.closed)
        return np.maximum.accumulate([0.0, *map(self.model.width, postures[1:])]) + 1e-9 * _SHARES

"""What a collision model knows of the robot alone: its joints, its links' shapes, and its neighbours."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision.bodies import Mounted, read_collision
from grasp_planner.robot.kinematics import Linkage
from grasp_planner.robot.urdf.model import TreeModel
from grasp_planner.robot.urdf.tree import SINGLE_AXIS
from grasp_planner.spatial import Array


class UncheckedLinkError(InputError):
    """A link's collision shape cannot be read."""

    def __init__(self, link: str, cause: InputError) -> None:
        hint = "To leave it out, name it in the preset's unchecked_links"
        super().__init__(f"the link '{link}' cannot be checked for collisions: {cause}. {hint}")
        self.link = link


class RobotShapes:
    """The whole tree moves here, fingers too. Its joints' positions are `coupling @ q + rest(others)`."""

    def __init__(self, arm: Arm, package_dirs: Sequence[str | Path], unchecked: Collection[str] = ()) -> None:
        moving = [name for name, joint in arm.tree.joints.items() if joint.kind in SINGLE_AXIS]
        self._built = built = TreeModel(arm.tree, moving, arm.base_frame)
        self.mounts, self.coupling = built.mounts, built.coupling(arm.joint_names)
        others = list({joint.leader: None for joint in built.joints if joint.leader not in arm.joint_names})
        self._other_coupling = built.coupling(others)
        self.other_positions = {name: _nearest_to_zero(arm.tree.joints[name].limit) for name in others}
        self._parents = np.array(list(built.model.parents), np.int64)
        self._X_PJ = np.array([X.homogeneous for X in built.model.jointPlacements])
        self._axes = np.array([np.zeros(3), *(joint.axis for joint in built.joints)])
        self._slides = np.array([False, *(joint.kind == "prismatic" for joint in built.joints)])
        # For each joint, the last of the arm's joints above it. Bodies that share one move as one.
        self.driver = np.zeros(len(self._parents), np.int64)
        is_moved_by = np.eye(len(self._parents))
        for joint in range(1, len(self._parents)):
            is_moved_by[joint] += is_moved_by[self._parents[joint]]
            self.driver[joint] = (
                joint if self.coupling[joint - 1].any() else self.driver[self._parents[joint]]
            )
        self.links, self.warnings = self._read_links(arm, package_dirs, unchecked)
        self._is_moved_by, self._reaches = is_moved_by[:, 1:], _reaches(self.links)
        self._spans = np.linalg.norm(self._X_PJ[1:, :3, 3], axis=1)

    def rest(self, other_positions: Mapping[str, float]) -> Array:
        return self._other_coupling.dot(list(other_positions.values())) + self._built.offsets

    def linkage(self, joints: np.ndarray, X_JS: Array) -> Linkage:
        """With a body on each of `joints`."""
        return Linkage(self._parents, self._X_PJ, self._axes, self._slides, joints.astype(np.int64), X_JS)

    def levers(self, bodies: Sequence[Mounted], positions: Array) -> Array:
        """For each body and each joint, the most that any of its points moves for a unit of that joint.

        `bodies` begin with the links.
        It holds for as long as no slide is further out than in one of the rows of `positions`.
        """
        spans = self._spans + self._slides[1:] * np.abs(positions).max(axis=0)
        along, joints = self._is_moved_by @ spans, [body.joint for body in bodies]
        reaches = np.concatenate([self._reaches, _reaches(bodies[len(self.links) :])]) + along[joints]
        return self._is_moved_by[joints] * np.where(self._slides[1:], 1.0, reaches[:, None] - along[1:])

    def neighbours(self) -> set[frozenset[str]]:
        """Links on either side of a joint, looking past links that have no shape."""
        shaped = {body.joint for body in self.links}
        above = {}
        for joint in shaped:
            parent = self._parents[joint]
            while parent and parent not in shaped:
                parent = self._parents[parent]
            above[joint] = parent
        pairs = itertools.product(self.links, self.links)
        return {frozenset((a.name, b.name)) for a, b in pairs if above[a.joint] == b.joint}

    def _read_links(
        self, arm: Arm, package_dirs: Sequence[str | Path], unchecked: Collection[str]
    ) -> tuple[list[Mounted], tuple[str, ...]]:
        bodies = []
        for name, link in arm.tree.links.items():
            joint, X_JL = self.mounts[name]
            for element in link.findall("collision") if name not in unchecked else ():
                try:
                    geometry, X_LS = read_collision(element, package_dirs)
                    bodies.append(Mounted(name, geometry, joint, X_JL @ X_LS))
                except InputError as error:
                    raise UncheckedLinkError(name, error) from None
        if not bodies:
            return bodies, ("collision checking is off for every link: the URDF has no <collision>",)
        return bodies, ()


def _nearest_to_zero(limit: Mapping[str, float]) -> float:
    return min(max(0.0, limit.get("lower", 0.0)), limit.get("upper", 0.0))


def _reaches(bodies: Sequence[Mounted]) -> Array:
    """The farthest that any point of each may be from its joint."""
    boxes = ((body.X_JS, body.geometry.pieces.centers[0], body.geometry.pieces.halves[0]) for body in bodies)
    return np.array(
        [math.hypot(*X_JS[:3] @ [*center, 1]) + math.hypot(*half) for X_JS, center, half in boxes]
    )

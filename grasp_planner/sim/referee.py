"""Which contacts are collisions: the robot against a fixture or itself, and the arm against an object."""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from grasp_planner.robot.presets import RobotPreset
from grasp_planner.sim.model import Group


class ObservedCollision(NamedTuple):
    link: str
    other: str
    time: float


class Touches(NamedTuple):
    by_hand: bool
    others: set[str]


def exclude_neighbours(spec: mujoco.MjSpec, robot: RobotPreset) -> None:
    """Neighbouring links overlap at their joint. MuJoCo knows that, except where one of them is fixed."""
    links = [[spec.joint(name).parent for name in arm.joints] for arm in robot.all_arms]
    firsts = [max(each, key=lambda link: len(link.find_all("body"))) for each in links]
    moving = {body.name for first in firsts for body in (first, *first.find_all("body"))}
    for body, first in itertools.product(spec.bodies[1:], firsts):
        if body.name not in moving and any(geom.group == Group.ARM for geom in body.geoms):
            spec.add_exclude(bodyname1=body.name, bodyname2=first.name)


class Referee:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model, self._data = model, data
        self.forget()
        is_foul = np.zeros((len(Group), len(Group)), bool)
        is_foul[Group.ARM] = is_foul[Group.GRIPPER, [Group.FIXTURE, Group.GRIPPER]] = True
        self._is_foul = (is_foul | is_foul.T)[np.ix_(model.geom_group, model.geom_group)]

    def forget(self) -> None:
        self.collisions: dict[tuple[str, str], ObservedCollision] = {}
        self._judged = b""
        self._met: set[tuple[int, int]] = set()

    def watch(self) -> None:
        """Call after each step of physics."""
        pairs = self._pairs
        if (key := pairs.tobytes()) == self._judged:
            return
        self._judged = key
        self._met.update(map(tuple, pairs.tolist()))
        fouls = self._is_foul[pairs[:, 0], pairs[:, 1]]
        if fouls.any():
            for pair in pairs[fouls]:
                link, other = map(self._name, sorted(pair, key=lambda geom: -self._model.geom_group[geom]))
                self.collisions.setdefault(
                    (link, other), ObservedCollision(link, other, round(self._data.time, 9))
                )

    def touching(self, body: int) -> set[Group]:
        pairs = self._pairs
        others = pairs[:, ::-1][self._model.geom_bodyid[pairs] == body]
        return {Group(group) for group in self._model.geom_group[others]}

    def take_touches(self, body: int) -> Touches:
        """What has touched a body since the last call, however briefly."""
        pairs = np.array([*self._met, *self._pairs], int).reshape(-1, 2)
        self._met = set(map(tuple, self._pairs.tolist()))
        others = np.unique(pairs[:, ::-1][self._model.geom_bodyid[pairs] == body])
        is_hand = self._model.geom_group[others] == Group.GRIPPER
        return Touches(bool(is_hand.any()), {self._name(geom) for geom in others[~is_hand]})

    @property
    def _pairs(self) -> NDArray[np.int32]:
        """Of geoms that touch. MuJoCo also lists what is merely near to a pad."""
        contacts = self._data.contact
        pairs: NDArray[np.int32] = contacts.geom[contacts.dist <= 0]
        return pairs

    def _name(self, geom: int) -> str:
        body = self._model.body(self._model.geom_bodyid[geom])
        return "ground" if body.id == 0 else str(body.name).removeprefix("fixture:").removeprefix("object:")

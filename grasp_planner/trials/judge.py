"""Judges a pick and place by the simulator's ground truth alone."""

from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.sim import SceneObject, Simulator
from grasp_planner.spatial import Array

GOAL_TOLERANCE = 0.01  # m of the centre of mass from its goal
DISTURBANCE = 0.005  # m that any point of another object may move
DROP = 0.01  # m that the centre of mass may move between the hand's last touch and the first of anything else
_CONTACT_ZONE = (
    0.02  # m from where it lay and from where it is let go, in which it may touch things while held
)


class Foul(NamedTuple):
    outcome: str
    message: str


class _Touch(NamedTuple):
    time: float
    other: str
    position: Array


class Judge:
    """Call `watch` as the trial goes, at least every 20 ms."""

    def __init__(self, simulator: Simulator, item: SceneObject) -> None:
        self._sim, self._item = simulator, item
        self._others = {other: self._hull(other) for other in simulator.scene.objects if other is not item}
        self._lay_at = self._left_at = self._supported_at = self.position
        self._loose = {other.name for other in self._others}  # these are judged by how far they move
        self._touches: list[_Touch] = []
        self._foul: Foul | None = None
        self._was_supported, self._is_lifted = True, False
        self._zone = _CONTACT_ZONE + item.insert * item.shape.extents.max()  # it slides down an opening
        simulator.take_touches(item.name)

    @property
    def position(self) -> Array:
        """Of the object's centre of mass."""
        return spatial.transform_points(
            self._sim.object_pose(self._item.name), self._item.shape.center_of_mass
        )

    def watch(self) -> None:
        sim, position = self._sim, self.position
        by_hand, others = sim.take_touches(self._item.name)
        if not self._was_supported and np.linalg.norm(position - self._supported_at) > DROP:
            self._foul = self._foul or Foul(
                "dropped", f"the object was dropped or thrown at {sim.time:.1f} s"
            )
        self._was_supported = by_hand or bool(others)
        if self._was_supported:
            self._supported_at = position
        if by_hand:
            self._left_at, self._is_lifted = position, self._is_lifted or not others
            if not self._is_lifted:  # a push slides it over its support
                self._lay_at = position
            elif np.linalg.norm(position - self._lay_at) > _CONTACT_ZONE:
                self._touches += [_Touch(sim.time, other, position) for other in sorted(others - self._loose)]
        elif others:  # it has been set down, and may be picked again from here
            self._touches = [
                t for t in self._touches if np.linalg.norm(t.position - self._left_at) > self._zone
            ]
            self._lay_at, self._is_lifted = position, False

    def foul(self) -> Foul | None:
        """What went wrong on the way, once the object has come to rest."""
        if self._sim.collisions:
            first = self._sim.collisions[0]
            return Foul("collision", f"{first.link} hit {first.other} at {first.time:.1f} s")
        for touch in self._touches:
            if np.linalg.norm(touch.position - self._left_at) > self._zone:
                return Foul("collision", f"the held object hit {touch.other} at {touch.time:.1f} s")
        if self._foul:  # after the touches, since a knock is the cause of the drop that follows it
            return self._foul
        for other, before in self._others.items():
            if (moved := np.linalg.norm(self._hull(other) - before, axis=1).max()) > DISTURBANCE:
                return Foul("disturbed", f"the {other.name} was moved {moved * 1000:.0f} mm")
        return None

    def _hull(self, item: SceneObject) -> Array:
        return spatial.transform_points(self._sim.object_pose(item.name), item.shape.hull_points())

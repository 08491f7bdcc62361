"""What is the same for a trajectory that the servo follows, and for one that it hands to the controller."""

import enum
import math
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.following.validation import Admitted
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

SETTLING = 0.2  # s in which an arm that is short of the end has come no nearer
STUCK = 1.0  # s without progress, after which a trajectory fails and does not wait for ever
_LOOK_AHEAD = 0.25  # s of path, beyond a stop, that one step checks in a new world


class Ending(enum.StrEnum):
    """Why a trajectory ended."""

    ARRIVED = enum.auto()
    STOPPED = enum.auto()  # by a cancel, a pause, a fault in the inputs, or something new across the path
    OFF_PATH = enum.auto()
    SHORT_OF_GOAL = enum.auto()


class Tolerances(NamedTuple):
    """Of the measured positions, in rad: one number, or one for each joint.

    Within `arrival` of the end it has arrived at once, and within `goal` when it comes no nearer.
    """

    path: Array | float = math.inf
    goal: Array | float = 0.02
    arrival: Array | float = 5e-4
    goal_time: float = math.inf  # s, after the trajectory's clock has reached its end


class Execution:
    """`ending` and `message` are set as soon as it begins to stop, and `is_done` once it is at rest.

    `time` is how far it has come, on the trajectory's own clock.
    """

    def __init__(self, admitted: Admitted, tolerances: Tolerances, collision: CollisionModel | None) -> None:
        self.trajectory, self._top_rate, self._world = admitted
        self._tolerances, self._collision = tolerances, collision
        self._times = self.trajectory.sample_times()
        self._path = self.trajectory.positions(self._times)
        self._checked_row, self._limits = len(self._times), np.empty(0)
        self._least_error, self._unimproved, self._overtime = math.inf, 0.0, 0.0
        self.ending: Ending | None = None
        self.time, self.message, self.is_done = 0.0, "", False

    def stop(self, message: str, ending: Ending = Ending.STOPPED) -> None:
        """Brake along the path. The first cause stands."""
        if self.ending is None:
            self.ending, self.message = ending, message

    def abandon(self, message: str, ending: Ending = Ending.STOPPED) -> None:
        """End at once, since the arm is no longer where this had put it."""
        self.stop(message, ending)
        self.is_done = True

    def _watch_world(self, q: Array, stop_time: float) -> None:
        """In a new world, check the rest of the path a stretch at each step, so that no step is long."""
        if self._collision is None or self.ending:
            return
        if self._collision.world is not self._world:
            self._world = self._collision.world
            self._limits = self._collision.limits_from(q, 0, 0, self._path[[0, -1]])
            self._checked_row = int(np.searchsorted(self._times, self.time))
        if (first := self._checked_row) < len(self._times) - 1:
            horizon = self._times[first] + stop_time + _LOOK_AHEAD
            last = max(int(np.searchsorted(self._times, horizon)), first + 1)
            if hit := self._collision.first_collision(self._path[first : last + 1], self._limits):
                self.stop(f"the world has changed, and {hit}")
            self._checked_row = last

    def _watch_arrival(self, distances: Array, names: tuple[str, ...], dt: float) -> None:
        """Once the commands have reached the end. `distances` are the measured positions' from it."""
        tolerances = self._tolerances
        if distances.max() < 0.95 * self._least_error:
            self._least_error, self._unimproved = distances.max(), 0.0
        self._unimproved, self._overtime = self._unimproved + dt, self._overtime + dt
        if (distances <= tolerances.goal).all():
            if (distances <= tolerances.arrival).all() or self._unimproved > SETTLING:
                self.stop("arrived", Ending.ARRIVED)
        elif self._unimproved > STUCK or self._overtime > tolerances.goal_time:
            self.stop(f"the arm is not following: {farthest(distances, names)}", Ending.SHORT_OF_GOAL)


def farthest(distances: Array, names: tuple[str, ...]) -> str:
    """In words, the joint with the largest of `distances`."""
    return f"{names[distances.argmax()]} is {distances.max():.3f} rad from where it should be"

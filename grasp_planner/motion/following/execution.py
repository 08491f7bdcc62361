"""What is the same for a trajectory that the servo follows, and for one that it hands to the controller."""

import enum
import math
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.following.validation import Admitted
from grasp_planner.motion.status import Reason
from grasp_planner.motion.touch.contact import least_distances
from grasp_planner.robot.arm import Arm
from grasp_planner.robot.collision import CollisionModel
from grasp_planner.spatial import Array

SETTLING = 0.2  # s in which an arm that is short of the end has come no nearer
STUCK = 1.0  # s without progress, after which a trajectory fails and does not wait for ever
_NOTICEABLE = 1.005  # slowdown
_LOOK_AHEAD = 0.25  # s of path, beyond a stop, that one step checks in a new world


class Ending(enum.StrEnum):
    """Why a trajectory ended."""

    ARRIVED = enum.auto()
    TOUCHED = enum.auto()  # it met the force that its policy stops at, and still touches
    CONTACT = enum.auto()  # it met too great a force, and has backed off
    BLOCKED = enum.auto()  # the arm did not follow, and has backed off
    SENSOR_FAULT = enum.auto()
    INTERRUPTED = enum.auto()  # by a cancel, a pause, a fault in the inputs, or something new across the path


class Tolerances(NamedTuple):
    """Of the measured positions, in rad or m for each joint; or one number, which `Arm.units` scales.

    Within `arrival` of the end it has arrived at once, and within `goal` when it comes no nearer.
    """

    path: Array | float = math.inf
    goal: Array | float = 0.02
    arrival: Array | float = 5e-4
    goal_time: float = math.inf  # s, after the trajectory's clock has reached its end

    def for_each_joint(self, arm: Arm) -> "Tolerances":
        path, goal, arrival = (each if np.ndim(each) else each * arm.units for each in self[:3])
        return Tolerances(path, goal, arrival, self.goal_time)


class Execution:
    """`ending` and `message` are set as soon as it begins to stop, and `is_done` once all is over.

    `time` is how far it has come, on the trajectory's own clock. `wrench` is the one that ended it, as
    `Touch.wrench` gives it, and `reason` names a `SENSOR_FAULT`.
    """

    moves = True

    def __init__(self, admitted: Admitted, tolerances: Tolerances, collision: CollisionModel | None) -> None:
        self.trajectory, self._top_rate, self._world, self.contact, self._limit = admitted
        self._tolerances, self._collision = tolerances, collision
        self._times = self.trajectory.sample_times()
        self._path = self.trajectory.positions(self._times)
        self._checked_row, self._limits = len(self._times), np.empty(0)
        self._least_error, self._unimproved, self._overtime = math.inf, 0.0, 0.0
        self.ending: Ending | None = None
        self.time, self.message = 0.0, ""
        self.wrench: Array | None = None
        self.reason: Reason | None = None
        self.is_at_rest = self.must_back_off = False

    @property
    def is_done(self) -> bool:
        """It has come to rest, and has backed off if it had to."""
        return self.is_at_rest and not self.must_back_off

    @property
    def is_at_end(self) -> bool:
        """Whether the commands have reached the last point, wherever the arm is."""
        return self._overtime > 0

    @property
    def slowdown(self) -> float:
        """By how much the limits stretch its duration: 1 for not at all."""
        return 1 / self._top_rate

    def stop(self, message: str, ending: Ending = Ending.INTERRUPTED) -> None:
        """Brake along the path. The first cause stands."""
        if self.ending is None:
            self.ending, self.message = ending, message
            self.must_back_off = ending is Ending.BLOCKED

    def abandon(self, message: str, ending: Ending = Ending.INTERRUPTED) -> None:
        """End at once, since the arm is no longer where this had put it."""
        self.stop(message, ending)
        self.is_at_rest = True

    def _watch_world(self, q: Array, stop_time: float) -> None:
        """In a new world, check the rest of the path a stretch at each step, so that no step is long."""
        if self._collision is None or self.ending:
            return
        if self._collision.world is not self._world:
            self._world = self._collision.world
            self._limits = least_distances(self._collision, q, self._path[[0, -1]], self.contact.may_touch)
            self._checked_row = int(np.searchsorted(self._times, self.time))
        if (first := self._checked_row) < len(self._times) - 1:
            horizon = self._times[first] + stop_time + _LOOK_AHEAD
            last = max(int(np.searchsorted(self._times, horizon)), first + 1)
            if hit := self._collision.first_collision(self._path[first : last + 1], self._limits):
                self.stop(f"the world has changed, and {hit}")
            self._checked_row = last

    def _watch_arrival(self, distances: Array, arm: Arm, dt: float) -> None:
        """Once the commands have reached the end. `distances` are the measured positions' from it."""
        tolerances = self._tolerances
        if distances.max() < 0.95 * self._least_error:
            self._least_error, self._unimproved = distances.max(), 0.0
        self._unimproved, self._overtime = self._unimproved + dt, self._overtime + dt
        if (distances <= tolerances.goal).all():
            if (distances <= tolerances.arrival).all() or self._unimproved > SETTLING:
                slowed = f"; slowed to {self.slowdown:.2f} times as long, for the limit of {self._limit}"
                self.stop("arrived" + (slowed if self.slowdown > _NOTICEABLE else ""), Ending.ARRIVED)
        elif self._unimproved > STUCK or self._overtime > tolerances.goal_time:
            self.stop(f"the arm is not following: {farthest(distances, arm)}", Ending.BLOCKED)


def farthest(distances: Array, arm: Arm) -> str:
    """In words, the joint with the largest of `distances`."""
    joint = int((distances / arm.units).argmax())
    return f"{arm.joint_names[joint]} is {arm.amount(joint, distances[joint])} from where it should be"

"""An arm that takes only twists, with its gripper and a scorer, in one object."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from grasp_planner.mechanics import Candidate, Load
from grasp_planner.pick_place.context import Score
from grasp_planner.pick_place.goal import PickGoal
from grasp_planner.pick_place.outcome import Progress
from grasp_planner.spatial import Array


class Reading(NamedTuple):
    time: float
    q: Array
    width: float
    gripper_busy: bool


class Cell(Protocol):
    """An arm behind a servo, its gripper, and a scorer.

    Any method but `halt` may raise `Stop`, when the pick is canceled or a part has died. None may hang.
    """

    period: float
    """About how long `move` takes."""

    def read(self) -> Reading: ...

    def move(self, V_WG_W: Array) -> Reading:
        """Give the servo a twist, and return one period later."""

    def halt(self) -> None:
        """Bring the arm to rest, and leave the gripper as it is."""

    def servo_status(self) -> str:
        """In words, to explain a blocked arm."""

    def grip(self, width: float, force: float) -> None:
        """Start the gripper moving. It stalls with `force` on each pad."""

    def score(self, candidates: Sequence[Candidate], load: Load, max_force: float) -> list[Score]:
        """Best first."""

    def observe(self, goal: PickGoal) -> PickGoal | None:
        """The goal with the object as it lies now, or None when that cannot be seen."""

    def report(self, progress: Progress) -> None: ...

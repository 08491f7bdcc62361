"""One pick, judged by the simulator's ground truth and not by the executor's word."""

import dataclasses
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.pick_place import Executor, Hooks, Outcome, PickGoal, PickPlanner, PickResult, Progress
from grasp_planner.sim import SceneObject, Simulator
from grasp_planner.spatial import Array
from grasp_planner.trials.judge import GOAL_TOLERANCE, Judge
from grasp_planner.trials.perception import Perception, exact_model
from grasp_planner.trials.sample import Sample, sample_of
from grasp_planner.trials.simulated_cell import SimulatedCell

_SETTLING_TIME = 8.0  # s, at most: round things roll for a while


@dataclass(frozen=True)
class Trial:
    success: bool
    """The object was set down within `GOAL_TOLERANCE` of its goal, and nothing was hit or disturbed."""
    outcome: str
    """"placed", the executor's outcome, or what the simulator saw: "collision", "dropped", "disturbed",
    "misplaced", "not_in_bin" or "rolling"."""
    message: str
    result: PickResult
    duration: float
    """Simulated seconds, without planning."""
    placement_error: float | None
    """How far the object's centre of mass ended from where the plan meant it to."""
    planning_time: float = 0.0
    """Seconds of processor time, over all its plans."""


def run_trial(
    simulator: Simulator,
    planner: PickPlanner,
    perceive: Perception = exact_model,
    max_grip_force: float | None = None,
    watch: Callable[[Sample], None] | None = None,
    **fields: Any,
) -> Trial:
    """Move the scene's first object to its `place`, or else from the first bin to the second.

    `fields` are those of `PickGoal`, such as `allow_regrasp`.
    """
    if not simulator.scene.objects:
        raise InputError("the scene has no object to pick")
    item, start = simulator.scene.objects[0], simulator.time
    seen: list[tuple[PickGoal, Array]] = []
    judge = Judge(simulator, item)

    def look() -> PickGoal:
        _settle(simulator, item, judge)
        goal = dataclasses.replace(perceive(simulator, item), max_grip_force=max_grip_force, **fields)
        if item.X_WO_placed is not None:  # what was seen must move as the object has to
            X_WO = item.X_WO_placed @ spatial.invert(simulator.object_pose(item.name)) @ goal.X_WO
            goal = dataclasses.replace(goal, X_WO_placed=X_WO)
        seen.append((goal, judge.position))
        return goal

    def sample() -> None:
        judge.watch()
        if watch and (now := sample_of(cell, ports, clock.progress)):
            watch(now)

    cell, clock = SimulatedCell(simulator, planner, sample), _PlanningClock()
    ports = cell.ports()
    result = Executor(planner, ports).run(look(), Hooks(observe=lambda _: look(), report=clock.report))
    duration = simulator.time - start
    clock.report(clock.progress)  # a refusal ends in its planning
    _settle(simulator, item, judge)

    error = None
    if result.outcome is Outcome.SUCCEEDED and result.plan and result.plan.X_WO_placed is not None:
        goal, p_WM_before = seen[-1]
        meant = spatial.transform_points(result.plan.X_WO_placed @ spatial.invert(goal.X_WO), p_WM_before)
        error = float(np.linalg.norm(judge.position - meant))
    outcome, message = judge.foul() or _ending(simulator, item, result, error)
    return Trial(outcome == "placed", outcome, message, result, duration, error, clock.spent)


class _PlanningClock:
    """Adds up the processor time that a goal spends in planning."""

    def __init__(self) -> None:
        self.progress, self.spent = Progress(), 0.0
        self._since: float | None = None

    def report(self, progress: Progress) -> None:
        self.progress, now = progress, time.thread_time()
        self.spent += 0.0 if self._since is None else now - self._since
        self._since = now if progress.phase == "planning" else None


def _ending(
    simulator: Simulator, item: SceneObject, result: PickResult, error: float | None
) -> tuple[str, str]:
    if error is None:
        return result.outcome.value, result.message
    if not simulator.is_at_rest(item.name):
        return "rolling", f"the object was not at rest {_SETTLING_TIME:g} s after its release"
    if item.X_WO_placed is None and not simulator.is_at_rest_in(item.name, simulator.scene.bins[1]):
        return "not_in_bin", "the object came to rest outside the second bin"
    if error > GOAL_TOLERANCE:
        return "misplaced", f"the object came to rest {error * 1000:.0f} mm from its goal"
    return "placed", result.message


def _settle(simulator: Simulator, item: SceneObject, judge: Judge) -> None:
    deadline = simulator.time + _SETTLING_TIME
    while not simulator.is_at_rest(item.name) and simulator.time < deadline:
        for _ in range(5):
            simulator.step(SimulatedCell.period)
            judge.watch()

"""Runs the compiled QP for one kind of task, among constraints that are written in Python."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner.motion.constraints import Constraint
from grasp_planner.motion.solver import qp
from grasp_planner.motion.status import Reason
from grasp_planner.motion.step import JointState, Rows, Step, Task
from grasp_planner.spatial import Array

FULL_SPEED = 0.99  # of the command. The least damping keeps any answer a little short of it.
_JOINT_REASONS = {
    qp.JOINT_POSITION: Reason.JOINT_POSITION,
    qp.JOINT_VELOCITY: Reason.JOINT_VELOCITY,
    qp.JOINT_ACCELERATION: Reason.JOINT_ACCELERATION,
}


class Solution(NamedTuple):
    """Joint velocities, and the fraction of the commanded speed that they achieve.

    `reasons()` names the limits that held the speed back. It is worked out only when asked for.
    """

    velocity: Array
    speed_fraction: float
    reasons: Callable[[], dict[str, str]] = dict


class _Block(NamedTuple):
    reason: str
    first_row: int
    rows: Rows


class StepSolver:
    """It reads the arrays of `state` and `task` as they are at each call."""

    def __init__(self, joint_names: Sequence[str], state: JointState, task: Task) -> None:
        self._joint_names, self._state, self.task = joint_names, state, task
        self._first_row = qp.first_constraint_row(task)
        self._allocate(self._first_row)

    def bounds(self, time_to_stop: float, dt: float) -> qp.Bounds:
        """On the joints' next velocities. They last until the next call."""
        self._bound(time_to_stop, dt)
        return self._problem.bounds

    def solve(
        self,
        constraints: Sequence[Constraint],
        step: Step | None,
        dt: float,
        damping_scale: float = 0.0,
        top_speed: float = math.inf,
        may_veer: bool = False,
    ) -> Solution:
        """`step` is for the constraints, and may be None if there are none."""
        blocks, row_count = self._add_rows(constraints, step) if step else ((), self._first_row)
        fraction, is_accelerating = self._solve(
            row_count, damping_scale, top_speed, may_veer, step.stop_time if step else 0.0, dt
        )
        answer = self._answer
        if math.isnan(fraction):
            return Solution(self._problem.bounds.brake.copy(), 0.0, lambda: {Reason.SOLVER_FAILED: ""})
        velocity = answer.velocity.copy()
        if step:
            q_stop = answer.q_stop.copy()
            for constraint in constraints:
                if detail := constraint.objection(step, velocity, q_stop):
                    return self._braking({constraint.reason: detail})
        if fraction >= FULL_SPEED:
            return Solution(velocity, fraction)
        binding = answer.binding.tobytes()
        return Solution(
            velocity, fraction, functools.partial(self._reasons, binding, blocks, velocity, is_accelerating)
        )

    def _add_rows(self, constraints: Sequence[Constraint], step: Step) -> tuple[Sequence[_Block], int]:
        blocks, row_count = [], self._first_row
        for constraint in constraints:
            if rows := constraint.rows(step):
                blocks.append(_Block(constraint.reason, row_count, rows))
                row_count += len(rows.upper)
        if row_count > len(self._answer.binding):
            self._allocate(2 * row_count)
        for _, first, rows in blocks:
            program, span = self._problem.program, slice(first, first + len(rows.upper))
            program.A[span], program.upper[span] = rows.A, rows.upper
        return blocks, row_count

    def _allocate(self, rows: int) -> None:
        pinned = qp.new_problem(self._state, self.task, rows)
        self._problem, self._answer = pinned.value, pinned.value.answer
        self._bound, self._solve = pinned.bind(qp.bound), pinned.bind(qp.solve)

    def _braking(self, reasons: dict[str, str]) -> Solution:
        brake, J, V = self._problem.bounds.brake.copy(), self.task.J, self.task.V
        return Solution(brake, float(V @ J @ brake / (V @ V)), reasons.copy)

    def _reasons(
        self, binding: bytes, blocks: Sequence[_Block], velocity: Array, is_accelerating: bool
    ) -> dict[str, str]:
        """Each limit that binds, with what it protects. When none does, the damping slows the arm."""
        found: dict[str, dict[str, None]] = {}
        for name, code in zip(self._joint_names, binding, strict=False):
            if code == qp.JOINT_POSITION or (code and np.any(velocity)):  # no rate holds an arm that is still
                found.setdefault(_JOINT_REASONS[code], {})[name] = None
        if any(binding[self._first_row - len(self.task.upper) : self._first_row]):
            found[Reason.SINGULARITY] = {"": None}
        for reason, first, rows in blocks:
            for row in range(len(rows.upper)):
                if binding[first + row]:
                    found.setdefault(reason, {})[rows.describe(row)] = None
        if not found:
            return {Reason.JOINT_ACCELERATION if is_accelerating else Reason.SINGULARITY: ""}
        return {reason: ", ".join(details) for reason, details in found.items()}

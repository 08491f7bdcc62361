"""Sums up a step of the servo as one state, its reasons and the share of the commanded speed."""

from grasp_planner.motion.solver.step_solver import FULL_SPEED, Solution
from grasp_planner.motion.status import Reason, State

_BLOCKED = 0.02  # of the commanded speed. An approach to a limit slows for ever, and never reaches zero.
_RATE_LIMITS = {Reason.JOINT_ACCELERATION, Reason.JOINT_VELOCITY, Reason.CARTESIAN_SPEED}
_AWAITED = {Reason.NO_JOINT_STATES, Reason.NO_WORLD}


def summary(
    stops: dict[str, str], solution: Solution | None, scale: float
) -> tuple[State, dict[str, str], float]:
    """`stops` are the faults, and what ended the last command. `scale` slowed it before the solver."""
    reasons = stops | (solution.reasons() if solution else {})
    fraction = solution.speed_fraction if solution else 0.0
    if stops.keys() & _AWAITED:
        state = State.WAITING
    elif stops.keys() - {Reason.COMMAND_TIMEOUT} or Reason.SOLVER_FAILED in reasons:
        state = State.HALTED
    elif solution is None:
        state = State.IDLE
    elif fraction >= FULL_SPEED and scale >= 1:
        state = State.TRACKING
    elif abs(fraction) < _BLOCKED and not reasons.keys() & _RATE_LIMITS:
        state = State.BLOCKED
    else:
        state = State.SLOWED
    return state, reasons, fraction * min(scale, 1.0)

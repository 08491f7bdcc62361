"""What a goal that went well says of itself."""

from typing import NamedTuple

from grasp_planner.grasping.mass import assumption
from grasp_planner.pick_place.goal import AnyGoal, CloseHand, MoveTo, OpenHand, Pick
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.plan import Plan
from grasp_planner.planning.planner import UPRIGHT


def previewed(plan: Plan, options: PickOptions) -> str:
    planned = f"planned {plan.duration:.1f} s of motion, and moved nothing"
    return planned + _drop(plan, options, "would fall") + _tilt(plan, options)


class Success(NamedTuple):
    first: Plan  # with which the attempt began
    last: Plan
    attempt: int
    is_holding: bool
    measured_mass: float  # kg, or zero


def succeeded(goal: AnyGoal, ending: Success, options: PickOptions) -> str:
    first, last = ending.first, ending.last
    match goal:
        case MoveTo():
            return ("touched" if goal.until_contact else "arrived") + _tilt(last, options)
        case OpenHand():
            return "opened"
        case CloseHand():
            return "closed, and holding" if ending.is_holding else "closed on nothing"
    is_placed = bool(last.releases) and not ending.is_holding
    words = ("seated" if getattr(goal, "insert", False) else "placed") if is_placed else "picked"
    words += f", on attempt {ending.attempt}" if isinstance(goal, Pick) else ""
    pushes = sum(bool(step.effect.add) for step in first.motions)
    words += ", after a push" if pushes else ""
    words += ", with a regrasp" if len(first.stages) > pushes else ""
    words += _drop(last, options, "fell") + _tilt(last, options)
    if is_placed and not last.start.can_feel:
        words += "; the place was not felt, since the arm has no force sensor"
    if isinstance(goal, Pick) and goal.mass_is_assumed and ending.measured_mass:
        words += f"; it weighs {ending.measured_mass:.3g} kg"
    elif isinstance(goal, Pick) and goal.mass_is_assumed and first.required_force:
        mass = first.grips[0].held.holding.mass
        words += f"; {assumption(mass, mass * first.grip_force / first.required_force)}"
    return words


def _drop(plan: Plan, options: PickOptions, verb: str) -> str:
    if plan.landing is None or plan.landing.height <= options.max_drop:
        return ""
    height, below = plan.landing
    return f", but with a drop: it {verb} {height * 1000:.0f} mm onto {below.name}"


def _tilt(plan: Plan, options: PickOptions) -> str:
    if plan.tilt <= UPRIGHT or plan.tilt <= options.max_tilt < float("inf"):
        return ""
    return f"; no upright path was found, so the object tips by {plan.tilt:.1f} rad on the way"

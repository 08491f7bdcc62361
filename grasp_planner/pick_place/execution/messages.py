"""What a goal that went well says of itself."""

from grasp_planner.grasping.mass import assumption
from grasp_planner.pick_place.goal import AnyGoal, CloseHand, MoveTo, OpenHand, Pick
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.plan import Plan
from grasp_planner.pick_place.routes.transfer import UPRIGHT


def previewed(plan: Plan, options: PickOptions) -> str:
    planned = f"planned {plan.duration:.1f} s of motion, and moved nothing"
    return planned + _drop(plan, options, "would fall") + _tilt(plan, options)


def succeeded(
    goal: AnyGoal, first: Plan, last: Plan, attempt: int, is_holding: bool, options: PickOptions
) -> str:
    """`first` and `last` are the plans with which the attempt began and ended."""
    match goal:
        case MoveTo():
            return "arrived" + _tilt(last, options)
        case OpenHand():
            return "opened"
        case CloseHand():
            return "closed, and holding" if is_holding else "closed on nothing"
    words = "placed" if last.releases and not is_holding else "picked"
    words += f", on attempt {attempt}" if isinstance(goal, Pick) else ""
    words += _drop(last, options, "fell") + _tilt(last, options)
    if isinstance(goal, Pick) and goal.mass_is_assumed and first.required_force:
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

"""Straight moves that end by touch."""

from grasp_planner.motion.kinematics.line import straight_path
from grasp_planner.motion.touch.contact import ContactPolicy
from grasp_planner.pick_place.goal import Straight
from grasp_planner.pick_place.outcome import Fault
from grasp_planner.pick_place.routes.route import Manner, Reach, Route, Stage
from grasp_planner.spatial import Array

_USUAL_TOUCH = 3.0  # N, for a plan that is made with no sensor in view


def until_touch(
    route: Route, stage: Stage, phase: str, X_WG: Array, X_WG_furthest: Array, must_touch: bool = True
) -> Route:
    """Slowly toward `X_WG_furthest`, until a touch. The route goes on from `X_WG`, where that is expected."""
    if route.fault:
        return route
    context = stage.context
    if isinstance(path := straight_path(context.arm, route.q, X_WG_furthest), str):
        return route.failing(Fault(phase, path, route.site))
    least = context.state.least_force if context.state.can_feel else _USUAL_TOUCH
    contact = ContactPolicy(
        max_force=context.max_force, stop_at=least, may_touch=stage.touched_at(path.points)
    )
    manner = Manner(context.touch_speed, contact, Reach(path, must_touch))
    whole = route.along(stage, phase, path, Straight(), manner)
    return whole if whole.fault else route.straight(stage, phase, X_WG, Straight(), manner)

"""Ways round obstacles, for when no route of straight moves is free.

The straight moves at each end of a pick or a place are worked out first, from each posture that could begin
them. The motion planner then joins the arm to whichever it can reach.
"""

from collections.abc import Callable, Sequence

import numpy as np

from grasp_planner.motion.kinematics.line import JointPath
from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.routes.route import Fault, Leg, Route, Stage
from grasp_planner.planning import MotionOptions, MotionPlanner
from grasp_planner.planning.endpoints import postures_at
from grasp_planner.spatial import Array

SHORT_LIFT = 0.03  # m, for under a shelf
_SPARE = 0.0015  # m beyond the clearance, for the planner's slack
_SELF_CLEARANCE = DiffIKOptions().self_clearance
_DESCENTS, _ALL_DESCENTS = 8, 900  # of IK: for one pose, and for one goal
_SAMPLES, _ALL_SEARCHES = 8000, 8


class Detours:
    """Its budgets are for one goal, and are counts, so that the same goal gets the same answer."""

    def __init__(self, context: Context) -> None:
        self._context, self._rng = context, np.random.default_rng(context.options.seed)
        # With no obstacle at all, not even the floor is known, and a path could swing through it.
        is_allowed = context.options.motion != "straight" and bool(context.obstacles)
        self._descents, self._searches = _ALL_DESCENTS, _ALL_SEARCHES * is_allowed

    @property
    def is_spent(self) -> bool:
        return min(self._descents, self._searches) <= 0

    def onward_from(
        self, stage: Stage, X_WG: Array, near: Array, onward: Callable[[Route], Route]
    ) -> list[Route]:
        """What `onward` makes of each free posture with the grasp frame there, if it has no fault."""
        self._context.check_stop()
        self._descents -= _DESCENTS
        found, _ = postures_at(stage.collision, X_WG, [near, self._context.home], self._rng, _DESCENTS)
        routes = (onward(Route(q)) for q in found if self.is_clear(stage, q))
        return [route for route in routes if route.fault is None]

    def is_clear(self, stage: Stage, q: Array) -> bool:
        """Whether a planned path could end there with its whole clearance."""
        near = stage.collision.near(q, self._context.options.clearance + _SPARE, _SELF_CLEARANCE + _SPARE)
        return bool((near.spare >= 0).all())

    def join(self, stage: Stage, phase: str, route: Route, onward: Sequence[Route]) -> Route:
        """`route`, then a planned path to the start of one of `onward`, and then that one."""
        options, starts = self._context.options, np.array([each.start for each in onward])
        settings = MotionOptions(
            clearance=options.clearance + _SPARE,
            self_clearance=_SELF_CLEARANCE + _SPARE,
            max_tilt=options.max_tilt if stage.collision.world.held else np.inf,
            max_samples=_SAMPLES,
            time_limit=np.inf,
            safety_factor=1.0,  # the route is timed later, as a whole
        )
        self._searches -= 1
        result = MotionPlanner(stage.collision, settings).plan(
            stage.collision.world,
            route.q,
            starts,
            seed=int(self._rng.integers(2**31)),
            should_stop=self._context.services.should_stop,
        )
        if result.path is None:
            return Route(route.q, fault=Fault(phase, result.reason))
        chosen = onward[int(np.abs(starts - result.path[-1]).max(axis=1).argmin())]
        leg = Leg(phase, stage, JointPath(result.path[[0, -1]]), curves=result.curves)
        return Route(chosen.q, (*route.steps, leg, *chosen.steps))

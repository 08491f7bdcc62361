"""Where a pick's grasps come from: the caller, one camera's view, or ever wider searches of the shape."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Obstacle, PointCloud
from grasp_planner.grasping import Grasp, GraspPlan, PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.grasping.heap import plan_heap
from grasp_planner.grasping.mass import assume_mass
from grasp_planner.grasping.planner import Reachable
from grasp_planner.perception import View
from grasp_planner.perception.scene_split import one_object
from grasp_planner.perception.view import NotOneViewError
from grasp_planner.pick_place.goal import Pick
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Fault, Outcome, Stop, no_motion
from grasp_planner.pick_place.placement.release import is_drop, landing_of
from grasp_planner.pick_place.routes.keyframes import UP, tilt_between
from grasp_planner.pick_place.skills.pick import Picking
from grasp_planner.robot import Hand

_ALONG_APPROACH = 0.15  # rad: the cone of grasps about an approach that the goal gives
_FROM_THE_SIDE = 1.7  # rad from straight down
_BETWEEN = 0.5  # rad round the approach that is half-way between two ways down
TIPPED = 0.5  # rad between two poses' ways down, from which one is the other tipped over
_QUICK_POINTS, _QUICK_GRASPS = 150, 8
_ROBUST = 0.9  # a quick search's grasp must be this likely to hold, or a full one might find a better
_HOPELESS = 0.3  # a robustness below which a pick is refused, and not tried
_FEW_GRASPS = 5  # with fewer, a full search is run again more densely


class Search(NamedTuple):
    is_quick: bool = False
    is_from_the_side: bool = False
    suits: Callable[[spatial.Array, Reachable], bool] = lambda X_WG, reachable: True
    """Whether a pose of the hand is worth finishing."""
    X_WO_placed: spatial.Array | None = None
    """Of an object that is to be tipped over. The approach must lie between its two ways down."""


def find_grasps(
    goal: Pick, hand: Hand, options: PickOptions, seed: int, search: Search, within_reach: Reachable
) -> GraspPlan:
    """In the object's frame: the goal's own grasps that pass the checks, or else a search's."""
    if goal.proposal is not None:
        return goal.proposal
    settings = _settings(goal, hand, options, seed)
    if search.X_WO_placed is not None:
        X_WP = goal.X_WO @ spatial.invert(search.X_WO_placed)
        moved = [Obstacle(each.name, each.shape, X_WP @ each.X_WO) for each in goal.obstacles]
        goal = dataclasses.replace(goal, obstacles=[*goal.obstacles, *moved])
        settings = dataclasses.replace(
            settings, approach_axis=tuple(-UP - X_WP[:3, 2]), approach_angle=_BETWEEN
        )
    elif search.is_from_the_side:
        settings = dataclasses.replace(settings, approach_angle=_FROM_THE_SIDE)

    def reachable(X_WG: spatial.Array) -> bool:
        return search.suits(X_WG, within_reach) and within_reach(X_WG)

    def searched(**changes: int) -> GraspPlan:
        chosen = dataclasses.replace(settings, **changes)  # type: ignore[arg-type]
        arguments = (goal.shape, hand, goal.mass, goal.X_WO, goal.obstacles, chosen, reachable)
        return plan_grasps(*arguments, center_of_mass=goal.p_OM).without_doubtful(_HOPELESS)

    if goal.grasps:
        given = (goal.shape, hand, goal.mass, goal.grasps, goal.X_WO, goal.obstacles, settings, reachable)
        return GraspPlan.of_checks(evaluate_grasps(*given, center_of_mass=goal.p_OM))
    if search.is_quick:
        return searched(search_points=_QUICK_POINTS, max_grasps=_QUICK_GRASPS)
    found = searched()
    return found if len(found.grasps) >= _FEW_GRASPS else searched(search_points=4 * settings.search_points)


def with_far_side(goal: Pick, hand: Hand, options: PickOptions, obstacles: Sequence[Obstacle]) -> Pick:
    """The goal with grasps that avoid the occluded volume behind its cloud, if that is one camera's view.

    The camera is at the cloud's `viewpoint`, or else at the origin of the object's frame.
    """
    cloud = goal.shape
    if not isinstance(cloud, PointCloud) or goal.grasps or goal.proposal is not None or goal.body:
        return goal
    if cloud.viewpoint is None and np.allclose(goal.X_WO, np.eye(4)):
        return goal
    try:
        heap = one_object(View.from_cloud(cloud, goal.X_WO))
    except NotOneViewError:
        return goal
    if not heap.objects:
        return goal
    if goal.center_of_mass is not None:
        heap = heap.with_center_of_mass(0, spatial.transform_points(goal.X_WO, goal.p_OM))
    X_OW = spatial.invert(goal.X_WO)
    shape, p_OM = heap.objects[0].in_frame(X_OW)
    mass = assume_mass(shape) if goal.mass_is_assumed else goal.mass
    found = plan_heap(heap, hand, mass, _settings(goal, hand, options, options.seed), obstacles=obstacles)
    return dataclasses.replace(goal, mass=mass, center_of_mass=p_OM, proposal=found.moved(X_OW))


class Searches:
    """Iterating gives each search's new grasps, best first. A quick one comes before a full one.

    One that `is_hasty` makes only the likeliest search.
    """

    def __init__(
        self,
        picking: Picking,
        propose: Callable[[Search], GraspPlan],
        failed: Sequence[Grasp],
        is_hasty: bool,
    ) -> None:
        self._is_hasty = is_hasty
        self._picking, self._propose, self._failed = picking, propose, failed
        self._refusal: Stop | None = None
        self._has_grasp_from_above = False
        self.found: GraspPlan | None = None
        """The last search that found any grasp, or else the full one from above."""

    def __iter__(self) -> Iterator[list[Grasp]]:
        tried: set[bytes] = set()
        for search in self._searches():
            if self._picking.is_hopeless:
                return
            proposed = self._propose(search)
            if proposed.grasps or not (search.is_from_the_side or (self.found and self.found.grasps)):
                self.found = proposed
            fresh = [grasp for grasp in proposed.grasps if grasp.X_OG.tobytes() not in tried]
            if search.is_quick and not self._is_hasty:
                fresh = list(filter(self._is_sure, fresh))
            tried.update(grasp.X_OG.tobytes() for grasp in fresh)
            try:
                if not fresh:
                    raise Stop(Outcome.NO_GRASP, "; ".join([proposed.summary, *proposed.warnings]))
                grasps = self._picking.ranked(fresh, self._failed)
            except Stop as stop:
                if stop.outcome is not Outcome.NO_GRASP:
                    raise
                self._refusal = self._refusal if search.is_from_the_side else stop
                continue
            self._has_grasp_from_above |= not search.is_from_the_side
            yield grasps

    def refusal(self, faults: Sequence[Fault]) -> Stop:
        """Why there is no plan, once every search has been made and its motions have had those faults."""
        if self._has_grasp_from_above or self._refusal is None:
            otherwise = functools.partial(no_motion, preface="grasps hold, but ")
            placer = self._picking.placer
            return placer.refusal(faults, otherwise) if placer else otherwise(faults)
        side = f". From the side: {no_motion(faults, 'grasps hold, but ')}" if faults else ""
        return Stop(Outcome.NO_GRASP, f"{self._refusal}{side}", faults)

    def _searches(self) -> Iterator[Search]:
        goal = self._picking.goal
        is_given = bool(goal.grasps) or goal.proposal is not None
        placed = next((spot.X_WO for spot in self._picking.spots), goal.X_WO)
        if (
            not is_given
            and (tilt := tilt_between(goal.X_WO, placed)) > TIPPED
            and self._may_come_from_the_side(False)
        ):
            if tilt < np.pi - _BETWEEN:
                yield Search(True, True, self._picking.suits_a_place, placed)
            if self._is_hasty:
                return
        for is_quick in (
            (False,) if is_given or self._failed else (True,) if self._is_hasty else (True, False)
        ):
            yield Search(is_quick)
            # Few of so many grasps suit both ends, so those are sought.
            if not is_given and self._may_come_from_the_side(is_quick):
                yield Search(is_quick, is_from_the_side=True, suits=self._picking.suits_a_place)

    def _is_sure(self, grasp: Grasp) -> bool:
        """It is likely to hold, and has force to spare for a carry at full pace."""
        safety_factor = self._picking.context.options.safety_factor
        return (
            grasp.robustness >= _ROBUST
            and safety_factor * grasp.required_force < 0.8 * self._picking.grip_limit
        )

    def _may_come_from_the_side(self, is_quick: bool) -> bool:
        """Only if nobody has chosen the approach, and what the object stands on is known."""
        context, goal = self._picking.context, self._picking.goal
        is_chosen = (
            context.options.approach_angle != PickOptions().approach_angle
            or goal.approach.direction is not None
        )
        is_only_unsure = is_quick and not self._has_grasp_from_above and self.found and self.found.grasps
        if is_chosen or is_only_unsure or context.options.motion == "straight":
            return False
        below = landing_of(context, goal.shape, goal.X_WO)
        return below is not None and not is_drop(context, below)


def _settings(goal: Pick, hand: Hand, options: PickOptions, seed: int) -> PlanOptions:
    direction = goal.approach.direction
    return PlanOptions(
        seed=seed,
        friction=goal.friction,
        max_force=min(hand.max_force, goal.max_grip_force or np.inf),
        approach_axis=(0.0, 0.0, -1.0) if direction is None else tuple(direction),
        approach_angle=options.approach_angle if direction is None else _ALONG_APPROACH,
        approach_distance=min(goal.approach.distance or options.approach_distance, 1.0),
    )

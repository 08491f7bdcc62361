"""Plans the place of a held object: the carry, the descent, the release and the retreat."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import PointCloud
from grasp_planner.motion.move import pose_distance
from grasp_planner.motion.touch.weighing import sag
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Place
from grasp_planner.pick_place.outcome import Clash, Fault, Outcome, Stop, no_motion
from grasp_planner.pick_place.placement import release
from grasp_planner.pick_place.placement.area import area_of
from grasp_planner.pick_place.placement.hand_room import LEAST_ROOM, HandRoom, hand_room
from grasp_planner.pick_place.placement.opening import least_opening, opening_collision
from grasp_planner.pick_place.placement.packing import GAP, SEEN_GAP, Item, Packer
from grasp_planner.pick_place.placement.resting import resting_rotation
from grasp_planner.pick_place.plan import Plan, Site
from grasp_planner.pick_place.routes.guarded import until_touch
from grasp_planner.pick_place.routes.keyframes import UP, moved, turned_poses
from grasp_planner.pick_place.routes.route import GRAZE, Manner, Route, Stage
from grasp_planner.pick_place.routes.timing import timed
from grasp_planner.pick_place.routes.transfer import Target, Transfers, Way, best_first, direct_first
from grasp_planner.pick_place.skills import insert
from grasp_planner.robot.hands.hand import Fit, Hand
from grasp_planner.spatial import Array
from grasp_planner.world import Body

SHORT_LIFT = 0.03  # m, for under a shelf
MOST_SPOTS, _SAMPLE_SPOTS = 40, 5
_WRIST = np.array([[[-0.05, -0.05, -0.1], [0.05, 0.05, 0.0]]])  # a box for it, from the back of the hand
_ON_THE_LINE = 0.002  # m from the approach's line, within which the arm needs no transfer
_FELT = 0.001  # m of a touch's travel past the surface, by which it is felt
_STEEP = 0.7  # the cosine from straight down of an approach that comes from above
WARY_SPEED = 0.02  # m/s, where something may be that the world does not show


class Spot(NamedTuple):
    """A pose at which to leave an object."""

    X_WO: Array
    gone: tuple[Body, ...] = ()
    """Objects that were placed there before. A caller who asks for their place says that they have gone."""
    rise: float = 0.0
    """m from there to where the object is above all that is round it."""
    cost: float = 0.0


def plans(context: Context, goal: Place) -> Iterator[Plan | Fault]:
    """Once it has run out, it raises `Stop` with the cause."""
    held = context.world.held
    if held is None or held.hold is None:
        raise InputError("the gripper holds nothing to place; pick something first")
    if not held.hold.contacts:
        raise InputError("the shape of what the gripper holds is not known; release it with open_hand")
    transfers, start, stage = Transfers(context), Way(Route(context.q)), Stage.carrying(context, held)
    spots, faults = Spots(context, held, goal), []
    ways = direct_first(
        (Placing(stage, transfers, goal, spot) for spot in itertools.islice(spots.of(held), MOST_SPOTS)),
        direct=lambda placing: placing.direct(start),
        detour=lambda placing: placing.detour(start),
    )
    for way in best_first(ways):
        yield (plan := timed(context, way.route))
        faults += [plan] if isinstance(plan, Fault) else []
    raise spots.refusal(faults, no_motion)


class Spots:
    """The poses at which a goal may leave an object. `held` is that object, with any grasp or none yet.

    Raises `InputError` for a drop that the goal does not allow, and `Stop` if the object has no room.
    """

    def __init__(self, context: Context, held: Body, goal: Place) -> None:
        self._context, self._packer, hold = context, None, held.holding
        if goal.X_WO is not None:
            self.for_any_grasp = list(self._given(held, goal, goal.X_WO))
            return
        R_WO = resting_rotation(hull := held.shape.hull_points(), hold.p_OM, hold.X_WO_picked[:3, :3])
        self._item = Item(hull, hold.p_OM, spatial.pose(hold.X_WO_picked[:3, 3], R_WO))
        area = area_of(goal.surface, goal.region, context.obstacles)
        near = context.arm.tool_pose(context.q)[:3, 3]
        gap = SEEN_GAP if isinstance(held.shape, PointCloud) else GAP
        self._packer = Packer(
            area, context.obstacles, near, context.pivot, np.ptp(hull @ R_WO[2]), goal.pattern, gap=gap
        )
        self.for_any_grasp = list(itertools.islice(self._packed(self._item), _SAMPLE_SPOTS))
        if not self.for_any_grasp:
            raise self._packer.refusal()

    def of(self, held: Body) -> Iterator[Spot]:
        """Best first. Where the spot is ours to choose, only those with room for the hand at this grasp."""
        if self._packer is None:
            return iter(self.for_any_grasp)
        item = self._item._replace(
            X_OG=spatial.invert(held.X_WO), boxes=hand_boxes(self._context.hand, held.holding)
        )
        if not isinstance(held.shape, PointCloud):
            return self._packed(item)
        item = item.down_to_the_hand()._replace(shortfall=LEAST_ROOM)
        roomy = self._packed(item._replace(shortfall=release.UNSEEN_FOOT))  # it may be shorter than it seemed
        return itertools.chain(itertools.islice(roomy, MOST_SPOTS // 2), self._packed(item))

    def refusal(self, faults: Sequence[Fault], otherwise: Callable[[Sequence[Fault]], Stop]) -> Stop:
        """If nothing but the place was at fault, the area has no room."""
        if self._packer is None or any(fault.site is not Site.PLACE for fault in faults):
            return otherwise(faults)
        stop = self._packer.refusal()
        return stop if stop.outcome is Outcome.CONTAINER_FULL or not faults else otherwise(faults)

    def _packed(self, item: Item) -> Iterator[Spot]:
        assert self._packer is not None
        return (Spot(spot.X_WO, rise=spot.rise, cost=spot.cost) for spot in self._packer.spots(item))

    def _given(self, held: Body, goal: Place, X_WO: Array) -> Iterator[Spot]:
        context, poses = self._context, [X_WO]
        if goal.allow_turn:
            poses = turned_poses(held.shape.hull_points(), held.holding.X_WO_picked, X_WO, context.pivot)
        for row, pose in enumerate(poses):
            gone = release.placed_in_the_way(context, held.shape, pose)
            is_checked = not (goal.allow_drop or goal.insert)
            below = release.landing_of(context.hiding(gone), held.shape, pose) if is_checked else None
            if below is None or not release.is_drop(context, below):
                yield Spot(pose, tuple(gone))
            elif row == 0:
                raise release.drop_error("the place pose", below)


def hand_boxes(hand: Hand, fit: Fit) -> Array:
    """In G: of the hand as it releases in a tight spot, and of the wrist behind it."""
    boxes = hand.rigid_boxes(least_opening(hand, fit))
    return np.concatenate([boxes, _WRIST + boxes[:, 0, 2].min() * UP])


class Placing:
    """The ways to one spot with one grasp. `stage` carries the object."""

    def __init__(self, stage: Stage, transfers: Transfers, goal: Place, spot: Spot) -> None:
        assert stage.held is not None
        self.spot = spot
        self._carry = stage
        self._held = stage.held
        self._transfers = transfers
        self._goal = goal
        self._context = context = stage.context.hiding(spot.gone)
        self._descent = Stage.carrying(context, self._held) if spot.gone else stage
        self._X_WG = spot.X_WO @ spatial.invert(self._held.X_WO)
        if not goal.insert and self._touch_depth is None:
            self._X_WG = moved(self._X_WG, context.options.release_height * UP)

    @cached_property
    def _touch_depth(self) -> float | None:
        """How far beneath the spot to feel for the surface, in m. None: release without a touch."""
        context = self._context
        if not context.state.can_feel:
            return None
        below = release.landing_of(context, self._held.shape, self.spot.X_WO)
        if self._goal.allow_drop and (below is None or release.is_drop(context, below)):
            return None
        known = (below.height if below else 0.0) + context.options.touch_distance
        unseen = release.UNSEEN_FOOT * isinstance(self._held.shape, PointCloud)
        return max(known + _FELT + unseen, context.options.max_drop)

    @cached_property
    def hand_fault(self) -> Fault | None:
        """What the hand would hit there, whatever the arm's posture."""
        return self._descent.hand_fault("place", self._X_WG, Site.PLACE)

    def is_within_reach(self, near: Array) -> bool:
        """Whether some posture has room for the descent, the release and the retreat."""
        onward = (self._transfers.onward_from(self._carry, target, near) for target in self._targets())
        return any(not route.fault for routes in onward for route in routes)

    def direct(self, start: Way) -> Iterator[Way]:
        if self.hand_fault:
            yield Way(start.route.failing(self.hand_fault))
        elif self._is_on_the_approach(X_WG := self._context.arm.tool_pose(start.route.q)):
            is_there = pose_distance(X_WG, self._X_WG) < _ON_THE_LINE and not self._goal.insert
            yield start._replace(
                route=self._let_go(start.route, True) if is_there else self._set_down(start.route)
            )
        else:
            ways = self._transfers.direct(self._carry, start.route, self._targets()[0])
            yield from (way.after(start) for way in ways)

    def detour(self, start: Way) -> Iterator[Way]:
        for target in () if self.hand_fault else self._targets():
            for way in self._transfers.detour(self._carry, start.route, [target]):
                yield way.after(start)
                if not way.route.fault:
                    return

    def _targets(self) -> list[Target]:
        """The start of the approach, and a nearer one."""
        options, approach = self._context.options, self._goal.approach
        over = [self._height_over(body) + 2 * options.clearance for body in self.spot.gone]
        over.append(self.spot.rise + 2 * options.clearance)
        lifts = [max([lift, *over]) for lift in (options.lift_height, min(SHORT_LIFT, options.lift_height))]
        vectors = [
            approach.vector(-UP, lift) for lift in dict.fromkeys(lifts[:1] if approach.distance else lifts)
        ]
        return [Target("pre_place", moved(self._X_WG, -vector), self._set_down) for vector in vectors]

    def _height_over(self, body: Body) -> float:
        """How far the object must rise from its spot to be above that body, in m."""
        top = spatial.transform_points(body.X_WO, body.shape.hull_points())[:, 2].max()
        return float(
            top - spatial.transform_points(self.spot.X_WO, self._held.shape.hull_points())[:, 2].min()
        )

    def _is_on_the_approach(self, X_WG: Array) -> bool:
        approach = self._goal.approach.vector(-UP, self._context.options.lift_height)
        share = np.clip((self._X_WG - X_WG)[:3, 3] @ approach / (approach @ approach), 0, 1)
        return pose_distance(moved(X_WG, share * approach), self._X_WG) < _ON_THE_LINE

    def _set_down(self, route: Route) -> Route:
        route, stage, goal, X_WG = route.at(Site.PLACE), self._descent, self._goal, self._X_WG
        if goal.insert:
            return self._let_go(insert.seated(route, stage, X_WG, goal.approach), may_be_clamped=True)
        manner = Manner(WARY_SPEED) if self.spot.gone else None
        if (depth := self._touch_depth) is None or route.fault:
            return self._let_go(route.straight(stage, "place", X_WG, goal.approach, manner))
        X_WA = moved(X_WG, self._touch_height(route.q) * UP)
        if self._context.arm.tool_pose(route.q)[2, 3] > X_WA[2, 3] or not self._comes_from_above:
            route = route.straight(stage, "place", X_WA, goal.approach, manner)
        is_guess = isinstance(self._held.shape, PointCloud)
        room = hand_room(self._context, self._held, X_WG, depth) if is_guess else HandRoom(depth)
        must_touch = not (goal.allow_drop or room.ends_at_floor)
        return self._let_go(
            until_touch(route, stage, "place", X_WG, moved(X_WG, -room.depth * UP), must_touch)
        )

    @property
    def _comes_from_above(self) -> bool:
        return bool(self._goal.approach.vector(-UP, 1.0)[2] < -_STEEP * (self._goal.approach.distance or 1.0))

    def _touch_height(self, q: Array) -> float:
        """From which to feel for the surface, in m. A slot that is entered sideways may have no headroom."""
        context = self._context
        if not self._comes_from_above:
            return context.options.release_height
        sagged = q + sag(context.arm, q, self._held.holding.mass, context.joint_stiffness)
        droop = (context.arm.tool_pose(q) - context.arm.tool_pose(sagged))[2, 3]
        return context.options.touch_distance + float(droop)

    def _let_go(self, route: Route, may_be_clamped: bool = False) -> Route:
        """The release and the retreat."""
        if route.fault:
            return route
        context, held, retreat = self._context, self._held, self._goal.retreat
        X_WG = context.arm.tool_pose(route.q)
        for opening in (held.holding.open_posture, least_opening(context.hand, held.holding)):
            empty = Stage(context, fingers := context.hand.posture(opening))
            hit = opening_collision(empty.collision, context.hand, self._carry.fingers, opening, X_WG, GRAZE)
            if not hit:
                break
        if hit:
            clash = Clash(empty.collision, fingers, (hit.first, hit.second), route.q[None])
            return route.failing(
                Fault("release", f"{hit.first} would open into {hit.second}", Site.PLACE, clash=clash)
            )
        # The grasp's own way out was checked on the object as it was sampled. Another way has not been.
        if retreat.direction is not None:
            empty = Stage(context, fingers, Body(held.name, held.shape, X_WG @ held.X_WO))
        is_among_things = self.spot.rise > 0 and X_WG[2, 2] < -_STEEP
        out = self.spot.X_WO[2, 3] + self.spot.rise - X_WG[2, 3] if is_among_things else 0.0
        away = retreat.vector(-X_WG[:3, 2], max(context.options.approach_distance, out))
        step = release.release_of(context, held, self.spot.X_WO, self.spot.gone, may_be_clamped)
        route = route.then(dataclasses.replace(step, opening=opening))
        return (
            route.at(Site.PLACE).straight(empty, "post_place", moved(X_WG, away), retreat).at(Site.TRANSFER)
        )

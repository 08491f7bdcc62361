"""From one view to the next pick out of a bin. Like all planning, it moves nothing and reads no clock."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.geometry.surface import hull_vertices
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.grasping.heap import VIEW_OPTIONS, HeapPlan, plan_heap
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.perception import Heap, HeapOptions, SeenObject, View, perceive, pixels_in
from grasp_planner.perception.masks import is_in_box
from grasp_planner.perception.updates import known_bodies, seen_bodies
from grasp_planner.pick_place.clearing.goal import ClearBin, Leftover, area_named
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.goal import Pick, PickGoal
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.pick_place.outcome import Attempt, Outcome, Stop
from grasp_planner.pick_place.placement.hand_room import LEAST_ROOM
from grasp_planner.pick_place.placement.packing import GAP, SEEN_GAP, Item, Packed, Packer
from grasp_planner.pick_place.placement.resting import resting_rotation
from grasp_planner.pick_place.plan import CellState, Follow, Site
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.grip_force import DOUBTFUL
from grasp_planner.pick_place.routes.keyframes import tilt_between
from grasp_planner.pick_place.skills.place import hand_boxes
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.edit import VIEW, Edit

_BESIDE, _ABOVE = 0.03, 0.4  # m round a bin, and over its rim, that count as in it
_OVER_RIM = 0.035  # m by which a carried object clears the rim
_FIRM = 3.0  # times the hand's least force, with which an object of unknown mass is at least held
_LONGEST_APPROACH = 0.2  # m
_GRASPS_TRIED = 3  # of each object
_FINGER = 0.015  # m: about the thickness of one
_SHARED = ("obstacles", "speed", "clearance", "safety_factor", "max_force", "friction", "max_grip_force")
_SPOTS_TRIED, _CHOICE = 3, 5  # for each grasp; and of the objects that are about as sure to be picked
_AS_SURE, _UNCOVERED = 0.05, 0.02  # of robustness, and of an object's outline
_RIGHTED = 0.4  # rad by which an object may be turned to lie flat
BRUSH_FORCE, _TOUCH_FORCE = 40.0, 70.0  # N, among loose things
_DEEPEST_TOUCH = 0.06  # m by which an object may be shorter than it seemed
_SEEN_HEIGHT = 0.02  # m by which it may hang lower, or what it lands on may stand higher
_STRAY_HEIGHT = 0.07  # m of an object that has toppled
_HIDDEN_PART = 0.012  # m of an object that a neighbour within that distance may hide
_UNFELT = "it may lie on others, and setting it down needs a force sensor; or set allow_drop"
_TOO_LOW = "something may lie there that is too flat to tell from the floor"
_FLAT, _WIDE = 0.03, 0.04  # m: a height, which may take in the thickness of the floor, and a length
_LEAST_TRAVEL = 0.02  # m between two pushes that count as the same


class NextPick(NamedTuple):
    planner: PickPlanner  # with this pick's heights
    attempt: Attempt  # which has a plan
    surroundings: Edit
    """What the plan was made among."""
    push: Array | None = None
    """If the plan is only a push: rows of where the object is, and of the way that it goes."""


class Survey(NamedTuple):
    heap: Heap
    waiting: list[Array]
    """The centre of each object that is still to be moved."""
    pick: NextPick | None
    left: list[Leftover]
    """Each object and why it stays, when there is no pick."""
    full: Stop | None = None
    """That the destination has no room, if that is why."""

    @property
    def flat(self) -> list[Array]:
        """Those of `waiting` that another frame's noise could hide, but that are too wide to be noise."""
        sizes = {tuple(each.center_of_mass): np.ptp(each.outline, axis=0) for each in self.heap.objects}
        return [p for p in self.waiting if (size := sizes[tuple(p)])[2] < _FLAT and size.max() > _WIDE]


class _Start(NamedTuple):
    """What every pick of one view starts from."""

    heap: Heap
    packer: Packer
    rim: float  # of the destination, in W
    state: CellState


@dataclass(frozen=True)
class ClearPlanner:
    planner: PickPlanner
    goal: ClearBin
    services: Services
    options: HeapOptions
    density: DensityOptions
    has_strays: bool = False
    """An object may lie anywhere in the destination, so each place feels its way from higher up."""

    def survey(
        self, sight: View | Heap, state: CellState, failed: Sequence[Grasp], pushed: Sequence[Array] = ()
    ) -> Survey:
        """The arm will be in that state, with an empty hand.

        Grasps like the `failed` are passed over, and so are pushes like those of `NextPick.push` in `pushed`.
        """
        world = Edit(clear=frozenset([VIEW])).applied_to(state.world)
        known = World([*world.bodies, *self.goal.obstacles])
        area = area_named(self.goal.destination, known, "destination")
        room = area.box
        heap = self.heap_of(sight, world)
        is_placed = [is_in_box(o.seen.points, _around(room)).mean() > 0.5 for o in heap.objects]
        waiting = [index for index, placed in enumerate(is_placed) if not placed]
        contents = [o.outline for o, placed in zip(heap.objects, is_placed, strict=True) if placed]
        gap = SEEN_GAP if heap.view else GAP
        seen = np.vstack([heap.rest, *contents])
        pivot = self.planner.arm.pivot(state.q(self.planner.arm.joint_names))
        packer = Packer(
            area, known.obstacles, area.X_WC[:3, 3], pivot, 0.0, self.goal.pattern, seen, gap, may_heap=True
        )
        in_view, reasons, has_room = list(heap.centers[waiting]), dict[int, str](), False
        start = _Start(heap, packer, area.X_WC[2, 3] + area.rim, state._replace(world=world))
        while waiting:
            found = self._grasps(heap, waiting, known, failed)
            reasons |= {index: plan.summary for index, plan in found.by_object.items()}
            for index in self._best_fitting(start, found):
                if isinstance(pick := self._pick(start, found, index), NextPick):
                    return Survey(heap, in_view, pick, [])
                reasons[index] = pick or "it does not fit in the destination"
                has_room = has_room or bool(pick)
                waiting.remove(index)
            if not found.grasps:
                break
        self.planner.context(state, self.goal, self.services).check_stop()
        for index in sorted(reasons, key=lambda index: index not in waiting) if self.goal.allow_push else ():
            if push := self._push(start, index, pushed):
                return Survey(heap, in_view, push, [])
        left = [Leftover(heap.objects[index].center_of_mass, reasons[index]) for index in sorted(reasons)]
        left += [Leftover(p, _TOO_LOW) for p in heap.doubtful if not is_in_box(p[None], _around(room)).any()]
        full = packer.refusal() if len(waiting) < len(reasons) and not has_room else None
        return Survey(
            heap, in_view, None, left, full if full and full.outcome is Outcome.CONTAINER_FULL else None
        )

    @property
    def home_pose(self) -> Array:
        return self.planner.arm.tool_pose(self.planner.robot.home)

    def heap_of(self, sight: View | Heap, world: World, is_aimed: bool = True) -> Heap:
        """Raises `Stop` if a camera that `is_aimed` at the source does not show it."""
        world = World([*world.bodies, *self.goal.obstacles])
        area_named(self.goal.destination, world, "destination")
        region = _around(area_named(self.goal.source, world, "source").box) if self.goal.source else None
        if isinstance(sight, Heap):
            return sight
        if is_aimed and region and not pixels_in(sight, region).any():
            raise Stop(
                Outcome.CAMERA_UNAVAILABLE, "the camera sees nothing of the source; is its pose right?"
            )
        heap = perceive(sight, self.options, region=region, known=known_bodies(world))
        if is_aimed and heap.support is None and not heap.objects:
            raise Stop(Outcome.CAMERA_UNAVAILABLE, heap.why_empty)
        return heap

    def _grasps(self, heap: Heap, among: list[int], world: World, failed: Sequence[Grasp]) -> HeapPlan:
        options = self.planner.options
        settings = dataclasses.replace(
            VIEW_OPTIONS,
            seed=options.seed + len(failed),
            friction=self.goal.friction,
            max_force=self.goal.max_grip_force,
            approach_angle=options.approach_angle,
            approach_distance=max(options.approach_distance, _LONGEST_APPROACH),
        )
        return plan_heap(
            heap,
            self.planner.gripper,
            self.goal.mass,
            settings,
            obstacles=world.obstacles,
            among=among,
            density=self.density,
            failed=[grasp.X_OG for grasp in failed],
            should_stop=self.services.should_stop,
        )

    def _best_fitting(self, start: _Start, found: HeapPlan) -> list[int]:
        """The objects that have a grasp: of the surest few, the one that packs best comes first."""
        best = {index: found.grasps[found.object_indices.index(index)] for index in found.object_indices}
        least = found.grasps[0].robustness - _AS_SURE if found.grasps else 0.0
        on_top = (index for index in best if start.heap.objects[index].covered < _UNCOVERED)
        sure = [index for index in on_top if best[index].robustness > least][:_CHOICE]

        def cost(index: int) -> float:
            spot = next(self._spots(start, index, None), None)
            return round(spot.cost, 1) if spot else np.inf

        return [*(sorted(sure, key=cost) if len(sure) > 1 else sure), *(i for i in best if i not in sure)]

    def _spots(self, start: _Start, index: int, grasp: Grasp | None) -> Iterator[Packed]:
        thing = start.heap.objects[index]
        hull = hull_vertices(thing.outline)
        flat = spatial.pose(rotation=resting_rotation(hull, thing.center_of_mass, np.eye(3)))
        is_righted = not start.heap.view and tilt_between(flat, np.eye(4)) < _RIGHTED
        item = Item(hull, thing.center_of_mass, flat if is_righted else np.eye(4))
        if grasp is None:
            return start.packer.spots(item)
        boxes = hand_boxes(self.planner.gripper, grasp)
        item = item._replace(X_OG=grasp.X_OG, boxes=boxes, shortfall=LEAST_ROOM)
        if not (start.heap.view and start.state.can_feel):
            return start.packer.spots(item)
        # It may end just below the fingers, and then the hand must follow it down.
        short = item._replace(shortfall=max(grasp.X_OG[2, 3] - hull[:, 2].min(), LEAST_ROOM))
        roomy = start.packer.spots(short._replace(margin=_HIDDEN_PART * (not self.goal.pattern)))
        tight = start.packer.spots(short if self._may_fall(start, index) else item)
        return itertools.chain(itertools.islice(roomy, _SPOTS_TRIED - 1), tight)

    def _may_fall(self, start: _Start, index: int) -> bool:
        """Further than is allowed, if it is released as if it reached the floor. It may lie on others."""
        if self.goal.allow_drop or not start.heap.view:
            return False
        thing = start.heap.objects[index]
        unseen = float(thing.seen.points[:, 2].min() - thing.outline[:, 2].min())
        return unseen > self.planner.options.max_drop and _has_neighbour(start.heap, index)

    def _pick(self, start: _Start, found: HeapPlan, index: int) -> NextPick | str:
        """The best grasp of one object that has a motion. Else why the best has none, or "" for no room."""
        if not start.state.can_feel and self._may_fall(start, index):
            return _UNFELT
        thing, faults = start.heap.objects[index], []
        rows = [row for row, on in enumerate(found.object_indices) if on == index]
        for grasp, mass in [(found.grasps[row], found.masses[row]) for row in rows[:_GRASPS_TRIED]]:
            edit = _among(start.heap.obstacles_to_lifting(index, _between_fingers(grasp)))
            state = start.state._replace(world=edit.applied_to(start.state.world))
            fields = self._fields(thing, mass=mass, proposal=GraspPlan([grasp], {}, [], 1))
            for spot in itertools.islice(self._spots(start, index, grasp), _SPOTS_TRIED):
                lift = max(self._top(start) - thing.outline[:, 2].min(), spot.rise + _OVER_RIM)
                planner = self._rising_to(self._top(start), grasp.X_OG, lift, thing.outline[:, 2].min())
                if grasp.robustness < DOUBTFUL:  # at full speed, what slipped would be flung
                    planner = planner.with_options(full_speed=False)
                # With no touch, the spot's own map knows what lies beneath it better than the world does.
                may_drop = self.goal.allow_drop or not state.can_feel
                goal = PickGoal(X_WO_placed=spot.X_WO, allow_drop=may_drop, **fields)
                attempt = planner.attempt(state, goal, services=self.services)
                if plan := attempt.plan:
                    if not (self.goal.mass or thing.mass):  # what was seen may be only a part of the object
                        plan = plan.gripping_with(
                            min(_FIRM * planner.gripper.min_force, planner.grip_limit(goal))
                        )
                    return NextPick(planner, dataclasses.replace(attempt, plan=plan), edit)
                refusal = attempt.refusal
                assert refusal is not None
                if isinstance(refusal, Stop) and not refusal.is_refusal:
                    raise refusal
                faults.append(str(refusal))
                if isinstance(refusal, Stop) and not any(
                    fault.site is Site.PLACE for fault in refusal.faults
                ):
                    break  # another spot would end alike
        return faults[0] if faults else ""

    def _push(self, start: _Start, index: int, pushed: Sequence[Array]) -> NextPick | None:
        thing = start.heap.objects[index]
        tried = [way for at, way in pushed if np.linalg.norm(at - thing.center_of_mass) < _LEAST_TRAVEL]
        mass = self.goal.mass or thing.mass or self.density.masses(thing.volume)[1]
        goal = Pick(**self._fields(thing, shape=thing.shape, mass=mass, failed_pushes=tried))
        edit = _among(start.heap.obstacles(but=index))
        state = start.state._replace(world=edit.applied_to(start.state.world))
        from_above = spatial.pose(thing.center_of_mass, np.diag([1.0, -1, -1]))
        planner = self._rising_to(self._top(start), from_above, self._top(start) - thing.top)
        for plan, travel in planner.push(state, goal, self.services).pushes():
            steps = [
                dataclasses.replace(s, effect=Edit()) if isinstance(s, Follow) else s for s in plan.steps
            ]
            attempt = Attempt(
                state, goal, (), planner.options, plan=dataclasses.replace(plan, steps=tuple(steps))
            )
            return NextPick(
                planner, attempt, edit, np.array([thing.center_of_mass, travel / np.linalg.norm(travel)])
            )
        return None

    def _fields(self, thing: SeenObject, **more: object) -> dict[str, Any]:
        shared = {name: getattr(self.goal, name) for name in _SHARED}
        return shared | {
            "shape": PointCloud(thing.outline),
            "X_WO": np.eye(4),
            "center_of_mass": thing.center_of_mass,
            **more,
        }

    def _top(self, start: _Start) -> float:
        """The height at which a carried object is above the heap and both bins."""
        rims = (each.X_WB[2, 3] + each.size[2] for each in start.heap.containers)
        return float(max(start.heap.top, start.rim, *rims) + _OVER_RIM)

    def _rising_to(self, height: float, X_WG: Array, lift: float, bottom: float = np.inf) -> PickPlanner:
        """The approach starts at that height, and the lift is that long. The object ends at `bottom`."""
        approach = min((height - X_WG[2, 3]) / max(-X_WG[2, 2], 1e-3), _LONGEST_APPROACH)
        approach = max(approach, self.planner.options.approach_distance)
        options, usual = self.planner.options, PickOptions()
        deepest = float(np.clip(X_WG[2, 3] - bottom - 2 * _FINGER, _DEEPEST_TOUCH, _LONGEST_APPROACH))
        among_loose = {"brush_force": BRUSH_FORCE, "touch_force": _TOUCH_FORCE, "max_drop": deepest}
        among_loose["touch_distance"] = _STRAY_HEIGHT if self.has_strays else _SEEN_HEIGHT
        unset = {
            name: value
            for name, value in among_loose.items()
            if getattr(options, name) == getattr(usual, name)
        }
        unset |= {"brush_force": 0.0} if self.goal.max_force else {}
        return self.planner.with_options(
            lift_height=max(lift, options.clearance),
            approach_distance=approach,
            motion="planned",
            **unset,
        )


def _has_neighbour(heap: Heap, index: int) -> bool:
    own = KDTree(heap.objects[index].seen.points[::4, :2])
    others = (thing.seen.points[::4, :2] for row, thing in enumerate(heap.objects) if row != index)
    return any(
        np.isfinite(own.query(points, distance_upper_bound=_HIDDEN_PART)[0]).any() for points in others
    )


def _among(obstacles: Sequence[Obstacle]) -> Edit:
    return Edit(clear=frozenset([VIEW]), add=seen_bodies(obstacles))


def _between_fingers(grasp: Grasp) -> Array:
    """Points along the line on which the hand closes. It may stop anywhere on it."""
    reach = grasp.opening / 2 + _FINGER
    across = np.linspace([0, -reach, 0], [0, reach, 0], 20)
    return spatial.transform_points(grasp.X_OG, across)


def _around(room: Obstacle) -> Obstacle:
    size = room.shape.extents + np.array([2 * _BESIDE, 2 * _BESIDE, _BESIDE + _ABOVE])
    return Obstacle(room.name, Box(size), room.X_WO @ spatial.pose([0, 0, (_ABOVE - _BESIDE) / 2]))

"""From one view to the next pick out of a bin. Like all planning, it moves nothing and reads no clock."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.grasping import Grasp, GraspPlan
from grasp_planner.grasping.heap import VIEW_OPTIONS, HeapPlan, plan_heap
from grasp_planner.grasping.mass import DensityOptions
from grasp_planner.perception import Heap, HeapOptions, View, perceive, pixels_in
from grasp_planner.perception.masks import is_in_box
from grasp_planner.perception.updates import known_bodies, seen_bodies
from grasp_planner.pick_place.clearing.goal import ClearBin, Leftover, room_of
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.goal import PickGoal
from grasp_planner.pick_place.outcome import Attempt, Outcome, Stop
from grasp_planner.pick_place.placement.bin import BinSpots, placed_points
from grasp_planner.pick_place.plan import CellState, Site
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.edit import VIEW, Edit

_BESIDE, _ABOVE = 0.03, 0.4  # m round a bin, and over its rim, that count as in it
_OVER_RIM = 0.035  # m by which a carried object clears the rim
_FIRM = 3.0  # times the hand's least force, with which an object of unknown mass is at least held
_LONGEST_APPROACH = 0.2  # m
_GRASPS_TRIED = 3  # of each object
_FINGER = 0.015  # m: about the thickness of one
_SHARED = ("obstacles", "speed", "clearance", "safety_factor", "friction", "max_grip_force")


class NextPick(NamedTuple):
    planner: PickPlanner  # with this pick's heights
    attempt: Attempt  # which has a plan
    surroundings: Edit
    """What the plan was made among."""


class Survey(NamedTuple):
    heap: Heap
    waiting: list[Array]
    """The centre of each object that is still to be moved."""
    pick: NextPick | None
    left: list[Leftover]
    """Each object and why it stays, when there is no pick."""


class _Start(NamedTuple):
    """What every pick of one view starts from."""

    heap: Heap
    spots: BinSpots
    state: CellState


@dataclass(frozen=True)
class ClearPlanner:
    planner: PickPlanner
    goal: ClearBin
    services: Services
    options: HeapOptions
    density: DensityOptions

    def survey(self, sight: View | Heap, state: CellState, failed: Sequence[Grasp]) -> Survey:
        """The arm will be in that state, with an empty hand. Grasps like the `failed` are passed over."""
        world = Edit(clear=frozenset([VIEW])).applied_to(state.world)
        known = World([*world.bodies, *self.goal.obstacles])
        room = room_of(self.goal.destination, known, "destination")
        heap = self.heap_of(sight, world)
        is_placed = [is_in_box(o.seen.points, _around(room)).mean() > 0.5 for o in heap.objects]
        waiting = [index for index, placed in enumerate(is_placed) if not placed]
        contents = [o.outline for o, placed in zip(heap.objects, is_placed, strict=True) if placed]
        spots = BinSpots(room, np.vstack([heap.rest, *contents]), placed_points(world))
        in_view, reasons = list(heap.centers[waiting]), dict[int, str]()
        start = _Start(heap, spots, state._replace(world=world))
        while waiting:
            found = self._grasps(heap, waiting, known, failed)
            reasons |= {index: plan.summary for index, plan in found.by_object.items()}
            for index in dict.fromkeys(found.object_indices):
                if isinstance(pick := self._pick(start, found, index), NextPick):
                    return Survey(heap, in_view, pick, [])
                reasons[index] = pick
                waiting.remove(index)
            if not found.grasps:
                break
        self.planner.context(state, self.goal, self.services).check_stop()
        left = [Leftover(heap.objects[index].center_of_mass, reasons[index]) for index in sorted(reasons)]
        return Survey(heap, in_view, None, left)

    @property
    def home_pose(self) -> Array:
        return self.planner.arm.tool_pose(self.planner.robot.home)

    def heap_of(self, sight: View | Heap, world: World, is_aimed: bool = True) -> Heap:
        """Raises `Stop` if a camera that `is_aimed` at the source does not show it."""
        world = World([*world.bodies, *self.goal.obstacles])
        room_of(self.goal.destination, world, "destination")
        region = _around(room_of(self.goal.source, world, "source")) if self.goal.source else None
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

    def _pick(self, start: _Start, found: HeapPlan, index: int) -> NextPick | str:
        """The best grasp of one object that has a motion, or else why the best has none."""
        heap, thing = start.heap, start.heap.objects[index]
        shape = PointCloud(thing.outline)
        top = max(heap.top, start.spots.rim, *(c.X_WB[2, 3] + c.size[2] for c in heap.containers))
        shared = {name: getattr(self.goal, name) for name in _SHARED}
        shared |= {"shape": shape, "X_WO": np.eye(4), "center_of_mass": thing.center_of_mass}
        rows, faults = [row for row, on in enumerate(found.object_indices) if on == index], []
        for grasp, mass in [(found.grasps[row], found.masses[row]) for row in rows[:_GRASPS_TRIED]]:
            around = heap.obstacles_to_lifting(index, _between_fingers(grasp))
            edit = Edit(clear=frozenset([VIEW]), add=seen_bodies(around))
            state = start.state._replace(world=edit.applied_to(start.state.world))
            planner = self._rising_to(top + _OVER_RIM, grasp.X_OG, shape.bounds[0, 2])
            boxes, proposal = planner.gripper.boxes(grasp.opening), GraspPlan([grasp], {}, [], 1)
            for X_WO in start.spots.poses(shape.points, grasp.X_OG, boxes, self.goal.allow_drop):
                # The spot's own map knows what lies beneath it better than the world does.
                goal = PickGoal(mass=mass, X_WO_placed=X_WO, proposal=proposal, allow_drop=True, **shared)
                attempt = planner.attempt(state, goal, services=self.services)
                if plan := attempt.plan:
                    if not (self.goal.mass or thing.mass):  # what was seen may be only a part of the object
                        plan = plan.gripping_with(
                            min(_FIRM * planner.gripper.min_force, planner.grip_limit(goal))
                        )
                    return NextPick(planner, dataclasses.replace(attempt, plan=plan), edit)
                refusal = attempt.refusal
                assert refusal is not None
                if not (isinstance(refusal, Stop) and refusal.is_refusal):
                    raise refusal
                faults.append(str(refusal))
                if not any(fault.site is Site.PLACE for fault in refusal.faults):
                    break  # another spot would end alike
        return faults[0] if faults else "it does not fit in the destination"

    def _rising_to(self, height: float, X_WG: Array, bottom: float) -> PickPlanner:
        """The approach starts at that height, and the lift takes the object's `bottom` to it."""
        approach = min((height - X_WG[2, 3]) / max(-X_WG[2, 2], 1e-3), _LONGEST_APPROACH)
        approach = max(approach, self.planner.options.approach_distance)
        return self.planner.with_options(
            lift_height=height - bottom, approach_distance=approach, motion="planned"
        )


def _between_fingers(grasp: Grasp) -> Array:
    """Points along the line on which the hand closes. It may stop anywhere on it."""
    reach = grasp.opening / 2 + _FINGER
    across = np.linspace([0, -reach, 0], [0, reach, 0], 20)
    return spatial.transform_points(grasp.X_OG, across)


def _around(room: Obstacle) -> Obstacle:
    size = room.shape.extents + np.array([2 * _BESIDE, 2 * _BESIDE, _BESIDE + _ABOVE])
    return Obstacle(room.name, Box(size), room.X_WO @ spatial.pose([0, 0, (_ABOVE - _BESIDE) / 2]))

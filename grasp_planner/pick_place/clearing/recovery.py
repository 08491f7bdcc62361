"""What to do among loose things when their guessed shapes turn out wrong."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import PointCloud
from grasp_planner.pick_place.clearing.goal import ClearBin, area_named
from grasp_planner.pick_place.clearing.planner import BRUSH_FORCE, NextPick
from grasp_planner.pick_place.execution.executor import state_of
from grasp_planner.pick_place.execution.ports import Ports
from grasp_planner.pick_place.goal import AnyGoal, MoveTo, OpenHand, PickGoal, Straight
from grasp_planner.pick_place.outcome import Outcome, PickResult, Stop
from grasp_planner.pick_place.placement.area import Area
from grasp_planner.pick_place.placement.hand_room import hand_room
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.keyframes import UP, turn_between
from grasp_planner.pick_place.skills.place import WARY_SPEED
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState, World
from grasp_planner.world.edit import PLACED, VIEW, Edit, Key

RISE = 0.1  # m that takes a hand out of a heap
_FEELINGS = (0.07, 0.035)  # m down, in which an object must meet something; the wrist may lack room for both
_FEELING_SPEED = 0.05  # m/s
_SEEN_LOOSE = f"{VIEW}/object", f"{VIEW}/points"
_UNLIFTED = 0.006  # m from its grasp, within which an object still rests where it lay
_OVER_FLOOR = (0.0, 0.05)  # m of the grasp frame, down to which to feel
_OVER_HEAP = 0.02  # m of the object's seen underside, from which to feel
_TALL = 0.08  # m of the grasp frame over the floor
_LEAST_FEELING = 0.003  # m
_UNSEATED = "the object is larger than it seemed, and could not be set down in the middle of the destination"

Run = Callable[[AnyGoal, PickPlanner], PickResult]
"""Carries out a goal with that planner's options."""


class Recovery:
    def __init__(self, planner: PickPlanner, ports: Ports, goal: ClearBin) -> None:
        self._planner, self._ports, self._goal = planner, ports, goal
        self.has_left_a_stray = False
        """Whether an object was released so high in the destination that it may have toppled."""

    def over_destination(self, X_WG: Array) -> Array:
        """Well above its middle, with that pose's rotation as the arm would swing it there."""
        room, top = self._destination()
        target = np.r_[room.X_WC[:2, 3], max(room.X_WC[2, 3] + room.rim, top) + 2 * RISE]
        pivot = self._planner.arm.pivot(self._ports.arm.read().q)
        turn = spatial.rotation_from_rpy([0, 0, turn_between(X_WG[:3, 3], target, pivot)])
        return spatial.pose(target, turn @ X_WG[:3, :3])

    def place_in_the_middle(self, pick: NextPick, run: Run) -> PickResult:
        """For an object that is larger than it seemed: high over the walls, and down by touch."""
        goal, X_WG = pick.attempt.goal, self._tool_pose
        assert isinstance(goal, PickGoal)
        if self._goal.pattern:
            lift = pick.planner.options.lift_height + RISE
            return run(goal.place, pick.planner.with_options(lift_height=lift))
        X_WA, (room, top) = self.over_destination(X_WG), self._destination()
        hull = spatial.transform_points(self._held.X_WO, self._held.shape.hull_points()) @ X_WA[:3, :3].T
        X_WA[:2, 3] -= (hull.min(axis=0) + hull.max(axis=0))[:2] / 4  # the hand needs room too
        retreat = Straight(UP, max(X_WA[2, 3] - X_WG[2, 3] - RISE / 2, _UNLIFTED))
        moved = run(MoveTo(X_WG=X_WA, retreat=retreat, **self._goal.settings), pick.planner)
        if moved.outcome is Outcome.SUCCEEDED:
            moved = self._sink(top, _OVER_HEAP - hull[:, 2].min(), pick, run) or moved
        if not moved.holding:
            return dataclasses.replace(moved, outcome=Outcome.DROPPED, message="the object fell on the way")
        if moved.outcome is not Outcome.SUCCEEDED:
            return moved
        X_WS = self._tool_pose
        ends = [X_WS[2, 3] - room.X_WC[2, 3] - height for height in _OVER_FLOOR]
        unseated = dataclasses.replace(moved, outcome=Outcome.NOT_SEATED, message=_UNSEATED)
        return self._set_down(X_WS, ends, pick, run) or unseated

    def set_down_here(self, pick: NextPick, stopped: PickResult, run: Run) -> PickResult:
        """After a bump in a bin: lower the object until it touches, and release it. Else it stays held."""
        X_WG = self._tool_pose
        if stopped.outcome is Outcome.NOT_SEATED:
            self._ports.surroundings.edit(Edit(add=(_without_underside(self._held, X_WG),)))
        X_WP = stopped.plan.X_WG if stopped.plan else None
        if X_WP is not None and np.linalg.norm((X_WG - X_WP)[:3, 3]) < _UNLIFTED:
            return self._release(pick, run)
        return self._set_down(X_WG, _FEELINGS, pick, run) or stopped

    def feel_way_up(self, run: Run) -> bool:
        """Rise slowly out of loose objects, whose shapes are estimates. The force sensor guards it."""
        surroundings = self._ports.surroundings
        if not state_of(self._planner, self._ports).can_feel:
            return False
        loose = tuple(
            body
            for body in surroundings.world.obstacles
            if body.owner == PLACED or body.name.startswith(_SEEN_LOOSE)
        )
        X_WG = spatial.pose(RISE * UP) @ self._tool_pose
        rise = MoveTo(X_WG=X_WG, retreat=Straight(UP, RISE), **self._goal.settings)
        rise = dataclasses.replace(rise, speed=_FEELING_SPEED, max_force=self._goal.max_force or BRUSH_FORCE)
        surroundings.edit(Edit(remove=tuple(map(Key.of, loose))))
        try:
            return run(rise, self._planner).outcome is Outcome.SUCCEEDED
        finally:
            surroundings.edit(Edit(add=loose))

    def _sink(self, top: float, least: float, pick: NextPick, run: Run) -> PickResult | None:
        """Toward that height, but `least` m above it. Returns a failure, unless it is only an early bump."""
        wary = min(WARY_SPEED, self._goal.speed or WARY_SPEED)  # where a long object may hang
        for height, speed in ((2 * RISE, self._goal.speed), (RISE, wary)):
            X_WG = self._tool_pose
            if (depth := X_WG[2, 3] - top - max(height, least)) < _LEAST_FEELING:
                continue
            X_WD = spatial.pose(-depth * UP) @ X_WG
            down = MoveTo(X_WG=X_WD, approach=Straight(-UP, depth), **self._goal.settings)
            moved = run(dataclasses.replace(down, speed=speed), pick.planner)
            if moved.outcome is not Outcome.SUCCEEDED:
                is_near = moved.holding and moved.outcome in (Outcome.CONTACT, Outcome.NO_MOTION)
                return None if is_near else moved
        return None

    def _set_down(self, X_WG: Array, depths: Sequence[float], pick: NextPick, run: Run) -> PickResult | None:
        """Feels down from that pose, by the first of `depths` that the arm can. None: it touched nothing."""
        context = pick.planner.context(state_of(pick.planner, self._ports), self._goal)
        for most in depths:
            room = hand_room(context, self._held, X_WG, most)
            if room.depth < _LEAST_FEELING:
                return self._release(pick, run) if room.ends_at_floor else None
            X_WD, way = spatial.pose(-room.depth * UP) @ X_WG, Straight(-UP, room.depth)
            felt = run(
                MoveTo(X_WG=X_WD, approach=way, until_contact=True, **self._goal.settings), pick.planner
            )
            is_untouched = felt.outcome is Outcome.NOT_SEATED
            if felt.outcome is Outcome.SUCCEEDED or (is_untouched and room.ends_at_floor):
                return self._release(pick, run)
            if felt.outcome is not Outcome.NO_MOTION:
                return None if is_untouched else felt
        return None

    def _release(self, pick: NextPick, run: Run) -> PickResult:
        room = self._destination()[0]
        p_CG = (spatial.invert(room.X_WC) @ self._tool_pose)[:3, 3]
        self.has_left_a_stray |= bool((np.abs(p_CG[:2]) < room.half).all() and p_CG[2] > _TALL)
        return run(OpenHand(allow_drop=True, **self._goal.settings), pick.planner)

    def _destination(self) -> tuple[Area, float]:
        """With the height of what has been placed, or else of its floor."""
        world = World([*self._ports.surroundings.world.bodies, *self._goal.obstacles])
        room = area_named(self._goal.destination, world, "destination")
        placed = (body for body in world.obstacles if body.state is BodyState.FREE)
        tops = (spatial.transform_points(body.X_WO, body.shape.hull_points())[:, 2].max() for body in placed)
        return room, float(max([room.X_WC[2, 3], *tops]))

    @property
    def _held(self) -> Body:
        held = self._ports.surroundings.world.held
        if held is None:
            raise Stop(Outcome.DROPPED, "the held object was removed from the world")
        return held

    @property
    def _tool_pose(self) -> Array:
        return self._planner.arm.tool_pose(self._ports.arm.read().q)


def _without_underside(held: Body, X_WG: Array) -> Body:
    """A touch that never came has shown that the object does not reach as low as it seemed to."""
    points = spatial.transform_points(X_WO := X_WG @ held.X_WO, held.shape.hull_points())
    points[:, 2] = np.maximum(points[:, 2], min(X_WG[2, 3], points[:, 2].max()) - _UNLIFTED)
    return dataclasses.replace(held, shape=PointCloud(spatial.transform_points(spatial.invert(X_WO), points)))

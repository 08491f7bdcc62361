"""Chains picks and places through stable poses, when no one grasp suits both ends."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Cylinder, Sphere
from grasp_planner.geometry.proximity.probe import Probe
from grasp_planner.pick_place.context import Context
from grasp_planner.pick_place.goal import Pick, PickGoal, Place, Straight
from grasp_planner.pick_place.placement.resting import laid_on, stable_downs
from grasp_planner.pick_place.plan import CellState, Plan
from grasp_planner.pick_place.routes.keyframes import UP, middle_of, turn_between
from grasp_planner.spatial import Array
from grasp_planner.world import Body, BodyState

Planner = Callable[[CellState, Pick | Place], Plan | None]
"""A hasty attempt at one goal."""

_MOST_TIPPED = np.radians(125)  # between two stable poses that one grasp might join
_ALIKE = 0.1  # rad between two ways down
_MOST_POSES, _MOST_PLANS = 12, 30
_ROOM = 0.17  # m round a set-down, for a tilted hand
_REACHES = (0.5, 0.4, 0.6)  # m from the base, of places to try
_BEARINGS = np.radians([0, 25, -25, 50, -50, 75, -75])
_FEELER, _LEVEL = 0.005, 0.002  # m


class Regrasping:
    """For a `PickGoal`, or for a `Place` of what is held. `context` is without the object."""

    def __init__(self, context: Context, goal: PickGoal | Place, plan: Planner) -> None:
        self._context, self._goal, self._plan_hastily, self._plans_left = context, goal, plan, _MOST_PLANS
        self._place = goal.place if isinstance(goal, PickGoal) else goal
        self._pick = goal if isinstance(goal, PickGoal) else _pick_of(context, goal)
        self._hull = self._pick.shape.hull_points()

    def plan(self) -> Plan | None:
        """The one with the fewest set-downs, up to two. None if there is none."""
        spots = self._free_spots()
        for downs, spot in itertools.product(self._sequences(), spots[:2]):
            if found := self._through(self._context.state, self._goal, downs, spot):
                return found
        return None

    def _sequences(self) -> Iterator[tuple[Array, ...]]:
        """Of stable poses, each as its way down. Those with the gentlest tipping come first."""
        pick, X_WO = self._pick, self._place.X_WO
        assert X_WO is not None
        downs = stable_downs(self._hull, pick.p_OM)[:_MOST_POSES]
        first, last = -pick.X_WO[2, :3], -X_WO[2, :3]

        def tips(sequence: tuple[Array, ...]) -> list[float]:
            cosines = [a @ b for a, b in itertools.pairwise([first, *sequence, last])]
            return list(np.arccos(np.clip(cosines, -1, 1)))

        for count in (1, 2):
            ranked = sorted(
                itertools.permutations(downs, count),
                key=lambda each: (round(max(tips(each)), 1), sum(tips(each))),
            )
            for sequence in ranked:
                # Only a hand that holds the object gains by setting it down as it lay, or is to lie.
                is_idle = isinstance(self._goal, PickGoal) and min(tips(sequence)) < _ALIKE < tips(())[0]
                if max(tips(sequence)) < _MOST_TIPPED and not is_idle:
                    yield sequence

    def _through(
        self, state: CellState, goal: Pick | Place, downs: tuple[Array, ...], spot: Array
    ) -> Plan | None:
        if not downs:
            return self._attempt(state, goal)
        pick = goal if isinstance(goal, Pick) else self._pick
        R_WO = laid_on(downs[0], pick.X_WO[:3, :3])
        R_WO = (
            spatial.rotation_from_rpy(
                [0, 0, turn_between(middle_of(self._hull, pick.X_WO), spot, self._context.pivot)]
            )
            @ R_WO
        )
        points = self._hull @ R_WO.T
        X_WO = spatial.pose(spot - [*middle_of(points, np.eye(4))[:2], points[:, 2].min()], R_WO)
        put_down = Place(X_WO=X_WO, allow_turn=True, **self._place.settings)
        first = self._attempt(state, PickGoal.of(goal, put_down) if isinstance(goal, Pick) else put_down)
        if first is None or first.X_WO_placed is None:
            return None
        again = dataclasses.replace(
            pick, X_WO=first.X_WO_placed, grasps=(), proposal=None, approach=Straight(), retreat=Straight()
        )
        rest = PickGoal.of(again, self._place)
        later = self._through(first.end, rest, downs[1:], spot)
        return later and first.then(later, rest)

    def _attempt(self, state: CellState, goal: Pick | Place) -> Plan | None:
        self._plans_left -= 1
        return self._plan_hastily(state, goal) if self._plans_left >= 0 else None

    def _free_spots(self) -> list[Array]:
        """Points on known, level surfaces: those with room round them first, and then the nearest."""
        context, pick = self._context, self._pick
        fixed = [body for body in context.obstacles if body.state is BodyState.FIXED]
        lay = middle_of(self._hull, pick.X_WO)
        bearings = np.arctan2(lay[1], lay[0]) + _BEARINGS
        around = [
            [reach * np.cos(bearing), reach * np.sin(bearing)] for bearing in bearings for reach in _REACHES
        ]
        feeler, radius = Probe(Sphere(_FEELER), fixed), np.linalg.norm(pick.shape.extents) / 2
        column, found = Probe(Cylinder(radius + _ROOM, 2 * _ROOM), context.obstacles), []
        for xy in np.vstack([lay[:2], around]):
            start = np.r_[xy, lay[2] + 2 * _ROOM]
            feet = start + radius * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 0]])
            heights = [
                start[2] - below.height - _FEELER
                for foot in feet
                if (below := feeler.fall(spatial.pose(foot), 1.0))
            ]
            if len(heights) == len(feet) and np.ptp(heights) < _LEVEL:
                spot = np.r_[xy, max(heights)]
                crowding = (
                    -column.distances(spatial.pose(spot + (_ROOM + 3 * _LEVEL) * UP), 0.0).clip(max=0).sum()
                )
                found.append((round(crowding, 2), np.linalg.norm(xy - lay[:2]), spot))
        return [spot for *_, spot in sorted(found, key=lambda each: each[:2])]


def _pick_of(context: Context, goal: Place) -> Pick:
    """Of the held object, where it was picked from."""
    held: Body | None = context.world.held
    assert held is not None
    hold = held.holding
    known: dict[str, Any] = {
        "mass": hold.mass,
        "center_of_mass": hold.p_OM,
        "friction": hold.contacts[0].friction,
    }
    return Pick(
        shape=held.shape,
        X_WO=hold.X_WO_picked,
        body=held.name if hold.stays else "",
        **known,
        **goal.settings,
    )

"""Tidy places: square to the area, from a corner, lowest layer first, stable, and with room for the hand.

The object stands for the upright box round it. Candidates are found on a height map, and the route to each
is then checked exactly.
"""

import enum
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from grasp_planner import spatial
from grasp_planner.geometry.footprint import bounding_rectangle
from grasp_planner.pick_place.goal import PalletPattern
from grasp_planner.pick_place.outcome import Fault, Outcome, Stop
from grasp_planner.pick_place.placement.area import Area
from grasp_planner.pick_place.placement.height_map import NOTHING, HeightMap
from grasp_planner.pick_place.placement.pallet import next_slot
from grasp_planner.pick_place.placement.resting import stays_on
from grasp_planner.pick_place.plan import Site
from grasp_planner.pick_place.routes.keyframes import turn_between
from grasp_planner.spatial import Array
from grasp_planner.world import Body

GAP = 0.003  # m beside an object whose shape is known
SEEN_GAP = 0.008  # m beside one that a camera saw, whose far side is a guess
_LARGE = 0.7  # m of a side: the corners of a larger surface may be out of reach, so it is used near the hand
_LEVEL = 0.003  # m by which the surface under a footprint may vary, and the thickness of the footprint
_UNDER_HAND, _UNSEEN_FOOT = 0.002, 0.01  # m
_PIECE = 0.06  # m: a turned box of the hand is cut this short, so that the upright box round it fits closely
_LATTICE = 0.03  # m between the spots that are not in a corner
_WELL_SUPPORTED, _BRIDGING = 0.75, 0.4  # shares of a footprint: anywhere, or spread over all its quarters
_CLOSE_SPOTS, _SPREADING = 6, 0.004  # spots that may be neighbours, and m apart for each one after those
_FRICTION = 0.3
# A spot's cost is the share of its sides that touch nothing, and these.
_PER_VOID, _PER_HEIGHT, _STACKED, _PER_LOST_ROOM, _PER_DISTANCE, _PER_TURN = 2.0, 2.0, 3.0, 3.0, 0.3, 0.01
_HEAPED = 10.0


class Misfit(enum.StrEnum):
    OVERHANG = "would overhang"
    CROWDED = "are too near a wall or another object"
    HAND = "have no room for the hand"
    RIM = "would be over the rim"
    UNSTABLE = "would not be stable"


class Item(NamedTuple):
    """What is to be put down, in its own frame O."""

    hull: Array
    p_OM: Array
    X_WO: Array  # as it is now, but for its rotation, which is the one that it is to rest in
    X_OG: Array | None = None  # of the hand, if the grasp has been chosen
    boxes: Array = np.empty((0, 2, 3))  # of the open hand, in G
    shortfall: float = 0.0  # m by which its unseen underside may end sooner, so that the hand comes lower
    margin: float = 0.0  # m by which it may reach further sideways than its hull

    def down_to_the_hand(self) -> "Item":
        """Taller, if the hand reaches a little below it. A camera misses the foot that an object stood on."""
        assert self.X_OG is not None
        lowest = min(low[2] for low, _ in _upright_boxes(self.boxes, self.X_WO @ self.X_OG))
        missing = spatial.transform_points(self.X_WO, self.hull)[:, 2].min() - lowest + _UNDER_HAND
        if not 0 < missing < _UNSEEN_FOOT:
            return self
        return self._replace(hull=np.vstack([self.hull, self.hull - missing * self.X_WO[2, :3]]))


class Packed(NamedTuple):
    X_WO: Array
    cost: float
    rise: float  # m from there to where the object is above all that is round it


class _Stance(NamedTuple):
    """An item at one of four turns, with the middle of its footprint at C's origin."""

    X_CO: Array
    size: Array
    feet: Array  # the least and the greatest x and y of what it stands on
    turn: float  # rad from how the arm would bring it


class Packer:
    """`seen` are points in W beside the `bodies`. With `may_heap`, a spot that is not stable comes last."""

    def __init__(
        self,
        area: Area,
        bodies: Sequence[Body],
        near: Array,
        pivot: Array,
        height: float,
        pattern: PalletPattern | None = None,
        seen: Array | None = None,
        gap: float = GAP,
        may_heap: bool = False,
    ) -> None:
        self._pivot = pivot
        self._pattern, self._gap, self._may_heap = pattern, gap, may_heap and not pattern
        p_CN = spatial.transform_points(spatial.invert(area.X_WC), near)[:2]
        self._is_open = not (pattern or area.rim) and 2 * area.half.max() > _LARGE
        if self._is_open:
            half = np.minimum(area.half, _LARGE / 2)
            shift = np.clip(p_CN, half - area.half, area.half - half)
            area, p_CN = area._replace(X_WC=area.X_WC @ spatial.pose([*shift, 0]), half=half), p_CN - shift
        self._area, self._anchor = area, p_CN if self._is_open else -area.half
        self._map = HeightMap(area, bodies, np.empty((0, 3)) if seen is None else seen, height)
        self._rejected: list[Fault] = []

    def spots(self, item: Item) -> Iterator[Packed]:
        """Best first."""
        stances, found = self._stances(item), list[Array]()
        rooms = [
            np.prod((2 * self._area.half - self._gap) // (each.size[:2] + self._gap)) for each in stances
        ]
        per_lost_room = 0.0 if self._is_open else _PER_LOST_ROOM
        candidates = [
            (cost + per_lost_room * (1 - room / max(*rooms, 1)), p_C, stance)
            for stance, room in zip(stances, rooms, strict=True)
            for cost, p_C in self._candidates(stance, item)
        ]
        heaped = []
        for cost, p_C, stance in sorted(candidates, key=lambda each: each[0]):
            # Spots beside many that have failed would fail alike, so later ones lie further apart.
            if any(
                np.linalg.norm(p_C - earlier) < _SPREADING * (len(found) - _CLOSE_SPOTS) for earlier in found
            ):
                continue
            if (misfit := self._support(stance, item, p_C)) is None:
                found.append(p_C)
                yield self._packed(stance, p_C, cost)
            elif misfit is Misfit.UNSTABLE and self._may_heap:
                heaped.append((p_C[2], self._packed(stance, p_C, cost + _HEAPED)))
            else:
                self._reject(misfit, stance, p_C)
        yield from (spot for _, spot in sorted(heaped, key=lambda each: each[0]))

    def refusal(self) -> Stop:
        """For when `spots` gave none. Its faults are some of the spots that were rejected."""
        counts = Counter(fault.cause for fault in self._rejected)
        causes = ", ".join(f"{count:,} {cause}" for cause, count in counts.most_common())
        causes = f": of {counts.total():,} spots, {causes}" if counts else ": the object would overhang"
        if (self._map.is_loose & self._map.is_inside).any():
            what = f"the pattern on {self._area.name}" if self._pattern else self._area.name
            return Stop(Outcome.CONTAINER_FULL, f"{what} is full{causes}", self._rejected)
        words = f"there is no free, level spot on {self._area.name} that is large enough{causes}"
        return Stop(Outcome.NO_MOTION, words, self._rejected)

    def _stances(self, item: Item) -> list[_Stance]:
        X_WC = self._area.X_WC
        R_CO = X_WC[:3, :3].T @ item.X_WO[:3, :3]
        axes = bounding_rectangle(item.hull @ R_CO[:2].T).axes
        swing = turn_between(spatial.transform_points(item.X_WO, item.p_OM), X_WC[:3, 3], self._pivot)
        stances = []
        for yaw in np.arange(4) * np.pi / 2 - np.arctan2(axes[1, 0], axes[0, 0]):
            R = spatial.rotation_from_rpy([0, 0, yaw]) @ R_CO
            points = item.hull @ R.T
            low, high = points.min(axis=0), points.max(axis=0)
            shift = -np.r_[(low + high)[:2] / 2, low[2]]
            feet = (points + shift)[points[:, 2] < low[2] + _LEVEL, :2]
            turn = abs((yaw - swing + np.pi) % (2 * np.pi) - np.pi)
            stances.append(
                _Stance(
                    spatial.pose(shift, R),
                    high - low + np.array([2, 2, 0]) * item.margin,
                    np.array([feet.min(0), feet.max(0)]),
                    turn,
                )
            )
        return stances

    def _candidates(self, stance: _Stance, item: Item) -> Iterator[tuple[float, Array]]:
        """The cost and the position in C of each spot at which the object and the hand have room."""
        grid, area, half = self._map, self._area, stance.size[:2] / 2
        gap = 0.0 if self._pattern else self._gap
        walled = np.where(grid.is_inside, grid.top, np.inf)
        base = grid.highest(grid.window(-half - gap, half + gap), walled)
        is_stacked = (
            base > grid.highest(grid.window(-half, half), np.where(grid.is_floor, grid.top, NOTHING)) + _LEVEL
        )
        is_stacked |= base > _LEVEL + (0.0 if area.is_floor else area.floor_range)
        is_over = is_stacked & (base + stance.size[2] > area.rim + _LEVEL) & (not self._pattern)
        misfits = {
            Misfit.OVERHANG: np.isinf(base) | (base == NOTHING),
            Misfit.RIM if area.rim else Misfit.CROWDED: is_over,
            Misfit.HAND: self._hand_height(stance, item) > base,
        }
        is_free = ~np.any(list(misfits.values()), axis=0)
        is_lattice = np.zeros(grid.shape, bool)
        is_lattice[:: round(_LATTICE / grid.cell), :: round(_LATTICE / grid.cell)] = True
        level = np.where(is_free, base, np.inf)
        blocked = [[np.roll(level, step, axis) > base + _LEVEL for step in (1, -1)] for axis in (0, 1)]
        is_tried = is_lattice & grid.is_inside | is_free & np.any(blocked[0], axis=0) & np.any(
            blocked[1], axis=0
        )
        if self._pattern:
            is_tried = np.zeros(grid.shape, bool)
            if (slot := next_slot(self._pattern, stance.size, grid, area.half)) is None:
                return
            is_tried[*grid.cell_of(slot)] = True
        void = base - ndimage.uniform_filter(
            np.maximum(grid.top, 0), np.rint(2 * half / grid.cell).astype(int).clip(1)
        )
        for cell in zip(*np.nonzero(is_tried), strict=True):
            p_C = np.r_[
                slot if self._pattern else grid.centers(*cell),
                max(base[cell], 0.0) if base[cell] < np.inf else 0.0,
            ]
            if misfit := next((misfit for misfit, cells in misfits.items() if cells[cell]), None):
                self._reject(misfit, stance, p_C)
                continue
            cost = _PER_DISTANCE * np.linalg.norm(p_C[:2] - self._anchor) + _PER_TURN * stance.turn
            if not self._is_open:
                touching = sum(side[cell] * half[1 - axis] for axis in (0, 1) for side in blocked[axis])
                cost += 1 - touching / (2 * half.sum())
            if is_stacked[cell]:
                cost += (
                    _STACKED
                    + _PER_VOID * void[cell] / stance.size[2]
                    + _PER_HEIGHT * p_C[2] / max(area.rim, 0.1)
                )
            yield float(cost), p_C

    def _hand_height(self, stance: _Stance, item: Item) -> Array:
        """For each cell, the least height of the object's base at which the hand is above everything."""
        least = np.full(self._map.shape, -np.inf)
        if item.X_OG is not None:
            X_CG = stance.X_CO @ item.X_OG
            for low, high in _upright_boxes(item.boxes, X_CG):
                bottom = max(low[2] - item.shortfall, min(low[2], 0.0))
                if bottom < self._map.top.max():
                    under = self._map.highest(self._map.window(low[:2] - _UNDER_HAND, high[:2] + _UNDER_HAND))
                    np.maximum(least, under + min(_UNDER_HAND, max(bottom, 0.0)) - bottom, out=least)
        return least - 1e-6

    def _support(self, stance: _Stance, item: Item, p_C: Array) -> Misfit | None:
        grid = self._map
        low, high = grid.cell_of(p_C[:2] + stance.feet)
        cells = np.s_[low[0] : high[0] + 1, low[1] : high[1] + 1]
        bears = grid.top[cells] > p_C[2] - _LEVEL
        if (bears & grid.is_floor[cells]).all():
            return None
        if not (bears := bears & grid.is_loose[cells]).any():
            return (
                Misfit.UNSTABLE
                if grid.is_loose[cells].any()
                else Misfit.CROWDED
                if grid.is_floor[cells].any()
                else Misfit.OVERHANG
            )
        halves = [np.array_split(half, 2, axis=1) for half in np.array_split(bears, 2)]
        is_bridging = bears.mean() >= _BRIDGING and all(each.any() for each in itertools.chain(*halves))
        p_CM = spatial.transform_points(stance.X_CO, item.p_OM) + np.r_[p_C[:2], 0]
        if bears.mean() >= _WELL_SUPPORTED or is_bridging:
            return (
                None
                if stays_on(grid.centers(*(np.argwhere(bears) + low).T), p_CM, _FRICTION)
                else Misfit.UNSTABLE
            )
        return Misfit.UNSTABLE

    def _packed(self, stance: _Stance, p_C: Array, cost: float) -> Packed:
        grid, reach = self._map, np.linalg.norm(stance.size[:2]) / 2 + _LARGE / 5
        low, high = np.clip(grid.cell_of(np.array([p_C[:2] - reach, p_C[:2] + reach])), 0, None)
        rise = grid.top[low[0] : high[0], low[1] : high[1]].max() - p_C[2]
        return Packed(self._area.X_WC @ spatial.pose(p_C) @ stance.X_CO, cost, float(rise))

    def _reject(self, misfit: Misfit, stance: _Stance, p_C: Array) -> None:
        X_WO = self._area.X_WC @ spatial.pose(p_C) @ stance.X_CO
        self._rejected.append(Fault("spot", misfit, Site.PLACE, X_WO=X_WO))


def _upright_boxes(boxes: Array, X_CG: Array) -> Iterator[Array]:
    """The least and the greatest corners in C of boxes round pieces of the hand's."""
    R = X_CG[:3, :3]
    is_square = np.abs(R).max(axis=0).min() > 0.995
    for low, high in boxes:
        counts = np.ones(3, int) if is_square else np.ceil((high - low) / _PIECE * [1, 1, 0.01]).astype(int)
        size = (high - low) / counts
        for index in itertools.product(*map(range, counts)):
            middle = spatial.transform_points(X_CG, low + (np.array(index) + 0.5) * size)
            yield middle + np.array([[-0.5], [0.5]]) * (np.abs(R) @ size)

"""From pairs to whole grasps: turn the hand about each pair, push it in as far as it goes, and close it."""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.candidates import first_failures
from grasp_planner.grasping.clearance.blocks import Mask
from grasp_planner.grasping.clearance.sweep import moved
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.grasping.jaw.pads import Patches
from grasp_planner.grasping.jaw.pairs import Pairs
from grasp_planner.grasping.jaw.workspace import JawWorkspace
from grasp_planner.grasping.rejections import MOST_EXAMPLES, Tally
from grasp_planner.spatial import Array


class Room(NamedTuple):
    gap: float
    """m between each open pad and the object."""
    margin: float
    """m kept round the whole hand."""


FITS = (Room(0.014, 0.007), Room(0.009, 0.0045), Room(0.005, 0.0025), Room(0.002, 0.0008))  # roomiest first
LEAST_MARGIN = FITS[-1].margin

_TURNS = 2  # approaches tried on each side of the best one
_BACK_OFF = 0.006  # m: a hand that was stopped also tries this much shallower, where it has more room
_OPENINGS_TRIED = 16
_UNMOVED = 0.0002  # m: pads that move less than this over the surface touch the same patch
_OVERSHOOT = 0.015  # m that a pair may lie beyond the fingertips, which then take what is above it


class JawPoses(NamedTuple):
    """Jaws on their way to being candidates."""

    frames: Array  # X_LG
    openings: Array
    margins: Array  # between the open hand and the object
    patches: Patches

    def take(self, rows: Mask | Indices) -> "JawPoses":
        return JawPoses(self.frames[rows], self.openings[rows], self.margins[rows], self.patches.take(rows))


def approach_frames(
    space: JawWorkspace, pairs: Pairs, rng: np.random.Generator, rejected: Tally
) -> tuple[Array, Array]:
    """Frames with the pads centred on the pairs, and their widths. A pair's first is nearest the axis."""
    limit = np.cos(space.options.approach_angle)
    best = space.cone_axis - pairs.axes * (pairs.axes @ space.cone_axis)[:, None]
    nearest = np.linalg.norm(best, axis=1)
    along_axis = nearest < 1e-6
    best[along_axis] = np.linalg.svd(space.cone_axis[None])[2][1]
    best /= np.linalg.norm(best, axis=1, keepdims=True)
    inside = np.flatnonzero(nearest >= limit)
    outside = np.flatnonzero(nearest < limit)[:MOST_EXAMPLES]
    examples = frames_at(pairs.centers[outside], pairs.axes[outside], space.cone_axis)
    rejected.add(Rejection.OUTSIDE_CONE, examples, len(nearest) - len(inside))

    widest = np.arccos(np.clip(limit / np.maximum(nearest[inside], 1e-6), -1, 1))
    shares = (np.arange(-_TURNS, _TURNS) + rng.random((len(inside), 2 * _TURNS))) / _TURNS
    turns = (widest[:, None] * np.column_stack([np.zeros(len(inside)), shares])).reshape(-1, 1)
    pair = np.repeat(inside, 2 * _TURNS + 1)
    y, widths = pairs.axes[pair], pairs.widths[pair]
    z = np.cos(turns) * best[pair] + np.sin(turns) * np.cross(y, best[pair])
    origins = pairs.centers[pair] - z * space.gripper.pad_advance(widths)[:, None]
    frames = np.tile(np.eye(4), (len(pair), 1, 1))
    frames[:, :3] = np.stack([np.cross(y, z), y, z, origins], axis=-1)
    return frames, widths


def frames_at(origins: Array, closing: Array, approach: Array) -> Array:
    """Hands that close along each of `closing`, and come from as near to `approach` as that allows."""
    x = np.cross(closing, approach + 1e-3)  # a little aside, in case the two are parallel
    x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)
    frames = np.tile(np.eye(4), (len(origins), 1, 1))
    frames[:, :3] = np.stack([x, closing, np.cross(x, closing), origins], axis=-1)
    return frames


def fit_hand(space: JawWorkspace, frames: Array, widths: Array, rejected: Tally) -> JawPoses:
    """The candidates that pass every geometric check."""
    frames, openings, widths, stopped_by = _push_in(space, frames, widths, rejected)
    patches = space.close(frames, openings, widths)
    touches = np.isfinite(patches.width)
    rejected.add_each(stopped_by[~touches], frames[~touches])
    found = _settle(space, JawPoses(frames, openings, 0 * openings, patches).take(touches), widths[touches])

    def keep(passes: Mask, reason: Rejection) -> JawPoses:
        rejected.add(reason, found.frames[~passes])
        return found.take(passes)

    found = keep(np.isfinite(found.patches.width), Rejection.NO_CONTACT)
    found = keep(found.patches.width <= space.gripper.max_opening - 2 * LEAST_MARGIN, Rejection.TOO_WIDE)
    found = keep(grips(space, found.patches, space.friction), Rejection.SLIPS)
    found = keep(space.only_pads_touch(found.frames, found.patches.width), Rejection.HITS_OBJECT)
    found, is_clear = _open_roomily(space, found)
    rejected.add(Rejection.HITS_OBSTACLE, found.frames[~is_clear])
    found = found.take(is_clear)
    return keep(found.margins > 0, Rejection.HITS_OBJECT)


def close_at(space: JawWorkspace, frames: Array, openings: Array) -> tuple[JawPoses, list[Rejection | None]]:
    """The same checks on hands that may not be moved, but to centre them. Each gets the first that it fails.

    A hand closes from its opening. Where that is zero, it closes from the widest at which it is free.
    """
    widest = space.gripper.max_opening
    is_free, is_given, openings = np.zeros(len(frames), bool), openings > 0, np.minimum(openings, widest)
    for opening in np.linspace(widest, 0, _OPENINGS_TRIED, endpoint=False):
        openings[~is_free & ~is_given] = opening
        is_free[~is_free] = space.room_from_object(frames[~is_free], openings[~is_free], 0.0) >= 0
    spanned = space.close(frames, np.full(len(frames), np.inf), openings).width
    # The pads advance as they close, so the first width says where they meet the object.
    patches = space.close(frames, openings, np.fmin(space.close(frames, openings, openings).width, openings))
    touches, middles = np.isfinite(patches.width), np.nan_to_num(patches.y.mean(axis=1))
    frames = moved(frames, 1, middles)
    patches = patches._replace(y=np.nan_to_num(patches.y - middles[:, None]))
    found, is_clear = _open_roomily(space, JawPoses(frames, openings, 0 * openings, patches))
    too_wide = np.where(is_free & touches, patches.width, spanned) > widest - 2 * LEAST_MARGIN
    failures = (
        (too_wide, Rejection.TOO_WIDE),
        (~is_free, Rejection.HITS_OBJECT),
        (~touches, Rejection.NO_CONTACT),
        (~is_clear, Rejection.HITS_OBSTACLE),
        ((found.margins == 0) | ~space.only_pads_touch(frames, patches.width), Rejection.HITS_OBJECT),
        (~grips(space, patches, space.friction), Rejection.SLIPS),
    )
    return found, first_failures(len(frames), *failures)


def grips(space: JawWorkspace, patches: Patches, friction: float | Array) -> Mask:
    """Whether both pads press inside their friction cones, on faces from which the object cannot roll off."""
    inside = np.linalg.norm(patches.slope, axis=-1).max(axis=1) <= friction + 1e-6
    if space.is_cloud:
        return inside
    # Pads on two edges are in equilibrium, but it is unstable, and the object would twist out.
    return inside & (patches.facing.min(axis=1) >= np.cos(np.arctan(friction)) - 1e-4)


def _push_in(
    space: JawWorkspace, frames: Array, widths: Array, rejected: Tally
) -> tuple[Array, Array, Array, Array]:
    """Back each hand off until it is free. With it go its opening, its width, and what stopped it."""
    farthest = -(space.gripper.pad_size[1] / 2 + _OVERSHOOT)
    openings = _opening(space, widths, FITS[0].gap)
    rooms = _rooms(space, frames, openings, widths, farthest)
    cramped = np.flatnonzero(rooms[1] < rooms[0] - _BACK_OFF)
    cramped = np.union1d(cramped, np.flatnonzero(rooms[0] < -space.gripper.pad_size[1]))
    narrow = _opening(space, widths[cramped], FITS[2].gap)
    narrow_rooms = _rooms(space, frames[cramped], narrow, widths[cramped], farthest)
    better = narrow_rooms.min(axis=0) > rooms[:, cramped].min(axis=0) + _BACK_OFF / 2
    openings[cramped[better]], rooms[:, cramped[better]] = narrow[better], narrow_rooms[:, better]

    depths = rooms.min(axis=0)
    blocker = np.where(rooms[0] <= rooms[1], Rejection.HITS_OBSTACLE.value, Rejection.HITS_OBJECT.value)
    stopped_by = np.where(depths < 0, blocker, Rejection.NO_CONTACT.value)
    rejected.add_each(stopped_by[depths < farthest], frames[depths < farthest])
    deepest = np.flatnonzero(depths >= farthest)
    shallower = deepest[rooms[1, deepest] < rooms[0, deepest]]
    rows = np.r_[deepest, shallower]
    placed = moved(frames[rows], 2, np.r_[depths[deepest], depths[shallower] - _BACK_OFF] - 1e-9)
    return placed, openings[rows], widths[rows], stopped_by[rows]


def _rooms(space: JawWorkspace, frames: Array, openings: Array, widths: Array, farthest: float) -> Array:
    """A row for the obstacles and one for the object, which is skipped where the obstacles leave no hope."""
    rooms = np.zeros((2, len(frames)))
    rooms[0] = space.room_from_obstacles(frames, openings, widths)
    rows = rooms[0] >= farthest
    rooms[1, rows] = space.room_from_object(frames[rows], openings[rows], LEAST_MARGIN, farthest)
    rooms[1, rooms[1] < 0] -= LEAST_MARGIN  # so that centring does not use the margin up
    return rooms


def _settle(space: JawWorkspace, found: JawPoses, pair_widths: Array) -> JawPoses:
    """What the pads met is more than the pair. Fit the hand to that, and close again if it has moved."""
    frames, openings, margins, patches = found
    middles, advance = patches.y.mean(axis=1), space.gripper.pad_advance
    frames = moved(frames, 1, middles)
    patches.y[:] -= middles[:, None]
    room = space.room_from_obstacles(frames, _opening(space, patches.width, FITS[0].gap), patches.width)
    room[room < -_BACK_OFF] = 0  # a narrower opening may still fit
    frames = moved(frames, 2, room)
    slides = np.abs(room + advance(patches.width) - advance(pair_widths))
    rows = (slides > _UNMOVED) | (np.abs(middles) > FITS[-1].gap)
    again = space.close(frames[rows], openings[rows], patches.width[rows])
    middles = again.y.mean(axis=1)
    frames[rows] = moved(frames[rows], 1, middles)
    for field, fresh in zip(patches, again._replace(y=again.y - middles[:, None]), strict=True):
        field[rows] = fresh
    return JawPoses(frames, openings, margins, patches)


def _open_roomily(space: JawWorkspace, found: JawPoses) -> tuple[JawPoses, Mask]:
    """Give each hand the first of `FITS` that is free, if any. The mask marks those clear of obstacles."""
    widths, waiting = found.patches.width, np.arange(len(found.frames))
    for gap, margin in FITS:
        frames, openings = found.frames[waiting], _opening(space, widths[waiting], gap)
        clear = space.room_from_obstacles(frames, openings, widths[waiting]) >= -1e-9
        free = clear & (openings - widths[waiting] >= 2 * margin)
        free[free] = space.room_from_object(frames[free], openings[free], margin) >= 0
        found.openings[waiting[free]], found.margins[waiting[free]] = openings[free], margin
        waiting, clear = waiting[~free], clear[~free]
    is_clear = np.ones(len(widths), bool)
    is_clear[waiting] = clear
    return found, is_clear


def _opening(space: JawWorkspace, widths: Array, gap: float) -> Array:
    return np.minimum(widths + 2 * gap, space.gripper.max_opening)

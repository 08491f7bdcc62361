"""Where the fit of a hand with fingers starts, and which of its balls are to touch."""

from typing import NamedTuple

import numpy as np

from grasp_planner.grasping.workspace import GraspSpace
from grasp_planner.robot.hands import FingerHand
from grasp_planner.spatial import Array

_DRAWN = 6  # poses for each that is kept
_SPREAD = 0.45  # rad of the approach about the cone's axis, for half of them
_NARROW = 0.05  # m: a closing direction that is wider by this much is 1/e as likely
_SCATTER, _ROOM = 0.006, 0.02  # m of the palm's position, and by which the hand starts too wide
_UNDER_PALM = 0.015  # m between the palm and an object in the fingertips
_PALM_TOUCH, _LINK_TOUCH = 0.6, 0.3  # weights, beside 1 for a fingertip
_SAMPLES = 300


class Seeds(NamedTuple):
    frames: Array
    postures: Array
    touches: Array
    """hands × balls: the weight of each one's touch."""


def touch_patterns(hand: FingerHand, envelops: bool) -> Array:
    """With every finger; and without the outermost on either side, for a small object."""
    model = hand.model
    (joints, _, radii), tips = model.balls, model.tip_count
    whole = np.zeros(len(radii))
    whole[:tips] = 1.0
    if envelops:
        centers = model.centers((hand.open + hand.closed) / 2)
        for joint in (0, *model.linkage.parents[joints[:tips]]):
            own = np.flatnonzero((joints == joint) & (radii > 0))
            middle = centers[own].mean(axis=0) if joint and len(own) else np.zeros(3)
            own = own[np.argsort(np.linalg.norm(centers[own] - middle, axis=1))[:1]]
            whole[own] = _LINK_TOUCH if joint else _PALM_TOUCH
    idle = [1, tips - 1] if tips > 3 else []
    return np.array([whole, *(whole * (model.finger_of[joints] != finger) for finger in idle)])


def seeds_round(
    space: GraspSpace, hand: FingerHand, count: int, envelops: bool, rng: np.random.Generator
) -> Seeds:
    """From within the approach cone, and most often across the object's narrow ways."""
    drawn, center = _DRAWN * count, space.load.center_of_mass
    points = space.blocks.points[:: len(space.blocks.points) // _SAMPLES + 1] - center
    widest = min(space.options.approach_angle, np.pi)
    anywhere = np.arccos(rng.uniform(np.cos(widest), 1, drawn))
    tilts = np.where(np.arange(drawn) % 2, anywhere, np.minimum(rng.rayleigh(_SPREAD / 2, drawn), widest))[
        :, None
    ]
    z = np.cos(tilts) * space.cone_axis + np.sin(tilts) * _across(space.cone_axis, rng, drawn)
    y = _across(z, rng, drawn)
    is_near = np.abs(points @ np.cross(y, z).T) < hand.max_opening / 3
    along = points @ y.T
    low, high = (f(along, axis=0, where=is_near, initial=0.0) for f in (np.min, np.max))
    # A low thing has the table beside it.
    steepest = np.clip(1 - space.thickness / hand.max_opening, -0.2, 0.8)
    weights = np.exp(-(high - low) / _NARROW) * np.where(z @ space.up > -steepest, 0.02, 1.0) + 1e-12
    rows = rng.choice(drawn, count, replace=False, p=weights / weights.sum())
    y, z, low, high = y[rows], z[rows], low[rows], high[rows]

    model, patterns = hand.model, touch_patterns(hand, envelops)
    on_palm = model.balls.joints == 0
    depth = -(model.balls.centers[on_palm, 2] + model.balls.radii[on_palm]).max()
    touches = patterns[np.where(rng.random(count) < 0.5, 0, rng.integers(len(patterns), size=count))]
    widths = high - low + _ROOM
    p_GM, nearest = _between_tips(hand, widths), (points @ z.T).min(axis=0)
    ahead = nearest + depth if envelops else np.minimum(nearest + depth - _UNDER_PALM, -p_GM[:, 2])
    shifts = np.column_stack([-p_GM[:, 0], (low + high) / 2 - p_GM[:, 1], ahead])
    frames = np.tile(np.eye(4), (count, 1, 1))
    frames[:, :3, :3] = np.stack([np.cross(y, z), y, z], axis=2)
    frames[:, :3, 3] = (
        center + np.einsum("nij,nj->ni", frames[:, :3, :3], shifts) + rng.normal(0, _SCATTER, (count, 3))
    )
    return Seeds(frames, start_postures(hand, widths, touches), touches)


def start_postures(hand: FingerHand, widths: Array, touches: Array) -> Array:
    """At each width, with the idle fingers open."""
    is_used = touches[:, : hand.model.tip_count] @ hand.model.finger_motors > 0
    return np.where(is_used, [hand.vector(width) for width in widths], hand.open)


def _between_tips(hand: FingerHand, widths: Array) -> Array:
    """Half-way from the thumb's tip to the others, in G."""
    known = np.linspace(0, hand.max_opening, 4)
    tips = np.array([hand.model.centers(hand.vector(width))[: hand.model.tip_count] for width in known])
    middles = (tips[:, 0] + tips[:, 1:].mean(axis=1)) / 2
    return np.column_stack([np.interp(widths, known, each) for each in middles.T])


def _across(axes: Array, rng: np.random.Generator, count: int) -> Array:
    ways = np.cross(axes, rng.normal(size=(count, 3)))
    return ways / np.linalg.norm(ways, axis=1, keepdims=True)

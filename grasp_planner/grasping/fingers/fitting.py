"""Fits a hand's palm and joints to an object, by damped Gauss-Newton steps. Residuals are in m.

Chosen balls of the hand touch the object. All others keep clear of it, of the surroundings and of each
other. The line from the thumb to the fingers follows the surface's normals, and passes the centre of mass.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.vectors import (
    Vector,
    cross,
    dot,
    length,
    minus,
    plus,
    pose_at,
    rotate,
    row,
    set_row,
    times,
    transform,
    unrotate,
)
from grasp_planner.grasping.fingers.field import FAR, Field, Surroundings, to_surface, to_surroundings
from grasp_planner.jit import batch_kernel, small_step, step
from grasp_planner.motion.solver.linalg import apply, apply_transposed, inverse_factor
from grasp_planner.robot.hands import FingerHand
from grasp_planner.robot.kinematics import Linkage, place, unit_twist
from grasp_planner.spatial import Array

_STEPS, _SETTLING = 22, 6  # in the last few, only touching and clearance count
_RANGE_MARGIN, _MOST_MARGIN = 0.1, 0.12  # of a joint's range, and rad, that are left for the squeeze
_SHIFT_DAMPING, _TURN_DAMPING, _JOINT_DAMPING = 0.3, 3e-3, 4e-4
_FIXED = 1e6  # the damping of what may not move
_OPPOSITION, _BALANCE, _HABIT = 0.2, 0.35, 0.006  # weights, beside 1 for touching
_FACING, _SLIDE = 0.6, 0.02  # the cosine within which a face opposes the grip, and m
_BETWEEN_FINGERS = 0.003  # m
_LONGEST_STEP = 0.25  # rad


class Skeleton(NamedTuple):
    """A `FingerModel`, for the kernels."""

    linkage: Linkage
    coupling: Array
    offsets: Array
    joints: np.ndarray
    centers: Array
    radii: Array
    pairs: np.ndarray
    lower: Array
    upper: Array
    tips: int

    @classmethod
    def of(cls, hand: FingerHand) -> "Skeleton":
        model = hand.model
        margin = np.minimum(_RANGE_MARGIN * (model.upper - model.lower), _MOST_MARGIN)
        chain = model.linkage, np.ascontiguousarray(model.coupling, float), model.offsets
        ranges = model.lower + margin, model.upper - margin
        return cls(*chain, *model.balls, np.ascontiguousarray(model.pairs), *ranges, model.tip_count)


class Aim(NamedTuple):
    gap: float  # m from the object, of the balls that are to touch it
    from_object: float  # m of the others
    from_surroundings: float
    backs: Array  # m behind the hand, where it must be clear too
    is_palm_free: bool
    balance: float  # from 0 to 1: how much opposition counts
    center: Array  # of mass


class _Scratch(NamedTuple):
    positions: Array
    X_GJ: Array
    balls: Array  # in G
    before: Array  # where they were, in the object's frame
    normals: Array  # of the object at the fingertips, in G
    gradient: Array  # of one residual: the palm's shift and turn in G, and then the motors
    H: Array
    g: Array
    spare: Array  # m that each ball had when it was last looked at, less how far it has moved since


@batch_kernel
def fit(
    hand: Skeleton,
    thing: Field,
    around: Surroundings,
    aim: Aim,
    frames: Array,
    postures: Array,
    touches: Array,
) -> Array:
    """Move `frames` and `postures` in place. `touches` has, for each hand, the weight of each ball's touch.

    Returns the centres of the balls, in G.
    """
    size, joints, count = 6 + postures.shape[1], len(hand.offsets), len(hand.radii)
    work = _Scratch(
        np.empty(joints),
        np.empty((joints + 1, 4, 4)),
        np.empty((count, 3)),
        np.zeros((count, 3)),
        np.empty((count, 3)),
        np.zeros(size),
        np.empty((size, size)),
        np.empty(size),
        np.empty(count),
    )
    centers, habits = np.empty((len(frames), count, 3)), postures.copy()
    K, half, change = np.zeros((size, size)), np.empty(size), np.empty(size)
    for h in range(len(frames)):
        work.spare[:] = 0.0
        for turn in range(_STEPS):
            ease = 1.0 if turn < _STEPS - _SETTLING else 0.15
            _place(hand, postures[h], work)
            _begin(work, aim.is_palm_free, postures[h], habits[h], ease * _HABIT)
            _touch_and_clear(hand, thing, around, aim, frames, h, touches[h], work)
            _keep_apart(hand, work)
            X = pose_at(frames, h)
            center = unrotate(X, minus((aim.center[0], aim.center[1], aim.center[2]), X[3]))
            _oppose(hand, center, touches[h], ease * aim.balance, work)
            _pin_at_limits(hand, postures[h], work)
            inverse_factor(work.H, K)
            apply(K, work.g, half)
            apply_transposed(K, half, change)
            _move(hand, frames, h, postures[h], change)
        _place(hand, postures[h], work)
        for ball in range(count):
            set_row(centers[h], ball, row(work.balls, ball))
    return centers


@step
def _place(hand: Skeleton, posture: Array, work: _Scratch) -> None:
    for joint in range(len(work.positions)):
        work.positions[joint] = hand.offsets[joint]
        for motor in range(len(posture)):
            work.positions[joint] += hand.coupling[joint, motor] * posture[motor]
    place(hand.linkage, work.positions, work.X_GJ, work.X_GJ, 0)
    for ball in range(len(hand.radii)):
        set_row(work.balls, ball, transform(pose_at(work.X_GJ, hand.joints[ball]), row(hand.centers, ball)))


@step
def _begin(work: _Scratch, is_palm_free: bool, posture: Array, habit: Array, weight: float) -> None:
    for i in range(len(work.g)):
        for k in range(len(work.g)):
            work.H[i, k] = 0.0
        if i < 6:
            work.H[i, i] = (_SHIFT_DAMPING if i < 3 else _TURN_DAMPING) if is_palm_free else _FIXED
            work.g[i] = 0.0
        else:
            work.H[i, i] = _JOINT_DAMPING + weight**2
            work.g[i] = weight**2 * (habit[i - 6] - posture[i - 6])


@step
def _touch_and_clear(
    hand: Skeleton,
    thing: Field,
    around: Surroundings,
    aim: Aim,
    frames: Array,
    h: int,
    touches: Array,
    work: _Scratch,
) -> None:
    X = pose_at(frames, h)
    for ball in range(len(hand.radii)):
        now = transform(X, row(work.balls, ball))
        work.spare[ball] -= length(minus(now, row(work.before, ball)))
        set_row(work.before, ball, now)
        if work.spare[ball] > 0:
            continue
        work.spare[ball] = FAR
        for back in aim.backs:
            p = transform(X, minus(row(work.balls, ball), (0.0, 0.0, back)))
            distance, way = to_surface(thing, p)
            spare, weight = distance - hand.radii[ball], 1.0
            if touches[ball] > 0 and back == 0:
                spare, work.spare[ball] = spare - aim.gap, 0.0
                weight = touches[ball] if spare > 0 else 1.0
                set_row(work.normals, ball, unrotate(X, way))
            else:
                work.spare[ball] = min(work.spare[ball], spare - aim.from_object)
                spare = min(spare - aim.from_object, 0.0)
            if spare != 0:
                _follow(hand, ball, unrotate(X, way), work)
                _add(spare, weight, work)
            distance, way = to_surroundings(around, p)
            spare = distance - hand.radii[ball] - aim.from_surroundings
            work.spare[ball] = min(work.spare[ball], spare)
            if spare < 0:
                _follow(hand, ball, unrotate(X, way), work)
                _add(spare, 1.5, work)


@step
def _keep_apart(hand: Skeleton, work: _Scratch) -> None:
    for pair in range(len(hand.pairs)):
        a, b = hand.pairs[pair, 0], hand.pairs[pair, 1]
        apart = minus(row(work.balls, a), row(work.balls, b))
        least = hand.radii[a] + hand.radii[b] + _BETWEEN_FINGERS
        if 0 < dot(apart, apart) < least**2:
            _follow(hand, a, times(apart, 1 / length(apart)), work)
            _follow(hand, b, times(apart, -1 / length(apart)), work)
            _add(length(apart) - least, 1.0, work)


@step
def _oppose(hand: Skeleton, center: Vector, touches: Array, weight: float, work: _Scratch) -> None:
    thumb, total = row(work.balls, 0), 1e-9
    fingers = facing = (0.0, 0.0, 0.0)
    for tip in range(1, hand.tips):
        fingers = plus(fingers, times(row(work.balls, tip), touches[tip]))
        facing, total = plus(facing, times(row(work.normals, tip), touches[tip])), total + touches[tip]
    fingers = times(fingers, 1 / total)
    line, off_center = minus(fingers, thumb), minus(times(plus(fingers, thumb), 0.5), center)
    for tip in range(hand.tips if weight > 0 else 0):  # one that has landed on top slides out to the side
        outward = times(line, (1.0 if tip else -1.0) / (length(line) + 1e-9))
        if touches[tip] > 0 and dot(outward, row(work.normals, tip)) < _FACING:
            _follow(hand, tip, outward, work)
            _add(-_SLIDE, weight * _OPPOSITION, work)
    for term in range(3 if weight > 0 else 0):
        along = row(work.normals, 0) if term == 0 else facing if term == 1 else line
        along = times(along, 1 / (length(along) + 1e-9))
        for axis in range(3 if abs(dot(along, line)) > _FACING * length(line) else 0):
            unit = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
            across = minus(unit, times(along, dot(along, unit)))
            share = 1.0 if term < 2 else 0.5
            _follow(hand, 0, times(across, -1.0 if term < 2 else share), work)
            for tip in range(1, hand.tips):
                _follow(hand, tip, times(across, share * touches[tip] / total), work)
            if term < 2:
                _add(dot(across, line), weight * _OPPOSITION, work)
            else:  # the palm often cannot come as low as the centre
                _add(dot(across, off_center), weight * _BALANCE * (0.4 if axis == 2 else 1.0), work)


@small_step
def _follow(hand: Skeleton, ball: int, way: Vector, work: _Scratch) -> None:
    """Add to the gradient how that ball moves along `way`."""
    moment, joint = cross(row(work.balls, ball), way), hand.joints[ball]
    for i in range(3):
        work.gradient[i] += way[i]
        work.gradient[3 + i] += moment[i]
    while joint > 0:
        linear, angular = unit_twist(hand.linkage, work.X_GJ, joint)
        for motor in range(hand.coupling.shape[1]):
            work.gradient[6 + motor] += hand.coupling[joint - 1, motor] * (
                dot(linear, way) + dot(angular, moment)
            )
        joint = hand.linkage.parents[joint]


@small_step
def _add(residual: float, weight: float, work: _Scratch) -> None:
    """Add the gradient to the normal equations, and clear it."""
    for i in range(len(work.g) - 1, -1, -1):
        factor = weight * weight * work.gradient[i]
        if factor != 0:
            work.g[i] -= factor * residual
            for k in range(i + 1):
                work.H[i, k] += factor * work.gradient[k]
            work.gradient[i] = 0.0


@step
def _pin_at_limits(hand: Skeleton, posture: Array, work: _Scratch) -> None:
    for motor in range(len(posture)):
        pull = work.g[6 + motor]
        if (posture[motor] <= hand.lower[motor] and pull < 0) or (
            posture[motor] >= hand.upper[motor] and pull > 0
        ):
            work.H[6 + motor, 6 + motor] += _FIXED


@step
def _move(hand: Skeleton, frames: Array, h: int, posture: Array, change: Array) -> None:
    longest = _LONGEST_STEP
    for i in range(3, len(change)):
        longest = max(longest, abs(change[i]))
    scale = _LONGEST_STEP / longest
    for motor in range(len(posture)):
        posture[motor] = min(
            max(posture[motor] + scale * change[6 + motor], hand.lower[motor]), hand.upper[motor]
        )
    X = pose_at(frames, h)
    turn = rotate(X, times((change[3], change[4], change[5]), scale))
    z = plus(X[2], cross(turn, X[2]))
    x = cross(plus(X[1], cross(turn, X[1])), z)
    z, x = times(z, 1 / length(z)), times(x, 1 / length(x))
    y, origin = cross(z, x), transform(X, times((change[0], change[1], change[2]), scale))
    for i in range(3):
        frames[h, i, 0], frames[h, i, 1], frames[h, i, 2], frames[h, i, 3] = x[i], y[i], z[i], origin[i]

"""Proves that a whole curve of the joints is free, however thin the obstacle.

A pair that is a distance d apart at the middle of a stretch is free throughout, if its two bodies cannot move
d against each other by either end. For the pairs that remain, the stretch is halved.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.search import SearchBuffers, Shapes, box_gap, nearest, new_workspace
from grasp_planner.geometry.proximity.vectors import cross, dot, length, pose_at, relative, rotate, row
from grasp_planner.jit import step
from grasp_planner.robot.kinematics import Linkage, place
from grasp_planner.spatial import Array

_LEVELS = 30  # of halving, by which any motion is far below a pair's slack
_COARSE = 0.06  # m of motion, beyond which a pair's exact distance seldom settles anything
_TILT_SLACK = 0.005  # rad


class Upright(NamedTuple):
    """An axis that is fixed in a joint's frame must stay within `angle` of a direction in the base."""

    joint: int = 0
    axis: tuple[float, float, float] = (0.0, 0.0, 1.0)
    direction: tuple[float, float, float] = (0.0, 0.0, 1.0)
    angle: float = np.inf


class Checker(NamedTuple):
    """A model as these kernels take it, with its scratch space. One thread may use it at a time.

    A pair that is seen within its limit is a hit. Between two looks it may come nearer by its slack.
    """

    linkage: Linkage
    shapes: Shapes
    pairs: np.ndarray
    limits: Array
    slacks: Array
    levers: Array  # for each pair and each of the arm's joints, the most relative motion for a unit of it
    coupling: Array
    rest: Array
    carried: int  # the bodies that move, which come first
    upright: Upright
    X_WJ: Array
    X_WS: Array
    spare: Array  # for the arm's joints
    positions: Array
    rates: Array
    open_pairs: np.ndarray  # at each level, those that are not yet proved free
    stretches: Array  # a stack of start, end and level
    workspace: SearchBuffers


def new_checker(
    linkage: Linkage,
    shapes: Shapes,
    pairs: np.ndarray,
    margins: tuple[Array, Array],
    levers: Array,
    coupling: Array,
    rest: Array,
    carried: int,
    upright: Upright,
) -> Checker:
    """`margins` are the limits and the slacks."""
    X_WJ, X_WS = np.empty((len(linkage.parents), 4, 4)), linkage.X_JS.copy()  # obstacles are on the base
    open_pairs = np.empty((_LEVELS + 2, len(pairs) + 1), np.int32)  # a count, and then the pairs
    open_pairs[0] = np.append(len(pairs), np.arange(len(pairs)))
    given = linkage, shapes, pairs, *margins, levers, np.ascontiguousarray(coupling), rest, carried, upright
    scratch = (
        X_WJ,
        X_WS,
        np.empty(coupling.shape[1]),
        np.empty(len(rest)),
        np.empty(len(pairs)),
        open_pairs,
        np.empty((_LEVELS + 2, 3)),
    )
    return Checker(*given, *scratch, new_workspace())


@step
def distance(a: Array, b: Array) -> float:
    squared = 0.0
    for joint in range(len(a)):
        squared += (a[joint] - b[joint]) ** 2
    return np.sqrt(squared)


@step
def blend_into(out: Array, a: Array, b: Array, share: float) -> None:
    for joint in range(len(a)):
        out[joint] = a[joint] + share * (b[joint] - a[joint])


@step
def is_line_free(checker: Checker, start: Array, end: Array) -> bool:
    blend_into(checker.spare, start, end, 0.5)
    return is_curve_free(checker, start, checker.spare, end)


@step
def is_curve_free(checker: Checker, start: Array, middle: Array, end: Array) -> bool:
    """The quadratic Bézier curve with these control points."""
    c, turning = checker, 0.0
    for pair in range(len(c.pairs)):
        c.rates[pair] = 0.0
    for joint in range(len(start)):
        speed = 2 * max(abs(middle[joint] - start[joint]), abs(end[joint] - middle[joint]))
        for pair in range(len(c.pairs)):
            c.rates[pair] += c.levers[pair, joint] * speed
        for follower in range(len(c.coupling)):
            turning += abs(c.coupling[follower, joint]) * speed
    c.stretches[0, 0], c.stretches[0, 1], c.stretches[0, 2], height = 0.0, 1.0, 0.0, 1
    while height:
        height -= 1
        low, high, level = c.stretches[height, 0], c.stretches[height, 1], int(c.stretches[height, 2])
        u, half = (low + high) / 2, (high - low) / 2
        _move_to(c, start, middle, end, u)
        spare_angle = c.upright.angle - _tilt(c) if c.upright.angle < np.pi else np.inf
        proved = _look(c, level, half)
        if proved < 0 or spare_angle < _TILT_SLACK:
            return False
        proved = min(proved, spare_angle / (turning + 1e-12))
        if proved < half and level < _LEVELS:
            for first, last in ((low, u - proved), (u + proved, high)):
                c.stretches[height, 0] = first
                c.stretches[height, 1] = last
                c.stretches[height, 2] = level + 1
                height += 1
    return True


@step
def make_upright(checker: Checker, q: Array) -> None:
    """Move q, by Newton's method, until the tilt is well within its bound."""
    c = checker
    for _ in range(8 if c.upright.angle < np.pi else 0):
        _move_to(c, q, q, q, 0.0)
        tilt = _tilt(c)
        if tilt < c.upright.angle / 2:
            return
        toward = cross(rotate(pose_at(c.X_WJ, c.upright.joint), c.upright.axis), c.upright.direction)
        gains, joint = c.spare, c.upright.joint
        for k in range(len(q)):
            gains[k] = 0.0
        while joint:
            if not c.linkage.slides[joint]:
                turn = dot(rotate(pose_at(c.X_WJ, joint), row(c.linkage.axes, joint)), toward)
                for k in range(len(q)):
                    gains[k] += c.coupling[joint - 1, k] * turn / (length(toward) + 1e-9)
            joint = c.linkage.parents[joint]
        size = 1e-3
        for k in range(len(q)):
            size += gains[k] ** 2
        for k in range(len(q)):
            q[k] += gains[k] * (tilt - c.upright.angle / 4) / size


@step
def _move_to(c: Checker, start: Array, middle: Array, end: Array, u: float) -> None:
    for follower in range(len(c.rest)):
        c.positions[follower] = c.rest[follower]
    for joint in range(len(start)):
        q = (1 - u) ** 2 * start[joint] + 2 * u * (1 - u) * middle[joint] + u**2 * end[joint]
        for follower in range(len(c.rest)):
            c.positions[follower] += c.coupling[follower, joint] * q
    place(c.linkage, c.positions, c.X_WJ, c.X_WS, c.carried)


@step
def _tilt(c: Checker) -> float:
    cosine = dot(rotate(pose_at(c.X_WJ, c.upright.joint), c.upright.axis), c.upright.direction)
    return np.arccos(min(max(cosine, -1.0), 1.0))


@step
def _look(c: Checker, level: int, half: float) -> float:
    """At the level's open pairs, passing on those that stay open. Returns how far all are free, or -1."""
    shapes, count, proved = c.shapes, 0, np.inf
    for index in range(1, c.open_pairs[level, 0] + 1):
        pair = c.open_pairs[level, index]
        a, b, limit, motion = c.pairs[pair, 0], c.pairs[pair, 1], c.limits[pair], c.rates[pair] * half
        X_AB = relative(pose_at(c.X_WS, a), pose_at(c.X_WS, b))
        enough = limit + max(motion - c.slacks[pair], 0.0)
        gap = box_gap(shapes.pieces, shapes.roots[a], shapes.roots[b], X_AB)
        if gap <= max(limit if motion > _COARSE else enough, 0.0):
            gap = nearest(shapes, a, b, X_AB, limit, min(enough, limit + _COARSE), c.workspace)[0]
        if not gap >= limit:
            return -1.0
        if gap < enough:
            count, proved = count + 1, min(proved, (gap - limit + c.slacks[pair]) / c.rates[pair])
            c.open_pairs[level + 1, count] = pair
    c.open_pairs[level + 1, 0] = count
    return proved

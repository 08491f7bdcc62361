"""Shortens a path, and rounds its corners. Every new piece is checked."""

import numpy as np

from grasp_planner.jit import batch_kernel, step
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.robot.collision.sweep import Checker, blend_into, distance, is_curve_free, is_line_free
from grasp_planner.spatial import Array

_TRIES = 100
_LENGTH_WEIGHT = 0.3  # in a path's cost, so that the joints which do not bound its time go straight too
_WORTH_CHECKING = 0.03  # rad that a shortcut must save
_MOVE = 0.6  # rad: the most that a corner is moved at once
_HALVINGS = 14  # of a blend, which then leaves its corner by less than any pair's slack
_SHARE = 0.95  # of an edge that blends may take
_SAME = 1e-9  # rad


def smoothed(checker: Checker, path: Array, speeds: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The corners of a shorter path, and at each the radius of the widest blend that is free.

    Shorter is mostly quicker, at the joints' greatest `speeds`.
    """
    draws = rng.random((_TRIES if len(path) > 2 else 0, 2 + path.shape[1]))
    points = np.empty((2, len(path) + 2 * len(draws), path.shape[1]))
    points[0, : len(path)], radii = path, np.zeros(points.shape[1])
    count = _smooth(checker, points[0], points[1], len(path), draws, speeds.min() / speeds, radii)
    return points[0, :count], radii[:count]


def is_free(checker: Checker, trajectory: Trajectory) -> bool:
    """Whether a timing of a checked path is free too, though limiting its jerk has cut the bends a little.

    Only the pairs that the path may have left with less room than that cut are looked at again.
    """
    times, room = trajectory.times, checker.limits - checker.slacks
    cut = np.abs(trajectory.accelerations(times)).max(axis=0) * np.diff(times).max() ** 2 / 6
    if not len(pairs := np.flatnonzero(checker.levers @ cut >= room)):
        return True
    looser = checker._replace(
        pairs=checker.pairs[pairs],
        levers=checker.levers[pairs],
        limits=np.where(room > 0, room / 2, room - checker.slacks)[pairs],
        slacks=np.where(room > 0, room / 4, checker.slacks)[pairs],
        open_pairs=checker.open_pairs.copy(),
        upright=checker.upright._replace(angle=np.inf),
    )
    looser.open_pairs[0, 0] = len(pairs)
    q, reach = trajectory.positions(times), trajectory.velocities(times)
    middles = (q[:-1] + q[1:]) / 2 + (reach[:-1] - reach[1:]) * np.diff(times)[:, None] / 4
    return are_free(looser, q, middles)


@batch_kernel
def are_free(checker: Checker, ends: Array, middles: Array) -> bool:
    index = 0
    while index < len(middles) and is_curve_free(checker, ends[index], middles[index], ends[index + 1]):
        index += 1
    return index == len(middles)


@batch_kernel
def _smooth(
    checker: Checker, path: Array, spare: Array, count: int, draws: Array, weights: Array, radii: Array
) -> int:
    count = _prune(checker, path, count)
    for attempt in range(len(draws) if count > 2 else 0):
        count = _try_shortcut(checker, path, spare, count, draws[attempt], weights, attempt % 2 == 1)
        _try_moving(checker, path, spare[0], count, draws[attempt], weights)
    count = _prune(checker, path, count)
    for corner in range(1, count - 1):
        before, after = distance(path[corner - 1], path[corner]), distance(path[corner], path[corner + 1])
        radius = min(
            _SHARE * before - radii[corner - 1], _SHARE * after if corner == count - 2 else after / 2
        )
        for _ in range(_HALVINGS):
            blend_into(spare[0], path[corner], path[corner - 1], radius / before)
            blend_into(spare[1], path[corner], path[corner + 1], radius / after)
            if is_curve_free(checker, spare[0], path[corner], spare[1]):
                break
            radius /= 2
        radii[corner] = radius
    return count


@step
def _prune(checker: Checker, path: Array, count: int) -> int:
    """From each corner, straight on to the farthest that can be reached."""
    kept, at = 0, 0
    while at < count - 1:
        farthest = count - 1
        while farthest > at + 1 and not is_line_free(checker, path[kept], path[farthest]):
            farthest -= 1
        at = farthest
        if distance(path[kept], path[at]) > _SAME:
            kept += 1
            blend_into(path[kept], path[at], path[at], 0.0)
    return kept + 1


@step
def _try_shortcut(
    checker: Checker, path: Array, new: Array, count: int, draw: Array, weights: Array, is_partial: bool
) -> int:
    """Between two random points. A partial one straightens only about half of the joints."""
    total = _cost(weights, path, count)
    low = total * max(1.2 * min(draw[0], draw[1]) - 0.2, 0.0)
    high = total * min(1.2 * max(draw[0], draw[1]), 1.0)
    first, last, size, along = 0, 0, 1, 0.0
    for edge in range(count - 1):
        span = _edge_cost(weights, path[edge], path[edge + 1]) + 1e-30
        if along <= low:
            first = edge + 1
            blend_into(new[0], path[edge], path[edge + 1], (low - along) / span)
        elif along < high and is_partial:
            blend_into(new[size], path[edge], path[edge], 0.0)
            size += 1
        if along < high:
            last = edge + 1
            blend_into(new[size], path[edge], path[edge + 1], (high - along) / span)
        along += span
    if first >= last:
        return count
    along = 0.0
    for inner in range(1, size):
        along += _edge_cost(
            weights, new[0] if inner == 1 else path[first + inner - 2], path[first + inner - 1]
        )
        for joint in range(path.shape[1]):
            if draw[2 + joint] < 0.5:
                new[inner, joint] = new[0, joint] + along / (high - low) * (new[size, joint] - new[0, joint])
    size += 1
    if _cost(weights, new, size) > high - low - _WORTH_CHECKING:
        return count
    for edge in range(size - 1):
        if not is_line_free(checker, new[edge], new[edge + 1]):
            return count
    for rest in range(last, count):
        blend_into(new[size + rest - last], path[rest], path[rest], 0.0)
    for row in range(size + count - last):
        blend_into(path[first + row], new[row], new[row], 0.0)
    return first + size + count - last


@step
def _try_moving(checker: Checker, path: Array, new: Array, count: int, draw: Array, weights: Array) -> None:
    """Move one corner at random. Unlike a shortcut, this can put a joint's idle time to use."""
    if count < 3:
        return
    corner = 1 + int(draw[0] * (count - 2))
    before, old, after = path[corner - 1], path[corner], path[corner + 1]
    for joint in range(len(new)):
        moved = old[joint] + _MOVE * draw[1] * (2 * draw[2 + joint] - 1)
        near = (before[joint], old[joint], after[joint])
        new[joint] = moved if min(near) <= moved <= max(near) else old[joint]  # so within the joint's limits
    saved = (
        _cost(weights, path[corner - 1 :], 3)
        - _edge_cost(weights, before, new)
        - _edge_cost(weights, new, after)
    )
    if saved > _WORTH_CHECKING and is_line_free(checker, before, new) and is_line_free(checker, new, after):
        blend_into(old, new, new, 0.0)


@step
def _cost(weights: Array, path: Array, count: int) -> float:
    total = 0.0
    for edge in range(count - 1):
        total += _edge_cost(weights, path[edge], path[edge + 1])
    return total


@step
def _edge_cost(weights: Array, a: Array, b: Array) -> float:
    """The time that its slowest joint takes, in rad of the slowest of all, and some of its length."""
    longest = 0.0
    for joint in range(len(a)):
        longest = max(longest, weights[joint] * abs(a[joint] - b[joint]))
    return longest + _LENGTH_WEIGHT * distance(a, b)

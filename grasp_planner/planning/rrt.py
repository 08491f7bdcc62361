"""RRT-Connect (Kuffner and LaValle), from one start to the nearest of several goals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from grasp_planner.jit import batch_kernel, step
from grasp_planner.robot.collision.sweep import Checker, blend_into, distance, is_line_free, make_upright
from grasp_planner.spatial import Array

_REACH, _SHORT_REACH = 1.0, 0.25  # rad: the longest edge, and what is tried when that fails
_BATCH = 128  # samples between two chances to stop
_MOST_NODES = 20_000  # in each tree, past which the search begins afresh
# A node that has failed to grow is beside an obstacle. It then takes only samples from nearby (Yershova's
# dynamic domain), or it would draw nearly all of them.
_DOMAIN, _LEAST_DOMAIN, _ADAPTING = 4.0, 2.0, 0.001


class _Trees(NamedTuple):
    """The start's and the goals'."""

    nodes: Array
    parents: np.ndarray
    domains: Array  # the distance within which a node takes samples
    counts: np.ndarray


def find_path(
    checker: Checker,
    start: Array,
    goals: Array,
    bounds: Array,
    samples: int,
    rng: np.random.Generator,
    should_stop: Callable[[], bool],
) -> Array | None:
    """The corners of a free path, with samples from between the two rows of `bounds`. None if it gives up."""
    goals = goals[np.argsort(np.linalg.norm(goals - start, axis=1), kind="stable")]
    size = (2, _MOST_NODES + len(goals))
    trees = _Trees(
        np.empty((*size, len(start))), np.empty(size, np.int64), np.empty(size), np.zeros(2, np.int64)
    )
    for _ in range(0, samples + 1, _BATCH):
        if should_stop():
            break
        if is_new := not 0 < trees.counts.max() < _MOST_NODES:
            for side, roots in enumerate((start[None], goals)):
                trees.counts[side] = count = len(roots)
                trees.nodes[side, :count], trees.parents[side, :count] = roots, -1
                trees.domains[side, :count] = np.inf
        first, second = _grow(
            checker, trees, rng.uniform(bounds[0], bounds[1], (_BATCH, len(start))), bounds, is_new
        )
        if first >= 0:
            return np.array([*_branch(trees, 0, first)[::-1], *_branch(trees, 1, second)])
    return None


def _branch(trees: _Trees, side: int, node: int) -> list[Array]:
    branch = []
    while node >= 0:
        branch.append(trees.nodes[side, node])
        node = trees.parents[side, node]
    return branch


@batch_kernel
def _grow(checker: Checker, trees: _Trees, samples: Array, bounds: Array, is_new: bool) -> tuple[int, int]:
    """A node of each tree between which the line is free, or -1 and -1."""
    for goal in range(trees.counts[1] if is_new else 0):
        if is_line_free(checker, trees.nodes[0, 0], trees.nodes[1, goal]):
            return 0, goal
    for index in range(len(samples)):
        side = int(trees.counts[1] < trees.counts[0])  # the smaller is the one that is shut in
        near, away = _nearest(trees, side, samples[index])
        domain = trees.domains[side, near]
        if away > domain or max(trees.counts[0], trees.counts[1]) >= _MOST_NODES:
            continue
        for reach in (_REACH, _SHORT_REACH):
            if _extend(checker, trees, side, near, samples[index], reach, bounds):
                break
        else:
            trees.domains[side, near] = min(max(domain * (1 - _ADAPTING), _LEAST_DOMAIN), _DOMAIN)
            continue
        trees.domains[side, near] = domain * (1 + _ADAPTING)
        new = trees.counts[side] - 1
        target = trees.nodes[side, new]
        other, away = _nearest(trees, 1 - side, target)
        for _ in range(int(away / _REACH)):
            if trees.counts[1 - side] >= _MOST_NODES or not _extend(
                checker, trees, 1 - side, other, target, _REACH, bounds
            ):
                break
            other = trees.counts[1 - side] - 1
        else:
            if is_line_free(checker, trees.nodes[1 - side, other], target):
                return (other, new) if side else (new, other)
    return -1, -1


@step
def _nearest(trees: _Trees, side: int, q: Array) -> tuple[int, float]:
    best, least = 0, np.inf
    for node in range(trees.counts[side]):
        squared = 0.0
        for joint in range(len(q)):
            squared += (trees.nodes[side, node, joint] - q[joint]) ** 2
        if squared < least:
            best, least = node, squared
    return best, np.sqrt(least)


@step
def _extend(
    checker: Checker, trees: _Trees, side: int, near: int, target: Array, reach: float, bounds: Array
) -> bool:
    """Add a node toward `target`, if the way there is free."""
    count, origin = trees.counts[side], trees.nodes[side, near]
    new = trees.nodes[side, count]
    blend_into(new, origin, target, min(reach / (distance(origin, target) + 1e-12), 1.0))
    make_upright(checker, new)
    for joint in range(len(new)):
        new[joint] = min(max(new[joint], bounds[0, joint]), bounds[1, joint])
    # Most edges that fail end inside something, which one look finds.
    if not is_line_free(checker, new, new) or not is_line_free(checker, origin, new):
        return False
    trees.parents[side, count], trees.domains[side, count], trees.counts[side] = near, np.inf, count + 1
    return True

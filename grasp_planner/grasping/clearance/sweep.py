"""How far a hand made of boxes must back off along its z axis to be free.

A hand is an array of boxes, each (half x, least |y|, greatest |y|, least z, greatest z). Folding it onto
|x| and |y| halves the work, and makes every answer hold for the grasp's half-turn twin too.
Its *room* is zero when it is free, and otherwise minus that distance. Whatever lies more than `travel` behind
a box is not in its way. `side` and `ahead` are the margins kept across and along the approach.
"""

import numpy as np

from grasp_planner.grasping.clearance.blocks import Blocks, in_frame
from grasp_planner.jit import inlined, kernel
from grasp_planner.spatial import Array


def fold(boxes: Array) -> Array:
    """Hands from boxes given by their corners, (hands, boxes, 2, 3). Mirror images are dropped."""
    low, high = boxes[..., 0, :], boxes[..., 1, :]
    farthest = np.maximum(-low, high)
    nearest_y = np.maximum(np.maximum(low[..., 1], -high[..., 1]), 0)
    nearest_y[nearest_y == 0] = -1.0  # so that a negative margin opens no slit along the middle
    hands = np.stack([farthest[..., 0], nearest_y, farthest[..., 1], low[..., 2], high[..., 2]], axis=-1)
    ends = hands[[0, -1]]
    repeats = np.tril((ends[:, :, None] == ends[:, None]).all(axis=(0, 3)), -1).any(axis=1)
    return np.ascontiguousarray(hands[:, ~repeats])


def moved(frames: Array, axis: int, distances: Array) -> Array:
    """Each frame, moved along one of its own axes."""
    moved = frames.copy()
    moved[:, :3, 3] += frames[:, :3, axis] * distances[:, None]
    return moved


def enclosing(first: Array, second: Array) -> Array:
    """Hands whose boxes each cover the matching box of both."""
    hands = np.maximum(first, second)
    hands[..., 1::2] = np.minimum(first[..., 1::2], second[..., 1::2])
    return hands


@inlined
def _room(hands: Array, f: int, p: tuple[float, float, float], side: float, behind: float) -> float:
    x, y, room = abs(p[0]), abs(p[1]), np.inf
    for b in range(hands.shape[1]):
        across = x <= hands[f, b, 0] + side and hands[f, b, 1] - side <= y <= hands[f, b, 2] + side
        if across and p[2] >= hands[f, b, 3] - behind:
            room = min(room, p[2] - hands[f, b, 4])
    return room


def room_among_points(
    frames: Array,
    hands: Array,
    blocks: Blocks,
    side: float,
    ahead: float,
    travel: float,
    give_up: float,
    facing: float = -2.0,
) -> Array:
    """Answers below `give_up` are only known to be so. Only normals whose -z is over `facing` count."""
    return _room_among_points(
        frames, hands, blocks, tuple(map(float, (side, ahead, travel, give_up, facing)))
    )


@kernel
def _room_among_points(frames: Array, hands: Array, blocks: Blocks, limits: tuple[float, ...]) -> Array:
    side, ahead, travel, give_up, facing = limits
    points, normals, starts, centers, radii = blocks
    rooms = np.empty(len(frames))
    for f in range(len(frames)):
        room, half_x, tip = ahead, hands[f, :, 0].max() + side, hands[f, :, 4].max()
        for b in range(len(centers)):
            center, radius = in_frame(frames, f, centers, b), radii[b]
            if abs(center[0]) - radius > half_x or center[2] - radius - tip >= room:
                continue
            if _room(hands, f, center, side + radius, travel + radius) - radius >= room:
                continue
            for i in range(starts[b], starts[b + 1]):
                along = (
                    normals[i, 0] * frames[f, 0, 2]
                    + normals[i, 1] * frames[f, 1, 2]
                    + normals[i, 2] * frames[f, 2, 2]
                )
                if -along > facing:
                    room = min(room, _room(hands, f, in_frame(frames, f, points, i), side, travel))
            if room - ahead < give_up:
                break
        rooms[f] = room - ahead
    return rooms


@kernel
def room_among_boxes(
    frames: Array, hands: Array, poses: Array, halves: Array, side: float, ahead: float, travel: float
) -> Array:
    """Exact, by separating axes. `poses` and `halves` are the obstacles' poses and half sizes."""
    rooms = np.zeros(len(frames))
    axes, R, centers = np.zeros((15, 5)), np.empty((3, 3)), poses[:, :3, 3].copy()
    for f in range(len(frames)):
        whole = (hands[f, :, 0].max(), hands[f, :, 2].max(), hands[f, :, 3].min(), hands[f, :, 4].max())
        for o in range(len(poses)):
            for i in range(3):
                for j in range(3):
                    R[i, j] = 0.0
                    for k in range(3):
                        R[i, j] += frames[f, k, i] * poses[o, k, j]
            _separating_axes(R, in_frame(frames, f, centers, o), halves[o], axes)
            back, front = whole[2] - travel, whole[3] + ahead
            if _first_touch(axes, whole[0] + side, -whole[1] - side, whole[1] + side, back, front) >= 0:
                continue
            for b in range(hands.shape[1]):
                x, near, far = hands[f, b, 0] + side, max(hands[f, b, 1], 0.0) - side, hands[f, b, 2] + side
                back, front = hands[f, b, 3] - travel, hands[f, b, 4] + ahead
                rooms[f] = min(rooms[f], _first_touch(axes, x, near, far, back, front))
                rooms[f] = min(rooms[f], _first_touch(axes, x, -far, -near, back, front))
    return rooms


@kernel
def _separating_axes(R: Array, center: tuple[float, float, float], half: Array, axes: Array) -> None:
    """Fill each row with an axis in the hand's frame, and the obstacle's middle and half length along it."""
    for i in range(3):
        for k in range(3):
            axes[i, k] = 1.0 if i == k else 0.0
            axes[3 + i, k] = R[k, i]
            row, u, v = 6 + 3 * i + k, (i + 1) % 3, (i + 2) % 3
            axes[row, i], axes[row, u], axes[row, v] = 0.0, -R[v, k], R[u, k]
    for row in range(15):
        x, y, z = axes[row, 0], axes[row, 1], axes[row, 2]
        axes[row, 3] = x * center[0] + y * center[1] + z * center[2]
        axes[row, 4] = 1e-12  # so that the zero axis of two parallel edges separates nothing
        for k in range(3):
            axes[row, 4] += half[k] * abs(x * R[0, k] + y * R[1, k] + z * R[2, k])


@kernel
def _first_touch(axes: Array, half_x: float, y0: float, y1: float, z0: float, z1: float) -> float:
    enters, leaves = -np.inf, np.inf
    for row in range(15):
        x, y, z = axes[row, 0], axes[row, 1], axes[row, 2]
        gap = axes[row, 3] - y * (y0 + y1) / 2 - z * (z0 + z1) / 2
        reach = axes[row, 4] + abs(x) * half_x + abs(y) * (y1 - y0) / 2 + abs(z) * (z1 - z0) / 2
        if abs(z) > 1e-12:
            enters, leaves = max(enters, gap / z - reach / abs(z)), min(leaves, gap / z + reach / abs(z))
        if enters > leaves or leaves < 0 or (abs(z) <= 1e-12 and abs(gap) > reach):
            return np.inf
    return enters

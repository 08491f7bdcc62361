"""Where two fingers could go down on both sides of something, by a depth map along one approach.

The map's frame is D, whose z is the approach. This only proposes: `on_view.py` checks each proposal exactly.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.jit import batch_kernel, inlined, step
from grasp_planner.spatial import Array

CELL = 0.003  # m
TURNS = 12  # of the closing axis, over half a turn
LEVELS = (0.007, 0.017, 0.032)  # m below a seed, at which the fingers must have room
MIDDLE, WIDTH, TIP, INSERTION, IS_ONE = range(5)  # the columns of `spans`
_LEAST_INSERTION = 0.003  # m
_HIDDEN = 0.006  # m beneath the map, at which a seed cannot be approached
_STRIDE = 0.012  # m between the cells that are read beneath the palm
_FAR = 1e3


class Outline(NamedTuple):
    """A jaw, as far as a proposal needs it. In m."""

    opening: float
    finger_half_x: float
    finger_thickness: float
    pad_length: float
    palm_half_x: float
    palm_half_y: float
    finger_length: float


@batch_kernel
def draw(
    p_D: Array,
    labels: np.ndarray,
    X_BD: Array,
    halves: Array,
    nearest: float,
    depths: Array,
    owners: np.ndarray,
) -> None:
    """Fill the map, whose first cell is at D's origin, with points and with boxes B, from `nearest` on."""
    rows, columns = depths.shape
    for n in range(len(p_D)):
        i, j = int(p_D[n, 0] / CELL + 1) - 1, int(p_D[n, 1] / CELL + 1) - 1
        if 0 <= i < rows and 0 <= j < columns and nearest < p_D[n, 2] < depths[i, j]:
            depths[i, j], owners[i, j] = p_D[n, 2], labels[n]
    for b in range(len(halves)):
        X, low, high = X_BD[b], [0.0, 0.0], [0.0, 0.0]
        for axis in range(2):
            middle = -(X[0, axis] * X[0, 3] + X[1, axis] * X[1, 3] + X[2, axis] * X[2, 3])
            half = (
                abs(X[0, axis]) * halves[b, 0]
                + abs(X[1, axis]) * halves[b, 1]
                + abs(X[2, axis]) * halves[b, 2]
            )
            low[axis], high[axis] = max((middle - half) / CELL, 0.0), (middle + half) / CELL + 1
        rates = (1 / (X[0, 2] + 1e-12), 1 / (X[1, 2] + 1e-12), 1 / (X[2, 2] + 1e-12))
        for i in range(int(low[0]), int(min(high[0], rows))):
            for j in range(int(low[1]), int(min(high[1], columns))):
                enters, leaves = nearest, depths[i, j]
                for k in range(3):
                    at = -((X[k, 0] * (i + 0.5) + X[k, 1] * (j + 0.5)) * CELL + X[k, 3]) * rates[k]
                    reach = halves[b, k] * abs(rates[k])
                    enters, leaves = max(enters, at - reach), min(leaves, at + reach)
                if enters < leaves:
                    depths[i, j], owners[i, j] = enters, -1


@inlined
def _cell(
    depths: Array, line: tuple[float, float, float, float], along: float, across: float
) -> tuple[int, int]:
    """`line` is a point and a direction, and all is in cells."""
    u, v, cos, sin = line
    i, j = int(u + along * cos - across * sin), int(v + along * sin + across * cos)
    return min(max(i, 0), depths.shape[0] - 1), min(max(j, 0), depths.shape[1] - 1)


@step
def _trace(
    depths: Array,
    owners: np.ndarray,
    line: tuple[float, float, float, float],
    jaw: Outline,
    deep: float,
    profile: Array,
) -> None:
    """What a finger would meet at each step along a line, and whose it is, up to a gap that is `deep`."""
    band, free = int(jaw.finger_half_x / CELL), 0
    for n in range(len(profile)):
        profile[n, 0] = _FAR
        for m in range(-band, band + 1):
            i, j = _cell(depths, line, n, m)
            if depths[i, j] < profile[n, 0]:
                profile[n, 0], profile[n, 1] = depths[i, j], owners[i, j]
        free = (free + 1) * (n > 0 and profile[n, 0] > deep)
        if free * CELL > jaw.finger_thickness:
            return


@step
def _first_gap(profile: Array, jaw: Outline, deep: float) -> tuple[int, float]:
    """Where the first gap starts that a finger fits in, and its depth. With none, past the profile's end."""
    free, floor = 0, _FAR
    for n in range(1, len(profile)):
        free, floor = (free + 1, min(floor, profile[n, 0])) if profile[n, 0] > deep else (0, _FAR)
        if free * CELL > jaw.finger_thickness:
            return n + 1 - free, floor
    return len(profile), floor


@step
def _under_palm(depths: Array, line: tuple[float, float, float, float], middle: float, jaw: Outline) -> float:
    x, y, least = int(jaw.palm_half_x / _STRIDE) + 1, int(jaw.palm_half_y / _STRIDE) + 1, _FAR
    for m in range(-x, x + 1):
        for n in range(-y, y + 1):
            i, j = _cell(
                depths, line, middle + n * jaw.palm_half_y / CELL / y, m * jaw.palm_half_x / CELL / x
            )
            least = min(least, depths[i, j])
    return least


@batch_kernel
def spans(depths: Array, owners: np.ndarray, seeds: Array, labels: np.ndarray, jaw: Outline) -> Array:
    """For each seed in D, turn and level: the solid that lies between two gaps. NaN where there is none."""
    found = np.full((len(seeds), TURNS, len(LEVELS), 5), np.nan)
    steps = int((jaw.opening + jaw.finger_thickness) / CELL)
    behind, ahead = np.zeros((steps, 2)), np.zeros((steps, 2))
    for s in range(len(seeds)):
        u, v, surface = seeds[s, 0] / CELL, seeds[s, 1] / CELL, seeds[s, 2]
        for turn in range(TURNS if depths[int(u), int(v)] > surface - _HIDDEN else 0):
            cos, sin, previous = np.cos(np.pi * turn / TURNS), np.sin(np.pi * turn / TURNS), -1
            _trace(depths, owners, (u, v, -cos, -sin), jaw, surface + LEVELS[-1], behind)
            _trace(depths, owners, (u, v, cos, sin), jaw, surface + LEVELS[-1], ahead)
            for level in range(len(LEVELS)):
                a, floor_a = _first_gap(behind, jaw, surface + LEVELS[level])
                b, floor_b = _first_gap(ahead, jaw, surface + LEVELS[level])
                if (a + b - 1) * CELL > jaw.opening or a + b == previous:
                    continue
                previous, shoulder = a + b, max(behind[a - 1, 0], ahead[b - 1, 0])
                tip = min(min(floor_a, floor_b) - CELL, shoulder + jaw.pad_length)
                tip = min(
                    tip, _under_palm(depths, (u, v, cos, sin), (b - a) / 2, jaw) + jaw.finger_length - CELL
                )
                row = found[s, turn, level]
                row[MIDDLE], row[WIDTH], row[TIP] = (b - a) / 2 * CELL, (a + b - 1) * CELL, tip
                row[INSERTION] = tip - shoulder if tip - shoulder > _LEAST_INSERTION else np.nan
                row[IS_ONE] = behind[a - 1, 1] == labels[s] and ahead[b - 1, 1] == labels[s]
    return found

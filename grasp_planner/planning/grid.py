"""A path q(s) cut into cells, with all that its timing depends on at both ends of each.

With u = s̈ and x = ṡ², any acceleration along the path is  a u + b x,  and any force  a u + b x + c.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.geometry.proximity.vectors import Vector
from grasp_planner.jit import batch_kernel, step
from grasp_planner.planning import curves as bezier
from grasp_planner.robot import Arm
from grasp_planner.robot.kinematics import Chain, Placement, inverse_dynamics, new_placement, place_chain
from grasp_planner.spatial import Array

_CELL = 0.03  # rad along the path
_LEAST_CELLS, _MOST_CELLS = 24, 10_000  # in all
_CELL_TURN = 0.15  # rad by which the path may change direction in one cell


class Grid(NamedTuple):
    """But for the first two, the leading axes are the cell and its two ends."""

    lengths: Array
    first_cells: np.ndarray  # of each curve
    q: Array
    slope: Array  # q′
    bend: Array  # q″
    R_BT: Array
    tool: Array  # a and b of the tool's acceleration, linear and angular. The first is also its twist over ṡ.
    torque: Array  # a, b and c


def grid_on(arm: Arm, curves: Array) -> Grid:
    sides, spans = np.diff(curves, axis=1), bezier.lengths(curves)
    speeds = 3 * np.linalg.norm(sides[:, ::2], axis=2)
    turns = np.arccos(np.clip(9 * (sides[:, 0] * sides[:, 2]).sum(axis=1) / speeds.prod(axis=1), -1, 1))
    cell = np.clip(_CELL, spans.sum() / _MOST_CELLS, spans.sum() / _LEAST_CELLS)
    counts = np.ceil(np.maximum(spans / cell, turns / _CELL_TURN)).astype(np.int64)
    cells, joints = int(counts.sum()), curves.shape[2]
    shapes = (joints,), (joints,), (joints,), (3, 3), (2, 6), (3, joints)
    grid = Grid(np.empty(cells), np.cumsum(counts) - counts, *(np.empty((cells, 2, *s)) for s in shapes))
    at, zeros = new_placement(arm.chain), np.zeros(joints)
    _fill(arm.chain, at, np.ascontiguousarray(curves), speeds, counts, zeros, grid)
    return grid


@batch_kernel
def _fill(
    chain: Chain, at: Placement, curves: Array, speeds: Array, counts: np.ndarray, zeros: Array, grid: Grid
) -> None:
    """A curve's parameter w maps to s so that q′ is a unit at both its ends, and so has no jump there."""
    weightless = (0.0, 0.0, 0.0)
    for curve in range(len(curves)):
        P, first, growth = curves[curve], speeds[curve, 0], speeds[curve, 1] - speeds[curve, 0]
        for index in range(2 * counts[curve]):
            cell, end, w = grid.first_cells[curve] + index // 2, index % 2, (index + 1) // 2 / counts[curve]
            q = grid.q[cell, end]
            slope = grid.slope[cell, end]
            bend = grid.bend[cell, end]
            ds = first + growth * w
            # Right at the cell's end.
            grid.lengths[cell] = (ds - growth / (2 * counts[curve])) / counts[curve]
            for k in range(len(q)):
                c1, c2 = 3 * (P[1, k] - P[0, k]), 3 * (P[2, k] - 2 * P[1, k] + P[0, k])
                c3 = P[3, k] - P[0, k] - c1 - c2
                q[k], slope[k] = P[0, k] + w * (c1 + w * (c2 + w * c3)), (c1 + w * (2 * c2 + 3 * w * c3)) / ds
                bend[k] = (2 * c2 + 6 * w * c3 - slope[k] * growth) / ds**2
            X_BT = place_chain(chain, q, at)
            for k in range(3):
                _set(grid.R_BT[cell, end, k], 0, (X_BT[0][k], X_BT[1][k], X_BT[2][k]))
            for term in range(3):
                v, a = slope if term == 1 else zeros, (slope, bend, zeros)[term]
                gravity = chain.gravity if term == 2 else weightless
                rates = inverse_dynamics(chain, at, v, a, gravity, grid.torque[cell, end, term])
                if term < 2:
                    _set(grid.tool[cell, end, term], 0, rates.acceleration)
                    _set(grid.tool[cell, end, term], 3, rates.angular_acceleration)


@step
def _set(numbers: Array, first: int, value: Vector) -> None:
    numbers[first], numbers[first + 1], numbers[first + 2] = value

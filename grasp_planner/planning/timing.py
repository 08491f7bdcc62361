"""The quickest timing of a path, by reachability analysis (Pham and Pham's TOPP-RA).

Along a path q(s), with x = ṡ² and u = s̈, each limit is a row  a u + b x ≤ c.  A pass from the end finds the
greatest x from which the arm can still stop, and a pass from the start then always takes the greatest u.
"""

from typing import NamedTuple

import numpy as np

from grasp_planner.jit import batch_kernel
from grasp_planner.motion.move import MoveLimits
from grasp_planner.motion.trajectory import MAX_POINTS, Trajectory
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_CELL = 0.025  # rad along the path
_LEAST_CELLS = 6  # for each curve
_TORQUE_LOOKS, _TORQUE_IS_NEAR = 16, 0.7  # below this share of its limit at each look, it cannot bind between


class _Grid(NamedTuple):
    """`q` and its derivatives by s are given at both ends of each cell: (cells, 2, joints)."""

    lengths: Array
    q: Array
    slope: Array
    bend: Array


def quickest(arm: Arm, curves: Array, speed_ratio: float = 1.0, tool: MoveLimits | None = None) -> Trajectory:
    """From rest to rest along Bézier curves that join smoothly, as `smoothing.blended` makes them.

    It keeps `speed_ratio` of the joints' speed limits, its square of the acceleration and torque, and `tool`.
    """
    grid, limits = _grid(curves), arm.limits
    speeds = limits.speed_at(grid.q, grid.slope) if limits.speed_offset.any() else limits.velocity
    top = 1 / ((grid.slope / np.maximum(speed_ratio * speeds, 1e-3)) ** 2).max(axis=2).clip(1e-12)
    most = np.broadcast_to(speed_ratio**2 * limits.acceleration, grid.q.shape)
    rows = [(grid.slope, grid.bend, most), (-grid.slope, -grid.bend, most)]
    if tool:
        tool_top, tool_rows = _tool_rows(arm, grid, tool)
        top, rows = np.minimum(top, tool_top), rows + tool_rows
    trajectory = _timed(grid, top, rows)
    if arm.has_inertias and _may_lack_torque(arm, trajectory, speed_ratio):
        trajectory = _timed(grid, top, rows + _torque_rows(arm, grid, speed_ratio))
    return trajectory


Rows = tuple[Array, Array, Array]  # a, b and c at both ends of each cell


def _grid(curves: Array) -> _Grid:
    spans = 2 * np.linalg.norm(curves[:, 1] - curves[:, 0], axis=1)  # so that q′ is a unit at each joint
    cell = max(_CELL, 2 * spans.sum() / MAX_POINTS)
    counts = np.maximum(np.ceil(spans / cell), _LEAST_CELLS).astype(int)
    curve = np.repeat(np.arange(len(curves)), counts)
    first = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    u = ((first[:, None] + [0, 1]) / counts[curve, None])[..., None]
    start, middle, end = curves[curve].transpose(1, 0, 2)[:, :, None]
    span, turn = spans[curve, None, None], start - 2 * middle + end
    q = start + 2 * u * (middle - start) + u**2 * turn
    slope = 2 * (middle - start + u * turn) / span
    return _Grid((spans / counts)[curve], q, slope, np.broadcast_to(2 * turn / span**2, q.shape))


def _timed(grid: _Grid, top: Array, rows: list[Rows]) -> Trajectory:
    a, b, c = (np.concatenate(part, axis=2) for part in zip(*rows, strict=True))
    a[:, 1] += 2 * grid.lengths[:, None] * b[:, 1]  # at a cell's end, x has grown by 2 u Δs
    greatest = np.minimum(np.append(top[:, 0], 0.0), np.append(0.0, top[:, 1]))
    speeds = np.sqrt(_squared_speeds(grid.lengths, greatest, *(m.reshape(len(m), -1) for m in (a, b, c))))
    times = np.append(0.0, np.cumsum(np.maximum(2 * grid.lengths / (speeds[1:] + speeds[:-1]), 2e-6)))
    q, slope = (np.vstack([part[:, 0], part[-1, 1]]) for part in (grid.q, grid.slope))
    return Trajectory(times, q, slope * speeds[:, None])


def _tool_rows(arm: Arm, grid: _Grid, tool: MoveLimits) -> tuple[Array, list[Rows]]:
    """The tool's acceleration is t u + k x, whose length is at most |t| |u| + |k| x."""
    J = np.array([arm.jacobian(q) for q in (*grid.q[:, 0], grid.q[-1, 1])])
    tangent = np.einsum("ceij,cej->cei", np.stack([J[:-1], J[1:]], axis=1), grid.slope)
    curving = (tangent[:, 1:] - tangent[:, :1]) / grid.lengths[:, None, None]
    t, k = (
        np.linalg.norm(np.broadcast_to(v, tangent.shape).reshape(-1, 2, 2, 3), axis=3)
        for v in (tangent, curving)
    )
    top = 1 / ((t / [tool.linear_speed, tool.angular_speed]) ** 2).max(axis=2).clip(1e-12)
    most = np.broadcast_to([tool.linear_acceleration, tool.angular_acceleration], t.shape)
    return top, [(t, k, most), (-t, k, most)]


def _may_lack_torque(arm: Arm, trajectory: Trajectory, speed_ratio: float) -> bool:
    """At the full acceleration in any direction, so that the moment of the look matters little."""
    times = np.linspace(0, trajectory.duration, _TORQUE_LOOKS)
    accelerations = np.abs(trajectory.accelerations(trajectory.times)).max(axis=0)
    for q, v in zip(trajectory.positions(times), trajectory.velocities(times), strict=True):
        M, bias = arm.dynamics(q, v)
        if (
            np.abs(M) @ accelerations + np.abs(bias) > _TORQUE_IS_NEAR * speed_ratio**2 * arm.limits.torque
        ).any():
            return True
    return False


def _torque_rows(arm: Arm, grid: _Grid, speed_ratio: float) -> list[Rows]:
    points = (np.vstack([part[:, 0], part[-1, 1]]) for part in (grid.q, grid.slope))
    terms = [(*arm.dynamics(q, slope), arm.dynamics(q, 0 * q)[1]) for q, slope in zip(*points, strict=True)]
    M, bias, gravity = (np.stack([part[:-1], part[1:]], axis=1) for part in zip(*terms, strict=True))
    a, b = (np.einsum("ceij,cej->cei", M, part) for part in (grid.slope, grid.bend))
    b, limit = b + bias - gravity, np.minimum(arm.limits.torque, 1e12)
    # As in the servo, an arm that the model says cannot hold itself up must still move.
    return [(s * a, s * b, speed_ratio**2 * np.maximum(limit - s * gravity, 0.1 * limit)) for s in (1, -1)]


@batch_kernel
def _squared_speeds(lengths: Array, greatest: Array, a: Array, b: Array, c: Array) -> Array:
    """x at the ends of the cells. Every c is positive, so standing still is always allowed."""
    x = greatest.copy()
    for cell in range(len(lengths) - 1, -1, -1):
        step = 2 * lengths[cell]
        # u is eliminated between each row that bounds it from above and each that bounds it from below.
        for up in range(-1, a.shape[1]):
            a_up, b_up, c_up = (step, 1.0, x[cell + 1]) if up < 0 else (a[cell, up], b[cell, up], c[cell, up])
            for down in range(-1, a.shape[1] if a_up >= 0 else -1):
                a_down, b_down, c_down = (
                    (-step, -1.0, 0.0) if down < 0 else (a[cell, down], b[cell, down], c[cell, down])
                )
                slope = b_down * a_up - b_up * a_down
                if a_down < 0 and slope > 1e-14:
                    x[cell] = min(x[cell], (c_down * a_up - c_up * a_down) / slope)
    for cell in range(len(lengths)):
        u = np.inf
        for up in range(a.shape[1]):
            if a[cell, up] > 1e-9:
                u = min(u, (c[cell, up] - b[cell, up] * x[cell]) / a[cell, up])
        x[cell + 1] = min(x[cell + 1], max(x[cell] + 2 * lengths[cell] * u, 1e-9))
    return x

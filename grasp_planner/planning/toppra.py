"""The quickest timing of a path, by reachability analysis (Pham and Pham's TOPP-RA).

Along a path q(s), with x = ṡ² and u = s̈, each limit is a row  a u + b x ≤ c.  A pass from the end finds the
greatest x from which the arm can still stop, and a pass from the start then always takes the greatest u.
"""

import math
from typing import NamedTuple

import numpy as np

from grasp_planner.jit import batch_kernel
from grasp_planner.motion.move import MoveLimits
from grasp_planner.motion.trajectory import MAX_DURATION, Trajectory
from grasp_planner.planning.grid import Grid, grid_on
from grasp_planner.planning.payload import GraspRows, Payload
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array
from grasp_planner.world import Body

Rows = tuple[Array, Array, Array]  # a, b and c, at both ends of each cell

_MOST_CUTS = 25
_LEAST_TORQUE = 0.1  # of a joint's limit, which moving may always use
_MOST_POINTS = 2000
_CRAWL = 30  # times as long as without the object: it is then as good as unable to hold it


class Pace(NamedTuple):
    """What bounds a timing beside the joints' limits.

    It uses `speed_ratio` of their speeds, and its square of their accelerations and torques.
    """

    speed_ratio: float = 1.0
    tool: MoveLimits | None = None
    payload: Payload | None = None


class Timed(NamedTuple):
    trajectory: Trajectory
    starts: Array  # s, when it enters each curve
    worst_load: Array | None  # on the payload, as `payload.load_on` gives it
    overload: str = (
        ""  # why the arm cannot carry the payload on this path, so that the timing must not be used
    )


def quickest(arm: Arm, curves: Array, pace: Pace, limit_jerk: bool = True) -> Timed | None:
    """From rest to rest along curves as in `planning.curves`. None if the payload cannot be held on them."""
    grid = grid_on(arm.carrying(pace.payload and pace.payload.held), curves)
    overload = _overload(arm, grid, pace.payload.held) if pace.payload else ""
    top, rows = _limits(arm, grid, pace)
    speeds, worst = _speeds(grid, top, rows), None
    if pace.payload:
        grasp, longest = GraspRows(pace.payload, grid, arm.chain.gravity), _CRAWL * _times(grid, speeds)[-1]
        for _ in range(_MOST_CUTS if grasp.can_hold else 0):
            x = np.column_stack([speeds[:-1], speeds[1:]]) ** 2
            loads = grasp.loads(np.diff(x) / (2 * grid.lengths[:, None]), x)
            force, worst = grasp.worst(loads)
            if force <= grasp.allowed:
                break
            rows.append(grasp.cutting(loads))
            speeds = _speeds(grid, top, rows)
        else:
            return None
        if _times(grid, speeds)[-1] > min(longest, MAX_DURATION):
            return None
    times = _times(grid, speeds)
    q, slope = (np.vstack([part[:, 0], part[-1, 1]]) for part in (grid.q, grid.slope))
    trajectory, starts = Trajectory(times, q, slope * speeds[:, None]), times[grid.first_cells]
    if not limit_jerk:
        return Timed(trajectory, starts, worst, overload)
    period = max(arm.limits.jerk_time, trajectory.duration / _MOST_POINTS)
    return Timed(
        _jerk_limited(trajectory, period), np.where(starts > 0, starts + period, 0.0), worst, overload
    )


def _overload(arm: Arm, grid: Grid, held: Body) -> str:
    """Past the arm's rating, or so near a joint's torque limit that no timing keeps within it."""
    if (reason := arm.overload(held.holding.mass)) or not arm.has_inertias:
        return reason
    shares = np.abs(grid.torque[:, :, 2]) / arm.limits.torque
    cell, end, joint = np.unravel_index(shares.argmax(), shares.shape)
    if shares.max() <= 1 - _LEAST_TORQUE:
        return ""
    q, limit = grid.q[cell, end], arm.limits.torque[joint]
    # If an empty hand overloads it too, the URDF's figures are wrong.
    if abs(arm.dynamics(q, 0 * q)[1][joint]) > limit:
        return ""
    unit = "N" if arm.slides[joint] else "N·m"
    return (
        f"{arm.joint_names[joint]} would need {shares.max() * limit:.3g} of its {limit:g} {unit} "
        f"only to hold {held.holding.mass:.3g} kg still"
    )


def _limits(arm: Arm, grid: Grid, pace: Pace) -> tuple[Array, list[Rows]]:
    """The greatest x at both ends of each cell, and the rows."""
    limits, ratio = arm.limits, pace.speed_ratio
    speeds = limits.speed_at(grid.q, grid.slope) if limits.speed_offset.any() else limits.velocity
    slowness = (np.abs(grid.slope) / np.maximum(ratio * speeds, 1e-3)).max(axis=2)
    most = np.broadcast_to(ratio**2 * limits.acceleration, grid.q.shape)
    rows = [(grid.slope, grid.bend, most), (-grid.slope, -grid.bend, most)]
    if tool := pace.tool:
        # The tool's acceleration is t u + k x, whose length is at most |t| |u| + |k| x.
        t, k = np.linalg.norm(grid.tool.reshape(-1, 2, 2, 2, 3), axis=4).transpose(2, 0, 1, 3)
        slowness = np.maximum(slowness, (t / [tool.linear_speed, tool.angular_speed]).max(axis=2))
        most = np.broadcast_to(
            np.minimum([tool.linear_acceleration, tool.angular_acceleration], 1e9), t.shape
        )
        rows += [(t, k, most), (-t, k, most)]
    top = 1 / np.maximum(slowness, 1e-6) ** 2
    if arm.has_inertias:
        a, b, gravity = grid.torque.transpose(2, 0, 1, 3)
        limit = np.minimum(limits.torque, 1e12)
        # As in the servo, an arm that the model says cannot hold itself up must still move.
        rows += [
            (s * a, s * b, ratio**2 * np.maximum(limit - s * gravity, _LEAST_TORQUE * limit)) for s in (1, -1)
        ]
    return top, rows


def _speeds(grid: Grid, top: Array, rows: list[Rows]) -> Array:
    """ṡ at the ends of the cells."""
    a, b, c = (np.concatenate(part, axis=2) for part in zip(*rows, strict=True))
    a[:, 1] += 2 * grid.lengths[:, None] * b[:, 1]  # at a cell's end, x has grown by 2 u Δs
    greatest = np.minimum(np.append(top[:, 0], 0.0), np.append(0.0, top[:, 1]))
    return np.sqrt(_squared_speeds(grid.lengths, greatest, *(m.reshape(len(m), -1) for m in (a, b, c))))


def _times(grid: Grid, speeds: Array) -> Array:
    return np.append(0.0, np.cumsum(np.maximum(2 * grid.lengths / (speeds[1:] + speeds[:-1]), 2e-6)))


def _jerk_limited(trajectory: Trajectory, period: float) -> Trajectory:
    """The cubic B-spline whose control points are its positions, `period` apart.

    Its rates are averages of the trajectory's own. So it keeps their limits, and takes `period` to go from
    one acceleration to another. It cuts a bend by  acceleration × period² / 6.
    """
    times = period * np.arange(-2, math.ceil(trajectory.duration / period) + 3)
    c = trajectory.positions(times)
    return Trajectory(times[2:], (c[:-2] + 4 * c[1:-1] + c[2:]) / 6, (c[2:] - c[:-2]) / (2 * period))


@batch_kernel
def _squared_speeds(lengths: Array, greatest: Array, a: Array, b: Array, c: Array) -> Array:
    """x at the ends of the cells. Every c is positive, so standing still is always allowed."""
    x = greatest.copy()
    for cell in range(len(lengths) - 1, -1, -1):
        step = 2 * lengths[cell]
        # While the least upper bound on u is below the greatest lower one, x falls to where those two meet.
        for _ in range(a.shape[1]):
            up, down = (step, 1.0, x[cell + 1]), (-step, -1.0, 0.0)
            most, least = (x[cell + 1] - x[cell]) / step, -x[cell] / step
            for index in range(a.shape[1]):
                row = a[cell, index], b[cell, index], c[cell, index]
                bound = (row[2] - row[1] * x[cell]) / (row[0] or 1e-100)
                if row[0] >= 0 and bound < most:
                    up, most = row, bound
                elif row[0] < 0 and bound > least:
                    down, least = row, bound
            meeting = (down[2] * up[0] - up[2] * down[0]) / (down[1] * up[0] - up[1] * down[0])
            if least <= most or not meeting < x[cell]:
                break
            x[cell] = meeting
    for cell in range(len(lengths)):
        u = np.inf
        for index in range(a.shape[1]):
            if a[cell, index] > 1e-9:
                u = min(u, (c[cell, index] - b[cell, index] * x[cell]) / a[cell, index])
        x[cell + 1] = min(x[cell + 1], max(x[cell] + 2 * lengths[cell] * u, 1e-9))
    return x

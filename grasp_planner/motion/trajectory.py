"""Joint positions against time."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline, PPoly

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.motion.move import progress
from grasp_planner.spatial import Array

MAX_POINTS = 20_000
MAX_DURATION = 3600.0  # s
_LEAST_INTERVAL = 1e-6  # s
_LARGEST = 1e6  # no position or velocity is this large in SI units
_AT_REST = 1e-3  # rad/s
_SAMPLING = 0.01  # s; at 20 rad/s², a chord this long strays 0.25 mrad from the curve


def _hermite(times: Array, positions: Array, velocities: Array) -> PPoly:
    """SciPy's `CubicHermiteSpline`, without its checks, which take as long as timing a whole path."""
    dt, before, after = np.diff(times)[:, None], velocities[:-1], velocities[1:]
    slope = np.diff(positions, axis=0) / dt
    cubic = (before + after - 2 * slope) / dt
    return PPoly.construct_fast(
        np.array([cubic / dt, (slope - before) / dt - cubic, before, positions[:-1]]), times.copy()
    )


class Trajectory:
    """A motion from rest to rest that is cubic between its points. It never changes once made.

    `times` are in s and rise from zero, with a row of `positions` and of `velocities` for each. Without
    velocities it is the smoothest spline through the positions. Raises `InputError` for anything else.
    """

    def __init__(self, times: ArrayLike, positions: ArrayLike, velocities: ArrayLike | None = None) -> None:
        self.times = t = spatial.as_array(times, (-1,), "a trajectory's times")
        if not 2 <= len(t) <= MAX_POINTS:
            raise InputError(f"a trajectory takes 2 to {MAX_POINTS:,} points, got {len(t):,}")
        if t[0] != 0 or np.diff(t).min() < _LEAST_INTERVAL or t[-1] > MAX_DURATION:
            raise InputError(f"a trajectory's times must rise from 0 to at most {MAX_DURATION:g} s")
        q = spatial.as_array(positions, (len(t), -1), "a trajectory's positions")
        v = (
            0 * q
            if velocities is None
            else spatial.as_array(velocities, q.shape, "a trajectory's velocities")
        )
        if not q.size or np.abs([q, v]).max() > _LARGEST:
            raise InputError(f"a trajectory needs positions and velocities within ±{_LARGEST:g}")
        if np.abs(v[[0, -1]]).max() > _AT_REST:
            raise InputError("a trajectory must start and end at rest")
        v[[0, -1]] = 0
        self._spline = CubicSpline(t, q, bc_type="clamped") if velocities is None else _hermite(t, q, v)
        self.duration, self.start, self.end = float(t[-1]), q[0], q[-1]
        for array in (t, self.start, self.end):
            array.flags.writeable = False

    def positions(self, times: ArrayLike) -> Array:
        """One row for each time. It stands still before its start and after its end."""
        return self._spline(np.clip(times, 0.0, self.duration))

    def velocities(self, times: ArrayLike) -> Array:
        return self._spline(np.clip(times, 0.0, self.duration), 1)

    def accelerations(self, times: ArrayLike) -> Array:
        inside = np.clip(times, 0.0, self.duration)
        return self._spline(inside, 2) * (inside == times)[..., None]

    def sample_times(self) -> Array:
        """Its own times and enough between that straight lines may stand for it, with its greatest rates."""
        even = np.linspace(0, self.duration, min(int(self.duration / _SAMPLING), MAX_POINTS) + 2)
        before = self.times[1:] - _LEAST_INTERVAL / 2  # acceleration may step at a point
        return np.unique(np.r_[even, self.times, before, (self.times[:-1] + self.times[1:]) / 2])

    def nearest_time(self, q: Array) -> float:
        """When it passes nearest to q."""
        times = self.sample_times()
        return float(times[np.abs(self.positions(times) - q).max(axis=1).argmin()])

    def slowed(self, factor: float) -> "Trajectory":
        return Trajectory(
            self.times * factor, self.positions(self.times), self.velocities(self.times) / factor
        )

    def shifted(self, offset: Array) -> "Trajectory":
        return Trajectory(self.times, self.positions(self.times) + offset, self.velocities(self.times))

    def reversed(self) -> "Trajectory":
        times = self.times[::-1]
        return Trajectory(self.duration - times, self.positions(times), -self.velocities(times))

    def resumed(self, time: float) -> "Trajectory":
        """The rest of the same path, from standing still at `time`, and nowhere faster than before."""
        rest = self.duration - time
        duration = max(2 * rest, self.duration / 2)
        u = np.linspace(0, 1, min(2 * len(self.times) + 16, MAX_POINTS))
        share, rate, _ = progress(u)
        times = time + rest * share
        velocities = self.velocities(times) * (rate * rest / duration)[:, None]
        return Trajectory(u * duration, self.positions(times), velocities)

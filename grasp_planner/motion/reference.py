"""Where the commands so far have put the arm, kept honest by where it is measured to be.

Solving at measured positions would feed lag, noise and sag back into the command. So the servo integrates
its own reference. A measurement that lies within the reference's recent past is a late one and changes
nothing. One that lies outside drags the reference along, which bounds the lead over an arm that is stuck.
"""

import math

import numpy as np

from grasp_planner.jit import typed_kernel
from grasp_planner.motion.braking import REACTION_TIME, slowed
from grasp_planner.motion.options import ServoOptions
from grasp_planner.robot.arm import Arm
from grasp_planner.spatial import Array

_SAG = 0.002  # rad: an arm this near its last command has not been moved by anything else
_MEMORY = 0.3  # s over which dragging is compared with commanded travel
_DRAGGED_SHARE = 0.4
_LEAST_DRAG = 0.003  # rad
_COASTED_SHARE = 0.9


class Reference:
    def __init__(self, arm: Arm, options: ServoOptions) -> None:
        self._arm = arm
        self._max_lag, self._output = options.max_lag, options.output
        holds_position = options.output != "velocity"
        self._tolerance = options.max_tracking_error if holds_position else 0.0
        self._sag = _SAG if holds_position else 0.0
        self.has_started = False
        self.q = np.full(len(arm.joint_names), np.nan)
        self.v = np.zeros(len(arm.joint_names))
        self._past = np.zeros((2 * math.ceil(options.max_lag * options.rate) + 2, len(self.v)))
        self._times = np.zeros(len(self._past))
        self._newest, self._dt = 0, 0.0
        self._dragged = np.zeros_like(self.v)
        self._travelled = 0.0

    def start(self, measured: Array, now: float) -> None:
        """Begin at rest where the arm is. Sag is not taken for motion, or each start would add to it."""
        sag = self._arm.difference(self.q, measured)
        self.q = measured + sag if np.abs(sag).max() <= self._sag else measured
        self.v, self.has_started = np.zeros_like(self.v), True
        self._past[:], self._times[:] = self.q, now
        self._dragged[:], self._travelled = 0.0, 0.0

    def advance(self, v: Array, dt: float, now: float) -> None:
        self._newest = (self._newest + 1) % len(self._past)
        self._past[self._newest], self._times[self._newest] = self.q, now  # where it was until now
        self.q, self.v, self._dt = self.q + v * dt, v, dt
        fading = math.exp(-dt / _MEMORY)
        self._dragged *= fading
        self._travelled = fading * self._travelled + dt * max(map(abs, v.tolist()))

    def correct_for(self, elapsed: float) -> float:
        """A velocity controller kept the last command for `elapsed`, and not for the time that was guessed.

        Returns the difference. Left out, uneven steps would add up to millimetres in one move.
        """
        overrun, self._dt = elapsed - self._dt, elapsed
        self.q = self.q + self.v * overrun
        return overrun

    def catch_up(self, lost: float, time_to_stop: float, now: float) -> float:
        """Steps were missed. A velocity controller coasted on, and a trajectory until its tail braked it.

        Returns for how long it coasted.
        """
        if self._output == "position":
            self.v = slowed(self.v, time_to_stop, lost)
            return 0.0
        coasted = lost if self._output == "velocity" else min(lost, REACTION_TIME)
        braked = min(lost - coasted, time_to_stop)
        v_now = slowed(self.v, time_to_stop, braked)
        self.advance((self.v * coasted + (self.v + v_now) / 2 * braked) / lost, lost, now)
        self.v = v_now
        return coasted

    def has_coasted(self, measured: Array, duration: float) -> bool:
        """Whether the arm went about as far as its last velocity would take it in `duration`."""
        travel = self._arm.difference(measured, self.q) @ self.v
        least = _COASTED_SHARE * duration - self._max_lag
        return bool(least <= 0 or travel >= least * (self.v @ self.v))

    def reconcile(self, measured: Array, arrival: float) -> None:
        offset = self._arm.difference(measured, self.q)
        drag = _unexplained(offset, self.q, self._past, self._times, arrival - self._max_lag, self._tolerance)
        if any(drag.tolist()):
            self.q = self.q + drag
            self._past += drag
            self._dragged += drag

    def not_following(self) -> list[str]:
        """The joints that lately did much less, or much more, than they were told."""
        threshold = _DRAGGED_SHARE * self._travelled + _LEAST_DRAG
        dragged = zip(self._arm.joint_names, self._dragged.tolist(), strict=True)
        return [name for name, drag in dragged if abs(drag) > threshold]


@typed_kernel("f8[::1](f8[:], f8[:], f8[:, :], f8[:], f8, f8)")
def _unexplained(offset: Array, q: Array, past: Array, times: Array, since: float, tolerance: float) -> Array:
    """How far `q + offset` lies outside the range that each joint's reference has covered since then."""
    excess = np.empty(len(q))
    for joint in range(len(q)):
        low = high = 0.0
        for row in range(len(past)):
            if times[row] >= since:
                low, high = min(low, past[row, joint] - q[joint]), max(high, past[row, joint] - q[joint])
        excess[joint] = offset[joint] - min(max(offset[joint], low - tolerance), high + tolerance)
    return excess

"""Stops an arm whose velocity commands have ceased, since a forward controller keeps the last one."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

_ZEROS_SENT = 5  # since a best-effort controller may miss one


def stops_topic(command_topic: str) -> str:
    """The hidden topic on which it reports each finished stop, for a servo that wakes from a freeze."""
    return f"{command_topic}/_stops"


@dataclass(frozen=True, kw_only=True)
class WatchdogOptions(Options):
    """Of the `Watchdog`."""

    timeout: float = option(
        0.1, "Silence after a moving command that starts a stop.", unit="s", above=0, high=60
    )
    max_acceleration: tuple[float, ...] = option(
        (5.0,), "Deceleration of the stop: one number, or one for each joint.", unit="rad/s²", above=0
    )
    rate: float = option(100.0, "How often it checks, and sends during a stop.", unit="Hz", low=10, high=2000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.max_acceleration:
            raise InputError("max_acceleration: give one number, or one for each joint")


class Watchdog:
    """Show it every command on the topic, its own too, and call `step` at the rate."""

    def __init__(self, options: WatchdogOptions | None = None) -> None:
        self.options = options or WatchdogOptions()
        self._velocity: Sequence[float] = ()
        self._heard = -math.inf
        self._last_step = -math.inf
        self._unechoed: deque[list[float]] = deque(maxlen=1000)
        self._zeros_left = 0
        self.is_stopping = False

    @property
    def is_at_rest(self) -> bool:
        """Whether the last command was zero, and no stop is under way."""
        return not self.is_stopping and not any(self._velocity)

    def observe(self, velocity: Sequence[float], now: float) -> None:
        """Take note of a command that was heard at `now`, in seconds."""
        velocity = list(velocity)
        if velocity in self._unechoed:
            while self._unechoed.popleft() != velocity:
                pass
        elif velocity and all(map(math.isfinite, velocity)):  # controllers drop the others
            self._velocity, self._heard, self.is_stopping = velocity, now, False

    def step(self, now: float) -> Array | None:
        """The velocities to send, or None while all is well."""
        if self._last_step == -math.inf:
            self._heard = now  # a simulated clock reads 0 until it is first heard
        dt = min(max(now - self._last_step, 0.0), 2 / self.options.rate)
        self._last_step, self._heard = now, min(self._heard, now)  # a clock may be set back
        if not self.is_stopping:
            if self.is_at_rest or now - self._heard <= self.options.timeout:
                return None
            self.is_stopping, self._zeros_left = True, _ZEROS_SENT
        v, limits = np.array(self._velocity), self.options.max_acceleration
        time_to_stop = (np.abs(v) / (limits if len(limits) == len(v) else min(limits))).max()
        v = v * (1 - dt / time_to_stop) if time_to_stop > dt else np.zeros_like(v)
        if not v.any():
            self._zeros_left -= 1
            self.is_stopping = self._zeros_left > 0
        self._velocity = v.tolist()
        self._unechoed.append(v.tolist())
        return v

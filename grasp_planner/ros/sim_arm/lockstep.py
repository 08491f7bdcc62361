"""Simulated time waits for a controller that a busy machine has kept from running."""

import math
import time

_LONGEST_PERIOD = 0.022  # simulated s between the commands of a stream: 50 Hz, with a little to spare
_PATIENCE = 0.25  # real s, after which the stream has ended or its sender has died


class Lockstep:
    """For one arm's commands. Without it, the arm would move on unsteered for as long as the sender waits."""

    def __init__(self) -> None:
        self._commanded_at, self._is_streaming = -math.inf, False
        self._waiting_since: float | None = None

    def note_command(self, now: float) -> None:
        """`now` is in simulated s."""
        if now == self._commanded_at:  # to another of the arm's controllers
            return
        was_late = self._waiting_since is not None and self._is_streaming
        self._is_streaming = was_late or now - self._commanded_at <= _LONGEST_PERIOD
        self._commanded_at, self._waiting_since = now, None

    def must_wait(self, now: float) -> bool:
        if not self._is_streaming or now - self._commanded_at <= _LONGEST_PERIOD:
            return False
        if self._waiting_since is None:
            self._waiting_since = time.monotonic()
        self._is_streaming = time.monotonic() < self._waiting_since + _PATIENCE
        return self._is_streaming

"""Arms that share a workspace take turns in it. Each reserves the space that its plan has yet to sweep.

An arm enters space only when it is clear of every earlier reservation. The earliest never waits, so there is
no deadlock. A later arm plans against the posture in which the earlier one will end.
"""

import enum
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

CELL = 0.03  # m: the side of the cubes that space is counted in, and the spacing of the points on an arm
_APART = 0.12  # m between two cubes' centres. Two points of touching arms can be in cubes 0.11 m apart.
LEASE = 3.0  # s without a word, after which an arm's node has died, and its servo has stopped it


class Turn(enum.IntEnum):
    GO = 0
    WAIT = 1
    REPLAN = 2  # it has no reservation any more


class Outlook(NamedTuple):
    ticket: int
    """It changes when another arm reserves."""
    ends: Mapping[str, float]
    """The joint positions at which the arms that are under way will stop."""


@dataclass
class _Reservation:
    cells: np.ndarray
    end: Mapping[str, float]
    heard_at: float
    is_waiting: bool = False


class Traffic:
    """Cells are rows of three indices, in the arms' common frame."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now, self._counts = now, dict[str, int]()
        self._queue: dict[str, _Reservation] = {}  # the earliest first

    def look(self, arm: str) -> Outlook:
        """An arm that waits is planned against where it is. Else two could keep making way for each other."""
        self._expire()
        others = [each for name, each in self._queue.items() if name != arm and not each.is_waiting]
        ticket = sum(count for name, count in self._counts.items() if name != arm)
        return Outlook(ticket, {joint: at for each in others for joint, at in each.end.items()})

    def reserve(self, arm: str, cells: np.ndarray, end: Mapping[str, float]) -> None:
        """Behind all others, in place of any that it has."""
        self.release(arm)
        self._queue[arm] = _Reservation(cells, end, self._now())
        self._counts[arm] = self._counts.get(arm, 0) + 1

    def advance(self, arm: str, rest: np.ndarray | None = None, entering: np.ndarray | None = None) -> Turn:
        """Renew the reservation, keep only the `rest` of it, and ask for the cells that it is `entering`."""
        self._expire()
        if (own := self._queue.get(arm)) is None:
            return Turn.REPLAN
        own.heard_at, own.cells = self._now(), own.cells if rest is None else rest
        if entering is None:
            return Turn.GO
        earlier = list(self._queue.values())[: list(self._queue).index(arm)]
        own.is_waiting = any(_are_near(entering, each.cells) for each in earlier)
        return Turn.WAIT if own.is_waiting else Turn.GO

    def release(self, arm: str) -> None:
        self._queue.pop(arm, None)

    def _expire(self) -> None:
        self._queue = {arm: each for arm, each in self._queue.items() if self._now() < each.heard_at + LEASE}


def cells_of(points: np.ndarray) -> np.ndarray:
    """Each once."""
    return distinct(np.floor(points / CELL).astype(np.int16))


def distinct(cells: np.ndarray) -> np.ndarray:
    keys = np.pad(cells, ((0, 0), (0, 1))).view(np.int64)
    return np.unique(keys).view(np.int16).reshape(-1, 4)[:, :3]


def _are_near(first: np.ndarray, second: np.ndarray) -> bool:
    distances = KDTree(second).query(first, distance_upper_bound=_APART / CELL)[0]
    return bool(distances.min(initial=math.inf) < math.inf)

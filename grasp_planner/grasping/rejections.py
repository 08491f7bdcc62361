"""The candidates that a search rejects: how many for each reason, and a few of them to show."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from grasp_planner.geometry.repair import Indices
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.spatial import Array

MOST_EXAMPLES = 12  # for each reason and object


class Tally:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, int]] = Counter()
        self._frames: dict[tuple[str, int], list[Array]] = {}
        self.least_force = np.inf  # N that any rejected hand needed

    def add(self, reason: str, frames: Array, count: int | None = None, on: int | Indices = 0) -> None:
        """Reject the hands at `frames`; or `count` hands, of which those are some. `on` is their object."""
        for index in np.unique(on).tolist():
            own = frames[on == index] if np.ndim(on) else frames
            self._counts[reason, index] += len(own) if count is None else count
            kept = self._frames.setdefault((reason, index), [])
            if room := MOST_EXAMPLES - len(kept):
                kept.extend(own[:: max(len(own) // room, 1)][:room].copy())

    def add_each(
        self, reasons: Sequence[str | None] | np.ndarray, frames: Array, on: int | Indices = 0
    ) -> None:
        """A reason for each of `frames`, or None for one that is not rejected."""
        for reason in filter(None, dict.fromkeys(reasons)):
            rows = np.asarray(reasons) == reason
            self.add(reason, frames[rows], on=np.broadcast_to(on, len(frames))[rows])

    def all_as(self, reason: str) -> "Tally":
        """The same candidates, with one reason."""
        merged = Tally()
        for (old, index), frames in self._frames.items():
            merged.add(reason, np.array(frames), self._counts[old, index], index)
        return merged

    def counts(self, on: int | None = None) -> dict[str, int]:
        """Of one object or of all, in the order of the checks."""
        totals = dict.fromkeys(map(str, Rejection), 0)
        for (reason, index), count in self._counts.items():
            totals[reason] += count if on in (None, index) else 0
        return {reason: count for reason, count in totals.items() if count}

    def total(self, on: int | None = None) -> int:
        return sum(self.counts(on).values())

    def examples(self, X_OL: Array) -> dict[str, Array]:
        """The frames were given in L."""
        merged: dict[str, list[Array]] = {}
        for (reason, _), frames in self._frames.items():
            merged.setdefault(str(reason), []).extend(frames)
        return {
            reason: X_OL @ np.array(frames[:: len(frames) // (2 * MOST_EXAMPLES) + 1])
            for reason, frames in merged.items()
            if frames
        }

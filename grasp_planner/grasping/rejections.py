"""The candidates that a search rejects: how many for each reason, and a few of them to show."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from grasp_planner.spatial import Array

MOST_EXAMPLES = 12  # for each reason


class Tally(Counter[str]):
    def __init__(self) -> None:
        super().__init__()
        self._frames: dict[str, list[Array]] = {}

    def add(self, reason: str, frames: Array, count: int | None = None) -> None:
        """Reject the hands at `frames`; or `count` hands, of which those are some."""
        self[reason] += len(frames) if count is None else count
        kept = self._frames.setdefault(str(reason), [])
        if room := MOST_EXAMPLES - len(kept):
            kept.extend(frames[:: max(len(frames) // room, 1)][:room].copy())

    def add_each(self, reasons: Sequence[str | None] | np.ndarray, frames: Array) -> None:
        """A reason for each of `frames`, or None for one that is not rejected."""
        for reason in dict.fromkeys(reasons.tolist() if isinstance(reasons, np.ndarray) else reasons):
            if reason:
                self.add(reason, frames[np.asarray(reasons) == reason])

    def examples(self, X_OL: Array) -> dict[str, Array]:
        """The frames were given in L."""
        return {reason: X_OL @ np.array(frames) for reason, frames in self._frames.items() if frames}


def merged_examples(tallies: Iterable[Tally]) -> dict[str, Array]:
    """Of searches that share a frame."""
    merged: dict[str, list[Array]] = {}
    for tally in tallies:
        for reason, frames in tally.examples(np.eye(4)).items():
            merged.setdefault(reason, []).extend(frames)
    return {
        reason: np.array(frames[:: len(frames) // (2 * MOST_EXAMPLES) + 1])
        for reason, frames in merged.items()
    }

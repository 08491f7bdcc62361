"""What a hand with fingers does in one grasp."""

from dataclasses import dataclass, replace

import numpy as np

from grasp_planner.spatial import Array

Posture = float | Array
"""A jaw's or a cup's width in m. For fingers, the position of each of the hand's `joints`, or a width."""


@dataclass(frozen=True, eq=False)
class FingerGrip:
    """Postures are in rad."""

    open_posture: Array
    """To approach with, and to release to."""
    closed_posture: Array
    """With the fingers on the object."""
    forces: Array
    """N: the grip force that just holds the object, and the greatest."""
    squeezes: Array
    """The posture to command for each of `forces`. It leads `closed_posture` by torque over stiffness."""
    torque_rows: Array
    """The motors' limits, as `TorqueLimitedGrasp` takes them, in the object's axes."""

    def squeeze(self, force: float) -> Array:
        """The posture to command for a grip force, in N. The force problem is convex, so this holds too."""
        return self.squeezes[0] + np.interp(force, self.forces, [0, 1]) * np.diff(self.squeezes, axis=0)[0]

    def rotated(self, R_FO: Array) -> "FingerGrip":
        """In the axes of another frame, F."""
        rows = self.torque_rows.reshape(-1, 3) @ R_FO.T
        return replace(self, torque_rows=rows.reshape(self.torque_rows.shape))


class Postures:
    """Of a grasp or a hold, for any kind of hand."""

    width: float
    opening: float
    fingers: FingerGrip | None

    @property
    def open_posture(self) -> Posture:
        """To approach with, and to release to."""
        return self.fingers.open_posture if self.fingers else self.opening

    @property
    def closed_posture(self) -> Posture:
        """On the object."""
        return self.fingers.closed_posture if self.fingers else self.width

    def squeeze(self, force: float) -> Posture:
        """What to command, to grip with that force in N."""
        return self.fingers.squeeze(force) if self.fingers else 0.0

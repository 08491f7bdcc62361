"""What the simulator needs of a hand's physics."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import mujoco

from grasp_planner.geometry import Surface
from grasp_planner.spatial import Array


class HandDrive(ABC):
    """`shapes` has the true surface of each free body, by its id. Its frame is at its centre of mass."""

    @abstractmethod
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, hand: Any, shapes: Mapping[int, Surface]
    ) -> None: ...

    @staticmethod
    @abstractmethod
    def add_to(spec: mujoco.MjSpec, hand: Any) -> None:
        """Add what its URDF lacks."""

    @abstractmethod
    def reset(self, width: Any = None) -> None:
        """Empty, and open to `width` or fully."""

    @abstractmethod
    def command(self, width: Any, force: float) -> None:
        """As `HandPort.command`."""

    @abstractmethod
    def update(self) -> None:
        """Call every few steps of physics."""

    @abstractmethod
    def touch(self) -> None:
        """Call between `mj_step1` and `mj_step2`."""

    @property
    def joints(self) -> Array | None:
        """As `HandReading.joints`."""
        return None

    @property
    @abstractmethod
    def width(self) -> float:
        """m, as `HandPort.read` gives it."""

    @property
    @abstractmethod
    def width_rate(self) -> float: ...

    @property
    @abstractmethod
    def force(self) -> float:
        """N with which it grips."""

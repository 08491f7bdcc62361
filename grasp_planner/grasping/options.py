"""The choices that planning offers. This module is light, so that `--help` can read it."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from grasp_planner.errors import InputError
from grasp_planner.mechanics.uncertainty import Noise
from grasp_planner.options import option

if TYPE_CHECKING:
    from grasp_planner.robot.hands import Hand


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Noise):
    max_grasps: int = option(30, "The most grasps to return.", low=1, high=500)
    search_points: int = option(600, "The most points of the surface to search from.", low=12, high=20_000)
    friction: float | None = option(None, "Between pad and object. Unset: the gripper's.", low=0, high=10)
    max_force: float | None = option(
        None,
        "The most that the object can bear from each pad. Unset: the gripper's limit.",
        unit="N",
        above=0,
    )
    approach_axis: tuple[float, ...] = option(
        (0.0, 0.0, -1.0), "The middle of the approach cone, in the world.", length=3
    )
    approach_angle: float = option(
        math.pi, "The cone's half-angle. π allows every approach.", unit="rad", low=0.001, high=3.1416
    )
    approach_distance: float = option(
        0.1, "The straight approach that must be free of obstacles.", unit="m", low=0, high=1
    )
    clearance: float = option(0.0015, "The least gap to any obstacle.", unit="m", low=0, high=0.1)
    pad_compliance: float = option(
        0.0005, "How far an object sinks into a pad.", unit="m", low=1e-5, high=0.005
    )
    trials: int = option(50, "Noisy copies of the object behind each `robustness`.", low=1, high=1000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(map(abs, self.approach_axis)) < 1e-9:
            raise InputError("approach_axis: must not be zero")

    def friction_of(self, hand: "Hand") -> float:
        return hand.friction if self.friction is None else self.friction

    def force_limit(self, hand: "Hand") -> float:
        """In N: the lower of the hand's and the object's."""
        return min(hand.max_force, self.max_force or math.inf)

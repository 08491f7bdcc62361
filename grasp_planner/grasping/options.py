"""The choices that planning offers. This module is light, so that `--help` can read it."""

import math
from dataclasses import dataclass

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Options):
    seed: int = option(0, "The same seed gives the same result.", low=0, high=2**32 - 1)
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
    position_noise: float = option(
        0.002, "Standard deviation of the object's position, on each axis.", unit="m", low=0, high=1
    )
    rotation_noise: float = option(0.03, "Of its rotation, about each axis.", unit="rad", low=0, high=3.2)
    friction_noise: float = option(0.15, "Of the logarithm of friction.", low=0, high=1)
    mass_noise: float = option(0.1, "Of the logarithm of the mass.", low=0, high=1)
    center_of_mass_noise: float | None = option(
        None,
        "Of the centre of mass, on each axis. Unset: 2 mm, or 8 mm for a cloud.",
        unit="m",
        low=0,
        high=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(map(abs, self.approach_axis)) < 1e-9:
            raise InputError("approach_axis: must not be zero")

"""What can be set on the motion planner."""

import math
from dataclasses import dataclass

from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class MotionOptions(Options):
    clearance: float = option(0.002, "Distance kept from obstacles.", unit="m", low=0.001, high=10)
    self_clearance: float = option(0.002, "Distance kept between links.", unit="m", low=0.001, high=10)
    max_tilt: float = option(
        math.inf,
        "How far the tool may tip from how it starts. It may turn about the vertical.",
        unit="rad",
        low=0.02,
    )
    max_samples: int = option(200_000, "Random postures to try.", low=0, high=10**8)
    time_limit: float = option(5.0, "How long the search may take.", unit="s", above=0, high=math.inf)
    speed_ratio: float = option(
        1.0, "The share of the joints' speed limits to use, and its square of the others.", above=0, high=1
    )
    safety_factor: float = option(2.5, "A held body's grip force over its required force.", low=1, high=100)

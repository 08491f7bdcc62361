"""The part that one contact should take in a wrench distribution."""

import math
from dataclasses import dataclass

from grasp_planner.errors import InputError
from grasp_planner.mechanics.load import MAX_LOAD, within
from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Share(Options):
    """What one contact should bear, for `distribute`."""

    preferred: tuple[float, ...] = option(
        (0.0,) * 6, "The wrench to stay near: in the object's axes, about the contact's position.", length=6
    )
    weight: float = option(1.0, "A contact that weighs more stays nearer to it.", low=1e-6, high=1e6)
    min_normal_force: float = option(0.0, "The least that it must press.", unit="N", low=0, high=MAX_LOAD)
    max_normal_force: float = option(math.inf, "The most. Unset: the limit for all.", unit="N", above=0)
    pressure_margin: float = option(
        0.0, "How far a patch's centre of pressure keeps from its edge.", unit="m", low=0, high=1e6
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        within(self.preferred, (6,), "preferred")
        if self.min_normal_force > self.max_normal_force:
            raise InputError("min_normal_force must not be above max_normal_force")

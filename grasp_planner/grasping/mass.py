"""What is assumed of an object whose mass nobody gave. This module is light, so that `--help` can read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from grasp_planner.errors import InputError
from grasp_planner.options import Options, option

if TYPE_CHECKING:
    from grasp_planner.geometry import Surface

_LIGHTEST = 0.001  # kg, for a shape that encloses nothing
_LEAST_FORCE = 1e-9  # N


@dataclass(frozen=True, kw_only=True)
class DensityOptions(Options):
    density_range: tuple[float, ...] = option(
        (100.0, 1000.0),
        "Of an object with no mass given, over its convex hull. The grip is for the upper end.",
        unit="kg/m³",
        above=0,
        high=25_000,
        length=2,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.density_range[0] > self.density_range[1]:
            raise InputError("density_range: give the lower end first")

    def masses(self, volume: float) -> tuple[float, float]:
        """The least and the greatest mass, in kg, of that many m³."""
        low, high = (max(density * volume, _LIGHTEST) for density in self.density_range)
        return low, high


def assume_mass(surface: "Surface", options: DensityOptions | None = None) -> float:
    """In kg: the surface's convex hull, filled at the upper end of the range of density."""
    return (options or DensityOptions()).masses(surface.hull_volume)[1]


def assumption(mass: float, max_mass: float | None = None, options: DensityOptions | None = None) -> str:
    """What to tell the user. `max_mass` is the most that the chosen grasp can lift, in kg."""
    low, high = (options or DensityOptions()).density_range
    words = f"no mass was given: assumed {low:g} to {high:g} kg/m³, and planned for {mass:.3g} kg"
    return words if max_mass is None else f"{words}; the grasp can lift at most {max_mass:.3g} kg"


def max_mass(mass: float, required_force: float, max_force: float) -> float:
    """The most that a grasp holds still, in kg, if it needs `required_force` for `mass`."""
    return mass * max_force / max(required_force, _LEAST_FORCE)

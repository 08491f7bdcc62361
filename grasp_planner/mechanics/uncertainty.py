"""How far the true object may be from its description. Scoring and planning share these options."""

import functools
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from grasp_planner.options import Options, option
from grasp_planner.spatial import Array

_CENTER_NOISE, _CLOUD_CENTER_NOISE = 0.002, 0.008  # m; a hull's centroid is a rough guess


class Perturbations(NamedTuple):
    """A row for each noisy copy of the object."""

    rotations: Array  # rotation vectors
    unit_shifts: Array  # of its position, in standard deviations
    friction_factors: Array
    center_shifts: Array  # m
    mass_factors: Array


@dataclass(frozen=True, kw_only=True)
class Noise(Options):
    """Standard deviations of independent noise. Friction and mass are log-normal, so they stay positive."""

    seed: int = option(0, "The same seed gives the same result.", low=0, high=2**32 - 1)
    position_noise: float = option(
        0.002, "Standard deviation of the object's position, on each axis.", unit="m", low=0, high=1e3
    )
    rotation_noise: float = option(0.03, "Of its rotation, about each axis.", unit="rad", low=0, high=3.2)
    friction_noise: float = option(0.15, "Of the logarithm of friction and torsion.", low=0, high=1)
    mass_noise: float = option(0.1, "Of the logarithm of the mass.", low=0, high=1)
    center_of_mass_noise: float | None = option(
        None,
        "Of the centre of mass, on each axis. Unset: 2 mm, or 8 mm for a cloud.",
        unit="m",
        low=0,
        high=1e3,
    )

    def draw(self, count: int, is_cloud: bool = False) -> Perturbations:
        center_noise = self.center_of_mass_noise
        if center_noise is None:
            center_noise = _CLOUD_CENTER_NOISE if is_cloud else _CENTER_NOISE
        turn, shift, grip, offset, heft = np.hsplit(_latin_hypercube(count, self.seed), [3, 6, 7, 10])
        friction, mass = np.exp(self.friction_noise * grip[:, 0]), np.exp(self.mass_noise * heft[:, 0])
        return Perturbations(self.rotation_noise * turn, shift, friction, center_noise * offset, mass)


@dataclass(frozen=True, kw_only=True)
class Uncertainty(Noise):
    samples: int = option(100, "How many noisy copies of each scored grasp are tried.", low=1, high=100_000)


@functools.lru_cache(maxsize=8)
def _latin_hypercube(count: int, seed: int) -> Array:
    """Standard normal. Each of the 11 noises alone is covered evenly, even by a few copies."""
    quantiles = np.array([NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)])
    return quantiles[np.random.default_rng(seed).random((count, 11)).argsort(axis=0)]

"""A block with an opening, into which a part is inserted."""

from dataclasses import dataclass

import numpy as np

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.spatial import Array

_FACETS = 24  # of a round opening. Each touches the bore, so a 16 mm one is at most 0.07 mm too wide.


@dataclass(frozen=True, eq=False)
class Nest:
    """Raises `InputError` for an opening that is not one or two lengths."""

    name: str
    opening: Array  # a diameter, or a length and a width
    depth: float
    X_WN: Array  # the centre of the opening's bottom, with z out of it
    wall: float = 0.02  # the thickness of the walls and the floor

    def __post_init__(self) -> None:
        if len(self.opening) not in (1, 2):
            raise InputError("expected a diameter, or a length and a width")

    def obstacles(self) -> list[Obstacle]:
        """Boxes, since a mesh's convex parts are too coarse for a fit."""
        count = _FACETS if len(self.opening) == 1 else 4
        halves, wall = np.resize(self.opening, count) / 2, self.wall
        floor = Box([*2 * (halves[:2] + wall), wall])
        parts = [Obstacle(f"{self.name}/floor", floor, self.X_WN @ spatial.pose([0, 0, -wall / 2]))]
        for side, half in enumerate(halves):
            length = 2 * (halves[side - 1] + wall) * np.tan(np.pi / count)
            X_NS = spatial.pose(rotation=spatial.rotation_from_rpy([0, 0, 2 * np.pi * side / count]))
            X_NB = X_NS @ spatial.pose([half + wall / 2, 0, self.depth / 2])
            parts.append(
                Obstacle(f"{self.name}/wall{side}", Box([wall, length, self.depth]), self.X_WN @ X_NB)
            )
        return parts

"""The places of a pallet pattern. It is centred on its area, and filled from a corner."""

import itertools

import numpy as np

from grasp_planner.pick_place.goal import PalletPattern
from grasp_planner.pick_place.placement.height_map import HeightMap
from grasp_planner.spatial import Array


def next_slot(pattern: PalletPattern, size: Array, grid: HeightMap, half: Array) -> Array | None:
    """The x and y of the first empty place, for an object whose upright box has that `size`.

    None if the pattern is full, or if that place wants the object turned by a quarter turn from this.
    """
    counts, sides = np.array([pattern.columns, pattern.rows]), np.sort(size[:2])[::-1]
    if (
        counts * (sides + pattern.gap) - pattern.gap > 2 * half
    ).any():  # its long side goes along x if it can
        sides = sides[::-1]
    floor = grid.top[grid.is_floor].max(initial=0.0)
    for layer in range(pattern.layers):
        order = slice(None, None, -1 if pattern.alternate and layer % 2 else 1)
        for row, column in itertools.product(*map(range, counts[order][::-1])):
            slot = (np.array([column, row]) - (counts[order] - 1) / 2) * (sides[order] + pattern.gap)
            if (np.abs(slot) > half).any():
                return None
            cell = grid.cell_of(slot)
            if not grid.is_loose[*cell] or grid.top[*cell] < floor + (layer + 0.5) * size[2]:
                return slot if np.allclose(sides[order], size[:2], atol=1e-4) else None
    return None

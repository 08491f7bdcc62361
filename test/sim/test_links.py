from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from grasp_planner.geometry import load_surface
from grasp_planner.sim.decomposition import covering_parts


def test_a_concave_links_parts_cover_its_surface_and_leave_its_hollow_free():
    bracket = load_surface(Path(__file__).parents[1] / "geometry/files/13_bent_link.stl")
    hulls = [ConvexHull(part).equations for part in covering_parts(bracket)]

    def is_covered(points):
        return np.any(
            [(points @ planes[:, :3].T + planes[:, 3]).max(axis=1) < 1e-9 for planes in hulls], axis=0
        )

    assert is_covered(bracket.sample(0.004).points).all()
    assert not is_covered(np.array([[0.025, 0.015, 0.025], [0.1, 0.015, 0.02]])).any()

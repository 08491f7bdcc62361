"""A grasp's cones in wrench space: the compiled twin of `Cones.of`."""

import math
from typing import NamedTuple

from grasp_planner.jit import step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.spatial import Array


class Grasps(NamedTuple):
    """A `GraspBatch`, with the point about which torques are taken and the lengths that divide them."""

    points: Array
    normals: Array
    friction: Array
    torsion: Array
    models: Indices
    grasp_starts: Indices
    contact_starts: Indices
    center: Array
    scales: Array
    is_used: Array
    """For each model and component, 1 or 0, like `is_coupled`."""
    is_coupled: Array


@step
def fill_generators(grasps: Grasps, grasp: int, generators: Array, coupled: Array, owners: Indices) -> int:
    """Write a row of each array for each of the grasp's points, and return their number."""
    first = grasps.grasp_starts[grasp]
    per_length = 1.0 / grasps.scales[grasp]
    count = 0
    for c in range(first, grasps.grasp_starts[grasp + 1]):
        model = grasps.models[c]
        nx, ny, nz = grasps.normals[c, 0], grasps.normals[c, 1], grasps.normals[c, 2]
        if abs(nz) < 0.9:
            ux, uy, uz = -nz * nx, -nz * ny, 1.0 - nz * nz
        else:
            ux, uy, uz = 1.0 - nx * nx, -nx * ny, -nx * nz
        mu = grasps.friction[c] / math.sqrt(ux * ux + uy * uy + uz * uz)
        a, b = mu * grasps.is_used[model, 0], mu * grasps.is_used[model, 1]
        spin = grasps.torsion[c] * grasps.is_used[model, 2] * per_length
        forces = (
            (nx, ny, nz),
            (a * ux, a * uy, a * uz),
            (b * (ny * uz - nz * uy), b * (nz * ux - nx * uz), b * (nx * uy - ny * ux)),
        )
        for p in range(grasps.contact_starts[c], grasps.contact_starts[c + 1]):
            x = (grasps.points[p, 0] - grasps.center[0]) * per_length
            y = (grasps.points[p, 1] - grasps.center[1]) * per_length
            z = (grasps.points[p, 2] - grasps.center[2]) * per_length
            for k in range(3):
                fx, fy, fz = forces[k]
                generators[count, k, 0] = fx
                generators[count, k, 1] = fy
                generators[count, k, 2] = fz
                generators[count, k, 3] = y * fz - z * fy
                generators[count, k, 4] = z * fx - x * fz
                generators[count, k, 5] = x * fy - y * fx
                generators[count, 3, k] = 0.0
                generators[count, 3, 3 + k] = spin * grasps.normals[c, k]
                coupled[count, k] = grasps.is_coupled[model, k]
            owners[count] = c - first
            count += 1
    return count

"""A grasp's cones in wrench space: the compiled twin of `Cones.of`."""

import math
from typing import NamedTuple

from grasp_planner.jit import step
from grasp_planner.mechanics.batch import Indices
from grasp_planner.mechanics.kernels.force import Simplex
from grasp_planner.mechanics.models import LIP_LOAD_RATIO
from grasp_planner.spatial import Array


class Grasps(NamedTuple):
    """A `GraspBatch`, with the point about which torques are taken and the lengths that divide them."""

    points: Array
    pressure_points: Array
    normals: Array
    friction: Array
    torsion: Array
    radius: Array
    preload: Array
    models: Indices
    grasp_starts: Indices
    contact_starts: Indices
    center: Array
    scales: Array
    is_used: Array
    """For each model and component, 1 or 0, like `is_coupled`."""
    is_coupled: Array
    is_passive: Indices
    """For each model, like `is_cup`."""
    is_cup: Indices


@step
def fill_generators(grasps: Grasps, grasp: int, work: Simplex) -> int:
    """Write a row of the work space's arrays for each of the grasp's cones, and return their number."""
    first, last = grasps.grasp_starts[grasp], grasps.grasp_starts[grasp + 1]
    per_length, g = 1.0 / grasps.scales[grasp], work.generators
    count, owner, widest = 0, 0, 0.0
    for c in range(first, last):
        widest = max(widest, grasps.radius[c] * grasps.is_cup[grasps.models[c]])
    for c in range(first, last):
        model, start = grasps.models[c], grasps.contact_starts[c]
        is_cup, vertices = grasps.is_cup[model], grasps.contact_starts[c + 1] - start
        nx, ny, nz = grasps.normals[c, 0], grasps.normals[c, 1], grasps.normals[c, 2]
        if abs(nz) < 0.9:
            ux, uy, uz = -nz * nx, -nz * ny, 1.0 - nz * nz
        else:
            ux, uy, uz = 1.0 - nx * nx, -nx * ny, -nx * nz
        length = math.sqrt(ux * ux + uy * uy + uz * uz)
        ux, uy, uz = ux / length, uy / length, uz / length
        axes = ((nx, ny, nz), (ux, uy, uz), (ny * uz - nz * uy, nz * ux - nx * uz, nx * uy - ny * ux))
        for part in range(3 if is_cup else vertices):
            p = start if is_cup else start + part
            push, mu, spin, tilt = 1.0, grasps.friction[c], grasps.torsion[c], 0.0
            if is_cup:
                area = (grasps.radius[c] / widest) ** 2
                push = LIP_LOAD_RATIO * area if part else (grasps.preload[c] - 1) * area
                mu *= area * (grasps.preload[c], LIP_LOAD_RATIO, 0.0)[part]
                spin = mu * grasps.radius[c]
                tilt = push * grasps.radius[c] / 2 if part == 2 else 0.0
                owner += part == 1
            elif grasps.is_passive[model]:
                mu, spin = mu / vertices, spin / vertices
            sizes = (push, mu * grasps.is_used[model, 0], mu * grasps.is_used[model, 1])
            for k in range(3):
                at = grasps.points if k else grasps.pressure_points
                x = (at[p, 0] - grasps.center[0]) * per_length
                y = (at[p, 1] - grasps.center[1]) * per_length
                z = (at[p, 2] - grasps.center[2]) * per_length
                ax, ay, az = axes[k]
                fx, fy, fz = sizes[k] * ax, sizes[k] * ay, sizes[k] * az
                turn = tilt * per_length if k else 0.0
                g[count, k, 0], g[count, k, 1], g[count, k, 2] = fx, fy, fz
                g[count, k, 3] = y * fz - z * fy + turn * ax
                g[count, k, 4] = z * fx - x * fz + turn * ay
                g[count, k, 5] = x * fy - y * fx + turn * az
                g[count, 3, k] = 0.0
                g[count, 3, 3 + k] = spin * grasps.is_used[model, 2] * per_length * grasps.normals[c, k]
                work.coupled[count, k] = grasps.is_coupled[model, k]
            work.owners[count], work.is_passive[count] = owner, grasps.is_passive[model]
            work.vertices[count] = p
            work.spin[count], work.tilt[count] = spin * grasps.is_used[model, 2], tilt
            count += 1
        owner += 1
    return count

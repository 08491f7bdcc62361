"""Shapes and shape files for tests."""

import numpy as np
import trimesh

from grasp_planner import spatial
from grasp_planner.geometry import Box, Mesh, Obstacle, PointCloud
from grasp_planner.world.scene import Bin

FLOOR = Obstacle("floor", Box([2, 2, 0.1]), spatial.pose([0, 0, -0.05]))


def as_mesh(solid):
    return Mesh(solid.vertices, solid.faces)


def tumbler(radius=0.05, wall=0.004, height=0.08):
    """Open at the top and too wide to span, so only its rim can be held."""
    inner = radius - wall
    profile = [[0, 0], [radius, 0], [radius, height], [inner, height], [inner, wall], [0, wall]]
    return trimesh.creation.revolve(profile, sections=48)


def pebble(subdivisions=3):
    """Lopsided, so that no two grasps on it tie."""
    solid = trimesh.creation.icosphere(subdivisions)
    x, y, z = solid.vertices.T
    solid.vertices = np.column_stack([0.04 * x + 0.006 * y * y, 0.025 * y + 0.004 * x * z, 0.02 * z])
    return solid


def tabletop_points(noise=0.0005):
    """A table at z = 0 with a large box at the origin and a small one at x = 0.15, seen from above."""
    parts = [Box([0.6, 0.5, 1e-4]).sample(0.006).points]
    for size, x in (([0.08, 0.04, 0.06], 0.0), ([0.03, 0.03, 0.03], 0.15)):
        points, normals, _ = Box(size).sample(0.002)
        parts.append(points[normals[:, 2] > -0.5] + np.array([x, 0, size[2] / 2]))
    points = np.vstack(parts)
    return points + np.random.default_rng(0).normal(0, noise, points.shape)


def open_bin(form, size):
    """A bin with the middle of its floor at the origin: as five `sheets`, one `solid` mesh, or a `cloud`."""
    sheets = trimesh.creation.box(size).apply_translation([0, 0, size[2] / 2])
    sheets.update_faces(sheets.face_normals[:, 2] < 0.5)
    if form == "sheets":
        return Mesh(sheets.vertices, sheets.faces)
    if form == "cloud":
        everywhere = np.array([[-9.0] * 3, [9.0] * 3])
        return PointCloud(Mesh(sheets.vertices, sheets.faces).obstacle_points(0.004, everywhere))
    parts = [part.shape.mesh for part in Bin("bin", np.array(size), np.eye(4)).obstacles()]
    poses = [part.X_WO for part in Bin("bin", np.array(size), np.eye(4)).obstacles()]
    joined = trimesh.util.concatenate(
        [trimesh.Trimesh(p.vertices, p.faces).apply_transform(X) for p, X in zip(parts, poses, strict=True)]
    )
    return Mesh(joined.vertices, joined.faces)

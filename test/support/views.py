"""Depth images of boxes, by casting rays at them, and the truth about a hand among them."""

import numpy as np

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.perception import View
from grasp_planner.world.camera import Camera, Sensor, look_at


def solid(x, y, z, yaw=0.0):
    """A box from its ranges, turned about its own middle."""
    low, high = np.transpose([x, y, z])
    return Obstacle(
        "box", Box(high - low), spatial.pose((low + high) / 2, spatial.rotation_from_rpy([0, 0, yaw]))
    )


TABLE = solid((-0.6, 0.6), (-0.6, 0.6), (-0.04, 0))
BLOCK = solid((-0.03, 0.03), (-0.02, 0.02), (0, 0.06))


def camera_at(eye, target=(0, 0, 0), width=320):
    return Camera(look_at(eye, target), Sensor(width=width, height=width * 3 // 4, field_of_view=0.8))


def depth_of(boxes, camera, noise=0.0005):
    rays, ranges = camera.rays(), np.inf
    for box in boxes:
        X_BW = spatial.invert(box.X_WO)
        eye, ways = spatial.transform_points(X_BW, camera.X_WC[:3, 3]), rays @ X_BW[:3, :3].T + 1e-15
        ends = (box.shape.bounds[:, None] - eye) / ways
        enters, leaves = ends.min(axis=0).max(axis=1), ends.max(axis=0).min(axis=1)
        ranges = np.minimum(ranges, np.where((enters > 0) & (enters < leaves), enters, np.inf))
    depth = (ranges * (rays @ camera.X_WC[:3, 2])).reshape(camera.sensor.height, -1)
    return depth + np.random.default_rng(0).normal(0, noise, depth.shape)


def view_of(boxes, eye=(-0.25, 0.1, 0.55), **settings):
    camera = camera_at(eye, **settings)
    return View.from_depth(depth_of(boxes, camera), camera.sensor.K, camera.X_WC)


def depth_inside(points, box):
    local = spatial.transform_points(spatial.invert(box.X_WO), points)
    return (box.shape.extents / 2 - np.abs(local)).min(axis=-1)


def penetration(gripper, X_WG, opening, boxes, approach=0.1):
    """How deep the open hand is in any of the boxes, at the grasp or on its way there."""
    grids = [
        np.meshgrid(
            *(
                np.linspace(a, b, int((b - a) / 0.005) + 2)
                for a, b in zip(low - [0, 0, approach], high, strict=True)
            )
        )
        for low, high in gripper.rigid_boxes(opening)
    ]
    points = spatial.transform_points(X_WG, np.vstack([np.reshape(grid, (3, -1)).T for grid in grids]))
    return max(depth_inside(points, box).max() for box in boxes)

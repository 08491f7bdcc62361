"""A pinhole depth camera. Its frame C is optical: z looks ahead, x right and y down."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.documents import Entry
from grasp_planner.options import Options, option
from grasp_planner.spatial import Array


@dataclass(frozen=True, kw_only=True)
class Sensor(Options):
    """A depth image has all of these faults. A merged cloud has only `noise`."""

    width: int = option(320, "Columns of the depth image.", low=1, high=4096)
    height: int = option(240, "Rows of the depth image.", low=1, high=4096)
    field_of_view: float = option(0.75, "From the top row to the bottom one.", unit="rad", above=0, high=3)
    noise: float = option(0.0005, "Standard deviation along each ray.", unit="m", low=0, high=1)
    range_noise: float = option(
        0.0025,
        "Standard deviation of the blotches at 1 m. It grows as depth squared.",
        unit="m",
        low=0,
        high=1,
    )
    blotch_size: int = option(4, "Pixels across a blotch.", low=1, high=100)
    warp: float = option(
        0.002, "As `range_noise`, of swells that are ten times as wide.", unit="m", low=0, high=1
    )
    baseline: float = option(
        0.05, "Between its two imagers. What only one sees has no depth.", unit="m", low=0, high=1
    )
    holes: float = option(0.01, "The share of the image that has no depth, in patches.", low=0, high=0.9)
    edge_dropout: float = option(0.4, "The share of pixels at an edge that have no depth.", low=0, high=1)
    flying_pixels: float = option(0.15, "The share at an edge that lie between its two sides.", low=0, high=1)
    grazing_angle: float = option(0.17, "A surface seen at less has no depth.", unit="rad", low=0, high=1.5)
    position_error: float = option(0.002, "Of the calibration.", unit="m", low=0, high=1)
    angle_error: float = option(0.00524, "Of the calibration.", unit="rad", low=0, high=1)

    @property
    def K(self) -> Array:
        """The camera matrix."""
        f = self.height / (2 * np.tan(self.field_of_view / 2))
        return np.array([[f, 0, (self.width - 1) / 2], [0, f, (self.height - 1) / 2], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Camera:
    X_WC: Array
    sensor: Sensor = field(default_factory=Sensor)
    link: str = ""
    """Of the robot, on which it rides. W is then that link's frame."""

    def rays(self) -> Array:
        """A unit direction in W for each pixel, row by row."""
        width, height = self.sensor.width, self.sensor.height
        pitch = 2 * np.tan(self.sensor.field_of_view / 2) / height
        x, y = np.meshgrid(np.arange(width) - (width - 1) / 2, np.arange(height) - (height - 1) / 2)
        rays = np.column_stack([x.ravel() * pitch, y.ravel() * pitch, np.ones(x.size)])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True) @ self.X_WC[:3, :3].T


def look_at(eye: ArrayLike, target: ArrayLike) -> Array:
    """The pose of a level camera."""
    ahead = spatial.as_unit(np.subtract(target, eye), 3, "the line of sight")
    right = np.cross(ahead, [0, 0, 1]) if abs(ahead[2]) < 1 - 1e-9 else np.array([0.0, -1.0, 0.0])
    right /= np.linalg.norm(right)
    return spatial.pose(eye, np.column_stack([right, np.cross(ahead, right), ahead]))


def cameras_around(target: Array) -> tuple[Camera, ...]:
    """Three views, a third of a turn apart and 45° up. The arm's base falls between two of them."""
    away = np.arctan2(target[1], target[0])
    return tuple(
        Camera(look_at(target + 0.48 * np.array([np.cos(angle), np.sin(angle), 1.0]), target))
        for angle in away + np.radians([0, 120, 240])
    )


def read_camera(entry: Entry) -> Camera:
    sensor = entry.options(Sensor, others=("position", "look_at", "link"))
    fields = entry.mapping(("position", "look_at"), [*vars(sensor), "link"])
    with entry.blamed():
        X_WC = look_at(fields["position"].vector(3), fields["look_at"].vector(3))
    return Camera(X_WC, sensor, fields["link"].text() if "link" in fields else "")

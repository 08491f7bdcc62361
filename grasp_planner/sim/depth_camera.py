"""Depth images of a MuJoCo model, with the faults of a stereo camera. C is the camera's optical frame."""

import mujoco
import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Primitive, Sphere
from grasp_planner.jit import kernel
from grasp_planner.spatial import Array
from grasp_planner.world.camera import Camera, Sensor

RANGE = 3.0  # m
_JUMP = 0.012  # m between neighbouring pixels, for each m of depth, that makes an edge
_SWELL = 10  # blotches across one
_TYPE = mujoco.mjtGeom


class Renderer:
    """A z-buffer. It needs no OpenGL, and is far quicker than a ray of `mj_multiRay` for each pixel."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._triangles = [_triangles_of(model, geom) for geom in range(model.ngeom)]

    def render(self, data: mujoco.MjData, camera: Camera) -> tuple[Array, np.ndarray]:
        """Each pixel's exact z in m, infinite for none, and its geom, -1 for none."""
        sensor, X_CW = camera.sensor, spatial.invert(camera.X_WC)
        nearness, geoms = np.zeros((sensor.height, sensor.width)), np.full((sensor.height, sensor.width), -1)
        KR, Kp = sensor.K @ X_CW[:3, :3], sensor.K @ X_CW[:3, 3]
        for geom, corners in enumerate(self._triangles):
            seen = corners @ (KR @ data.geom_xmat[geom].reshape(3, 3)).T + KR @ data.geom_xpos[geom] + Kp
            _draw(seen.reshape(-1, 3, 3), geom, nearness, geoms)
        with np.errstate(divide="ignore"):
            return 1 / nearness, geoms


def miscalibrated(camera: Camera, rng: np.random.Generator) -> Camera:
    """Where the camera really is, when its calibration says `X_WC`."""
    shift, axis = (v / np.linalg.norm(v) for v in rng.normal(size=(2, 3)))
    turn = spatial.rotation_from_rotvec(camera.sensor.angle_error * axis)
    return Camera(camera.X_WC @ spatial.pose(camera.sensor.position_error * shift, turn), camera.sensor)


def with_faults(exact: Array, sensor: Sensor, rng: np.random.Generator) -> Array:
    """What the sensor reports of an exact image, in m, with zero for no depth."""
    depth = np.minimum(exact, RANGE).astype(np.float32)
    near, far = ndimage.minimum_filter(depth, 3), ndimage.maximum_filter(depth, 3)
    pixel = depth / np.float32(sensor.K[0, 0])
    is_edge = far - near > np.maximum(_JUMP * depth, 4 * pixel)
    slopes = [np.gradient(depth, axis=k) if depth.shape[k] > 1 else 0 * depth for k in (0, 1)]
    is_grazed = ~is_edge & (np.hypot(*slopes) * np.tan(sensor.grazing_angle) > pixel)
    luck = rng.random(depth.shape, np.float32)
    flies = is_edge & (luck > 1 - sensor.flying_pixels)
    is_lost = (is_edge & ~flies & (luck < sensor.edge_dropout)) | is_grazed | (depth >= RANGE)
    is_lost |= is_edge & (sensor.grazing_angle > 0) & (np.minimum(depth - near, far - depth) > 2 * pixel)
    is_lost |= _in_shadow(depth, sensor.baseline * sensor.K[0, 0])
    if sensor.holes:
        is_lost |= _swells(depth.shape, 2 * sensor.blotch_size, rng) < ndtri(sensor.holes)
    depth[flies] = near[flies] + rng.random(flies.sum()) * (far - near)[flies]
    depth += sensor.range_noise * depth**2 * _blotches(depth.shape, sensor.blotch_size, rng)
    depth += sensor.warp * depth**2 * _swells(depth.shape, _SWELL * sensor.blotch_size, rng)
    depth += sensor.noise * rng.standard_normal(depth.shape, np.float32)
    return np.where(is_lost & ~flies, 0.0, depth)


def _in_shadow(depth: np.ndarray, disparity_at_1_m: float) -> np.ndarray:
    """The pixels that something nearer hides from the second imager, which is to the right."""
    columns = np.arange(depth.shape[1]) - disparity_at_1_m / np.maximum(depth, 0.01)
    return np.asarray(columns > np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1] + 0.5)


def _swells(shape: tuple[int, ...], size: int, rng: np.random.Generator) -> Array:
    """Smooth noise of unit variance."""
    coarse = rng.standard_normal((shape[0] // size + 2, shape[1] // size + 2), np.float32)
    rows, columns = (
        np.exp(-2 * (np.arange(count)[:, None] / size - np.arange(knots)) ** 2)
        for count, knots in zip(shape, coarse.shape, strict=True)
    )
    rows, columns = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (rows, columns))
    return np.asarray(rows @ coarse @ columns.T)


def _blotches(shape: tuple[int, ...], size: int, rng: np.random.Generator) -> Array:
    """Noise of unit variance, which neighbouring pixels share."""
    coarse = rng.standard_normal((shape[0] // size + 1, shape[1] // size + 1), np.float32)
    field = ndimage.uniform_filter(coarse.repeat(size, 0).repeat(size, 1)[: shape[0], : shape[1]], size)
    return field / max(field.std(), 0.5)


def _triangles_of(model: mujoco.MjModel, geom: int) -> Array:
    """Their corners in the geom's frame, three rows for each."""
    kind, size = model.geom_type[geom], model.geom_size[geom]
    if kind == _TYPE.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
        return model.mesh_vert[mesh.vertadr[0] + faces.ravel()].astype(float)
    if kind == _TYPE.mjGEOM_PLANE:
        return 1e3 * np.array([[-1.0, -1, 0], [1, -1, 0], [0, 1, 0]])
    shape: Primitive = Sphere(size[0])
    if kind != _TYPE.mjGEOM_SPHERE:
        shape = Box(2 * size) if kind == _TYPE.mjGEOM_BOX else Cylinder(size[0], 2 * size[1])
    return shape.mesh.vertices[shape.mesh.faces.ravel()]


@kernel
def _draw(triangles: Array, geom: int, nearness: Array, geoms: np.ndarray) -> None:
    """Corners are (u z, v z, z), so a triangle that reaches behind the camera needs no clipping.

    A pixel (u, v, 1) is a sum of the corners with weights that add up to 1/z, all positive if it is inside.
    """
    height, width = nearness.shape
    edges = np.empty((3, 3))
    for t in triangles:
        behind, u0, u1, v0, v1 = 0, np.inf, -np.inf, np.inf, -np.inf
        for k in range(3):
            for j in range(3):
                a, b, m, n = (k + 1) % 3, (k + 2) % 3, (j + 1) % 3, (j + 2) % 3
                edges[k, j] = t[a, m] * t[b, n] - t[a, n] * t[b, m]
            behind += t[k, 2] < 1e-6
            u, v = t[k, 0] / max(t[k, 2], 1e-6), t[k, 1] / max(t[k, 2], 1e-6)
            u0, u1, v0, v1 = min(u0, u), max(u1, u), min(v0, v), max(v1, v)
        volume = edges[0, 0] * t[0, 0] + edges[0, 1] * t[0, 1] + edges[0, 2] * t[0, 2]
        if behind == 3 or volume == 0:
            continue
        if behind:
            u0, u1, v0, v1 = 0.0, float(width), 0.0, float(height)
        scale = 1 / volume
        for row in range(int(max(np.ceil(v0), 0)), int(min(v1 + 1, height))):
            for column in range(int(max(np.ceil(u0), 0)), int(min(u1 + 1, width))):
                total, least = 0.0, np.inf
                for k in range(3):
                    weight = (edges[k, 0] * column + edges[k, 1] * row + edges[k, 2]) * scale
                    total, least = total + weight, min(least, weight)
                if least >= -1e-12 and total > nearness[row, column]:
                    nearness[row, column], geoms[row, column] = total, geom

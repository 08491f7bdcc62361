"""The free objects: their state, and seeded resting poses to start from."""

from collections.abc import Callable

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.sim.geoms import placed, pose_from
from grasp_planner.sim.model import object_body_name
from grasp_planner.spatial import Array
from grasp_planner.world.scene import Bin, SceneObject

REST_SPEED = 0.005  # m/s of any point of the object
_CLEARANCE = 0.06  # m between a scattered object and the walls or its neighbours, where there is room
_SETTLE_CHECK, _SETTLE_LIMIT = 0.05, 10.0  # s
_NUDGE, _TOPPLED = np.radians([2, 20])  # of tilt
_FAR_AWAY = 150.0  # m; past anything in a scene


class FreeBody:
    """MuJoCo's frame M for it is at the centre of mass. Its poses here are those of the shape's frame, O."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, item: SceneObject) -> None:
        self.item = item
        self.id = model.body(object_body_name(item.name)).id
        joint = data.joint(model.body_jntadr[self.id])
        self._qpos, self._qvel = joint.qpos, joint.qvel
        self._X_OM = spatial.pose(item.shape.center_of_mass)
        self._hull = item.shape.hull_points()
        self.radius = float(np.linalg.norm(self._hull - item.shape.center_of_mass, axis=1).max())

    def pose(self) -> Array:
        return pose_from(self._qpos[:3], self._qpos[3:]) @ spatial.invert(self._X_OM)

    def hull(self) -> Array:
        return spatial.transform_points(self.pose(), self._hull)

    def is_still(self, margin: float = 1.0) -> bool:
        speed = np.linalg.norm(self._qvel[:3]) + self.radius * np.linalg.norm(self._qvel[3:])
        return bool(speed * margin < REST_SPEED)

    def put(self, X_WO: Array) -> None:
        self._qpos[:] = np.concatenate(list(placed(X_WO @ self._X_OM).values()))
        self._qvel[:] = 0

    def put_down(self, R_WO: Array, point: Array) -> None:
        """With the middle of its footprint, and its lowest point, at `point`."""
        turned = self._hull @ R_WO.T
        low, high = turned.min(axis=0), turned.max(axis=0)
        self.put(spatial.pose(point - [*(low + high)[:2] / 2, low[2]], R_WO))


def scatter(
    bodies: list[FreeBody], bin_: Bin, ground: float, rng: np.random.Generator, step: Callable[[float], None]
) -> None:
    """Let the objects without a pose tumble to rest on open ground, then set them down apart in the bin."""
    loose = [body for body in bodies if body.item.X_WO is None]
    spacing = 10 * max(body.radius for body in loose)
    for index, body in enumerate(loose):
        R_WO = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        body.put_down(R_WO, np.array([_FAR_AWAY, index * spacing, ground + 0.002]))
    _settle(loose, step)
    for nudge in _NUDGE * np.eye(3)[:2]:
        _topple_the_precarious(loose, nudge, ground, step)

    X_BW = spatial.invert(bin_.X_WB)
    taken = [_footprint(spatial.transform_points(X_BW, b.hull())) for b in bodies if b not in loose]
    for body in sorted(loose, key=lambda body: -body.radius):
        R_BO, footprint = _find_room(body, bin_, taken, rng)
        point = spatial.transform_points(bin_.X_WB, np.append(footprint.mean(axis=0), 0.0))
        body.put_down(bin_.X_WB[:3, :3] @ R_BO, point)
        taken.append(footprint)
    _settle(loose, step)


def _topple_the_precarious(
    bodies: list[FreeBody], nudge: Array, ground: float, step: Callable[[float], None]
) -> None:
    """Rolling resistance can hold a box on its edge. What survives a nudge goes back exactly as it was."""
    before = [body.pose() for body in bodies]
    for body, X_WO in zip(bodies, before, strict=True):
        body.put_down(spatial.rotation_from_rotvec(nudge) @ X_WO[:3, :3], np.array([*X_WO[:2, 3], ground]))
    _settle(bodies, step)
    for body, X_WO in zip(bodies, before, strict=True):
        if body.pose()[2, :3] @ X_WO[2, :3] > np.cos(_TOPPLED):
            body.put(X_WO)


def _settle(bodies: list[FreeBody], step: Callable[[float], None]) -> None:
    """Still three times running, since a rocking object is also still at the end of each swing."""
    still = 0
    for _ in range(round(_SETTLE_LIMIT / _SETTLE_CHECK)):
        step(_SETTLE_CHECK)
        still = still + 1 if all(body.is_still(margin=3) for body in bodies) else 0
        if still == 3:
            return


def _footprint(points: Array) -> Array:
    return np.array([points[:, :2].min(axis=0), points[:, :2].max(axis=0)])


def _find_room(
    body: FreeBody, bin_: Bin, taken: list[Array], rng: np.random.Generator
) -> tuple[Array, Array]:
    """A random heading and footprint in the bin. The clearance shrinks until there is one."""
    hull, R_WO = body.hull(), body.pose()[:3, :3]
    for clearance in np.repeat(np.linspace(_CLEARANCE, 0.002, 8), 60):
        turn = spatial.rotation_from_rotvec([0, 0, rng.uniform(-np.pi, np.pi)])
        half = np.ptp(_footprint(hull @ turn.T), axis=0) / 2
        room = bin_.size[:2] / 2 - half - clearance
        center = rng.uniform(-1, 1, 2) * room
        low, high = center - half, center + half
        is_apart = all(
            ((low > other[1] + clearance) | (high < other[0] - clearance)).any() for other in taken
        )
        if room.min() >= 0 and is_apart:
            return turn @ R_WO, np.array([low, high])
    raise InputError(f"there is no room for '{body.item.name}' in the bin '{bin_.name}'; give it a position")

"""A suction cup with no weld: a lip of springs with friction, and the air's pressure while the lip seals.

Nothing here knows a limit of pull, shear, peel or twist. The object slides on the lip, or lifts a part of it
and lets the air in.
"""

import math
from collections.abc import Mapping

import mujoco
import numpy as np

from grasp_planner import spatial, values
from grasp_planner.geometry import Surface
from grasp_planner.robot.hands.cup import LINK, MAX_STRAIN, SuctionCup
from grasp_planner.sim.drive import HandDrive
from grasp_planner.sim.geoms import add_shape
from grasp_planner.sim.springs import Springs, remake_constraints
from grasp_planner.spatial import Array

_POINTS = 24  # round the lip, at which it must seal; every second one is a spring
_LEAK = 0.0001  # m: a wider gap under the lip lets the air in
_DAMPING_TIME = 0.03  # s: the rubber's damping over its stiffness, without which a part swings for long
_RECAST = 0.0001  # m that the lip may slide before the surface under it is looked up again
_SWITCH = 0.5  # of the full vacuum, at which the part-present switch trips
_ANGLES = 2 * np.pi * np.arange(_POINTS) / _POINTS
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(_POINTS)])


class _Underside:
    """The tangent planes of one object's true surface under the lip, in the frame B of its body."""

    def __init__(self, shape: Surface) -> None:
        spec = mujoco.MjSpec()
        add_shape(spec, spec.worldbody, shape, spatial.pose(-shape.center_of_mass), exact=True)
        self._model = spec.compile()
        self._data = mujoco.MjData(self._model)
        mujoco.mj_kinematics(self._model, self._data)
        self._points, self.normals = np.full((_POINTS, 3), np.inf), np.zeros((_POINTS, 3))

    def ranges(self, starts: Array, axis: Array) -> Array:
        """From each start along the axis to the surface. NaN where that is not from outside."""
        with np.errstate(invalid="ignore", divide="ignore"):
            offsets = self._points - starts
            ranges = np.einsum("ij,ij->i", offsets, self.normals) / (self.normals @ axis)
            stale = ~(np.abs(offsets - ranges[:, None] * axis).max(axis=1) < _RECAST)
        for i in np.flatnonzero(stale):
            found = mujoco.mj_ray(
                self._model, self._data, starts[i], axis, None, True, -1, None, self.normals[i]
            )
            ranges[i] = found if found >= 0 and self.normals[i] @ axis < 0 else np.nan
            self._points[i] = starts[i] + ranges[i] * axis
        return ranges


class CupDrive(HandDrive):
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, hand: SuctionCup, shapes: Mapping[int, Surface]
    ) -> None:
        self._model, self._data, self._cup, self._shapes = model, data, hand, shapes
        self._lip, self._body = model.geom("lip").id, model.body(LINK).id
        self._is_free = np.isin(model.geom_bodyid, list(shapes))
        self._undersides: dict[int, _Underside] = {}
        self._starts = hand.radius * _CIRCLE - [0, 0, 2 * hand.stroke]
        self.reset()

    @staticmethod
    def add_to(spec: mujoco.MjSpec, hand: SuctionCup) -> None:
        body, half = spec.body(LINK), hand.stroke / 2
        body.add_geom(
            name="lip",
            type=mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=[hand.radius, half, 0],
            pos=[0, 0, -half],
            group=body.geoms[0].group,
        )

    def reset(self, width: float | None = None) -> None:
        self._target = self._force = 0.0

    def command(self, width: float, force: float) -> None:
        """Width zero draws the vacuum. A lesser force than the cup's turns it down, as a regulator would."""
        width, force = values.as_number(width), values.as_number(force)
        self._target = 0.0 if width > 0 else min(max(force, 0.0), self._cup.max_force)

    def update(self) -> None:
        pass

    def touch(self) -> None:
        data, pairs = self._data, self._data.contact.geom
        data.qfrc_applied[:] = data.xfrc_applied[self._body] = 0
        before, self._force = self._force, 0.0
        replaced = (pairs == self._lip).any(axis=1) & self._is_free[pairs].any(axis=1)
        if not replaced.any():
            return
        others = pairs[replaced].sum(axis=1) - self._lip
        geoms = dict(zip(self._model.geom_bodyid[others].tolist(), others.tolist(), strict=True))
        data.contact.exclude[replaced] = 1
        for body, geom in geoms.items():
            self._press(body, geom, before)
        remake_constraints(self._model, data)

    @property
    def width(self) -> float:
        has_part = self._force > _SWITCH * self._cup.max_force if self._cup.part_present else self._target > 0
        return self._cup.max_opening * has_part

    @property
    def width_rate(self) -> float:
        return 0.0

    @property
    def force(self) -> float:
        return self._force

    def _press(self, body: int, geom: int, vacuum_force: float) -> None:
        cup, data = self._cup, self._data
        if body not in self._undersides:
            self._undersides[body] = _Underside(self._shapes[body])
        R_WG, R_WB = data.xmat[self._body].reshape(3, 3), data.xmat[body].reshape(3, 3)
        starts = self._starts @ R_WG.T + data.xpos[self._body]
        axis = R_WG[:, 2]
        under = self._undersides[body]
        ranges = under.ranges((starts - data.xpos[body]) @ R_WB, axis @ R_WB)
        ring, depths = starts + ranges[:, None] * axis, 2 * cup.stroke - ranges
        if depths.min() > -_LEAK:
            self._draw(body, ring, vacuum_force)
        rows = 2 * np.flatnonzero(depths[::2] > 0)
        normals, stiffness = -under.normals[rows], np.full(len(rows), 2 * cup.lip_stiffness / _POINTS)
        forces = stiffness * depths[rows] / np.maximum(normals @ (axis @ R_WB), 0.5)
        Springs(self._model, [self._lip, geom], normals, stiffness, _DAMPING_TIME).add(
            data, ring[rows], forces, R_WB
        )

    def _draw(self, body: int, ring: Array, force: float) -> None:
        """If the lip can lie along the `ring` without stretching, the air presses the object onto it."""
        middle = ring.mean(axis=0)
        arms = ring - middle
        sides = arms[np.arange(_POINTS) - 1] - arms
        area = (turn := sides.T @ arms)[[1, 2, 0], [2, 0, 1]] - turn[[2, 0, 1], [1, 2, 0]]
        normal = area / np.linalg.norm(area)
        lengths = np.einsum("ij,ij->i", sides, sides)
        if (lengths > (1 + MAX_STRAIN) ** 2 * (lengths - (sides @ normal) ** 2)).any():
            return
        rate = 1 - math.exp(-4 * self._model.opt.timestep / self._cup.response_time)
        self._force = force + rate * (self._target - force)
        data, pull = self._data, self._force * normal
        mujoco.mj_applyFT(self._model, data, -pull, np.zeros(3), middle, body, data.qfrc_applied)
        # On the cup's body and not the joints, or else the wrist sensor would miss it.
        data.xfrc_applied[self._body] = *pull, *spatial.skew(middle - data.xipos[self._body]) @ pull

"""A jaw's rubber pads, as an elastic foundation that meets the object's true surface.

The pressure at a point depends on its depth d in the pad alone, and grows as exp(d / decay), as that of
textured rubber does (Persson, Physical Review Letters 99, 125502). Its integral over each quarter of the
patch becomes one spring, so the size of the patch, and with it the friction against spinning, is a result.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from grasp_planner.geometry import Surface
from grasp_planner.robot.hands.jaw import PAD_COMPLIANCE, PRESSURE_DECAY
from grasp_planner.sim.springs import Springs
from grasp_planner.spatial import Array

DECAY = PRESSURE_DECAY * PAD_COMPLIANCE  # m
REACH = 6 * DECAY  # m before the pad's nominal face, where the tips of its texture first touch
_NOMINAL_PRESSURE = 2.5e5  # Pa at that face: about a gripper's full force over its whole pad
_BOTTOM = 5 * DECAY  # m behind it, from where the pressure grows only linearly
_DEEPEST = 0.004  # m: a surface farther behind the face is behind the finger
_DAMPING_TIME = 0.004  # s
_SPACING = 0.0007  # m between the points at which the pressure is integrated
_WANDER = 0.004  # m that a pad may move over an object before other points are needed
_UNMOVED = 4e-5  # m: until the pad has moved this far, the patch keeps its shape and only its depth changes
_LEVERS = np.array([0.01, 0.01, 0.01, 1.0])  # m from a pad's middle, for the columns of its pose
_STEEPEST = 0.2  # the cosine of a wall that the pad passes, and does not press on


class _Patch(NamedTuple):
    """Its springs, in the pad's frame P: x and z lie in its face, and y points out of it."""

    positions: Array
    normals: Array
    forces: Array
    stiffness: Array
    spin_radii: Array


class _Pressed(NamedTuple):
    """A patch, as it was when the pad was at `X_OP` on the object."""

    X_OP: Array
    patch: _Patch
    p_OS: Array
    """The springs' positions on the object."""
    springs: Springs


class PadRubber:
    """`X_BP` is the pose of the pad's face in its link, and `half` has half its size along x and z."""

    def __init__(
        self, model: mujoco.MjModel, geom: int, X_BP: Array, half: Array, shapes: Mapping[int, Surface]
    ) -> None:
        self._model, self._geom, self._body = model, geom, model.geom_bodyid[geom]
        self._R_BP, self._p_BP, self._half, self._shapes = X_BP[:3, :3], X_BP[:3, 3], half, shapes
        self._sampled: dict[int, tuple[Array, Array]] = {}
        self._pressed: dict[int, _Pressed] = {}

    def forget(self) -> None:
        self._sampled.clear()
        self._pressed.clear()

    def touches(self, body: int) -> bool:
        """Whether it did at the last `press`."""
        return body in self._pressed

    def normal(self, data: mujoco.MjData) -> Array:
        return data.xmat[self._body].reshape(3, 3) @ self._R_BP[:, 1]

    def press(self, data: mujoco.MjData, body: int, geom: int) -> bool:
        """Add its springs on the free body that has that geom. Returns whether they touch."""
        R_WB, R_WO, p_WO = data.xmat[self._body].reshape(3, 3), data.xmat[body].reshape(3, 3), data.xpos[body]
        R_WP, X_OP = R_WB.dot(self._R_BP), np.empty((3, 4))
        X_OP[:, :3] = R_WO.T.dot(R_WP)
        X_OP[:, 3] = (R_WB.dot(self._p_BP) + data.xpos[self._body] - p_WO).dot(R_WO)
        pressed = self._pressed.pop(body, None)
        if pressed is None or _distance(X_OP, pressed.X_OP) > _UNMOVED:
            if (patch := self._integrate(self._samples(body, X_OP), X_OP[:, :3].T, X_OP[:, 3])) is None:
                return False
            springs = Springs(
                self._model,
                [self._geom, geom],
                patch.normals,
                patch.stiffness,
                _DAMPING_TIME,
                patch.spin_radii,
            )
            pressed = _Pressed(X_OP, patch, patch.positions @ X_OP[:, :3].T + X_OP[:, 3], springs)
        self._pressed[body] = pressed
        sunk = pressed.patch.positions[:, 1] - (pressed.p_OS - X_OP[:, 3]).dot(X_OP[:, 1])
        forces = pressed.patch.forces + pressed.patch.stiffness * DECAY * np.expm1(sunk / DECAY)
        pressed.springs.add(data, pressed.p_OS.dot(R_WO.T) + p_WO, np.maximum(forces, 1e-12), R_WP)
        return True

    def _samples(self, body: int, X_OP: Array) -> Array:
        """Rows of position, normal and area, of the surface that the pad could touch from about here."""
        if body not in self._sampled or _distance(X_OP, self._sampled[body][0]) > _WANDER / 4:
            shape, R_PO = self._shapes[body], X_OP[:, :3].T
            half, middle = np.insert(self._half, 1, REACH) + _WANDER, X_OP[:, 3] + shape.center_of_mass
            points, normals, _ = shape.sample(_SPACING, middle + np.outer([-1, 1], half @ np.abs(R_PO)))
            near = (np.abs((points - middle) @ R_PO.T) < half).all(axis=1) & (normals @ R_PO[1] < 0)
            areas = _SPACING**2 / np.abs(normals).max(axis=1, keepdims=True, initial=0)  # they lie on a grid
            self._sampled[body] = (
                X_OP,
                np.hstack([points - shape.center_of_mass, normals, areas])[near].T.copy(),
            )
        return self._sampled[body][1]

    def _integrate(self, samples: Array, R_PO: Array, p_OP: Array) -> _Patch | None:
        x, y, z = R_PO @ samples[:3] - (R_PO @ p_OP)[:, None]
        (half_x, half_z), outside = self._half, self._half + _SPACING / 2
        rows = np.flatnonzero((y < REACH) & (y > -_DEEPEST) & (abs(x) < outside[0]) & (abs(z) < outside[1]))
        normals = R_PO @ samples[3:6, rows]
        faces = normals[1] < -_STEEPEST
        if not faces.any():
            return None
        rows, normals = rows[faces], normals[:, faces]
        flat, slopes = np.array([x[rows], z[rows]]), normals[::2] / normals[1]
        # A sample's cell may be partly off the pad. The rest of it lies along its tangent plane.
        half = np.array([[half_x], [half_z]])
        parts = np.minimum((half - abs(flat)) / _SPACING + 0.5, 1.0)
        moves = -np.sign(flat) * (1 - parts) * _SPACING / 2
        flat, depths = flat + moves, (slopes * moves).sum(axis=0) - y[rows]
        areas = -normals[1] * samples[6, rows] * parts[0] * parts[1]
        rates = areas * _NOMINAL_PRESSURE / DECAY * np.exp(np.minimum(depths, _BOTTOM) / DECAY)
        forces = rates * (DECAY + np.maximum(depths - _BOTTOM, 0)) - areas * _NOMINAL_PRESSURE * math.exp(
            -REACH / DECAY
        )
        forces = np.maximum(forces, 0.0)
        if not (total := forces.sum()) > 1e-9:
            return None

        arms = flat - (center := flat @ forces / total)[:, None]
        (xx, xz), (_, zz) = (arms * forces) @ arms.T
        turn = math.atan2(2 * xz, xx - zz) / 2
        along = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]]) @ arms
        # A cell on an axis of the patch is shared by the quarters on both sides, so that nothing jumps.
        a, b = np.clip(along / _SPACING + 0.5, 0.0, 1.0)
        quarters = np.array([a * b, a * (1 - b), (1 - a) * b, (1 - a) * (1 - b)])
        radii = np.maximum(np.hypot(*arms), 0.38 * _SPACING)
        sums = quarters @ np.vstack([forces * [flat[0], -depths, flat[1], radii], forces, rates]).T
        sums = sums[sums[:, 4] > 1e-6 * total]
        means = sums[:, :4] / sums[:, 4:5]
        # With this lever of its own, a quarter resists a spin about the patch's centre as its points do.
        spins = np.sqrt(np.maximum(means[:, 3] ** 2 - ((means[:, :3:2] - center) ** 2).sum(axis=1), 1e-10))
        normal = np.insert(_edge_slope(flat, depths, slopes, forces, parts < 1), 1, 1.0)
        length = np.linalg.norm(normal)
        return _Patch(
            means[:, :3],
            np.tile(normal / length, (len(sums), 1)),
            sums[:, 4] * length,
            sums[:, 5] * length**2,
            spins,
        )


def _distance(X_AP: Array, X_BP: Array) -> float:
    return float(abs((X_AP - X_BP) * _LEVERS).max())


def _edge_slope(flat: Array, depths: Array, slopes: Array, forces: Array, is_at_edge: Array) -> Array:
    """The mean slope under the pressure, along x and z. It is zero unless the patch ends at the pad's edge.

    The samples' own slopes would not add up to zero over a sharp ridge.
    """
    rising = forces * is_at_edge * (slopes * flat > 0)
    peaks = np.where(rising > 0, depths, -np.inf).max(axis=1)
    return (
        (rising * slopes).sum(axis=1)
        / np.maximum(rising.sum(axis=1), 1e-300)
        * np.exp((peaks - depths.max()) / DECAY)
    )

"""Contacts with the stiffness of rubber, which take the place of MuJoCo's own between a hand and an object.

MuJoCo collides an object's convex parts, rigidly. A pad or a lip is soft, and meets the true surface. Its
springs go to the same solver as every other contact, so friction is still all that holds an object.
"""

import mujoco
import numpy as np

from grasp_planner.spatial import Array

_LEAST_SPIN = 1e-5  # m; MuJoCo divides by each coefficient of friction


class Springs:
    """Some points at which the first of two geoms, the hand's, presses on the second, an object's.

    `normals` point into the object, in any axes S. `stiffness` is in N/m; `damping_time` is damping over it.
    `spin_radii` are the levers, in m, of each point's friction against spinning.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        geoms: list[int],
        normals: Array,
        stiffness: Array,
        damping_time: float,
        spin_radii: Array | None = None,
    ) -> None:
        self._model, self._frames, self._blank = model, _frames(normals).reshape(-1, 3), mujoco.MjContact()
        blank, dt, friction = self._blank, model.opt.timestep, model.geom_friction[geoms[1], 0]
        blank.geom, blank.flex, blank.elem, blank.vert = geoms, [-1, -1], [-1, -1], [-1, -1]
        blank.dim = 3 if spin_radii is None else 4
        self._friction = np.full((len(normals), 5), friction)
        if spin_radii is not None:
            self._friction[:, 2] *= np.maximum(spin_radii, _LEAST_SPIN)
        # These make MuJoCo's soft constraint an implicit step of the spring and its damper, at any mass.
        lag = dt * (dt + damping_time)
        ratio = stiffness * lag * model.body_invweight0[model.geom_bodyid[geoms], 0].sum()
        impedance = np.clip(ratio / (1 + ratio), mujoco.mjMINIMP, mujoco.mjMAXIMP)[:, None]
        self._solimp = impedance * [1, 1, 0, 0, 0] + [0, 0, 0.001, 0.5, 2]
        self._solref = impedance * [-1 / lag, -1 / dt]
        self._distance_per_newton = -ratio * (1 / impedance[:, 0] - 1) / stiffness

    def add(self, data: mujoco.MjData, positions: Array, forces: Array, R_WS: Array) -> None:
        """For one step, at `positions` in the world, and pressed so that at rest they have `forces`, in N."""
        new = slice(data.ncon, None)
        for _ in range(len(forces)):
            mujoco.mj_addContact(self._model, data, self._blank)
        contacts = data.contact
        contacts.solimp[new] = self._solimp
        contacts.solref[new] = self._solref
        contacts.friction[new] = self._friction
        contacts.pos[new], contacts.frame[new] = positions, self._frames.dot(R_WS.T).reshape(-1, 9)
        contacts.dist[new] = forces * self._distance_per_newton


def remake_constraints(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Call between `mj_step1` and `mj_step2`, once contacts have been added or excluded."""
    data.contact.efc_address[:] = -1  # else an excluded contact keeps its old rows, and sensors read those
    mujoco.mj_makeConstraint(model, data)
    mujoco.mj_island(model, data)
    mujoco.mj_projectConstraint(model, data)
    mujoco.mj_referenceConstraint(model, data)


def _frames(normals: Array) -> Array:
    """Each normal and two tangents (Duff and others, 2017)."""
    x, y, z = normals.T
    sign = np.copysign(1.0, z)
    a = -1 / (sign + z)
    b = x * y * a
    return np.array([x, y, z, 1 + sign * x * x * a, sign * b, -sign * x, b, sign + y * y * a, -y]).T

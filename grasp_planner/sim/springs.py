"""Contacts with the stiffness of rubber, which take the place of MuJoCo's own between a hand and an object.

MuJoCo collides an object's convex parts, rigidly. A pad or a lip is soft, and meets the true surface. Its
springs go to the same solver as every other contact, so friction is still all that holds an object.
"""

from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from grasp_planner.spatial import Array

_LEAST_SPIN = 1e-5  # m; MuJoCo divides by each coefficient of friction


class Springs(NamedTuple):
    """Some points at which one geom of the hand presses on one object, in the world."""

    hand_geom: int
    object_geom: int
    positions: Array
    normals: Array
    """Into the object."""
    forces: Array
    """N, at rest."""
    stiffness: Array
    """N/m."""
    spin_radii: Array
    """m: the lever of each point's friction against spinning."""
    damping_time: float
    """s: damping over stiffness."""


def replace_contacts(
    model: mujoco.MjModel, data: mujoco.MjData, replaced: NDArray[np.bool_], springs: list[Springs]
) -> None:
    """Call between `mj_step1` and `mj_step2`. `replaced` marks the contacts of MuJoCo's own to leave out."""
    data.contact.exclude[replaced] = 1
    for some in springs:
        _add(model, data, some)
    mujoco.mj_makeConstraint(model, data)
    mujoco.mj_island(model, data)
    mujoco.mj_projectConstraint(model, data)
    mujoco.mj_referenceConstraint(model, data)


def _add(model: mujoco.MjModel, data: mujoco.MjData, springs: Springs) -> None:
    blank, new, dt = mujoco.MjContact(), slice(data.ncon, None), model.opt.timestep
    geoms, friction = [springs.hand_geom, springs.object_geom], model.geom_friction[springs.object_geom, 0]
    blank.geom, blank.flex, blank.elem, blank.vert = geoms, [-1, -1], [-1, -1], [-1, -1]
    blank.dim, blank.friction = 4 if springs.spin_radii.any() else 3, [friction] * 5
    blank.solimp = [0, 0, 0.001, 0.5, 2]
    for _ in springs.forces:
        mujoco.mj_addContact(model, data, blank)
    # These make MuJoCo's soft constraint an implicit step of the spring and its damper, whatever the masses.
    lag = dt * (dt + springs.damping_time)
    ratio = springs.stiffness * lag * model.body_invweight0[model.geom_bodyid[geoms], 0].sum()
    impedance = np.clip(ratio / (1 + ratio), mujoco.mjMINIMP, mujoco.mjMAXIMP)
    contacts = data.contact
    contacts.solimp[new, :2] = impedance[:, None]
    contacts.solref[new] = impedance[:, None] * [-1 / lag, -1 / dt]
    contacts.dist[new] = -springs.forces / springs.stiffness * ratio * (1 - impedance) / impedance
    contacts.pos[new], contacts.frame[new] = springs.positions, _frames(springs.normals)
    contacts.friction[new, 2] = friction * np.maximum(springs.spin_radii, _LEAST_SPIN)


def _frames(normals: Array) -> Array:
    """Each normal and two tangents (Duff and others, 2017)."""
    x, y, z = normals.T
    sign = np.copysign(1.0, z)
    a = -1 / (sign + z)
    b = x * y * a
    return np.array([x, y, z, 1 + sign * x * x * a, sign * b, -sign * x, b, sign + y * y * a, -y]).T

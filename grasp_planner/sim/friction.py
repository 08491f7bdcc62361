"""Friction for each pair of surfaces, and the give of a bin. MuJoCo has one value of each for a geom."""

import itertools

import mujoco
import numpy as np

from grasp_planner.errors import unknown_name
from grasp_planner.sim.model import Group, impedance_for, object_body_name
from grasp_planner.sim.springs import remake_constraints
from grasp_planner.world.scene import HAND, Scene

_LEAST = 1e-5  # MuJoCo divides by it
_BIN_STIFFNESS = 5e4  # N/m at each contact point: plastic gives, and what slides on it does not hop


class PairFriction:
    """Gives bins, and the pairs of `Scene.frictions`, their own. Against all else, an object's holds."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, scene: Scene) -> None:
        self._model, self._data = model, data
        objects = {item.name: model.body(object_body_name(item.name)).id for item in scene.objects}
        bodies = {name: [body] for name, body in objects.items()}
        for obstacle in scene.obstacles:  # a bin's name stands for its floor and walls
            for name in {obstacle.name, obstacle.name.rpartition("/")[0]} - {""}:
                bodies.setdefault(name, []).append(model.body(f"fixture:{obstacle.name}").id)
        bodies[HAND] = np.unique(model.geom_bodyid[model.geom_group == Group.GRIPPER]).tolist()
        self._table = np.full((model.nbody, model.nbody), np.nan)
        for item in scene.objects:
            self._table[objects[item.name]] = item.friction
        self._table = np.fmax(self._table, self._table.T)
        self._impedances = np.full_like(self._table, np.nan)
        for bin_, item in itertools.product(scene.bins, scene.objects):
            own, parts = objects[item.name], bodies[bin_.name]
            self._table[own, parts] = self._table[parts, own] = min(bin_.friction, item.friction)
            impedance = impedance_for(item.mass, _BIN_STIFFNESS)
            self._impedances[own, parts] = self._impedances[parts, own] = impedance
        for pair, friction in scene.frictions.items():
            if unknown := [name for name in pair if name not in bodies]:
                raise unknown_name("surface", unknown[0], bodies)
            first, second = (bodies[name] for name in pair)
            self._table[np.ix_(first, second)] = self._table[np.ix_(second, first)] = friction
            for name in objects.keys() & pair if HAND in pair else ():  # the pads' springs read the geom's
                model.geom_friction[model.geom_bodyid == objects[name], 0] = friction

    def apply(self) -> None:
        """Call between `mj_step1` and `mj_step2`."""
        contacts = self._data.contact
        pairs = tuple(self._model.geom_bodyid[contacts.geom].T)
        wanted, impedances = self._table[pairs], self._impedances[pairs]
        is_other, is_soft = np.abs(wanted - contacts.friction[:, 0]) > _LEAST, impedances > 0
        if is_other.any() or is_soft.any():
            contacts.friction[is_other, :2] = np.maximum(wanted[is_other, None], _LEAST)
            contacts.solimp[is_soft, :2] = impedances[is_soft, None]
            remake_constraints(self._model, self._data)

"""What every hand's search of a heap starts from, and how its candidates are weighed. All is in W."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from grasp_planner import mechanics
from grasp_planner.geometry import Obstacle
from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.clearance.unseen import LIKELY
from grasp_planner.grasping.grasp import Rejection
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.grasping.quality import ForceCheck
from grasp_planner.grasping.rejections import Tally
from grasp_planner.grasping.success import SuccessModel
from grasp_planner.perception import Heap
from grasp_planner.spatial import Array

_BURIAL = 0.1  # m below the highest object, at which one is 1/e as welcome
_FORCE_SPREAD = 0.25  # of the logarithm of the force that is really needed, through friction and mass
_CENTER_ERRORS = 0.008 * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])  # m


@dataclass(frozen=True, eq=False)
class HeapTask:
    heap: Heap
    among: list[int]
    masses: Array
    """The least and the most that each object may weigh, in kg."""
    obstacles: Sequence[Obstacle]
    options: PlanOptions
    forces: ForceCheck
    rejected: Tally = field(default_factory=Tally)

    @cached_property
    def welcome(self) -> Array:
        """For each object, from 0 to 1: what lies on top and is free to lift comes first."""
        heap = self.heap
        return np.array([(1 - o.covered) ** 2 * np.exp((o.top - heap.top) / _BURIAL) for o in heap.objects])

    @property
    def in_order(self) -> list[int]:
        return sorted(self.among, key=lambda index: -self.welcome[index])

    def keep(self, found: Candidates, passes: np.ndarray, reason: Rejection) -> Candidates:
        self.rejected.add(reason, found.frames[~passes], on=found.objects[~passes])
        return found.take(passes)

    def weighed(
        self, found: Candidates, hazards: Mapping[str, Array], model: SuccessModel, can_squeeze: bool
    ) -> Candidates:
        """Those that hold and stay out of what is likely solid, with their forces and their robustness.

        A hand that `can_squeeze` must hold the most that the object may weigh. Another is planned for what
        it holds with the centre of mass a little off, and its robustness includes the chance of more.
        """
        table = np.column_stack([hazards[name] for name in model.weights])
        found = found._replace(hazards=table, risks=hazards["unseen_space"])
        found = self.keep(found, found.risks < LIKELY, Rejection.HITS_UNSEEN)
        low, high = self.masses[found.objects].T
        low = high if can_squeeze else low
        centers, kilogram = self.heap.centers[found.objects], mechanics.Load(1.0).cases()
        found = self.forces.weighed(found, kilogram, centers)
        shifted = () if can_squeeze else centers + _CENTER_ERRORS[:, None]
        needed = np.array(
            [found.forces, *(self.forces.weighed(found, kilogram, at).forces for at in shifted)]
        )
        most = np.nan_to_num(self.forces.limit / needed).clip(1e-9)
        masses = np.clip(most.min(axis=0) / (1 + _FORCE_SPREAD), low, high)
        likely = np.geomspace(low, high, 9)[:, None]  # between the two, the mass's logarithm is uniform
        found = found._replace(
            forces=masses * found.forces,
            wrenches=masses[:, None, None] * found.wrenches,
            masses=masses,
            robustness=model.chances(found.hazards)
            * ndtr(np.log(most / likely) / _FORCE_SPREAD).mean((0, 1)) ** model.load_exponent,
        )
        return self.forces.holding(found, self.rejected)

"""From hands that fit in a heap to grasps, with their forces and their chances."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from grasp_planner import mechanics
from grasp_planner.grasping.clearance.unseen import LIKELY
from grasp_planner.grasping.grasp import Grasp, Rejection
from grasp_planner.grasping.jaw import success_model
from grasp_planner.grasping.jaw.on_view import Fits, JawSearch
from grasp_planner.grasping.options import PlanOptions
from grasp_planner.perception import Heap
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_FORCE_SPREAD = 0.3  # of the logarithm of the force that is really needed, through friction and mass


class Judged(NamedTuple):
    """Those of some fits that hold. Making a `Grasp` is slow, so it is left until one is wanted."""

    fits: Fits
    contacts: mechanics.GraspBatch
    wrenches: Array
    forces: Array
    hazards: dict[str, Array]
    robustness: Array

    def grasp(self, row: int, quality: float) -> Grasp:
        return Grasp(
            X_OG=self.fits.frames[row],
            width=float(self.fits.patches.width[row]),
            opening=float(self.fits.openings[row]),
            contacts=self.contacts.contacts(row),
            contact_wrenches=self.wrenches[row],
            required_force=float(self.forces[row]),
            robustness=float(self.robustness[row]),
            quality=quality,
        )


def judge(
    search: JawSearch, fits: Fits, heap: Heap, gripper: Gripper, masses: Array, options: PlanOptions
) -> Judged | None:
    """`masses` has one for each object, in kg. What does not hold is counted in the search's `rejected`."""
    friction = gripper.pad_friction if options.friction is None else options.friction
    limit = min(gripper.max_force, options.max_force or np.inf)
    fits = search.keep(
        fits, (np.linalg.norm(fits.patches.slope, axis=-1) <= friction).all(axis=1), Rejection.SLIPS
    )
    if not len(fits.frames):
        return None
    R_GW, origins = fits.frames[:, :3, :3].transpose(0, 2, 1), fits.frames[:, None, :3, 3]
    vertices, normals = (
        fits.patches.vertices().reshape(-1, 16, 3) @ R_GW + origins,
        fits.patches.normals() @ R_GW,
    )
    contacts = mechanics.GraspBatch(vertices, normals, 2, "pad", friction, vertex_counts=8)
    # One batch serves all the objects: each grasp holds a kilogram at the origin.
    centered = contacts.changed(points=(vertices - heap.centers[fits.objects, None]).reshape(-1, 3))
    held = mechanics.solve_equilibria(centered, mechanics.Load(1.0).cases(), np.zeros(3))
    forces = masses[fits.objects] * held.required_force
    wrenches = masses[fits.objects, None, None] * held.contact_wrenches.reshape(-1, 2, 6)
    strain = np.nan_to_num(forces / limit, nan=1.0, posinf=1.0)
    hazards = success_model.hazards(heap, gripper, fits, vertices.reshape(-1, 2, 8, 3).mean(axis=2))
    robustness = success_model.chance_of_lifting(hazards) * ndtr(-np.log(strain + 1e-9) / _FORCE_SPREAD)
    for fails, reason in (
        (np.isnan(forces), Rejection.SOLVER_FAILED),
        (np.isinf(forces), Rejection.SLIPS),
        (forces > limit, Rejection.TOO_HEAVY),
        (hazards["unseen_space"] >= LIKELY, Rejection.HITS_UNSEEN),
    ):
        search.count(fits.objects, fits.frames, fails & (robustness >= 0), reason)
        robustness[fails] = -1.0
    return Judged(fits, contacts, wrenches, forces, hazards, robustness)

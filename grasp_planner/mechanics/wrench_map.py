"""The grasp map G, which takes the contacts' forces to the wrench on the object."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial
from grasp_planner.mechanics.batch import GraspBatch
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.contact import Contact
from grasp_planner.mechanics.metrics import WrenchSpace
from grasp_planner.mechanics.models import MODELS, model_name
from grasp_planner.mechanics.score_options import ScoreOptions
from grasp_planner.mechanics.tolerances import CLOSURE
from grasp_planner.spatial import Array


def grasp_map(contacts: Sequence[Contact], center: ArrayLike = (0, 0, 0)) -> Array:
    """G, about `center`. Each vertex has a column for each force and torque that its model passes on."""
    center = spatial.as_array(center, (3,), "center")
    blocks = [np.empty((6, 0))]
    for contact in contacts:
        model = MODELS[model_name(contact.model, len(contact.vertices), "medium")]
        fx, fy, mz = model.is_used
        for vertex in contact.vertices:
            X_OC = spatial.pose(vertex - center, contact.frame[:3, :3])
            blocks.append(spatial.adjoint_inverse(X_OC).T[:, [fx, fy, True, model.is_cup, model.is_cup, mz]])
    return np.hstack(blocks)


def grasp_rank(G: Array) -> int:
    """How many independent wrenches the contacts can exert, whatever their sign."""
    return G.shape[1] - internal_forces(G).shape[1]


def internal_forces(G: Array) -> Array:
    """Orthonormal columns that span the contact forces which the object does not feel."""
    from scipy.linalg import null_space

    return null_space(G, rcond=CLOSURE)


def wrench_space(
    contacts: Sequence[Contact], center: ArrayLike = (0, 0, 0), options: ScoreOptions | None = None
) -> WrenchSpace:
    """What the metrics measure. The options give the torque scale, the cones' edges and the fidelity."""
    options = options or ScoreOptions()
    batch = GraspBatch.from_contacts([contacts], options.fidelity)
    center = spatial.as_array(center, (3,), "center")
    scale = options.torque_scale or batch.lever_arms(center)[0]
    return wrench_space_of(batch, 0, center, scale, options.cone_edges)


def wrench_space_of(
    batch: GraspBatch, grasp: int, center: Array, scale: float, cone_edges: int
) -> WrenchSpace:
    """`wrench_space` for one grasp of a batch, with torque divided by `scale`, in m."""
    G = grasp_map(batch.contacts(grasp), center)
    # A torque at a contact is divided by the scale too, so that the unit of length changes nothing.
    G[3:, G[:3].any(axis=0)] /= scale
    return WrenchSpace(G, Cones.of(batch, grasp, center, scale).edges(cone_edges))

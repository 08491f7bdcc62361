"""What makes a jaw's grasp on a seen object fail, and by how much."""

import numpy as np

from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.clearance.unseen import collision_risks, contact_depths
from grasp_planner.grasping.jaw.pads import Patches
from grasp_planner.grasping.success import SuccessModel
from grasp_planner.perception import Heap
from grasp_planner.robot.hands.jaw import Gripper
from grasp_planner.spatial import Array

_WEIGHTS = {
    "shallow": 2.9,
    "wedge": 1.4,
    "skew": 1.4,
    "askew": 0.6,
    "edge": 1.5,
    "ridge": 0.9,
    "sideways": 0.7,
    "lever": 0.2,
    "thin": 2.9,
    "wide": 0.2,
    "cramped": 0.3,
    "two_objects": 0.3,
    "covered": 0.4,
    "unseen_space": 4.0,  # above its fit, since a collision costs more than a miss
    "unseen_contact": 2.1,
    "far_side": 0.2,
}
MODEL = SuccessModel(5.8, _WEIGHTS)


def hazards(
    heap: Heap, gripper: Gripper, found: Candidates, patches: Patches, is_one: np.ndarray, shortfall: Array
) -> dict[str, Array]:
    """Each is about 1 where it is severe.

    `is_one` says whether both pads meet one object. `shortfall` is the m by which each hand would have to
    back off, to be free with more clearance.
    """
    frames, things, p_WC = found.frames, heap.objects, found.vertices.mean(axis=2)
    narrowness = np.maximum(1 - np.sqrt(np.maximum(patches.spread[..., [0, 2]], 0)) / 0.005, 0)
    lever = (heap.centers[found.objects] - p_WC.mean(axis=1))[:, :2]
    unseen_space, unseen_contact, far_side = np.zeros((3, len(frames)))
    if heap.view and len(frames):
        unseen_space = collision_risks(heap.view, frames, gripper.boxes(found.openings), heap.ceiling)
        unseen_contact = contact_depths(heap.view, p_WC).sum(axis=1) / 0.04
        rays = frames[:, :3, 3] - heap.view.eye
        far_side = np.abs(np.einsum("ij,ij->i", rays, frames[:, :3, 1])) / np.linalg.norm(rays, axis=1)
    return {
        "shallow": np.maximum(1 - patches.overlap / 0.012, 0).mean(axis=1),  # only the pads' rims touch
        "wedge": patches.slope[..., 1].sum(axis=1),  # it widens past their tips, and is squeezed out
        "skew": np.abs(patches.slope[..., 0]).sum(axis=1),  # the same, sideways
        "askew": (1 - patches.facing**2).max(axis=1),  # a pad meets no face that is square to it
        "edge": narrowness[..., 0].mean(axis=1),  # they meet an edge along the approach
        "ridge": narrowness[..., 1].mean(axis=1),  # or one across it
        "sideways": np.abs(patches.center[..., 0]).mean(axis=1) / (gripper.pad_size[0] / 2),
        "lever": np.linalg.norm(lever, axis=1) / 0.05,  # it swings as it is lifted
        "thin": np.maximum(1 - patches.width / 0.028, 0),  # an edge, or only a sliver of something
        # A finger lands on it.
        "wide": np.clip(1 - (gripper.max_opening - 0.005 - patches.width) / 0.02, 0, 1),
        "cramped": np.minimum(shortfall / 0.015, 1),  # or on a neighbour
        "two_objects": 1 - is_one,
        "covered": np.array([2 * thing.covered for thing in things])[found.objects],
        "unseen_space": unseen_space,
        "unseen_contact": unseen_contact,
        "far_side": far_side,  # it closes along the line of sight, on a side that is only estimated
    }

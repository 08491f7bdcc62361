"""What makes a cup's grasp on a seen object fail, and by how much."""

import numpy as np
from scipy.special import ndtr

from grasp_planner.grasping.candidates import Candidates
from grasp_planner.grasping.clearance.unseen import collision_risks
from grasp_planner.grasping.success import SuccessModel
from grasp_planner.grasping.suction.faces import Faces
from grasp_planner.grasping.suction.seal import MAX_PRELOAD
from grasp_planner.perception import Heap, SeenObject
from grasp_planner.spatial import Array

_ASIDE = 0.004  # m: the standard deviation of where the lip lands, through calibration
_NOISE = 0.001  # m, in a view with no support on which to measure it
_ROUGH, _ROUGH_SPREAD = 0.001, 0.0003  # m beyond the noise at which half of the seals leak, and its spread
_PRELOAD_SPREAD = 0.12  # that the noise gives to a fitted face

_WEIGHTS = {
    "edge": 12.9,
    "curved": 7.2,
    "rough": 8.1,
    "round": 2.2,
    "leaning": 1.1,
    "covered": 8.9,
    "unseen_space": 9.8,
}
MODEL = SuccessModel(1.6, _WEIGHTS, load_exponent=1.5)


def leak_chances(heap: Heap, faces: Faces, preloads: Array) -> dict[str, Array]:
    """The chance of failing each test of a seal, given the camera's noise."""
    noise = heap.support.noise if heap.support else _NOISE
    texture = np.sqrt(np.maximum(faces.roughness**2 - noise**2, 0))
    return {
        "edge": ndtr(-faces.margins / _ASIDE),
        "curved": ndtr((preloads - MAX_PRELOAD) / _PRELOAD_SPREAD),
        "rough": ndtr((texture - _ROUGH) / _ROUGH_SPREAD),
    }


def hazards(heap: Heap, thing: SeenObject, found: Candidates, boxes: Array) -> dict[str, Array]:
    """Those beside a leak. Each is about 1 where it is severe. `boxes` are the cup's rigid ones."""
    assert heap.view is not None
    return {
        "round": found.preloads[:, 0] / MAX_PRELOAD,  # a bottle rolls away, and leaks if the lip lands aside
        "leaning": 1 - found.normals[:, 0, 2] ** 2,  # pushed from the side, it slides away
        "covered": np.full(len(found.frames), thing.covered),
        "unseen_space": collision_risks(heap.view, found.frames, boxes, heap.ceiling),
    }

"""What a grasp risks in space that the camera did not see."""

import numpy as np

from grasp_planner.perception import View
from grasp_planner.spatial import Array

LIKELY = 0.2  # a risk of collision at which unseen space counts as solid
_STEP = 0.01  # m between the points that stand for the hand
_FRONT = 0.016  # m of each of its boxes; the rest follows through the same space
_SKIN = 0.003  # m behind a surface, within the noise of its depth
_THICKNESS = 0.04  # m: the mean depth of solid behind a seen surface
_NO_DEPTH = 0.15  # the chance of solid where the camera has no depth, below the top of the heap
_HARMFUL_VOLUME = 2.8e-6  # m³ of expected solid in the hand's way, at which the risk is 1 - 1/e


def collision_risks(view: View, X_WG: Array, boxes: Array, top: float) -> Array:
    """The chance that each open hand meets something unseen. Above the height `top`, holes are empty.

    `boxes` has the corners of each hand's boxes, in G: hands × boxes × 2 × 3.
    """
    low, high = boxes[:, :, 0].copy(), boxes[:, :, 1]
    low[..., 2] = np.maximum(low[..., 2], high[..., 2] - _FRONT)
    counts = np.ceil((high - low)[0] / _STEP - 1e-6).astype(int).clip(1) + 1
    shares = np.vstack([np.indices(n).reshape(3, -1).T / (n - 1) for n in counts])
    box = np.repeat(np.arange(len(counts)), counts.prod(axis=1))
    p_W = (low[:, box] + shares * (high - low)[:, box]) @ X_WG[:, :3, :3].transpose(0, 2, 1) + X_WG[
        :, None, :3, 3
    ]
    behind = view.depth_behind(p_W.reshape(-1, 3)).reshape(p_W.shape[:2])
    solid = np.where(behind > _SKIN, np.exp(-np.abs(behind) / _THICKNESS), 0.0)
    solid[np.isnan(behind) & (p_W[..., 2] < top)] = _NO_DEPTH
    volumes = ((high - low)[0] / counts).prod(axis=1)[box]
    return 1 - np.exp(-solid @ volumes / _HARMFUL_VOLUME)


def contact_depths(view: View, p_WC: Array) -> Array:
    """How far each contact lies behind what was seen, in m and up to `_THICKNESS`. Zero if it was seen."""
    behind = np.nan_to_num(view.depth_behind(p_WC.reshape(-1, 3)), nan=_THICKNESS / 2)
    return np.clip(behind - _SKIN, 0, _THICKNESS).reshape(p_WC.shape[:-1])

"""A jaw's own terms of the ranking. See `grasping/selection.py`."""

import numpy as np

from grasp_planner.grasping.jaw.placing import FITS, JawPoses
from grasp_planner.grasping.jaw.workspace import JawWorkspace
from grasp_planner.grasping.selection import Term
from grasp_planner.spatial import Array

_FULL_OVERLAP = 0.009  # m of the patch inside the pad's edges: no likely error in the pose loses more
_SOLID_WIDTH = 0.025  # m: a thinner part of a cloud may be only the seen face of something solid


def _turning(space: JawWorkspace, found: JawPoses) -> Array:
    """About the angle, in rad, by which the squeeze tries to turn or roll the object.

    Friction may stop it, but that equilibrium is unstable: the first slip lets it turn, and it falls.
    """
    patches = found.patches
    couple = np.linalg.norm(patches.center[:, 0] - patches.center[:, 1], axis=1) / (patches.width + 0.01)
    slope = np.linalg.norm(patches.slope, axis=-1).max(axis=1)
    askew = 1 - patches.facing.min(axis=1) ** 2
    return couple + slope**2 + askew * (0.2 if space.is_cloud else 1.0)  # a cloud's normals are noisy


def _near_pad_edge(space: JawWorkspace, found: JawPoses) -> Array:
    """An error in the pose would put the contact off the pad."""
    return (1 - np.minimum(found.patches.overlap.min(axis=1) / _FULL_OVERLAP, 1)) ** 2


def _cramped(space: JawWorkspace, found: JawPoses) -> Array:
    """An error in the pose would make the open hand hit the object."""
    return np.log(FITS[0].margin / np.maximum(found.margins, FITS[-1].margin)) ** 1.5


def _single_sheet(space: JawWorkspace, found: JawPoses) -> Array:
    """A finger behind the seen face of a cloud may be inside the object."""
    return np.maximum(1 - found.patches.width / _SOLID_WIDTH, 0) * space.is_cloud


TERMS = {
    "turning": Term(3.0, _turning),
    "near_pad_edge": Term(1.5, _near_pad_edge),
    "cramped": Term(0.75, _cramped),
    "single_sheet": Term(1.0, _single_sheet),
}

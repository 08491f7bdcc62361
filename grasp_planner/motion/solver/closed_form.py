"""The closed-form methods. Their answers then pass through the same limits as a jog."""

from collections.abc import Callable

import numpy as np

from grasp_planner.motion.options import DiffIKOptions
from grasp_planner.spatial import Array


def pseudo_inverse(J: Array, V: Array, options: DiffIKOptions) -> Array:
    """J⁺ V: the least joint velocity among those that come nearest to V."""
    return np.linalg.lstsq(J, V, rcond=1e-6)[0]


def damped(J: Array, V: Array, options: DiffIKOptions) -> Array:
    """Damped least squares, with λ = `options.damping`."""
    return J.T @ np.linalg.solve(J @ J.T + options.damping**2 * np.eye(len(V)), V)


CLOSED_FORMS: dict[str, Callable[[Array, Array, DiffIKOptions], Array]] = {
    "pseudo_inverse": pseudo_inverse,
    "damped": damped,
}

"""A heap to start from: objects are dropped into a bin, one on another."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.sim.bodies import FreeBody
from grasp_planner.world.scene import Bin

DROP = 0.02  # m from the floor to an object's lowest point, unless the heap is higher
_SPREAD = 0.05  # m either side of the bin's middle, over which objects are dropped
_FALL, _SETTLE_CHECK, _SETTLE_LIMIT = 0.2, 0.1, 3.0  # s
_TRIES = 5
_FAR_AWAY = 150.0  # m


def pour(bodies: list[FreeBody], bin_: Bin, rng: np.random.Generator, step: Callable[[float], None]) -> None:
    """Drop the objects that have no pose. One that bounces out is dropped again."""
    loose = waiting = [body for body in bodies if body.item.X_WO is None]
    for _ in range(_TRIES):
        while waiting:
            body, *waiting = waiting
            for index, later in enumerate(waiting):
                later.put(spatial.pose([_FAR_AWAY, 5.0 * index, 5.0]))
            _hold_over(body, [b for b in bodies if b is not body and b not in waiting], bin_, rng)
            step(_FALL)
        for _ in range(round(_SETTLE_LIMIT / _SETTLE_CHECK)):
            step(_SETTLE_CHECK)
            if all(body.is_still() for body in loose):
                break
        if not (waiting := [body for body in loose if not _is_over(body, bin_)]):
            return
    raise InputError(f"'{waiting[0].item.name}' will not stay in the bin '{bin_.name}'; is it too full?")


def _hold_over(body: FreeBody, others: list[FreeBody], bin_: Bin, rng: np.random.Generator) -> None:
    room = np.clip(bin_.size[:2] / 2 - body.radius, 0, _SPREAD)
    point = spatial.transform_points(bin_.X_WB, np.r_[rng.uniform(-1, 1, 2) * room, DROP])
    for other in others:
        if np.linalg.norm((hull := other.hull()).mean(axis=0)[:2] - point[:2]) < body.radius + other.radius:
            point[2] = max(point[2], hull[:, 2].max() + 0.005)
    body.put_down(Rotation.from_quat(rng.normal(size=4)).as_matrix(), point)


def _is_over(body: FreeBody, bin_: Bin) -> bool:
    middle = spatial.transform_points(spatial.invert(bin_.X_WB), body.hull().mean(axis=0))
    return bool((np.abs(middle[:2]) < bin_.size[:2] / 2).all() and middle[2] > 0)

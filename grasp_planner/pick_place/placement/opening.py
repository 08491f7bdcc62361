"""The room that a hand needs to let go."""

import math
from collections.abc import Mapping

import numpy as np

from grasp_planner.robot.collision.model import Collision, CollisionModel
from grasp_planner.robot.hands.hand import Fit, Hand
from grasp_planner.spatial import Array
from grasp_planner.world.finger_grip import Posture

_RELEASE_GAP = 0.004  # m between each pad and the object, where there is no room to open as for the grasp
_LOOKS = 48  # along a joint's whole range


def least_opening(hand: Hand, fit: Fit) -> Posture:
    return hand.loosened(fit.closed_posture, fit.open_posture, 2 * _RELEASE_GAP)


def opening_collision(
    collision: CollisionModel,
    hand: Hand,
    start: Mapping[str, float],
    opening: Posture,
    X_WG: Array,
    clearance: float = 0.0,
) -> Collision | None:
    """What the hand at `X_WG` comes within `clearance` of, in m, as its joints go from `start` to `opening`.

    A pad that swings on an arc can hit a rim that it clears at both ends.
    """
    end, model = hand.posture(opening), collision.copy()
    spans = {name: high - low for name, (low, high) in hand.ranges.items() if high > low}
    travel = [abs(end[name] - start[name]) / span for name, span in spans.items()]
    looks = max(math.ceil(_LOOKS * max(travel, default=0.0)), 1)
    for share in np.linspace(1, 0, looks, endpoint=False).tolist():
        model.set_joints({name: start[name] + share * (end[name] - start[name]) for name in end})
        if hit := model.tool_collision(X_WG, clearance):
            return hit
    return None

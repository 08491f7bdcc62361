"""A refused motion, for the person who has to change something: its cause, its figures and a remedy."""

from collections import Counter

import numpy as np

from grasp_planner.motion import solve_ik
from grasp_planner.pick_place.outcome import Clash, Outcome, Stop
from grasp_planner.spatial import Array

_LOOKS = 80  # along a path
_NEAR = 0.1  # m


def explained(stop: Stop) -> Stop:
    """With the commonest of its faults first. Any other ending is returned as it is."""
    if stop.outcome is not Outcome.NO_MOTION or not stop.faults:
        return stop
    ((words, _),) = Counter(map(str, stop.faults)).most_common(1)
    remedy = "Give another pose, or move the arm nearer to it"
    if clash := next(fault.clash for fault in stop.faults if str(fault) == words):
        gap, remedy = 1000 * gaps_along(clash)[1].min(), "Move what is in the way, or give another pose"
        if gap < 0:
            words += f", by {max(-gap, 1):.0f} mm"
        elif np.isfinite(gap):
            words, remedy = f"{words}, with a gap of only {gap:.0f} mm", "Make more room, or lower clearance"
    return Stop(stop.outcome, f"{words}. {remedy} ({stop})", stop.faults)


def gaps_along(clash: Clash) -> tuple[Array, Array]:
    """Postures along the refused path, and the distance in m between the pair at each."""
    model, path = clash.collision, clash.path
    if clash.X_WG is not None:
        path = solve_ik(model.arm, clash.X_WG, np.random.default_rng(0), start=path[0]).q[None]

    def gap(q: Array) -> float:
        near = model.near(q, 0.0, 0.0, _NEAR)
        is_pair = [set(model.pair_names(pair)) == set(clash.pair) for pair in near.pairs]
        return float(near.spare[np.array(is_pair, bool)].min(initial=np.inf))

    steps = np.linspace(0, len(path) - 1, _LOOKS if len(path) > 1 else 1)
    postures = np.transpose([np.interp(steps, range(len(path)), joint) for joint in path.T])
    return postures, np.array([gap(q) for q in postures])

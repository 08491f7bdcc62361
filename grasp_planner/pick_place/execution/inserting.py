"""Seats the held object by touch: meet the rim, slide to the far wall, straighten, and push home."""

import math
from typing import Any

import numpy as np

from grasp_planner import spatial
from grasp_planner.motion.move import pose_error
from grasp_planner.motion.options import AXES
from grasp_planner.pick_place.execution.compliant import Felt, Stream
from grasp_planner.pick_place.execution.ports import ArmPort
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.plan import Follow, Insertion
from grasp_planner.robot import Arm

# N along x, y and z of the insertion's axes. The one along y is the amplitude of a dither.
_SLIDING, _STRAIGHTENING, _PUSHING = np.array([14.0, 8, 12]), np.array([4.0, 0, 10]), np.array([0.0, 0, 22])
_STIFFNESS = (25e3, 15e3, 50e3, 17, 17, 17)  # N/m and N·m/rad of a part in the fingers, against a rim
_SAFETY_FACTOR = 1.5  # between a force and the one at which the grasp slips
_DITHER, _CIRCLING = 3.0, 1.5  # Hz
_WIGGLE = 0.2  # N·m, which circles while the object is wedged
_TURNING = 0.3  # rad/s
_FEELING, _WITHDRAWING = 0.008, 0.03  # m/s
_STILL, _STILL_TIME = 1.5e-4, 0.25  # m in so many s
_PAST_RIM = 0.008  # m by which the leading point may dip, if there is a rim to rest on
_FARTHEST_WALL = 0.014  # m from where it was aimed
_SEATED = 0.002  # m from the seat, along the axis
_LEAST_DEPTH = 0.003  # m of an opening
_TRIES = 2


class _NotSeatedError(Exception):
    def __init__(self, cause: str, may_retry: bool = False) -> None:
        super().__init__(cause)
        self.may_retry = may_retry


def insert(port: ArmPort, arm: Arm, step: Follow, how: Insertion) -> None:
    """From the start of the step. Raises `Stop`; for `NOT_SEATED`, with the object drawn out and held."""
    inserting = _Inserting(port, arm, step, how)
    for tries_left in reversed(range(_TRIES)):
        try:
            inserting.seat()
            break
        except _NotSeatedError as error:
            inserting.withdraw()
            if not (tries_left and error.may_retry):
                raise Stop(Outcome.NOT_SEATED, f"the object is not seated: {error}") from None
    port.halt()


class _Inserting:
    def __init__(self, port: ArmPort, arm: Arm, step: Follow, how: Insertion) -> None:
        self._how, self._least = how, port.read().least_force
        self._lead, self._tip = (
            Stream(port, arm, step, p_GP, how.R_WF, _STIFFNESS) for p_GP in (how.p_GL, how.p_GT)
        )
        self._entry = self._lead.feel()
        self._seat = spatial.transform_points(how.X_WG_seated, how.p_GT) @ how.R_WF[:, 2]
        self._limits = np.minimum(how.bearable, step.contact.max_force or math.inf) / _SAFETY_FACTOR

    def seat(self) -> None:
        self._meet_rim()
        self._find_far_wall()
        self._straighten()
        self._push_home()

    def withdraw(self) -> None:
        """Straight out, yielding sideways, and then back to the pose of the entry."""
        lead, entry = self._lead, self._entry

        def returning(felt: Felt) -> dict[str, Any]:
            turn = pose_error(felt.X_WG, entry.X_WG)[3:] @ self._how.R_WF
            return {"axes": (), "twist": 5 * np.r_[entry.position - felt.position, turn]}

        outward = {"axes": ("x", "y", "rx", "ry"), "twist": [0, 0, -_WITHDRAWING, 0, 0, 0]}
        timeout = 1 + 2 * abs(lead.feel().position[2] - entry.position[2]) / _WITHDRAWING
        if (
            lead.run(lambda _: outward, lambda felt: felt.position[2] <= entry.position[2], timeout).time
            < timeout
        ):
            lead.run(returning, lambda felt: np.abs(pose_error(felt.X_WG, entry.X_WG)).max() < 2e-3, 1.5)

    def _meet_rim(self) -> None:
        depth = self._how.depth
        lowest = self._seat - (_LEAST_DEPTH if depth is None else depth - _PAST_RIM)
        felt = self._lead.run(
            lambda _: {"axes": ("z",), "twist": [0, 0, _FEELING, 0, 0, 0]},
            lambda felt: felt.force[2] > self._least or felt.position[2] > lowest,
            1 + 2 * (lowest - self._entry.position[2]) / _FEELING,
        )
        if felt.force[2] <= self._least and (depth is None or depth > _PAST_RIM):
            raise _NotSeatedError("no rim was felt where the opening should be")

    def _find_far_wall(self) -> None:
        """Friction on the rim grows with the press, so that is scaled with the push toward the wall."""
        x, y, z = np.minimum(_SLIDING * min(self._limits[0] / _SLIDING[0], 1.0), self._limits)

        def sliding(felt: Felt) -> dict[str, Any]:
            return {"wrench": [x, y * math.sin(math.tau * _DITHER * felt.time), z, 0, 0, 0]}

        def is_past(felt: Felt) -> bool:
            return bool(felt.position[0] - self._entry.position[0] > _FARTHEST_WALL)

        def is_stopped(felt: Felt) -> bool:
            return bool(felt.force[0] > 0.7 * x and self._lead.travel(1 / _DITHER)[0] < _STILL)

        if is_past(self._lead.run(sliding, lambda felt: is_past(felt) or is_stopped(felt), 5.0)):
            raise _NotSeatedError("no opening was found")

    def _straighten(self) -> None:
        x, _, z = np.minimum(_STRAIGHTENING, self._limits)

        def tilt(felt: Felt) -> float:
            return float(pose_error(felt.X_WG, self._how.X_WG_seated)[3:] @ self._how.R_WF[:, 1])

        def turning(felt: Felt) -> dict[str, Any]:
            twist = [0, 0, 0, 0, _TURNING, 0]
            return {"axes": ("x", "y", "z", "rz"), "wrench": [x, 0, z, 0, 0, 0], "twist": twist}

        self._lead.run(turning, lambda felt: tilt(felt) < 0.01, 2.0)

    def _push_home(self) -> None:
        tip, force = self._tip, min(_PUSHING[2], self._limits[2])

        def short(felt: Felt) -> float:
            return float(self._seat - felt.position[2])

        def pushing(felt: Felt) -> dict[str, Any]:
            is_wedged = tip.travel(_STILL_TIME)[2] < 5 * _STILL and short(felt) > _SEATED
            angle, moment = math.tau * _CIRCLING * felt.time, _WIGGLE * is_wedged
            return {
                "axes": AXES,
                "wrench": [0, 0, force, moment * math.cos(angle), moment * math.sin(angle), 0],
            }

        def has_ended(felt: Felt) -> bool:
            patience = _STILL_TIME if short(felt) < _SEATED else 2 / _CIRCLING
            is_stopped = felt.force[2] > force / 2 and tip.travel(patience)[2] < _STILL
            return is_stopped or short(felt) < -2 * _SEATED

        gap = short(tip.run(pushing, has_ended, 4 + short(tip.feel()) / 0.002))
        if gap > _SEATED:
            raise _NotSeatedError(f"it stopped {gap * 1000:.1f} mm short", may_retry=True)
        if gap < -2 * _SEATED:
            raise _NotSeatedError("no bottom was felt where the opening should end")

"""A rehearsal of the motion through the servo, on an ideal arm, before the real one moves."""

import itertools
from typing import NamedTuple

import numpy as np

from grasp_planner.motion import Reason, Servo, ServoOptions, Status
from grasp_planner.motion.move import Move
from grasp_planner.motion.tracker import Tracker
from grasp_planner.pick_place.keyframes import IN_CLOSE_QUARTERS
from grasp_planner.pick_place.options import PickOptions
from grasp_planner.robot import CollisionModel
from grasp_planner.spatial import Array

OBJECT = "the object"

_SERVO = ServoOptions(rate=40.0)
_HEADROOM = 0.8  # of each joint's speed, and its square of the acceleration; feedback gets the rest
_RETIMINGS = 5
_BLIND_SLOWDOWN = 1.5  # when a limit was met, and so hid how much was wanted
_OFF_PATH = 0.004  # m
_GRAZE = 0.0005  # m: the clearance at the pick and the place
_SINKING = 0.002  # m that an object may seem to enter what it rests on, beyond where it lay


class Fault(NamedTuple):
    phase: str
    cause: str
    is_objects_own: bool = False
    """The object hits an obstacle, so another grasp would fare no better."""

    def __str__(self) -> str:
        return f"{self.phase}: {self.cause}"


class Rehearsal(NamedTuple):
    """The moves, timed to the joints' limits, and where they leave the arm. Or else why they fail."""

    moves: dict[str, Move]
    q: Array
    fault: Fault | None = None


class Rollout:
    """Rehearses moves among whatever is in `world`, which the caller changes as the pick goes on."""

    def __init__(self, world: CollisionModel, options: PickOptions) -> None:
        self.world, self._arm, self._options = world, world.arm, options
        self._seated = 0.0

    def then(self, so_far: Rehearsal, keyframes: dict[str, Array], *phases: str) -> Rehearsal:
        """Go on through those of the keyframes that `phases` names, unless it has already failed."""
        if so_far.fault:
            return so_far
        moves, q = dict(so_far.moves), so_far.q
        for (_, X_WA), (phase, X_WB) in itertools.pairwise(keyframes.items()):
            if phase not in phases:
                continue
            move = Move.quickest(X_WA, X_WB, self._options)
            for _ in range(_RETIMINGS):
                path, slowdown, trouble = self._follow(move, q)
                if slowdown == 1:
                    break
                move = move.slowed(slowdown)
            if fault := Fault(phase, trouble) if trouble else self._collision(phase, path):
                return Rehearsal({}, q, fault)
            moves[phase], q = move, path[-1]
        return Rehearsal(moves, q)

    def _follow(self, move: Move, q: Array) -> tuple[Array, float, str]:
        """The joints' path, how much slower the move should be, and what went wrong."""
        arm, period = self._arm, 1 / _SERVO.rate
        servo, tracker = Servo(arm, _SERVO), Tracker(move, period)
        path, fault = [q, q], ""
        while not tracker.at_end and not fault:
            now = len(path) * period
            servo.update_joints(arm.joint_names, path[-1], now)
            servo.command_twist(tracker.step(arm.tool_pose(path[-1]), now), now)
            command = servo.step(now)
            assert command is not None
            path.append(command.position.copy())
            if tracker.error > _OFF_PATH:
                fault = str(servo.status)
        speed = np.abs(np.diff(path, axis=0)) / period / arm.limits.velocity
        acceleration = np.abs(np.diff(path, 2, axis=0)) / period**2 / arm.limits.acceleration
        usage = max(speed.max(), np.sqrt(acceleration.max()))
        if fault:
            slowdown = _BLIND_SLOWDOWN if _is_only_hurried(servo.status) else 1.0
        elif usage > _HEADROOM:
            slowdown = _BLIND_SLOWDOWN if usage > 0.99 else 1.05 * usage / _HEADROOM
            fault = "a joint would have to move too fast"
        else:
            slowdown = 1.0
        return np.array(path[1:]), slowdown, fault

    def _collision(self, phase: str, path: Array) -> Fault | None:
        """A pair that starts too near, as after a cancel, may stay so but come no nearer."""
        clearance = _GRAZE if phase in IN_CLOSE_QUARTERS else self._options.clearance
        excused = self._too_near(path[0], clearance)
        if phase == "post_pick":
            self._seated = min([spare for pair, spare in excused.items() if OBJECT in pair], default=0.0)
        for q in path[1:]:
            for pair, spare in self._too_near(q, clearance).items():
                is_seating = OBJECT in pair and phase in IN_CLOSE_QUARTERS
                if spare < (self._seated - _SINKING if is_seating else excused.get(pair, 0.0) - _GRAZE / 2):
                    return Fault(phase, f"{pair[0]} would hit {pair[1]}", pair[0] == OBJECT)
        return None

    def _too_near(self, q: Array, clearance: float) -> dict[tuple[str, str], float]:
        near = self.world.near(q, clearance, _SERVO.self_clearance)
        found = sorted(zip(near.spare.tolist(), near.pairs.tolist(), strict=True), reverse=True)
        return {self.world.pair_names(pair): spare for spare, pair in found if spare < 0}


def _is_only_hurried(status: Status) -> bool:
    rates = {Reason.JOINT_VELOCITY, Reason.JOINT_ACCELERATION, Reason.JOINT_TORQUE, Reason.CARTESIAN_SPEED}
    is_creeping = status.reasons.keys() == {Reason.SINGULARITY} and status.speed_fraction > 0.3
    return status.reasons.keys() <= rates or is_creeping

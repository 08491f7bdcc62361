"""Runs one motion of a plan, and checks before and during it that the plan still holds."""

from collections.abc import Callable, Sequence

import numpy as np

from grasp_planner.errors import GraspPlannerError
from grasp_planner.geometry import PointCloud
from grasp_planner.motion.following.execution import Ending
from grasp_planner.motion.following.validation import START_TOLERANCE
from grasp_planner.motion.move import pose_distance
from grasp_planner.motion.touch.weighing import sag
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place.execution.ports import MotionEnd, Ports
from grasp_planner.pick_place.outcome import Outcome, Stop
from grasp_planner.pick_place.placement.opening import opening_collision
from grasp_planner.pick_place.plan import Follow, Part
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes.route import GRAZE, obstruction
from grasp_planner.robot import Arm
from grasp_planner.spatial import Array
from grasp_planner.world import BodyState, World
from grasp_planner.world.finger_grip import Posture
from grasp_planner.world.overlay import Overlay

_ASTRAY = 0.008  # m of the tool from where a motion assumes that it is
_HEADWAY = 0.005  # rad
_RETRY_WAIT = 0.1  # s
_STOPS = {
    Ending.CONTACT: (Outcome.CONTACT, "the arm met something, and backed off"),
    Ending.SENSOR_FAULT: (Outcome.SENSOR_UNAVAILABLE, "the force sensor failed"),
}

Pause = Callable[[], None]
Watch = Callable[[Follow, float], Pause | None]
"""Called each period with a motion and its time. What it returns is done with the arm at rest."""


class Diverged(GraspPlannerError):
    """The arm or the world is not as the plan assumes. `outcome` is the goal's, if no other plan is found."""

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


def stop_for(end: MotionEnd, phase: str) -> Stop:
    """How a goal ends when a motion has."""
    outcome, words = _STOPS.get(end.ending, (Outcome.ARM_BLOCKED, "the arm was blocked"))
    return Stop(outcome, f"{words} during {phase}: {end.message}")


class Mover:
    """It waits only inside the ports' methods."""

    def __init__(self, planner: PickPlanner, ports: Ports) -> None:
        self._planner, (self._arm, self._hand, self._surroundings, _) = planner, ports
        self.progress = 0.0
        """s on the clock of the whole motion that is running."""
        self._collision = planner.collision

    def run(self, step: Follow, is_exact: bool, watch: Watch) -> MotionEnd:
        """A motion that the servo breaks off, as for a pause, goes on from there until `blocked_timeout`.

        Raises `Diverged` or `Stop`.
        """
        arm, mark, self.progress = self._arm, self._arm.read(), 0.0
        if pause := watch(step, 0.0):
            pause()
        self.check_arm(step.trajectory.start, _ASTRAY, step.phase)
        whole, progress = step, _Odometer(self._planner.arm, step.trajectory)
        while True:
            checked = self._check_path(step, 0.0)
            odometer = progress if step is whole else _Odometer(self._planner.arm, step.trajectory)
            arm.start(step, is_exact)
            pause = None
            while not pause and not (end := arm.advance()):
                if np.abs((reading := arm.read()).q - mark.q).max() > _HEADWAY:
                    mark = reading
                time = odometer.time_at(reading.q)
                self.progress = time if step is whole else progress.time_at(reading.q)
                if self._surroundings.world is not checked:
                    checked = self._check_path(step, time)
                pause = watch(step, time)
            if end and end.ending in (Ending.ARRIVED, Ending.TOUCHED):
                return end
            arm.halt()
            if pause:
                pause()
                mark = arm.read()
            until = arm.read().time + _RETRY_WAIT
            while (reading := arm.read()).time < until:
                self._hand.wait()
            time = odometer.time_at(reading.q)
            phase = step.part_at(time).phase
            is_stuck = reading.time - mark.time > self._planner.options.blocked_timeout
            if end and end.ending is not Ending.INTERRUPTED:
                raise stop_for(end, phase)
            self.check_arm(step.trajectory.positions(time), _ASTRAY, phase)
            self._check_path(step, time)
            if end and is_stuck:
                raise Stop(Outcome.ARM_BLOCKED, f"the arm stuck during {phase}: {end.message}")
            # From the whole motion, since each resumption is slower than what it is made from.
            time = progress.time_at(reading.q)
            step = whole.resumed(time) if time else whole

    def check_arm(self, planned: Array, tolerance: float, phase: str) -> None:
        """Raises `Diverged` unless the tool is within `tolerance`, in m, of where those joints put it."""
        arm, q, held = self._planner.arm, self._arm.read().q, self._surroundings.world.held
        if held and held.hold:  # a soft controller gives way under the load, unless its driver was told of it
            sagged = planned + sag(arm, planned, held.hold.mass, self._planner.robot.driver.joint_stiffness)
            tolerance += pose_distance(arm.tool_pose(planned), arm.tool_pose(sagged))
        distance = pose_distance(arm.tool_pose(q), arm.tool_pose(planned))
        errors = arm.difference(q, planned)
        joint = int(np.abs(errors / arm.units).argmax())
        if distance > tolerance or abs(errors[joint]) > START_TOLERANCE * arm.units[joint]:
            how_far = (
                f"{distance * 1000:.0f} mm" if distance > tolerance else arm.amount(joint, errors[joint])
            )
            raise Diverged(Outcome.ARM_BLOCKED, f"the arm is {how_far} from where {phase} assumes")

    def widest_opening(self, overlay: Overlay, closed: Posture, openings: Sequence[Posture]) -> Posture:
        """The first for which the hand has room where it is, or else the last.

        It may nudge a loose thing whose shape is a guess, rather than carry its own object off again.
        So too seen points that leave room for none, since the hand has come among them unhindered.
        """
        world = overlay.over(self._surroundings.world)
        clouds = [body for body in world.obstacles if isinstance(body.shape, PointCloud)]
        hand, X_WG = self._planner.gripper, self._planner.arm.tool_pose(self._arm.read().q)
        for guessed in ([body for body in clouds if body.state is BodyState.FREE], clouds):
            collision = self._collision.in_world(world.without(*guessed))
            for opening in openings:
                if not opening_collision(collision, hand, hand.posture(closed), opening, X_WG, GRAZE):
                    return opening
        return openings[-1]

    def _check_path(self, step: Follow, since: float) -> World:
        """Returns the world in which the rest of the path is free."""
        world = self._surroundings.world
        for part in (part for part in step.parts if part.end >= since):
            self._check_part(step, part, world, since)
        return world

    def _check_part(self, step: Follow, part: Part, world: World, since: float) -> None:
        joints = {**self._arm.read().others, **part.margins.fingers}
        self._collision = self._collision.in_world(part.margins.overlay.over(world), joints)
        if hit := obstruction(step, part, self._collision, since):
            raise Diverged(Outcome.NO_MOTION, f"the world has changed, and during {part.phase} {hit}")


class _Odometer:
    """How far along a trajectory the arm is. It looks only ahead, since a path may pass a posture twice."""

    def __init__(self, arm: Arm, trajectory: Trajectory) -> None:
        self._arm, self._times, self._row = arm, trajectory.sample_times(), 0
        self._path = trajectory.positions(self._times)

    def time_at(self, q: Array) -> float:
        ahead = self._path[self._row :]
        distances = np.abs(ahead - ahead[0] - self._arm.difference(q, ahead[0])).max(axis=1)
        passed = np.flatnonzero(distances > np.minimum.accumulate(distances) + START_TOLERANCE)
        self._row += int(distances[: passed[0] if len(passed) else None].argmin())
        return float(self._times[self._row])

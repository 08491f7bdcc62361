"""From a world, a start and a goal to a trajectory that is free throughout."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grasp_planner import spatial, values
from grasp_planner.motion.move import MoveLimits
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.planning import curves, endpoints, smoothing
from grasp_planner.planning.choice import Path, shortest_path
from grasp_planner.planning.kernels import load_kernels
from grasp_planner.planning.options import MotionOptions
from grasp_planner.planning.payload import Payload
from grasp_planner.planning.toppra import Pace, quickest
from grasp_planner.robot import Arm, CollisionModel, RobotPreset
from grasp_planner.robot.collision.sweep import Checker
from grasp_planner.spatial import Array
from grasp_planner.world import World

UPRIGHT = 0.35  # rad by which a held object may tip, beyond what the ends need, and count as upright
_TILT_SLACK, _UPRIGHT_SAMPLES = 0.05, 4000
_SLOWDOWNS = 0.6 ** np.arange(8)  # for a jerk limit so low that it cuts the path's bends too much
_STANDING = 0.01  # s of a trajectory that goes nowhere


@dataclass(frozen=True, eq=False)
class MotionResult:
    """`outcome` is "solved", "start_collides", "goal_collides", "out_of_reach", "out_of_time", "slips",
    "overloaded" or "canceled"."""

    outcome: str
    reason: str = ""
    """Why it is not solved, in words."""
    trajectory: Trajectory | None = None
    path: Array | None = None
    """The corners that the trajectory rounds, from the start to the goal that it chose."""
    curves: Array | None = None
    """The rounded path, as the control points of cubic Bézier curves: (curves, 4, joints)."""
    tilt: float = 0.0
    """rad by which a held object tips on the way, beyond what the goal needs."""

    @property
    def solved(self) -> bool:
        return self.outcome == "solved"


class MotionPlanner:
    """For a preset's arm with its gripper, or for the arm of any collision model. Threads may share one.

    A preset's `urdf` is by default its simulated model's. `tool_limits` bound the tool as well as the joints.
    """

    def __init__(
        self,
        robot: RobotPreset | CollisionModel,
        options: MotionOptions | None = None,
        *,
        urdf: str | None = None,
        tool_limits: MoveLimits | None = None,
    ) -> None:
        self.options, self._tool_limits, self._gripper = options or MotionOptions(), tool_limits, None
        if isinstance(robot, RobotPreset):
            frames, self._gripper = (robot.base_frame, robot.flange_frame), robot.mounted_gripper
            robot = CollisionModel(
                Arm(urdf or robot.description(), *frames, robot.joints, robot.X_FG, robot.driver),
                allowed_pairs=robot.allowed_pairs,
            )
        self.collision, self.arm = robot, robot.arm

    def plan(
        self,
        world: World,
        start: ArrayLike,
        goal: endpoints.Goal,
        *,
        seed: int = 0,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> MotionResult:
        """From rest at `start`, among the world's bodies and with the one that it says is held.

        The goal is joint positions, some of them by name, or a 4×4 pose of the tool in the base frame. Of a
        list of either, any will do. The same seed gives the same trajectory.
        Raises `InputError` for a NaN, a wrong length, an unknown joint, or a goal beyond a limit.
        """
        arm, options = self.arm, self.options
        start = spatial.as_array(start, (len(arm.joint_names),), "the start")
        goals = endpoints.read_goal(arm, start, goal)
        rng = np.random.default_rng(abs(values.as_integer(seed)))
        load_kernels()  # so that compiling them does not count against the time limit
        collision, deadline = self._in_world(world), time.monotonic() + options.time_limit

        def must_stop() -> bool:
            return should_stop() or time.monotonic() > deadline

        first = self._way_out(collision, start)
        if isinstance(first, MotionResult):
            return first
        free = self._free_goals(collision, first, goals, rng, must_stop)
        if isinstance(free, MotionResult) and not must_stop():
            return free
        if not isinstance(free, MotionResult):
            for goals, max_tilt, samples in self._searches(collision, first, free):
                checker = self._checker(collision, first, goals, max_tilt)
                if path := shortest_path(arm, checker, first, goals, samples, rng, must_stop):
                    return self._finished(collision, checker, start, path)
        if should_stop():
            return MotionResult("canceled", "canceled")
        spent = f"{options.time_limit:g} s" if must_stop() else f"{options.max_samples:,} samples"
        return MotionResult("out_of_time", f"out of time: no path was found in {spent}")

    def _in_world(self, world: World) -> CollisionModel:
        fingers, held = {}, world.held
        if self._gripper:
            fingers = self._gripper.posture(
                held.hold.closed_posture if held and held.hold else self._gripper.max_opening
            )
        return self.collision.in_world(world, fingers)

    def _way_out(self, collision: CollisionModel, start: Array) -> Array | MotionResult:
        """The start itself; or else a posture nearby, on the way to which no pair comes nearer."""
        contact = collision.nearest(start, endpoints.TOUCHING)
        if contact is None or contact.distance > -endpoints.LIGHT_CONTACT:
            q = endpoints.recovered(
                collision, start, min(self.options.clearance, self.options.self_clearance)
            )
            gaps = collision.limits_from(start, 0.0, 0.0)
            if q is start or (q is not None and not collision.first_collision(np.array([start, q]), gaps)):
                return q
        if contact:
            return MotionResult(
                "start_collides", f"at the start, {contact.first} collides with {contact.second}"
            )
        limits = self.arm.limits
        joint = self.arm.joint_names[np.maximum(limits.lower - start, start - limits.upper).argmax()]
        return MotionResult("start_collides", f"{joint} starts beyond its limit, and has no short way back")

    def _free_goals(
        self,
        collision: CollisionModel,
        start: Array,
        goals: Array,
        rng: np.random.Generator,
        must_stop: Callable[[], bool],
    ) -> Array | MotionResult:
        free, contact = list[Array](), None
        for goal in goals:
            if goal.ndim == 2:
                found, colliding = endpoints.postures_at(collision, goal, [start], rng, should_stop=must_stop)
                free, contact = free + found, contact or (colliding and colliding.collision)
            elif hit := collision.nearest(goal, endpoints.TOUCHING):
                contact = contact or hit
            else:
                free.append(goal)
        if not free and contact:
            return MotionResult(
                "goal_collides", f"at the goal, {contact.first} collides with {contact.second}"
            )
        if not free:
            return MotionResult("out_of_reach", "the goal is out of reach")
        tilts = self._tilts(start, free)
        if tilts.min() > self.options.max_tilt:
            return MotionResult("out_of_reach", f"the goal is tipped by {tilts.min():.2f} rad, past max_tilt")
        return endpoints.with_long_ways(self.arm, start, np.array(free)[tilts <= self.options.max_tilt])

    def _searches(
        self, collision: CollisionModel, start: Array, goals: Array
    ) -> Iterator[tuple[Array, float, int]]:
        """Goals, a limit of tilt, and samples. A held object first gets the chance to stay near upright."""
        options, tilts = self.options, self._tilts(start, goals)
        if collision.world.held and options.max_tilt == np.inf and (upright := tilts.min() + UPRIGHT) < np.pi:
            yield goals[tilts < upright], upright - _TILT_SLACK, min(options.max_samples, _UPRIGHT_SAMPLES)
        yield goals, options.max_tilt, options.max_samples

    def _tilts(self, start: Array, postures: Iterable[Array]) -> Array:
        """By how many rad the tool is tipped at each, from how it is at the start."""
        ups = np.array([self.arm.up @ self.arm.tool_pose(q)[:3, :3] for q in (start, *postures)])
        return np.asarray(np.arccos(np.clip(ups[1:] @ ups[0], -1, 1)))

    def _checker(self, collision: CollisionModel, start: Array, goals: Array, max_tilt: float) -> Checker:
        return collision.checker(
            self.options.clearance, self.options.self_clearance, [start, *goals], max_tilt
        )

    def _finished(
        self, collision: CollisionModel, checker: Checker, start: Array, path: Path
    ) -> MotionResult:
        corners, radii = path
        if not np.array_equal(start, corners[0]):  # its way out was checked as a straight line
            checker = self._checker(collision, start, corners[[0, -1]], self.options.max_tilt)
            corners, radii = np.vstack([start, corners]), np.append(0.0, radii)
            radii[1:-1][:1] = min(curves.SHARP, *np.linalg.norm(np.diff(corners[:3], axis=0), axis=1) / 2)
        if len(corners) == 1:
            standing = Trajectory([0, _STANDING], [start, start])
            return MotionResult("solved", "", standing, corners, np.empty((0, 4, len(start))))
        rounded, options, held = curves.rounded(corners, radii), self.options, collision.world.held
        payload = Payload(held, held.hold.grip_force, options.safety_factor) if held and held.hold else None
        for ratio in options.speed_ratio * _SLOWDOWNS:
            if (timed := quickest(self.arm, rounded, Pace(ratio, self._tool_limits, payload))) is None:
                return MotionResult("slips", "the object would slip, however slowly it went")
            if timed.overload:
                return MotionResult("overloaded", timed.overload)
            if smoothing.is_free(checker, timed.trajectory):
                tilts = self._tilts(start, curves.points_on(rounded, 4)) if held else np.zeros(1)
                return MotionResult(
                    "solved", "", timed.trajectory, corners, rounded, float(tilts.max() - tilts[-1])
                )
        return MotionResult("out_of_time", "out of time: no timing within max_jerk keeps to the free path")

"""A `Cell` as ports, and a pick and place on it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from grasp_planner.grasping import Grasp
from grasp_planner.motion.kinematics.line import straight_path
from grasp_planner.motion.tracker import Tracker
from grasp_planner.pick_place.cell import Cell
from grasp_planner.pick_place.context import Services
from grasp_planner.pick_place.execution.executor import AnyGoal, Executor, Hooks
from grasp_planner.pick_place.execution.ports import ArmReading, Interrupted, LocalWorld, Ports
from grasp_planner.pick_place.goal import Pick, PickGoal
from grasp_planner.pick_place.outcome import Outcome, PickResult, Progress, Stop
from grasp_planner.pick_place.plan import Follow, Grip, PickPlan, Plan, Release, Step, Track
from grasp_planner.pick_place.planner import PickPlanner
from grasp_planner.pick_place.routes import grip_force
from grasp_planner.pick_place.routes.keyframes import CARRYING
from grasp_planner.pick_place.routes.route import Stage
from grasp_planner.robot.hands import HandReading

_MAX_DELAY = 0.15  # s from a twist to its effect in the joint states
_EXACT = 0.0003  # m from a keyframe at which the gripper acts
_NEAR = 0.004  # m from any other, and from one that contact keeps the tool from
_ASTRAY = 0.05  # m: the tracker lets the tool fall no farther behind, so something else has moved it
_SETTLING = 0.5  # s to get from near to exact
_HEADWAY_TIME, _HEADWAY = 0.02, 0.0005  # s on a move's clock, or m of catching up with it


class TwistArm:
    """An `ArmPort` that tracks straight moves with twists."""

    follows_joints = False

    def __init__(self, cell: Cell, planner: PickPlanner) -> None:
        self._cell, self._planner = cell, planner
        self.tracker: Tracker | None = None  # of the latest move

    def read(self) -> ArmReading:
        return ArmReading(*self._cell.read()[:2])

    def start(self, step: Follow, is_exact: bool) -> None:
        if not isinstance(step, Track):
            raise Stop(Outcome.NO_MOTION, "an arm that takes only twists cannot follow the joints' own path")
        self._phase, self._is_exact, self._reading = step.phase, is_exact, self._cell.read()
        self.tracker = Tracker(step.move, self._cell.period, max_delay=_MAX_DELAY, lands=is_exact)
        self._clock, self._error, self._marked_at = 0.0, np.inf, self._reading.time

    def advance(self) -> bool:
        tracker, (now, q, *_) = self.tracker, self._reading
        assert tracker is not None
        twist = tracker.step(self._planner.arm.tool_pose(q), now)
        is_under_way = not tracker.at_end and tracker.time > self._clock + _HEADWAY_TIME
        if is_under_way or _NEAR < tracker.error < self._error - _HEADWAY:
            self._clock, self._error, self._marked_at = tracker.time, tracker.error, now
        stalled = now - self._marked_at
        is_landing = self._is_exact and stalled < _SETTLING
        if tracker.at_end and tracker.error < (_EXACT if is_landing else _NEAR):
            return True
        behind = f"{tracker.error * 1000:.0f} mm behind during {self._phase}"
        if tracker.error > _ASTRAY + self._planner.options.linear_speed * _MAX_DELAY:
            raise Interrupted(f"it is {behind}")
        if stalled > self._planner.options.blocked_timeout:
            raise Stop(
                Outcome.ARM_BLOCKED, f"the arm stuck {behind}; the servo is {self._cell.servo_status()}"
            )
        self._reading = self._cell.move(twist)
        return False

    def halt(self) -> None:
        self._cell.halt()


class CellHand:
    """A `HandPort`."""

    def __init__(self, cell: Cell) -> None:
        self._cell = cell

    def command(self, width: float, force: float) -> None:
        self._cell.grip(width, force)

    def read(self) -> HandReading:
        reading = self._cell.read()
        return HandReading(reading.time, reading.width, reading.gripper_busy)

    def wait(self) -> None:
        self._cell.move(np.zeros(6))


class PickExecutor:
    """Runs `PickPlanner.plan`'s picks on a `Cell`, with twists unless it is given other `ports`."""

    def __init__(self, planner: PickPlanner, cell: Cell, ports: Ports | None = None) -> None:
        self._cell, self._twists = cell, TwistArm(cell, planner)
        self._ports = ports or Ports(self._twists, CellHand(cell), LocalWorld())
        self._executor = _PlanningOnCell(planner, self._ports, cell)

    @property
    def is_holding(self) -> bool:
        return self._ports.surroundings.world.held is not None

    @property
    def tracker(self) -> Tracker | None:
        """Of the latest move."""
        return self._twists.tracker

    def run(self, goal: PickGoal) -> PickResult[PickPlan]:
        """However it ends, the arm is at rest, and an object in the gripper stays there."""
        cell, executor = self._cell, self._executor
        executor.latest = None

        def report(progress: Progress[Plan]) -> None:
            cell.report(Progress(progress.phase, progress.attempt, progress.share, executor.latest))

        def observe(last: Pick) -> PickGoal | None:
            assert isinstance(last, PickGoal)
            return cell.observe(last)

        result = executor.run(goal, Hooks(Services(cell.score), observe, report))
        return PickResult(result.outcome, result.message, result.attempts, result.holding, executor.latest)


class _PlanningOnCell(Executor):
    """A subclass of the planner may override `plan`, and return any `PickPlan`."""

    def __init__(self, planner: PickPlanner, ports: Ports, cell: Cell) -> None:
        super().__init__(planner, ports)
        self._cell = cell
        self.latest: PickPlan | None = None

    def make_plan(self, goal: AnyGoal, failed: Sequence[Grasp]) -> Plan:
        if not isinstance(goal, PickGoal) or self._ports.surroundings.world.held:
            return super().make_plan(goal, failed)
        if self._ports.arm.follows_joints and type(self._planner).plan is PickPlanner.plan:
            self.latest = PickPlan.of(plan := super().make_plan(goal, failed))
            return plan
        self.latest = given = self._planner.plan(goal, self._cell, failed)
        source = given.source or Plan(steps=())
        depth = next((s.held.holding.contact_depth for s in source.steps if isinstance(s, Grip)), 0.0)
        held = grip_force.held_body(goal, given.grasp, given.grip_force, depth)
        context = self._planner.context(self._ports.surroundings.world, goal)
        known = {step.move: step for step in source.steps if isinstance(step, Track)}
        steps: list[Step] = []
        q = self._cell.read().q
        for phase, move in given.moves.items():
            if (step := known.get(move)) is None:
                if isinstance(path := straight_path(context.arm, q, move.X_WB), str):
                    raise Stop(Outcome.NO_MOTION, f"{phase}: {path}")
                is_held = phase in CARRYING
                stage = Stage(
                    context, given.grasp.width if is_held else given.grasp.opening, held if is_held else None
                )
                step = Track(phase, path.timed(move.duration), stage.margins(is_close=True), move)
            q = step.trajectory.end
            steps.append(step)
            if phase in ("pick", "place"):
                steps.append(Grip(held) if phase == "pick" else Release(given.X_WO_placed))
        shared = ("grasp", "X_WG", "required_force", "grip_force", "X_WO_placed")
        return dataclasses.replace(
            source, steps=tuple(steps), **{name: getattr(given, name) for name in shared}
        )

"""The simulator and a servo, stepped together as the executor asks: as a `Cell`, and as ports."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.mechanics import Candidate, Load
from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.motion.following.execution import Ending, Execution, Tolerances
from grasp_planner.motion.following.validation import admit
from grasp_planner.pick_place import PickGoal, PickPlanner, Progress, Reading, Score
from grasp_planner.pick_place.cell_executor import CellHand
from grasp_planner.pick_place.context import score_here
from grasp_planner.pick_place.execution.ports import NEAR_ENOUGH, ArmReading, Interrupted, LocalWorld, Ports
from grasp_planner.pick_place.plan import Follow
from grasp_planner.sim import Simulator
from grasp_planner.spatial import Array
from grasp_planner.world import World

_SERVO_RATE = 100.0  # Hz; at the node's 250, the servo would cost more than the physics
_HALTING_TIME = 2.0  # s, at most
_GRIPPER_START = 0.06  # s after a command, by which the fingers are moving
_FINGERS_STILL = 0.002  # m/s


class SimulatedCell:
    """A `Cell`. `look` finds the object again for a retry, and `watch` is called after each period."""

    period = 0.02

    def __init__(
        self,
        simulator: Simulator,
        planner: PickPlanner,
        look: Callable[[], PickGoal | None] = lambda: None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        self.simulator, self._look, self._watch = simulator, look, watch
        self._gripper, self.collision = planner.gripper, planner.collision.copy()
        options = ServoOptions(rate=_SERVO_RATE, full_speed=planner.options.full_speed)
        self.servo = Servo(planner.arm, options, self.collision)
        self._gripped_at = -np.inf
        self.progress = Progress("planning", 0, 0.0, None)
        self.planning_time = 0.0  # s of processor time
        self._planning_since: float | None = None

    def ports(self, world: World | None = None) -> Ports:
        """For an `Executor`. The servo then follows trajectories, and knows the world as the planner does."""
        surroundings = LocalWorld(world)
        return Ports(SimulatedArm(self, surroundings), CellHand(self), surroundings)

    def read(self) -> Reading:
        sim = self.simulator
        busy = sim.time < self._gripped_at + _GRIPPER_START or abs(sim.gripper_speed) > _FINGERS_STILL
        return Reading(sim.time, sim.joint_state().position, sim.gripper_width, busy)

    def move(self, V_WG_W: Array) -> Reading:
        self.servo.command_twist(V_WG_W, self.simulator.time)
        for _ in range(round(self.period * _SERVO_RATE)):
            self.step()
        return self.read()

    def step(self) -> None:
        """One period of the servo."""
        sim = self.simulator
        self.report_joints()
        if command := self.servo.step(sim.time):
            sim.command_velocity(command.velocity)
        sim.step(1 / _SERVO_RATE)
        if round(sim.time * _SERVO_RATE) % round(self.period * _SERVO_RATE) == 0:
            self._watch()

    def report_joints(self) -> None:
        sim, fingers = self.simulator, self._gripper.posture(self.simulator.gripper_width)
        names, positions = (
            [*self.servo.arm.joint_names, *fingers],
            [*sim.joint_state().position, *fingers.values()],
        )
        self.servo.update_joints(names, positions, sim.time)

    def halt(self) -> None:
        reading = start = self.read()
        while reading.time < start.time + _HALTING_TIME:
            previous, reading = reading, self.move(np.zeros(6))
            if np.abs(reading.q - previous.q).max() < 1e-5:
                return

    def servo_status(self) -> str:
        return str(self.servo.status)

    def grip(self, width: float, force: float) -> None:
        self._gripped_at = self.simulator.time
        self.simulator.command_gripper(width, force)

    def score(self, candidates: Sequence[Candidate], load: Load, max_force: float) -> list[Score]:
        return score_here(candidates, load, max_force)

    def observe(self, goal: PickGoal) -> PickGoal | None:
        return self._look()

    def report(self, progress: Progress) -> None:
        self.progress, now = progress, time.thread_time()
        self.planning_time += 0.0 if self._planning_since is None else now - self._planning_since
        self._planning_since = now if progress.phase == "planning" else None


class SimulatedArm:
    """An `ArmPort`. `step` and `follower` are those of the latest motion."""

    follows_joints = True

    def __init__(self, cell: SimulatedCell, surroundings: LocalWorld) -> None:
        self._cell, self._surroundings = cell, surroundings
        self.step: Follow | None = None
        self.follower: Execution | None = None

    def read(self) -> ArmReading:
        return ArmReading(*self._cell.read()[:2])

    def start(self, step: Follow, is_exact: bool) -> None:
        cell, servo, (now, q) = self._cell, self._cell.servo, self.read()
        cell.collision.set_world(step.margins.overlay.over(self._surroundings.world))
        cell.report_joints()
        try:
            admitted = admit(step.trajectory, q, servo.arm, servo.options, cell.collision, may_slow=True)
            self.step, self.follower = (
                step,
                servo.follow(admitted, now, None if is_exact else Tolerances(arrival=NEAR_ENOUGH)),
            )
        except InputError as error:
            raise Interrupted(str(error)) from None

    def advance(self) -> bool:
        assert self.follower is not None
        self._cell.step()
        if self.follower.is_done and self.follower.ending is not Ending.ARRIVED:
            raise Interrupted(self.follower.message)
        return self.follower.is_done

    def halt(self) -> None:
        if self.follower:
            self.follower.stop("canceled")
        if not (self.follower and self.follower.ending is Ending.ARRIVED):  # that one has stopped it already
            self._cell.halt()

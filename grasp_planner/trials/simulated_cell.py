"""The simulator and a servo, stepped together as an executor asks through their ports."""

from collections.abc import Callable

import numpy as np

from grasp_planner.errors import InputError
from grasp_planner.motion import Servo, ServoOptions
from grasp_planner.motion.following.execution import Ending, Execution, Tolerances
from grasp_planner.motion.following.validation import admit
from grasp_planner.motion.touch.admittance import Compliance
from grasp_planner.pick_place import ArmReading, Follow, LocalWorld, MotionEnd, PickPlanner, Ports
from grasp_planner.pick_place.execution.ports import NEAR_ENOUGH, WorldPort
from grasp_planner.robot.hands import HandReading
from grasp_planner.sim import Simulator
from grasp_planner.spatial import Array
from grasp_planner.world import World
from grasp_planner.world.finger_grip import Posture

_SERVO_RATE = 100.0  # Hz; at the node's 250, the servo would cost more than the physics
_HALTING_TIME = 2.0  # s, at most
_GRIPPER_START = 0.06  # s after a command, by which the fingers are moving
_FINGERS_STILL = 0.002  # m/s


class SimulatedCell:
    """`watch` is called after each `period`, in s."""

    period = 0.02

    def __init__(
        self, simulator: Simulator, planner: PickPlanner, watch: Callable[[], None] = lambda: None
    ) -> None:
        self.simulator, self._watch = simulator, watch
        self.advance: Callable[[float], None] = simulator.step
        """Lets so many s pass in the simulator."""
        self.collision = planner.collision.copy()
        ranges = simulator.force_sensor.range if simulator.force_sensor else ()
        options = ServoOptions(rate=_SERVO_RATE, full_speed=planner.options.full_speed, wrench_range=ranges)
        self.servo = Servo(planner.arm, options, self.collision)
        self.report_joints()
        self.servo.step(simulator.time)  # so that it has heard its sensor before the first plan

    def ports(self, world: World | None = None) -> Ports:
        """For an `Executor`. The servo then follows trajectories, and knows the world as the planner does."""
        surroundings = LocalWorld(world)
        return Ports(SimulatedArm(self, surroundings), SimulatedHand(self), surroundings)

    def step(self) -> None:
        """One period of the servo."""
        sim = self.simulator
        self.serve()
        self.advance(1 / _SERVO_RATE)
        if round(sim.time * _SERVO_RATE) % round(self.period * _SERVO_RATE) == 0:
            self._watch()

    def serve(self) -> None:
        """The servo's part of a step."""
        self.report_joints()
        if command := self.servo.step(self.simulator.time):
            self.simulator.command_velocity(command.velocity)

    def rest(self) -> None:
        """One `period`, with no command for the arm."""
        for _ in range(round(self.period * _SERVO_RATE)):
            self.step()

    def report_joints(self) -> None:
        sim, fingers = self.simulator, self.simulator.gripper_positions | self.simulator.neighbours_positions
        names = [*self.servo.arm.joint_names, *fingers]
        positions = [*sim.joint_state().position, *fingers.values()]
        self.servo.update_joints(names, positions, sim.time)
        if (wrench := sim.wrench()) is not None:
            self.servo.touch.update_wrench(wrench, sim.time)


class SimulatedArm:
    """An `ArmPort`. `step` and `follower` are those of the latest motion that the servo took."""

    def __init__(self, cell: SimulatedCell, surroundings: WorldPort) -> None:
        self._cell, self._surroundings = cell, surroundings
        self._refusal: MotionEnd | None = None
        self._complying: Follow | None = None
        self.step: Follow | None = None
        self.follower: Execution | None = None

    def read(self) -> ArmReading:
        sim, touch = self._cell.simulator, self._cell.servo.touch
        least_force = touch.least_force if touch.is_present else np.inf
        return ArmReading(
            sim.time,
            sim.joint_state().position,
            touch.wrench,
            least_force,
            touch.weight,
            sim.neighbours_positions,
        )

    def start(self, step: Follow, is_exact: bool) -> None:
        cell, servo, reading = self._cell, self._cell.servo, self.read()
        cell.collision.set_world(step.margins.overlay.over(self._surroundings.world))
        cell.report_joints()
        try:
            admitted = admit(
                step.trajectory, reading.q, servo.arm, servo.options, cell.collision, True, step.contact
            )
            self.follower = servo.follow(
                admitted, reading.time, None if is_exact else Tolerances(arrival=NEAR_ENOUGH)
            )
            self.step, self._refusal = step, None
        except InputError as error:
            self._refusal = MotionEnd(Ending.INTERRUPTED, str(error))

    def advance(self) -> MotionEnd | None:
        if self._refusal or (follower := self.follower) is None:
            return self._refusal
        if not follower.is_done:
            self._cell.step()
        return MotionEnd(follower.ending, follower.message) if follower.is_done and follower.ending else None

    def comply(self, step: Follow, compliance: Compliance) -> MotionEnd | None:
        cell = self._cell
        if step is not self._complying:
            self._complying = step
            cell.collision.set_world(step.margins.overlay.over(self._surroundings.world))
        cell.servo.command_compliant(compliance, cell.simulator.time)
        for _ in range(round(cell.period * _SERVO_RATE)):
            cell.step()
        return MotionEnd.of(cell.servo.status)

    def start_weighing(self) -> None:
        self._cell.servo.touch.start_weighing()

    def set_payload(self, mass: float, p_GM: Array) -> None:
        self._cell.servo.touch.set_payload(mass, p_GM)

    def halt(self) -> None:
        was_complying, self._complying = self._complying, None
        if self.follower and not was_complying:
            self.follower.stop("canceled")
            if self.follower.ending is Ending.ARRIVED:  # that one has stopped it already
                return
        reading = start = self.read()
        if was_complying:
            self._cell.servo.command_twist(np.zeros(6), start.time)
        while reading.time < start.time + _HALTING_TIME:
            self._cell.rest()
            previous, reading = reading, self.read()
            if np.abs(reading.q - previous.q).max() < 1e-5 and not self._cell.servo.is_in_use:
                return


class SimulatedHand:
    """A `HandPort`."""

    def __init__(self, cell: SimulatedCell) -> None:
        self._cell, self._commanded_at = cell, -np.inf
        self._commanded: Posture | None = None

    def command(self, width: Posture, force: float) -> None:
        self._commanded_at, self._commanded = self._cell.simulator.time, width
        self._cell.simulator.command_gripper(width, force)

    def read(self) -> HandReading:
        sim = self._cell.simulator
        is_busy = sim.time < self._commanded_at + _GRIPPER_START or abs(sim.gripper_speed) > _FINGERS_STILL
        return HandReading(sim.time, sim.gripper_width, is_busy, self._commanded, sim.gripper_joints)

    def wait(self) -> None:
        self._cell.rest()

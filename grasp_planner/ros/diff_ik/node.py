"""The diff_ik node: twists, jogs, poses and trajectories in, commands out. See docs/nodes/diff_ik.md."""

import dataclasses
import math
import time

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import String
from std_srvs.srv import SetBool

from grasp_planner.errors import InputError
from grasp_planner.motion import Reason, Servo, ServoOptions, State, Status
from grasp_planner.msg import ServoStatus
from grasp_planner.robot import LimitOptions
from grasp_planner.ros.clients.world import FollowerOptions
from grasp_planner.ros.convert.standard import LATCHED, time_message
from grasp_planner.ros.diff_ik.claims import Claims
from grasp_planner.ros.diff_ik.inputs import ServoInputs
from grasp_planner.ros.diff_ik.messages import diagnostics_message, status_message
from grasp_planner.ros.diff_ik.moveit_servo import MoveItServo, UnitOptions
from grasp_planner.ros.diff_ik.outputs import ServoOutputs
from grasp_planner.ros.diff_ik.setup import (
    ControllerOptions,
    SpeedOptions,
    WiringOptions,
    build_servo,
    declare_routing,
)
from grasp_planner.ros.diff_ik.surroundings import Surroundings
from grasp_planner.ros.diff_ik.trajectories import TrajectoryServer
from grasp_planner.ros.diff_ik.wrench import PayloadOptions, WrenchInput
from grasp_planner.ros.runtime.frames import Frames
from grasp_planner.ros.runtime.parameters import declare_options, declare_settable
from grasp_planner.ros.runtime.side_thread import SideThread
from grasp_planner.ros.runtime.spinning import log_error, run_node
from grasp_planner.ros.runtime.ticker import Ticker
from grasp_planner.world.edit import Edit

PARAMETERS = (
    WiringOptions,
    ControllerOptions,
    FollowerOptions,
    LimitOptions,
    ServoOptions,
    PayloadOptions,
    UnitOptions,
    SpeedOptions,
)

_STATUS_PERIOD, _STANDBY_PERIOD = 0.02, 0.1  # s
_REVIEW_PERIOD = 0.5  # s of real time, between looks at the graph, diagnostics and log lines
_CLOCK_STOPPED = 0.25  # s of real time without a tick
_STANDBY_AFTER = 1.0  # s of real time with nothing to do, after which it ticks only for the status
_QUIET_REASONS = {Reason.COMMAND_TIMEOUT, Reason.JOINT_ACCELERATION, Reason.SHUTTING_DOWN}


class DiffIKNode(Node):
    def __init__(self) -> None:
        super().__init__("diff_ik")
        choice = declare_options(self, ControllerOptions)
        wiring, options, routes = declare_routing(self, choice.routes())
        self._wiring, self._options = wiring, options
        self._limits = declare_options(self, LimitOptions)
        self._urdf = self._loaded_urdf = wiring.robot_description
        self._holds: set[Reason] = set()
        self._missing: dict[str, str] = {
            Reason.NO_DESCRIPTION: f"nothing on {self.resolve_topic_name('robot_description')}"
        }
        self._status_time = self._reviewed_at = -math.inf
        self._last_tick = self._last_busy = time.monotonic()
        self._logged = ""
        self._ticker = Ticker(self, options.rate, self._tick, _STANDBY_PERIOD)
        self._time = self._ticker.clock
        servo = build_servo(self._urdf, wiring, self._limits, options) if self._urdf else None

        self._outputs = ServoOutputs(self, routes, choice, self._time)
        self._statuses = self.create_publisher(ServoStatus, "~/status", 10)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._frames = Frames(self)
        self._inputs = ServoInputs(
            self,
            self._frames,
            wiring.joint_states_topic,
            routes[0].topic,
            self._time,
            MoveItServo(self, self._on_pause),
            self._wake,
        )
        self._wrench = WrenchInput(self, options, self._frames, self._time, self._servo)
        self.side_thread = side = SideThread(self)
        self._surroundings = Surroundings(self, side, self._frames, self._servo, self._adopt_scale)
        self._claims = Claims(self, side, self._surroundings, self._servo)
        self._trajectories = TrajectoryServer(self, side, self._claims, self._servo, self._time, self._wake)
        self._speed_scale = math.nan
        declare_settable(self, SpeedOptions, self._on_speed)
        if servo:
            self._adopt(servo)
        else:
            self.create_subscription(String, "robot_description", self._on_description, LATCHED)
        self.create_service(SetBool, "~/pause", self._on_pause)
        self.create_timer(_REVIEW_PERIOD, self._review, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def wind_down(self) -> bool:
        self._hold(Reason.SHUTTING_DOWN, True)
        if self._time.is_simulated and time.monotonic() - self._last_tick > _CLOCK_STOPPED:
            self._ticker.leave_simulation()  # a paused simulator must still get its stop
        return (self._inputs.servo is None or self._inputs.servo.is_silent) and self._trajectories.is_idle

    def on_error(self, error: Exception) -> None:
        if self._inputs.servo:
            self._inputs.servo.fail(error)

    def _servo(self) -> Servo | None:
        return self._inputs.servo

    def _tick(self) -> None:
        self._last_tick, now, servo = time.monotonic(), self._time.now(), self._inputs.servo
        try:
            self._inputs.read_joint_states(now)
            self._wrench.read(now)
            self._claims.watch()
        finally:  # whatever has gone wrong, the servo must get to stop the arm
            if servo and (command := servo.step(now)):
                self._outputs.send(servo, command, now)
            self._trajectories.watch(now)
            self._outputs.beat(now)
            half_tick = 0.5 / self._options.rate
            if not 0 <= now - self._status_time < _STATUS_PERIOD - half_tick:
                self._publish_status(self._status(), now)
            if self._claims.token or (servo and (servo.is_in_use or not servo.is_silent)):
                self._last_busy = self._last_tick
            is_idle = self._last_tick - self._last_busy > _STANDBY_AFTER
            self._ticker.set_standby(is_idle)

    def _wake(self) -> None:
        self._last_busy = time.monotonic()
        if self._ticker.is_on_standby:
            self._ticker.set_standby(False)
            self._tick()

    def _status(self) -> Status:
        servo = self._inputs.servo
        status = servo.status if servo else Status(State.WAITING, {})
        status.reasons.update(self._missing)
        if Reason.NO_JOINT_STATES in status.reasons:
            topic = self.resolve_topic_name(self._wiring.joint_states_topic)
            status.reasons[Reason.NO_JOINT_STATES] += f" not on {topic}"
        if self._outputs.absence:
            status.reasons[Reason.NO_SUBSCRIBER] = self._outputs.absence
            if status.state is State.IDLE:
                return dataclasses.replace(status, state=State.WAITING)
        return status

    def _publish_status(self, status: Status, now: float) -> None:
        self._status_time, servo = now, self._inputs.servo
        self._wrench.publish()
        self._statuses.publish(
            status_message(status, time_message(self._time.stamp()), servo, self._speed_scale)
        )

    def _review(self) -> None:
        self._load_description()
        self._claims.watch()
        self._outputs.review(servo := self._inputs.servo)
        self._hold(Reason.NEW_CONTROLLER, self._outputs.is_switching)
        if servo and servo.last_error and servo.is_silent:
            log_error(self, servo.last_error)
            servo.last_error = None
        status, now = self._status(), self._time.now()
        if now == self._reviewed_at:
            status.reasons[Reason.CLOCK_STOPPED] = "use_sim_time is set, and /clock is not advancing"
            self._publish_status(status, now)
        self._reviewed_at = now
        warnings = servo.warnings if servo else ()
        self._diagnostics.publish(
            diagnostics_message(
                status, warnings, self.get_fully_qualified_name(), time_message(self._time.stamp())
            )
        )
        self._log(status)

    def _log(self, status: Status) -> None:
        """One line when a trouble starts, and one when the wait is over."""
        troubled = (
            status.state in (State.WAITING, State.BLOCKED, State.HALTED)
            or Reason.NOT_FOLLOWING in status.reasons
        )
        summary = " ".join(sorted(status.reasons.keys() - _QUIET_REASONS)) if troubled else ""
        if summary and summary != self._logged:
            if status.state is State.WAITING:
                self.get_logger().info(str(status))
            else:
                self.get_logger().warning(str(status))
        elif self._logged and not summary:
            self.get_logger().info("ready")
        self._logged = summary

    def _on_description(self, message: String) -> None:
        self._urdf = message.data
        self._load_description()

    def _load_description(self) -> None:
        """A changed description waits until the arm is at rest, since loading takes many periods."""
        old, is_changed = self._inputs.servo, self._urdf != self._loaded_urdf
        self._hold(Reason.NEW_DESCRIPTION, is_changed)
        if not is_changed or (old and not old.is_silent):
            return
        self._loaded_urdf = self._urdf
        self._hold(Reason.NEW_DESCRIPTION, False)
        if old:
            old.abandon_trajectory("the robot description has changed")
        try:
            self._adopt(build_servo(self._urdf, self._wiring, self._limits, self._options))
        except InputError as error:
            self._missing = {Reason.INVALID_DESCRIPTION: str(error)}
            standing = " The last good one stands." if old else ""
            self.get_logger().error(f"The robot description cannot be used: {error}.{standing}")

    def _adopt(self, servo: Servo) -> None:
        for warning in servo.warnings:
            self.get_logger().warning(warning)
        for reason in (*self._holds, Reason.NO_WORLD):
            servo.hold(reason)
        servo.speed_scale, servo.is_reserved = self._speed_scale, bool(self._claims.token)
        self._outputs.connect(servo)
        self._inputs.servo, self._missing = servo, {}
        self.side_thread.soon(self._surroundings.follower.catch_up)
        self.side_thread.soon(self._surroundings.refresh)
        arm = servo.arm
        self.get_logger().info(
            f"{arm.base_frame} to {arm.tool_frame}, in the order {', '.join(arm.joint_names)}"
        )

    def _hold(self, reason: Reason, active: bool) -> None:
        (self._holds.add if active else self._holds.discard)(reason)
        if self._inputs.servo:
            self._inputs.servo.hold(reason, active)

    def _on_pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if self._inputs.servo:
            self._inputs.servo.hold(Reason.PAUSED, request.data)
        self._wake()
        self._surroundings.follower.edit(Edit(paused=request.data))
        response.success, response.message = True, "paused" if request.data else "resumed"
        return response

    def _on_speed(self, options: SpeedOptions) -> None:
        # The world keeps a change, so that it outlives this node.
        if abs(self._speed_scale - options.speed_scale) > 0:
            self._surroundings.follower.edit(Edit(speed_scale=options.speed_scale))
        self._speed_scale = options.speed_scale
        if self._inputs.servo:
            self._inputs.servo.speed_scale = options.speed_scale

    def _adopt_scale(self, scale: float) -> None:
        if scale != self._speed_scale:
            self.set_parameters([Parameter("speed_scale", value=scale)])


def main() -> int:
    return run_node(DiffIKNode)

"""The node that stops the arm when diff_ik falls silent. See docs/nodes/command_watchdog.md."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import Empty, Float64MultiArray

from grasp_planner.errors import InputError
from grasp_planner.motion.servo.watchdog import Watchdog, WatchdogOptions, stops_topic
from grasp_planner.options import Options, option
from grasp_planner.ros.command_watchdog.handover import HandoverWatch
from grasp_planner.ros.command_watchdog.runaway import RunawayCheck
from grasp_planner.ros.runtime.parameters import declare_options
from grasp_planner.ros.runtime.spinning import run_node
from grasp_planner.ros.runtime.ticker import Ticker


@dataclass(frozen=True, kw_only=True)
class TopicOptions(Options):
    command_topic: str = option(
        "forward_velocity_controller/commands",
        "The velocity controller's topic. Never a position controller's. Empty: none.",
    )
    trajectory_actions: tuple[str, ...] = option(
        (), "Of the trajectory controllers that diff_ik may hand goals to."
    )
    joints: tuple[str, ...] = option(
        (), "In the controller's order. If they are moving uncommanded when it starts, it stops them."
    )
    joint_states_topic: str = option("joint_states", "Where their velocities are published.")


PARAMETERS = (TopicOptions, WatchdogOptions)


class CommandWatchdogNode(Node):
    def __init__(self) -> None:
        super().__init__("command_watchdog")
        options = declare_options(self, TopicOptions)
        topic = options.command_topic or "~/_unused"
        if "position_controller" in topic:
            raise InputError(
                f"command_topic: {topic} takes positions, and zeros there would be a lunge, not a stop"
            )
        self._watchdog = Watchdog(declare_options(self, WatchdogOptions))
        self._stops = self.create_publisher(Float64MultiArray, topic, 10)
        self._notices = self.create_publisher(Empty, stops_topic(topic), 1)
        newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.create_subscription(Float64MultiArray, topic, self._on_command, newest)
        self._ticker = Ticker(self, self._watchdog.options.rate, self._tick)
        self._time = self._ticker.clock
        wake = functools.partial(self._ticker.set_standby, False)
        self._handover = HandoverWatch(self, options.trajectory_actions, self._time.now, wake)
        joints = options.joints if options.command_topic else ()
        self._runaway = RunawayCheck(self, options.joint_states_topic, joints, self._on_runaway)
        watched = [*([self._stops.topic_name] if options.command_topic else []), *options.trajectory_actions]
        self.get_logger().info(f"Watching {', '.join(watched)}")

    def wind_down(self) -> bool:
        """Stay on guard while diff_ik, which got the same signal, ramps down."""
        return self._watchdog.is_at_rest and self._handover.is_at_rest

    def _on_command(self, message: Float64MultiArray) -> None:
        self._runaway.dismiss()
        self._observe(message.data)

    def _on_runaway(self, velocity: list[float]) -> None:
        if self._handover.is_at_rest:
            self._observe(velocity)

    def _observe(self, velocity: Sequence[float]) -> None:
        self._watchdog.observe(velocity, self._time.now())
        if not self._watchdog.is_at_rest:
            self._ticker.set_standby(False)

    def _tick(self) -> None:
        was_stopping = self._watchdog.is_stopping
        velocity = self._watchdog.step(self._time.now())
        if velocity is not None:
            self._stops.publish(Float64MultiArray(data=velocity.tolist()))
            if not self._watchdog.is_stopping:  # no sooner: publishing to a frozen process can block
                self._notices.publish(Empty())
            if not was_stopping:
                self.get_logger().error(
                    f"Commands on {self._stops.topic_name} ceased in motion; stopping the arm"
                )
        self._handover.step()
        self._ticker.set_standby(self.wind_down())


def main() -> int:
    return run_node(CommandWatchdogNode)

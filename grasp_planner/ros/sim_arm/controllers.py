"""ros2_control's forward and trajectory controllers, in front of the simulator. All three are active."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from grasp_planner.errors import InputError
from grasp_planner.robot.controllers import USUAL_TOPICS
from grasp_planner.ros.convert.standard import seconds_from_message
from grasp_planner.sim import Simulator


def add_controllers(node: Node, sim: Simulator, now: Callable[[], float], slider: float) -> None:
    """A bad command is dropped and the one before stays in force, as on a real controller."""

    def follow(message: JointTrajectory) -> None:
        names, points = list(message.joint_names), message.points
        if sorted(names) != sorted(sim.robot.joints):
            raise InputError(f"a trajectory must name exactly the joints {', '.join(sim.robot.joints)}")
        has_velocities = any(point.velocities for point in points)
        rows = [[p.positions for p in points], *([[p.velocities for p in points]] if has_velocities else [])]
        if not points or any(len(row) != len(names) for part in rows for row in part):
            raise InputError("a trajectory needs points, each with a value for every joint")
        order = [names.index(joint) for joint in sim.robot.joints]
        stamp = seconds_from_message(message.header.stamp)
        start = stamp - now() if stamp else 0.0
        times = [start + seconds_from_message(point.time_from_start) for point in points]
        if times[-1] < 0:
            raise InputError("the trajectory ends in the past")
        sim.command_trajectory(times, *([[row[i] for i in order] for row in part] for part in rows))

    def subscribe(output: str, message_type: type, obey: Callable[[Any], None]) -> None:
        def receive(message: Any) -> None:
            try:
                obey(message)
            except InputError as error:
                node.get_logger().warning(f"Dropped a {output} command: {error}", throttle_duration_sec=1.0)

        driver = sim.robot.driver
        topic = driver.command_topic if output == driver.output else USUAL_TOPICS[output]
        node.create_subscription(message_type, topic, receive, 1)

    subscribe(
        "velocity",
        Float64MultiArray,
        lambda message: sim.command_velocity([slider * v for v in message.data]),
    )
    subscribe("position", Float64MultiArray, lambda message: sim.command_position(message.data))
    subscribe("trajectory", JointTrajectory, follow)

"""ros2_control's forward and trajectory controllers, in front of the simulator. All three are active."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from grasp_planner.errors import InputError
from grasp_planner.robot.controllers import USUAL_TOPICS, ControllerRoute
from grasp_planner.ros.convert.standard import seconds_from_message
from grasp_planner.ros.sim_arm.lockstep import Lockstep
from grasp_planner.sim import Simulator
from grasp_planner.sim.arm_drive import ArmDrive


def add_controllers(node: Node, sim: Simulator, now: Callable[[], float], slider: float) -> Lockstep:
    """A bad command is dropped and the one before stays in force, as on a real controller."""
    driver, (own, *others) = sim.robot.driver, sim.devices.controllers
    lockstep = Lockstep()
    for output, topic in (USUAL_TOPICS | {driver.output: driver.command_topic}).items():
        _add_controller(node, own, ControllerRoute(output, topic), now, slider, lockstep)
    for drive, axis in zip(others, driver.axes, strict=True):
        _add_controller(node, drive, ControllerRoute(driver.output, axis.topic), now, 1.0, lockstep)
    return lockstep


def _add_controller(
    node: Node,
    drive: ArmDrive,
    route: ControllerRoute,
    now: Callable[[], float],
    slider: float,
    lockstep: Lockstep,
) -> None:
    def receive(message: Any) -> None:
        lockstep.note_command(now())
        try:
            if route.output == "trajectory":
                _follow(drive, message, now())
            elif route.output == "position":
                drive.command_position(message.data)
            else:
                drive.command_velocity([slider * v for v in message.data])
        except InputError as error:
            node.get_logger().warning(f"Dropped a {route.output} command: {error}", throttle_duration_sec=1.0)

    kind = JointTrajectory if route.output == "trajectory" else Float64MultiArray
    node.create_subscription(kind, route.topic, receive, 1)


def _follow(drive: ArmDrive, message: JointTrajectory, now: float) -> None:
    names, points = list(message.joint_names), message.points
    if sorted(names) != sorted(drive.joints):
        raise InputError(f"a trajectory must name exactly the joints {', '.join(drive.joints)}")
    has_velocities = any(point.velocities for point in points)
    rows = [[p.positions for p in points], *([[p.velocities for p in points]] if has_velocities else [])]
    if not points or any(len(row) != len(names) for part in rows for row in part):
        raise InputError("a trajectory needs points, each with a value for every joint")
    order = [names.index(joint) for joint in drive.joints]
    stamp = seconds_from_message(message.header.stamp)
    times = [
        (stamp - now if stamp else 0.0) + seconds_from_message(point.time_from_start) for point in points
    ]
    if times[-1] < 0:
        raise InputError("the trajectory ends in the past")
    drive.command_trajectory(times, *([[row[i] for i in order] for row in part] for part in rows))

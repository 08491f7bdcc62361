"""One simulated pick and place. It ends by itself, and fails unless the object rests at its goal."""

import os

from ament_index_python.packages import get_package_share_path
from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    LogInfo,
    SetEnvironmentVariable,
    Shutdown,
    UnsetEnvironmentVariable,
)
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription


def generate_launch_description():
    share = get_package_share_path("grasp_planner")
    # The demo commands an arm, so it stays off the network and out of a real robot's domain.
    domain = os.environ.get("ROS_DOMAIN_ID") or str(50 + os.getpid() % 50)
    return LaunchDescription(
        [
            SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
            UnsetEnvironmentVariable("ROS_STATIC_PEERS"),
            SetEnvironmentVariable("ROS_DOMAIN_ID", domain),
            LogInfo(msg=f"On loopback only, in ROS_DOMAIN_ID={domain}"),
            DeclareLaunchArgument(
                "params_file",
                default_value=str(share / "config/demo.yaml"),
                description="A ROS parameter file",
            ),
            IncludeLaunchDescription(str(share / "launch/sim.launch.py")),
            Node(
                package="grasp_planner",
                executable="demo",
                namespace=LaunchConfiguration("namespace"),
                parameters=[{"scene": ParameterValue(LaunchConfiguration("scene"), value_type=str)}],
                output="screen",
                on_exit=_end,
            ),
        ]
    )


def _end(event, context):
    if event.returncode:
        raise RuntimeError("the demo failed")  # only an exception makes `ros2 launch` exit with an error
    return [Shutdown(reason="the demo has succeeded")]

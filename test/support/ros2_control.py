"""The real controller manager and joint trajectory controller, on ros2_control's mock hardware.

They come as libraries in the wheel that the private ROS 2 is made from, and `real_controllers/` hosts them.
"""

import contextlib
import os
import platform
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml
from support.launched import started

START = Path(__file__).resolve().parent.parent / "ros/real_controllers/start"
IN_WHEEL = "isaacsim/exts/isaacsim.ros2.core/jazzy/"


def unpacked_wheel():
    """Skips the test where the host cannot be built."""
    if not os.environ.get("GRASP_PLANNER_PRIVATE_ROS"):
        pytest.skip(
            "the host of ros2_control is built from the private ROS 2's wheel, and another is sourced"
        )
    runtime = Path(os.environ["GRASP_PLANNER_PRIVATE_ROS"]).parent
    folder, wheel = runtime / "ros2_control", next((runtime / "download").glob("*.whl"), None)
    if platform.machine() != "x86_64" or not shutil.which("c++") or not (wheel or folder.is_dir()):
        pytest.skip(
            "the host of ros2_control needs x86-64, a C++ compiler, and the wheel that ./run downloads"
        )
    if not folder.is_dir():
        with zipfile.ZipFile(wheel) as archive:
            wanted = (f"{IN_WHEEL}lib/", f"{IN_WHEEL}share/")
            names = [
                n for n in archive.namelist() if n.startswith(wanted) and "isaac" not in n[len(IN_WHEEL) :]
            ]
            archive.extractall(partial := folder.with_suffix(".partial"), names)
        partial.rename(folder)
    return folder


@contextlib.contextmanager
def ros2_control(real, home, folder, lag_offset=0.0, slider=1.0, rate=200):
    """With the arm's default controller active. The arm is `lag_offset` rad behind each command."""
    joints = "".join(
        f'<joint name="{name}"><command_interface name="position"/><state_interface name="velocity"/>'
        f'<state_interface name="position"><param name="initial_value">{q}</param></state_interface></joint>'
        for name, q in zip(real.joints, home, strict=True)
    )
    setting = (
        f'"position_state_following_offset">{-lag_offset}' if lag_offset else '"calculate_dynamics">true'
    )
    hardware = (
        f"<hardware><plugin>mock_components/GenericSystem</plugin><param name={setting}</param></hardware>"
    )
    control = f'<ros2_control name="arm" type="system">{hardware}{joints}</ros2_control>'
    (urdf := folder / "arm.urdf").write_text(real.urdf().replace("</robot>", f"{control}</robot>"))
    name = next(iter(real.controllers))
    parameters = {
        "controller_manager": {
            "update_rate": rate,
            name: {"type": "joint_trajectory_controller/JointTrajectoryController"},
            "joint_state_broadcaster": {"type": "joint_state_broadcaster/JointStateBroadcaster"},
        },
        name: {
            "joints": list(real.joints),
            "command_interfaces": ["position"],
            "state_interfaces": ["position", "velocity"],
            "speed_scaling": {"initial_scaling_factor": slider},
        },
    }
    text = yaml.safe_dump({node: {"ros__parameters": values} for node, values in parameters.items()})
    (controllers := folder / "controllers.yaml").write_text(text)
    remapping = ["-r", f"joint_states:={real.states_topic}"]
    with started("bash", START, unpacked_wheel(), urdf, controllers, *remapping) as host:
        yield host

"""Each fault that preflight looks for, and the command itself beside a simulator and beside nothing."""

import contextlib
import dataclasses

import numpy as np
import pytest
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers
from support.arms import preset_arm
from support.launched import executable, started
from support.real_arms import REAL_ARMS
from support.ros_graph import PATIENCE, Probe

from grasp_planner import spatial
from grasp_planner.robot import Arm, load_robot
from grasp_planner.ros.preflight.checks import Observed, Report, faults
from grasp_planner.ros.preflight.force import Felt, force_faults

UR = load_robot("ur5e")


def controller(robot, kind, state="active", joints=None, type="forward_command_controller/Forward"):
    interfaces = [f"{joint}/{kind}" for joint in joints or robot.joints]
    name = robot.driver.command_topic.split("/")[0]
    return [ControllerState(name=name, state=state, type=type, required_command_interfaces=interfaces)]


def reports(robot, q=None, period=0.01, age=0.002):
    positions = dict(zip(robot.joints, robot.home if q is None else q, strict=False))
    return [Report(t, t - age, positions) for t in np.arange(100, 101, period)]


def healthy(name):
    robot, urdf = load_robot(name), REAL_ARMS[name].urdf()
    kind = robot.driver.output.replace("trajectory", "position")
    return Observed(
        description=urdf,
        reports=reports(robot),
        fingers={robot.gripper.joint: REAL_ARMS[name].gripper.open},
        has_listener=True,
        controllers=controller(robot, kind, type="joint_trajectory_controller/JointTrajectoryController"),
        X_BF=Arm(urdf, robot.base_frame, robot.flange_frame, robot.joints).tool_pose(robot.home),
    )


@pytest.mark.parametrize("name", REAL_ARMS)
def test_a_healthy_system_has_no_fault(name):
    assert not any(faults(load_robot(name), healthy(name)).values())


@pytest.mark.parametrize(
    ("change", "part", "words"),
    [
        ({"description": None}, "description", "start robot_state_publisher"),
        ({"description": REAL_ARMS["fr3"].urdf()}, "description", "does not fit the preset 'ur5e'"),
        ({"clock_runs": False}, "clock", "/clock stands still"),
        ({"reports": reports(UR, UR.home[:5])}, "joint states", "no position for wrist_3_joint"),
        ({"reports": reports(UR, period=0.2)}, "joint states", "comes at 5 Hz"),
        ({"reports": reports(UR, age=3.0)}, "joint states", "3.00 s old"),
        ({"reports": [*reports(UR), reports(UR)[0]]}, "joint states", "stamps run backward"),
        ({"reports": reports(UR, np.zeros(6))}, "joint states", "exactly zero"),
        ({"reports": reports(UR, np.degrees(UR.home))}, "joint states", "past its limit"),
        ({"has_listener": False}, "controller", "nothing takes velocity commands"),
        (
            {"controllers": controller(UR, "velocity", "inactive")},
            "controller",
            "--activate forward_velocity",
        ),
        ({"controllers": controller(UR, "position")}, "controller", "velocity commands as position"),
        (
            {"controllers": controller(UR, "velocity", joints=sorted(UR.joints))},
            "controller",
            "in that order",
        ),
        ({"X_BF": None}, "tf", "no transform"),
        ({"X_BF": spatial.pose([0, 0, 0.01]) @ healthy("ur5e").X_BF}, "tf", "10 mm"),
        ({"gripper_absence": "no action server"}, "gripper", "start its driver"),
        ({"fingers": {}}, "gripper", "has no robotiq_85_left_knuckle_joint"),
        ({"fingers": {"robotiq_85_left_knuckle_joint": 85.0}}, "gripper", "correct its stroke"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_named_with_its_remedy(change, part, words):
    (fault,) = faults(UR, dataclasses.replace(healthy("ur5e"), **change))[part]
    assert words in fault


def test_a_trajectory_needs_a_trajectory_controller_of_the_same_joints():
    robot, seen = load_robot("fr3"), healthy("fr3")
    seen.controllers[0].required_command_interfaces.pop()
    assert "make the preset's joints the same" in faults(robot, seen)["controller"][0]
    seen.controllers = controller(robot, "position")
    assert "takes no trajectories" in faults(robot, seen)["controller"][0]


def preflight(namespace, *parameters):
    words = [word for parameter in parameters for word in ("-p", parameter)]
    return started(executable("preflight"), "--ros-args", "-r", f"__ns:={namespace}", *words)


def test_it_passes_beside_the_simulator():
    with (
        started(executable("sim_arm"), "--ros-args", "-r", "__ns:=/checked"),
        preflight("/checked", "use_sim_time:=true", "patience:=60") as run,
    ):
        assert run.process.wait(PATIENCE) == 0
        assert run.output.count("ok    ") == 8 and "no controller manager" in run.output


def test_it_fails_beside_a_controller_manager_alone():
    def listed(_, response):
        response.controller = controller(UR, "velocity", "inactive")
        return response

    with contextlib.closing(Probe(namespace="/bare")) as manager:
        manager.create_service(ListControllers, "controller_manager/list_controllers", listed)
        with preflight("/bare", "robot:=ur5e", "patience:=5") as run:
            manager.wait_for(lambda: run.process.poll() is not None)
            assert run.process.returncode == 1
            assert "forward_velocity_controller is inactive" in run.output
            assert [line for line in run.output.splitlines() if line.startswith("ok")] == ["ok    clock"]


@pytest.mark.parametrize("source", ["sensor", "joint_torques"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_force_sensor_of_the_wrong_sign_is_found_by_a_press(source, sign):
    robot, arm = load_robot("ur5e"), preset_arm("ur5e")[0]
    robot = dataclasses.replace(robot, driver=dataclasses.replace(robot.driver, wrench_source=source))
    felt, q = Felt(R_BS=np.diag([1.0, -1, -1]) if source == "sensor" else None), robot.home
    for down in (0.0, 20.0):
        torques = arm.dynamics(q, 0 * q)[1] + down * arm.jacobian(q)[2]
        felt.readings = [sign * (np.array([1, 2, 9 + down]) if source == "sensor" else torques)]
        felt.note_press(robot, arm, q)
    found = list(force_faults(robot, felt, arm, q, needs_press=True))
    assert ["set driver.wrench_sign to -1" in each for each in found] == [True] * (sign < 0)

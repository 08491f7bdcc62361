"""arm.launch.py with each real arm's preset, beside a mock of that arm's driver."""

import contextlib
import os
import signal

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from std_msgs.msg import Float64MultiArray, Header
from support.launched import launched
from support.mock_driver import MockDriver
from support.real_arms import REAL_ARMS
from support.ros_graph import Probe
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_planner import spatial
from grasp_planner.action import MoveTo, PickPlace
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.motion import Trajectory
from grasp_planner.msg import ServoStatus
from grasp_planner.robot import Arm, load_robot
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import stamped_pose_message, time_message
from grasp_planner.ros.convert.trajectories import trajectory_message
from grasp_planner.ros.diff_ik.setup import declare_routing

CARRY = np.array([0, 0.06, 0])


@pytest.mark.parametrize("name", REAL_ARMS)
def test_it_says_what_it_waits_for_and_then_picks_within_the_drivers_rules(name):
    real, robot, namespace = REAL_ARMS[name], load_robot(name), f"/cell/{name}"
    arm = Arm(real.urdf(), real.base, real.flange[0], tool_offset=robot.X_FG)
    block = arm.tool_pose(robot.home)[:3, 3] + [0.02, -0.03, -0.15]
    with (
        contextlib.closing(MockDriver(real, robot.home, namespace)) as driver,
        launched("arm.launch.py", robot=name, namespace=namespace, use_sim_time=True) as launch,
    ):
        for topic, supply in [
            ("robot_description", driver.describe),
            (real.states_topic, driver.report_joints),
            (robot.driver.command_topic, driver.take_commands),
        ]:
            driver.wait_for(
                lambda topic=topic: f"on {namespace}/{topic}" in launch.output, f"word of {topic}"
            )
            supply()

        goal = PickPlace.Goal(
            object=placed_message(Obstacle("block", Box([0.05] * 3), spatial.pose(block)), real.base),
            place_pose=stamped_pose_message(spatial.pose(block + CARRY), real.base),
            mass=1.0,
        )
        client = ActionClient(driver, PickPlace, "pick_place/pick_place")
        driver.wait_for(client.server_is_ready, "pick_place")
        driver.wait_for(lambda: driver.count_services(f"{namespace}/grasp_scorer/score_grasps"), "the scorer")
        handle = driver.result_of(client.send_goal_async(goal))
        result = driver.result_of(handle.get_result_async(), "the pick", timeout=200).result
        assert result.error_code == PickPlace.Result.SUCCEEDED, result.message
        assert not driver.broken
        assert driver.plant.controller.goals and not driver.plant.controller.cancels

        closing = [stalls for _, stalls in driver.fingers.grips].index(True)
        picked, placed = (arm.tool_pose(driver.fingers.grips[index][0])[:3, 3] for index in (closing, -1))
        assert np.linalg.norm(picked - block) < 0.035
        carried = [
            force
            for force, q in driver.forces
            if 0.3 < (arm.tool_pose(q)[:3, 3] - picked)[1] / CARRY[1] < 0.45
        ]
        assert carried[-1] == pytest.approx(result.grip_force)
        assert placed - picked == pytest.approx(CARRY, abs=0.004)

        # As the user of an earlier release does.
        for controller, output in list(real.controllers.items())[1:]:
            driver.switch_to(controller)
            driver.wait_for(lambda output=output: f"Sending {output} commands" in launch.output, "the switch")
            moves = ActionClient(driver, MoveTo, "pick_place/move_to")
            driver.wait_for(moves.server_is_ready, "pick_place")
            handle = driver.result_of(moves.send_goal_async(MoveTo.Goal(named="home")))
            assert driver.result_of(handle.get_result_async()).result.message == "arrived"
            assert driver.q == pytest.approx(robot.home, abs=0.002) and not driver.broken
        assert launch.interrupt() == 0
        assert "process has died" not in launch.output


def test_the_watchdog_cancels_a_controllers_goal_when_diff_ik_is_killed():
    real, robot = REAL_ARMS["ur5e"], load_robot("ur5e")
    with (
        contextlib.closing(MockDriver(real, robot.home, "/killed")) as driver,
        launched(
            "arm.launch.py", robot="ur5e", namespace="killed", nodes="control", use_sim_time=True
        ) as launch,
    ):
        for supply in (driver.describe, driver.report_joints, driver.take_commands):
            supply()
        client = ActionClient(driver, FollowJointTrajectory, "diff_ik/follow_joint_trajectory")
        driver.wait_for(
            lambda: client.server_is_ready() and driver.statuses and driver.statuses[-1].state == "idle"
        )
        swing = Trajectory([0, 6], [robot.home, robot.home + np.eye(6)[0]])
        client.send_goal_async(FollowJointTrajectory.Goal(trajectory=trajectory_message(swing, robot.joints)))
        driver.wait_for(lambda: driver.q[0] > robot.home[0] + 0.1, "the swing")
        (pid,) = launch.pids("diff_ik")
        os.kill(pid, signal.SIGKILL)
        driver.statuses = [ServoStatus(header=Header(stamp=time_message(1e6)))]  # its clock then runs on
        driver.wait_for(lambda: driver.plant.controller.cancels, "the watchdog's cancel")
        assert driver.q[0] < robot.home[0] + 0.5


@pytest.mark.parametrize(
    ("name", "rule"), [("ur5e", "no velocity steps"), ("iiwa", "no position steps"), ("fr3", "end at rest")]
)
def test_the_mock_notices_a_broken_rule(name, rule):
    real, home = REAL_ARMS[name], load_robot(name).home.tolist()
    message = Float64MultiArray(data=[1.0] * len(home))
    controller = list(real.controllers)[-1]
    if real.controllers[controller] == "trajectory":
        moving = {"positions": home, "velocities": message.data}
        points = [JointTrajectoryPoint(**moving, time_from_start=Duration(sec=t)) for t in (1, 2)]
        message = JointTrajectory(joint_names=list(real.joints), points=points)
    with contextlib.closing(MockDriver(real, home, "/careless")) as driver:
        driver.switch_to(controller)
        driver.take_commands()
        driver.connected_publisher(type(message), real.topic(controller)).publish(message)
        assert driver.wait_for(lambda: driver.broken) == {rule}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        (
            {},
            [
                "position forward_position_controller/commands",
                "trajectory joint_trajectory_controller/joint_trajectory",
            ],
        ),
        ({"output": "position"}, ["position forward_position_controller/commands"]),
        ({"output": "trajectory"}, ["trajectory joint_trajectory_controller/joint_trajectory"]),
        ({"output": "velocity"}, ["velocity forward_velocity_controller/commands"]),
        ({"command_topic": "mine/commands"}, ["position mine/commands"]),
    ],
)
def test_a_parameter_that_chose_an_output_keeps_it(parameters, expected):
    given = [Parameter(name, value=value) for name, value in parameters.items()]
    with contextlib.closing(Probe(parameter_overrides=given)) as node:
        _, options, routes = declare_routing(node, list(load_robot("iiwa").driver.routes))
    assert [str(route) for route in routes] == expected and options.output == routes[0].output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"robot": "ur5"}, "did you mean 'ur5e'"),
        ({"params_file": "none.yaml"}, "there is no file none.yaml"),
        ({"respawn": "perhaps"}, "respawn: expected true or false"),
    ],
)
def test_a_bad_argument_ends_the_launch_with_its_reason(arguments, message):
    with launched("arm.launch.py", **arguments) as launch:
        assert launch.process.wait(60) == 1
        assert message in launch.output
        assert "process started" not in launch.output

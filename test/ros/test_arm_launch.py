"""arm.launch.py with each real arm's preset, beside a mock of that arm's driver."""

import contextlib

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient
from std_msgs.msg import Float64MultiArray
from support.launched import launched
from support.mock_driver import MockDriver
from support.real_arms import REAL_ARMS
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from grasp_planner import spatial
from grasp_planner.action import PickPlace
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.robot import Arm, load_robot
from grasp_planner.ros.convert.shapes import placed_message
from grasp_planner.ros.convert.standard import stamped_pose_message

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
            (real.topic, driver.take_commands),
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
        assert driver.grip_force == pytest.approx(result.grip_force)

        closing = [stalls for _, stalls in driver.grips].index(True)
        picked, placed = (arm.tool_pose(driver.grips[index][0])[:3, 3] for index in (closing, -1))
        assert np.linalg.norm(picked - block) < 0.035
        assert placed - picked == pytest.approx(CARRY, abs=0.004)
        assert ("command_watchdog" in launch.output) == (real.controller == "velocity")
        assert launch.interrupt() == 0
        assert "process has died" not in launch.output


@pytest.mark.parametrize(
    ("name", "rule"), [("ur5e", "no velocity steps"), ("iiwa", "no position steps"), ("fr3", "end at rest")]
)
def test_the_mock_notices_a_broken_rule(name, rule):
    real, home = REAL_ARMS[name], load_robot(name).home.tolist()
    message = Float64MultiArray(data=[1.0] * len(home))
    if real.controller == "trajectory":
        moving = {"positions": home, "velocities": message.data}
        points = [JointTrajectoryPoint(**moving, time_from_start=Duration(sec=t)) for t in (1, 2)]
        message = JointTrajectory(joint_names=list(real.joints), points=points)
    with contextlib.closing(MockDriver(real, home, "/careless")) as driver:
        driver.take_commands()
        driver.connected_publisher(type(message), real.topic).publish(message)
        assert driver.wait_for(lambda: driver.broken) == {rule}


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

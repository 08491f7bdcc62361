"""A launch file of the user's own that starts no world node."""

import unittest

import launch_ros.actions
import launch_testing.actions
import pytest
from support.pick_client import PickClient
from support.servo_driver import SETTINGS

import launch
from grasp_planner.action import PickPlace
from grasp_planner.robot import load_robot


@pytest.mark.launch_test
def generate_test_description():
    driver = load_robot("ur5e").driver
    servo = SETTINGS | {"command_topic": driver.command_topic, "max_acceleration": driver.max_acceleration}
    nodes = [
        launch_ros.actions.Node(package="grasp_planner", executable=name, parameters=[parameters])
        for name, parameters in {
            "sim_arm": {"robot": "ur5e"},
            "diff_ik": servo | {"use_sim_time": True},
            "grasp_scorer": {"use_sim_time": True},
            "pick_place": {"use_sim_time": True, "robot": "ur5e"},
        }.items()
    ]
    return launch.LaunchDescription([*nodes, launch_testing.actions.ReadyToTest()])


class TestNoWorld(unittest.TestCase):
    def test_the_brick_is_picked_and_placed(self):
        client = PickClient()
        self.addCleanup(client.close)
        result = client.finish(client.start(client.fresh_goal(1))).result
        assert result.error_code == PickPlace.Result.SUCCEEDED, result.message
        client.wait_for(lambda: client.next_state().objects[0].bin == "target", "the brick in its bin")
        assert not client.state.collisions

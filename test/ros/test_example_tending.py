import sys
import unittest
from pathlib import Path

import launch_testing.actions
import launch_testing.asserts
import pytest
from ament_index_python import get_package_share_path
from launch.actions import ExecuteProcess, IncludeLaunchDescription
from support.pick_client import PickClient

import launch

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/tend_machine.py"


@pytest.mark.launch_test
def generate_test_description():
    sim = IncludeLaunchDescription(
        str(get_package_share_path("grasp_planner") / "launch/sim.launch.py"),
        launch_arguments={"real_time_factor": "2"}.items(),
    )
    executive = ExecuteProcess(cmd=[sys.executable, str(EXAMPLE)], output="screen")
    return launch.LaunchDescription([sim, executive, launch_testing.actions.ReadyToTest()]), {
        "executive": executive
    }


class TestExampleTending(unittest.TestCase):
    def test_it_waits_for_the_door_and_brings_the_part_back(self, executive, proc_info, proc_output):
        proc_info.assertWaitForShutdown(executive, timeout=280)
        launch_testing.asserts.assertExitCodes(proc_info, process=executive)
        launch_testing.asserts.assertInStdout(proc_output, "would hit door", executive)
        client = PickClient()
        self.addCleanup(client.close)
        state = client.next_state()
        assert (state.objects[0].bin, list(state.collisions)) == ("source", [])
        assert state.objects[0].pose.position.y == pytest.approx(-0.225, abs=0.005)

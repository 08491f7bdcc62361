"""The task executives in examples/, each beside sim.launch.py."""

import sys
import unittest
from pathlib import Path

import launch_testing
import launch_testing.actions
import launch_testing.asserts
import pytest
from ament_index_python import get_package_share_path
from launch.actions import ExecuteProcess, IncludeLaunchDescription
from support.pick_client import PickClient

import launch

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.launch_test
@launch_testing.parametrize(
    "example, scene", [("clear_bin.py", "three_objects"), ("tend_machine.py", "two_bins")]
)
def generate_test_description(example, scene):
    sim = IncludeLaunchDescription(
        str(get_package_share_path("grasp_planner") / "launch/sim.launch.py"),
        launch_arguments={"scene": scene, "real_time_factor": "2"}.items(),
    )
    executive = ExecuteProcess(cmd=[sys.executable, str(EXAMPLES / example)], output="screen")
    actions = [sim, executive, launch_testing.actions.ReadyToTest()]
    return launch.LaunchDescription(actions), {"executive": executive}


class TestExamples(unittest.TestCase):
    def test_it_gets_past_a_refusal_and_leaves_each_part_in_its_bin(
        self, example, executive, proc_info, proc_output
    ):
        refusal, bins = {
            "clear_bin.py": ("the object would hit", ["target"] * 3),
            "tend_machine.py": ("would hit door", ["source"]),
        }[example]
        proc_info.assertWaitForShutdown(executive, timeout=140)
        launch_testing.asserts.assertExitCodes(proc_info, process=executive)
        launch_testing.asserts.assertInStdout(proc_output, refusal, executive)
        client = PickClient()
        self.addCleanup(client.close)
        state = client.next_state()
        assert ([item.bin for item in state.objects], list(state.collisions)) == (bins, [])
        if example == "tend_machine.py":
            assert state.objects[0].pose.position.y == pytest.approx(-0.225, abs=0.005)

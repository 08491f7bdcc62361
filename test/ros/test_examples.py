"""The task executives in examples/, each beside sim.launch.py, and judged by the simulator."""

import contextlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.launched import launched
from support.pick_client import PickClient

from grasp_planner.ros.convert.standard import vector_from_message

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def run(example):
    """Its output, and the simulator's objects afterwards."""
    ran = subprocess.run([sys.executable, EXAMPLES / example], capture_output=True, text=True, timeout=200)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    with contextlib.closing(PickClient()) as client:
        client.wait_for(lambda: all(item.at_rest for item in client.next_state().objects), "rest")
        assert not client.state.collisions
        return ran.stdout, client.state.objects


def test_clear_bin_moves_all_that_the_camera_sees():
    with launched("sim.launch.py", scene="three_objects", real_time_factor=2):
        assert [item.bin for item in run("clear_bin.py")[1]] == ["target"] * 3


def test_tend_machine_waits_for_the_door_and_seats_the_peg():
    with launched("sim.launch.py", scene="nest", real_time_factor=2):
        output, (peg,) = run("tend_machine.py")
    assert "door" in output
    assert vector_from_message(peg.pose.position) == pytest.approx(np.array([0.5, 0.15, 0.055]), abs=0.001)


def test_the_tree_falls_back_and_the_plain_action_delivers():
    with launched("sim.launch.py", real_time_factor=2):
        output, (brick,) = run("behavior_tree.py")
        assert ("Deliver: no_motion" in output, brick.bin) == (True, "source"), output
        assert run("plain_actions.py")[1][0].bin == "target"

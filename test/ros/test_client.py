"""The Python client, beside one sim.launch.py in a namespace."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from support.launched import executable, launched, started
from support.pick_client import PickClient

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed, GoalTimedOut, NodeUnavailable
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.msg import ServoStatus
from grasp_planner.pick_place import Outcome
from grasp_planner.ros.convert.standard import pose_from_message

ROOT = Path(__file__).resolve().parents[2]
ASIDE = spatial.pose([0.4, 0.35, 0.35], np.diag([1.0, -1, -1]))


@pytest.fixture(scope="module")
def launch():
    with launched("sim.launch.py", namespace="cell", real_time_factor=2, respawn=True) as launch:
        yield launch


@pytest.fixture(scope="module")
def truth(launch):
    with contextlib.closing(PickClient(namespace="cell")) as probe:
        yield probe


@pytest.fixture(scope="module")
def cell(launch):
    with Client(namespace="cell") as client:
        yield client


def tool(truth):
    return pose_from_message(truth.next_state().grasp_pose)[:3, 3]


def run_samples(page):
    samples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert samples
    for code in samples:
        subprocess.run(
            [sys.executable, "-c", code.replace("Client()", "Client('cell')")], check=True, timeout=200
        )


def test_the_readmes_executive_moves_the_brick(cell, truth):
    run_samples("README.md")
    truth.wait_for(lambda: truth.next_state().objects[0].bin == "target", "the brick to rest")
    assert not truth.state.collisions


def test_a_thing_is_seen_where_it_is_and_is_weighed_and_kept(cell, truth):
    truth.fresh_goal(1)  # the camera sees only a part of the second bin
    (brick,) = cell.look()
    assert brick.X_WO[:3, 3] == pytest.approx(
        pose_from_message(truth.state.objects[0].pose)[:3, 3], abs=0.015
    )
    picked = cell.pick(brick)
    assert (picked.holding, picked.measured_mass) == (True, pytest.approx(0.2, abs=0.02))
    with pytest.raises(GoalFailed) as refusal:
        cell.open_hand()
    assert (refusal.value.outcome, refusal.value.holding) == (Outcome.INVALID_GOAL, True)
    assert not cell.place(surface="source").holding
    truth.wait_for(lambda: truth.next_state().objects[0].bin == "source", "the brick to rest")
    assert not truth.state.collisions


def test_the_manuals_samples_run(cell, truth):
    truth.fresh_goal(0)
    run_samples("docs/client.md")
    truth.wait_for(lambda: truth.next_state().objects[0].bin == "target", "the brick to rest")


def test_the_world_is_edited_and_a_bad_keyword_is_named(cell):
    assert "crate" in cell.add(Obstacle("crate", Box([0.1] * 3), ASIDE))
    with pytest.raises(GoalFailed, match="crate"):
        cell.move_to(ASIDE)
    assert "crate" not in cell.remove("crate")
    with pytest.raises(InputError, match="did you mean 'speed'"):
        cell.move_to("home", sped=0.1)
    with pytest.raises(InputError, match="X_WG"):
        cell.move_to(X_WG=[1, 2, 3])


def test_a_move_until_contact_ends_on_the_floor_of_a_bin(cell, truth):
    below = spatial.pose([0.45, 0.225, 0.0], ASIDE[:3, :3])
    cell.move_to(spatial.pose([0, 0, 0.04]) @ below)
    cell.move_to(below, until_contact=True)
    assert 0.012 < tool(truth)[2] < 0.03
    cell.move_to("home")


def test_a_goal_is_watched_cancelled_and_timed_out(cell, truth):
    task = cell.move_to(ASIDE, speed=0.05, wait=False)
    truth.wait_for(lambda: task.feedback and task.feedback.phase != "planning", "feedback")
    assert not task.done()
    task.cancel()
    with pytest.raises(GoalFailed) as failure:
        task.result()
    assert failure.value.outcome is Outcome.CANCELED
    with pytest.raises(GoalTimedOut):
        cell.move_to(ASIDE, speed=0.01, timeout=0.5)
    assert np.linalg.norm(tool(truth) - ASIDE[:3, 3]) > 0.1


@pytest.mark.parametrize("own_rclpy", ["", "import rclpy; rclpy.init()"])
def test_ctrl_c_cancels_the_goal(cell, truth, own_rclpy):
    code = f"""{own_rclpy}
from grasp_planner.client import Client
Client("cell").move_to({{"panda_joint1": -1.0}}, speed=0.01)"""
    statuses = truth.record(ServoStatus, "diff_ik/status", 1)
    start = tool(truth)
    with started(sys.executable, "-c", code) as program:
        truth.wait_for(lambda: np.linalg.norm(tool(truth) - start) > 0.003, "the arm to move")
        assert program.interrupt() != 0
    statuses.clear()
    truth.wait_for(lambda: statuses and statuses[-1].state == "idle", "the arm to stop", timeout=20)


def test_ros2_action_sends_a_goal(cell):
    words = ["/cell/pick_place/move_to", "grasp_planner/action/MoveTo", "{named: home}"]
    assert "status: SUCCEEDED" in subprocess.check_output(["ros2", "action", "send_goal", *words], text=True)


def test_calibrate_writes_the_cameras_true_pose(cell, truth, tmp_path):
    settings = [
        "-p",
        f"output:={tmp_path}/pose.yaml",
        "-p",
        "views:=4",
        "-p",
        "speed:=1.0",
        "-p",
        "use_sim_time:=true",
    ]
    remaps = [
        word
        for rule in ("__ns:=/cell", "/tf:=tf", "/tf_static:=tf_static", "/clock:=clock")
        for word in ("-r", rule)
    ]
    before = truth.next_state().collisions
    with started(executable("calibrate"), "--ros-args", *settings, *remaps) as run:
        assert run.process.wait(200) == 0
    words = yaml.safe_load((tmp_path / "pose.yaml").read_text())["launch"][0]["node"]["args"].split()
    given = dict(zip(words[::2], words[1::2], strict=True))
    assert (given["--frame-id"], given["--child-frame-id"]) == ("panda_link0", "camera_depth_optical_frame")
    position = [float(given[f"--{axis}"]) for axis in "xyz"]
    assert position == pytest.approx(truth.scene.cameras[0].X_WC[:3, 3], abs=0.01)
    assert truth.next_state().collisions == before


def test_a_node_that_dies_raises_an_error_and_the_client_works_once_it_is_back(cell, truth, launch):
    task = cell.move_to("home", speed=0.01, wait=False)
    truth.wait_for(lambda: task.feedback and task.feedback.phase != "planning", "feedback")
    (pid,) = launch.pids("pick_place")
    os.kill(pid, signal.SIGKILL)
    with pytest.raises(NodeUnavailable):
        task.result()
    with Client(namespace="cell") as again:
        again.move_to("home")


def test_nodes_that_are_not_there_raise_an_error():
    with pytest.raises(NodeUnavailable, match="/elsewhere"):
        Client(namespace="elsewhere", startup=0.2)

"""A hand with fingers, a rail with its own controller, and two arms, through every node."""

import contextlib
import math

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from support.launched import executable, launched, started
from support.mounts import mounted
from support.pick_client import PickClient
from support.ros_graph import Probe
from support.three_fingers import three_fingers

from grasp_planner import spatial
from grasp_planner.client import Client, GoalFailed
from grasp_planner.geometry import Obstacle
from grasp_planner.msg import ServoStatus
from grasp_planner.robot import load_robot
from grasp_planner.ros.clients.hand import connect
from grasp_planner.ros.convert.standard import pose_from_message
from grasp_planner.sim import load_scene


def test_the_allegro_picks_what_it_sees_and_places_it():
    with (
        launched("sim.launch.py", robot="panda+allegro_hand", real_time_factor=2),
        Client() as cell,
        contextlib.closing(PickClient()) as sim,
    ):
        assert cell.pick(cell.look()[0], mass=0.2).holding
        cell.place(surface="target")
        sim.wait_for(lambda: sim.next_state().objects[0].bin == "target", "the brick to rest")
        assert not sim.state.collisions


def test_a_driver_like_leaps_is_read_by_its_service_and_commanded_with_its_offset(tmp_path):
    service = pytest.importorskip("leap_hand.srv").LeapPosition
    driver = {"command_topic": "cmd_leap", "command_type": "joint_state", "position_service": "leap_position"}
    robot = f"panda+{three_fingers(tmp_path, position_offset=math.pi, **driver)}"
    hand = load_robot(robot).gripper
    with (
        contextlib.closing(Probe()) as probe,
        started(executable("hand_states"), "--ros-args", "-p", f"robot:={robot}"),
    ):
        commands, states = probe.record(JointState, "cmd_leap"), probe.record(JointState, "joint_states")
        probe.create_service(
            service, "leap_position", lambda *_: service.Response(position=commands[-1].position)
        )
        client = connect(probe, hand)
        probe.wait_for(lambda: not client.absence(), "the driver")
        commands.append(JointState(position=[math.pi] * 9))
        probe.wait_for(lambda: client.command(hand.closed, 10.0) or len(commands) > 1, "a command")
        assert list(commands[-1].position) == pytest.approx(hand.closed + math.pi)
        probe.wait_for(lambda: states and np.allclose(states[-1].position, hand.closed), "the positions")
        assert tuple(states[-1].name) == hand.joints


def test_a_rail_moves_in_step_with_the_arm(tmp_path):
    preset = mounted(tmp_path, "rail", "trajectory")
    robot, far = load_robot(preset), np.array([0.6, 0.9, 0, 0, 0, 0, 0])
    with (
        launched("sim.launch.py", robot=preset),
        Client() as cell,
        contextlib.closing(PickClient()) as sim,
    ):
        states = sim.record(JointState, "joint_states", 10_000)

        def shares_of_the_way():
            sim.next_state()
            sim.wait_for(lambda: states[-1].header.stamp.sec > sim.state.header.stamp.sec, "the arm to rest")
            rows = np.array([state.position[:2] for state in states])
            return (rows - robot.home[:2]) / far[:2]

        task = cell.move_to(robot.home + far, wait=False)
        sim.wait_for(task.done, "the move")
        task.result()
        assert np.abs(np.diff(shares := shares_of_the_way())).max() < 0.02
        assert shares[-1] == pytest.approx([1, 1], abs=0.005)


def test_a_rail_that_does_not_follow_stops_the_arm(tmp_path):
    """The simulator's rail listens on another topic than the servo's, where a mock takes commands in vain."""
    preset = mounted(tmp_path, "rail")
    (parameters := tmp_path / "dead.yaml").write_text(
        yaml.safe_dump({"diff_ik": {"ros__parameters": {"axis_controllers": ["dead/commands slide"]}}})
    )
    home = load_robot(preset).home
    with (
        launched("sim.launch.py", robot=preset, params_file=parameters, real_time_factor=2),
        contextlib.closing(Probe()) as probe,
        Client() as cell,
    ):
        statuses = probe.record(ServoStatus, "diff_ik/status", 1)
        probe.wait_for(lambda: statuses and "no_subscriber" in statuses[-1].reasons, "the missing rail")
        probe.record(Float64MultiArray, "dead/commands")
        probe.wait_for(lambda: statuses[-1].state == "idle", "the rail")
        with pytest.raises(GoalFailed, match="slide") as failure:
            cell.move_to(home + np.array([0.6, 0.9, 0, 0, 0, 0, 0]))
        assert failure.value.outcome == "arm_blocked"
        states = probe.record(JointState, "joint_states", 1)
        assert abs(probe.wait_for(lambda: states)[-1].position[1] - home[1]) < 0.1  # of its 0.9 rad


def test_two_arms_take_turns_in_one_bin():
    items = dict(zip(("left", "right"), load_scene("shared_bin").objects, strict=False))
    with (
        launched("sim.launch.py", cell="two_pandas", scene="shared_bin"),
        Client("left") as left,
        Client("right") as right,
        contextlib.closing(PickClient()) as sim,
    ):
        arms = {"left": left, "right": right}
        lying = {each.name: each.pose for each in sim.next_state().objects}
        left.add(
            *(
                Obstacle(o.name, o.shape, pose_from_message(lying[o.name]))
                for o in load_scene("shared_bin").objects
            )
        )
        for x, (arm, cell) in zip((0.47, -0.47), arms.items(), strict=True):
            X_WO = pose_from_message(lying[items[arm].name])
            X_WO = spatial.pose([x, 0.48 * np.sign(x), X_WO[2, 3]], X_WO[:3, :3])
            arms[arm] = cell.pick_place(
                items[arm].name, X_WO, mass=items[arm].mass, allow_turn=True, wait=False
            )
        for task in arms.values():
            task.result()
        sim.wait_for(
            lambda: [each.bin for each in sim.next_state().objects[:2]] == ["left_bin", "right_bin"], "rest"
        )
        assert not sim.state.collisions

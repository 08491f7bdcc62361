"""How the arm moves under lag, bias, limits and singularities."""

import numpy as np
import pytest
from support.arms import MIXED_URDF, preset_arm
from support.servo_rig import Rig, distance_from_line
from support.shapes import open_bin

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.robot import Arm, CollisionModel

OUTPUTS = ["velocity", "position", "trajectory"]
STILL = np.zeros(6)


def reversals(velocities):
    """The most times that a joint turns round, which is what chatter is."""
    return max(np.count_nonzero(np.diff(np.sign(v[np.abs(v) > 1e-3]))) for v in velocities.T)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_a_tracking_bias_neither_creeps_at_rest_nor_moves_the_tool_point_in_a_turn(name):
    rig = Rig(*preset_arm(name), output="position", rate=50)
    rig.plant.bias = 0.001
    rig.twist(STILL, 0.1)
    q, start = rig.plant.q, rig.tool
    rig.twist(STILL, 60.0)
    for _ in range(5):
        rig.run(0.5)
        rig.twist(STILL, 0.1)
    np.testing.assert_allclose(rig.plant.q, q, atol=1e-9)
    rig.twist([0, 0, 0, 0, 0, np.pi / 4], 2.0)
    assert np.linalg.norm(rig.points - start[:3, 3], axis=1).max() < 0.001
    rig.twist(STILL, 0.3)
    assert spatial.pose_error(start, rig.tool)[5] == pytest.approx(np.pi / 2, abs=0.02)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_lag_costs_no_distance(name, output):
    rig = Rig(*preset_arm(name), lag=0.04, output=output)
    start = rig.tool
    rig.twist([0.05, 0, 0, 0, 0, 0], 2.0)
    assert not any("not_following" in status.reasons for status in rig.statuses)
    rig.twist(STILL, 0.3)
    np.testing.assert_allclose((rig.tool - start)[:3, 3], [0.1, 0, 0], atol=0.001)


@pytest.mark.parametrize("output", OUTPUTS)
def test_after_something_else_moved_the_arm_it_starts_from_there(output):
    rig = Rig(*preset_arm("ur5e"), output=output)
    rig.twist([0.1, 0, 0, 0, 0, 0], 0.2)
    rig.run(0.5)
    rig.plant.push([1.0, 0, 0, 0, 0, 0])
    moved = rig.plant.q
    rig.twist([0.1, 0, 0, 0, 0, 0], 0.3)  # a jump must last to be believed
    np.testing.assert_allclose(next(filter(None, rig.commands)).position, moved, atol=1e-4)


@pytest.mark.parametrize("lag", [0.0, 0.08])
@pytest.mark.parametrize("output", OUTPUTS)
def test_full_speed_toward_a_limit_brakes_in_time_also_after_a_reversal(output, lag):
    rig = Rig(*preset_arm("panda"), lag=lag, output=output, rate=100)
    rig.jog({"panda_joint1": -2.0}, 0.6)
    assert rig.velocities[-1, 0] == pytest.approx(-2.0, abs=1e-3)
    status = rig.jog({"panda_joint1": 2.0}, 4.0)
    assert 0 <= rig.arm.limits.upper[0] - np.max(rig.path, axis=0)[0] < 0.006
    assert str(status) == "blocked: joint_position (panda_joint1)"
    assert reversals(rig.velocities) == 1


@pytest.mark.parametrize("beyond", [1e-4, 0.05])
def test_outside_a_limit_only_inward_motion_happens(beyond):
    arm, q = preset_arm("panda")
    q[0] = arm.limits.upper[0] + beyond
    rig = Rig(arm, q)
    rig.twist(STILL, 0.1)
    assert rig.jog({"panda_joint1": 0.5}, 0.1).state == "blocked"
    np.testing.assert_allclose(rig.plant.q, q, atol=1e-9)
    assert rig.twist([0, 0, 0.05, 0, 0, 0], 0.1).state == "tracking" and rig.plant.q[0] <= q[0] + 1e-9
    assert rig.jog({"panda_joint1": -0.5}, 0.2).state == "tracking"


@pytest.mark.parametrize("speed", [0.1, 0.4])
@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_pushed_past_its_reach_it_stays_on_the_line_and_comes_back_promptly(name, speed):
    rig = Rig(*preset_arm(name), rate=100)
    start, outward = rig.tool[:3, 3], speed * np.array([0.8, 0.36, 0.48, 0, 0, 0])
    status = rig.twist(outward, 0.6 / speed + 3)
    assert status.state == "blocked" and "singularity" in status.reasons
    assert distance_from_line(rig.points, start, outward) < 0.002
    assert reversals(rig.velocities[-250:]) <= 1
    farthest = rig.tool[:3, 3]
    assert rig.twist(-outward * 0.1 / speed, 0.5).state == "tracking"
    rig.twist(-outward * 0.1 / speed, 0.5)
    assert np.linalg.norm(rig.tool[:3, 3] - farthest) > 0.065
    assert distance_from_line(rig.points, start, outward) < 0.002


def test_an_exactly_straight_elbow_refuses_to_push_on_and_bends_to_come_back():
    arm, _ = preset_arm("ur5e")
    rig = Rig(arm, [0, -0.5, 0, -1.0, -1.5, 0])
    start = rig.tool[:3, 3]
    outward = 0.1 * np.array([np.cos(0.5), 0, np.sin(0.5), 0, 0, 0])
    assert str(rig.twist(outward, 0.3)) == "blocked: singularity"
    assert np.abs(rig.velocities).max() < 1e-3
    assert rig.twist(-outward, 1.0).state == "tracking"
    assert np.linalg.norm(rig.tool[:3, 3] - start) > 0.05
    assert distance_from_line(rig.points, start, outward) < 0.002 and reversals(rig.velocities) <= 1


@pytest.mark.parametrize("wrist", [-0.3, 0.0])
def test_at_an_aligned_wrist_the_tool_point_stays_put_and_the_wrist_turns_back(wrist):
    arm, q = preset_arm("ur5e")
    q[4] = wrist
    rig = Rig(arm, q)
    start, turn = rig.tool[:3, 3], np.concatenate([np.zeros(3), 0.5 * arm.jacobian(q)[3:, 4]])
    for twist in (turn, -turn):
        before = rig.plant.q[4]
        rig.twist(twist, 1.0)
        assert np.linalg.norm(rig.points - start, axis=1).max() < 0.002 and reversals(rig.velocities) <= 2
    assert before - rig.plant.q[4] > 0.2
    statuses = rig.statuses
    rig.twist(-turn, 0.3)
    assert any(status.state == "tracking" for status in statuses + rig.statuses)


def test_four_joints_track_the_three_chosen_axes():
    rig = Rig(Arm(MIXED_URDF), [0.3, -0.6, 0.1, 1.2], axes=("x", "y", "z"))
    start = rig.tool
    assert rig.twist([0.03, 0.04, -0.02, 9, 9, 9], 1.0).state == "tracking"
    rig.twist(STILL, 0.2)
    np.testing.assert_allclose((rig.tool - start)[:3, 3], [0.03, 0.04, -0.02], atol=5e-4)


@pytest.mark.parametrize("frame", ["base_link", "base", "tool0"])
def test_rotation_given_in_any_frame_keeps_the_tool_point_still(frame):
    rig = Rig(*preset_arm("ur5e"))
    start, R_BF = rig.tool, rig.arm.frame_pose(frame, rig.plant.q)[:3, :3]
    rig.twist([0, 0, 0, 0.3, 0, 0.1], 1.0, frame)
    assert np.linalg.norm(rig.points - start[:3, 3], axis=1).max() < 1e-4
    rig.twist(STILL, 0.2)
    np.testing.assert_allclose(spatial.pose_error(start, rig.tool)[3:], R_BF @ [0.3, 0, 0.1], atol=0.005)


def test_a_pose_target_is_reached_on_a_straight_line_without_overshoot():
    rig = Rig(*preset_arm("panda"), rate=100)
    start = rig.tool
    target = start @ spatial.pose([0.1, -0.2, 0.1], spatial.rotation_from_rpy([0.2, 0.1, 0.6]))
    rig.run(4.0, lambda: rig.servo.command_pose(target, rig.now))
    np.testing.assert_allclose(rig.tool, target, atol=1e-5)
    assert distance_from_line(rig.points, start[:3, 3], (target - start)[:3, 3]) < 1e-4
    assert (np.diff(np.linalg.norm(rig.points - target[:3, 3], axis=1)) < 1e-9).all()


def test_a_pose_target_beyond_a_wrist_limit_stops_on_the_path_and_names_the_joint():
    rig = Rig(*preset_arm("ur5e", min_position=[-6] * 5 + [-0.8], max_position=[6] * 5 + [0.2]), rate=100)
    start = rig.tool
    target = start @ spatial.pose([0.05, 0.05, 0], spatial.rotation_from_rpy([0, 0, 1.5]))
    status = rig.run(3.0, lambda: rig.servo.command_pose(target, rig.now))
    assert str(status) == "blocked: joint_position (wrist_3_joint)"
    done, whole = spatial.pose_error(start, rig.tool), spatial.pose_error(start, target)
    np.testing.assert_allclose(done, whole * done[5] / whole[5], atol=5e-4)
    assert 0.2 < done[5] / whole[5] < 0.5


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_arm_that_falls_behind_is_reported_and_does_not_lunge_when_it_recovers(output):
    rig = Rig(*preset_arm("ur5e"), output=output, rate=100)
    jog = {"shoulder_pan_joint": 0.3}
    rig.plant.speed_cap = 0.03
    assert rig.jog(jog, 3.0).reasons["not_following"] == "shoulder_pan_joint"
    assert np.abs(rig.commands[-1].position - rig.plant.q).max() < 0.06
    rig.plant.speed_cap, before = np.inf, rig.plant.q[0]
    assert str(rig.jog(jog, 1.0)) == "tracking"
    assert 0.29 < rig.plant.q[0] - before < (0.301 if output == "velocity" else 0.36)


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("noise", [0.0, 0.001])
def test_an_arm_that_does_not_follow_is_stopped_until_the_sender_lets_go(output, noise):
    rig = Rig(*preset_arm("ur5e"), output=output, rate=100)
    rng = np.random.default_rng(0)
    jog = {"elbow_joint": 0.3}
    rig.report = lambda: rig.servo.update_joints(rig.arm.joint_names, rng.normal(rig.plant.q, noise), rig.now)
    rig.plant.speed_cap = 0.0
    assert str(rig.jog(jog, 3.0)) == "halted: not_following (elbow_joint)"
    assert max(np.abs(command.position - rig.plant.q).max() for command in rig.commands if command) < 0.07
    rig.plant.speed_cap = np.inf
    rig.jog(jog, 2.0)  # it backs off
    assert rig.jog(jog, 0.5).state == "halted" and not any(rig.commands)
    rig.run(0.2)
    assert str(rig.jog(jog, 1.0)) == "tracking"


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_toward_the_table_it_stops_at_the_clearance_and_leaves_at_once(name):
    arm, home = preset_arm(name)
    collision = CollisionModel(arm, [Obstacle("table", Box([3, 3, 0.1]), spatial.pose([0, 0, -0.05]))])
    rig, down = Rig(arm, home, collision, lag=0.04, rate=100), np.array([0.05, 0, -0.4, 0, 0, 0])
    start = rig.tool[:3, 3]
    status = rig.twist(down, 2.5)
    assert status.state == "blocked" and "table" in status.reasons["collision"]
    assert min(collision.nearest(q).distance for q in rig.path) == pytest.approx(0.01, abs=2e-4)
    assert distance_from_line(rig.points, start, down) < 0.001
    assert rig.twist([0, 0, 0.05, 0, 0, 0], 0.1).state == "tracking"


def test_toward_its_own_body_it_stops_at_the_clearance_and_leaves_at_once():
    arm, home = preset_arm("ur5e")
    collision = CollisionModel(arm)
    rig = Rig(arm, home, collision, rate=100)
    status = rig.jog({"elbow_joint": 1.5}, 2.5)
    assert status.state == "blocked" and " and " in status.reasons["collision"]
    assert min(collision.nearest(q).distance for q in rig.path) == pytest.approx(0.005, abs=2e-4)
    assert rig.jog({"elbow_joint": -0.2}, 0.1).state == "tracking"


@pytest.mark.parametrize("form", ["sheets", "cloud"])
def test_along_the_floor_of_a_bin_that_is_one_body_it_stops_at_the_wall(form):
    arm, home = preset_arm("panda")
    floor = spatial.pose(arm.tool_pose(home)[:3, 3] - [0, 0, 0.0205])
    collision = CollisionModel(arm, [Obstacle("bin", open_bin(form, [0.3, 0.4, 0.06]), floor)])
    rig = Rig(arm, home, collision, rate=100)
    assert "bin" in rig.twist([0.2, 0, 0, 0, 0, 0], 1.5).reasons["collision"]
    assert min(collision.nearest(q).distance for q in rig.path) > 0.005
    assert rig.tool[0, 3] > floor[0, 3] + 0.1

"""Trajectories, and the servo on them. The rig checks every command's velocity and acceleration."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.arms import MIXED_URDF, preset_arm
from support.servo_rig import Rig, distance_from_line
from support.timing import least_duration, timed

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, Sphere
from grasp_planner.motion import Reason, Trajectory
from grasp_planner.motion.following.validation import admit
from grasp_planner.motion.kinematics.line import JointPath, straight_path
from grasp_planner.robot import Arm, CollisionModel
from grasp_planner.world import Body, BodyState, World

OUTPUTS = ["velocity", "position", "trajectory"]
SWING = np.array([0.9, 0, 0, 0, 0, 0])
BEND = np.array([0.45, -0.15, 0, 0.2, 0, 0])


def ready(**options):
    arm, home = preset_arm("ur5e")
    rig = Rig(arm, home, CollisionModel(arm), rate=100, **options)
    rig.run(0.02)
    return rig


def curve(rig, duration=2.0):
    return timed(JointPath(rig.plant.q + np.array([0 * BEND, BEND, SWING])), duration)


def post_in_the_way(rig, thickness=0.001):
    """Across the tool's way, three quarters along `curve`."""
    X_BT = rig.arm.tool_pose(curve(rig).positions(1.3))
    return Obstacle("wire", Box([thickness, thickness, 0.2]), spatial.pose(X_BT[:3, 3] + [0, 0, 0.05]))


def off_path(rig, trajectory):
    dense = trajectory.positions(np.linspace(0, trajectory.duration, 5000))
    return max(np.abs(dense - q).max(axis=1).min() for q in rig.path)


@given(st.integers(0, 2**32), st.booleans())
def test_a_trajectory_passes_its_points_and_its_rates_are_its_derivatives(seed, with_velocities):
    rng = np.random.default_rng(seed)
    times, positions = np.cumsum([0, *rng.uniform(0.1, 1, 4)]), rng.normal(size=(5, 3))
    velocities = rng.normal(size=(5, 3)) * [[0], [1], [1], [1], [0]]
    trajectory, t = Trajectory(times, positions, velocities if with_velocities else None), times[1:] - 0.05
    np.testing.assert_allclose(
        trajectory.positions([-1, *times, 99]), positions[[0, 0, 1, 2, 3, 4, 4]], atol=1e-9
    )
    for value, rate in (
        (trajectory.positions, trajectory.velocities),
        (trajectory.velocities, trajectory.accelerations),
    ):
        np.testing.assert_allclose((value(t + 1e-6) - value(t - 1e-6)) / 2e-6, rate(t), atol=1e-4)
    np.testing.assert_allclose(
        trajectory.reversed().positions(times[-1] - t), trajectory.positions(t), atol=1e-9
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 0], [[0], [1]]), "must rise"),
        (([0, 1], [[0], [np.nan]]), "finite"),
        (([0, 1], [[0], [1]], [[0], [1]]), "at rest"),
        (([0], [[0]]), "2 to"),
    ],
)
def test_a_malformed_trajectory_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Trajectory(*arguments)


@pytest.mark.parametrize("name", ["panda", "ur5e"])
def test_a_straight_path_keeps_the_tool_on_its_line_or_says_what_stops_it(name):
    arm, home = preset_arm(name)
    start, shift = arm.tool_pose(home), np.array([0.1, 0.25, -0.2])
    path = straight_path(
        arm, home, spatial.pose(shift) @ start @ spatial.pose(rotation=spatial.rotation_from_rpy([0, 0, 1]))
    )
    trajectory = timed(path, least_duration(path, arm))
    points = np.array([arm.tool_pose(q)[:3, 3] for q in trajectory.positions(trajectory.sample_times())])
    assert distance_from_line(points, start[:3, 3], shift) < 1e-4
    np.testing.assert_allclose(points[-1], start[:3, 3] + shift, atol=2e-5)
    assert "reach" in straight_path(arm, home, spatial.pose([1.5, 0, 0]) @ start)


@pytest.mark.parametrize("lag", [0.0, 0.05])
@pytest.mark.parametrize("output", OUTPUTS)
def test_it_follows_on_time_and_ends_on_the_spot(output, lag):
    rig = ready(output=output, lag=lag)
    follower = rig.servo.follow(trajectory := curve(rig), rig.now)
    rig.run(2.03 + lag)
    assert (follower.ending, follower.is_done) == ("arrived", True)
    assert off_path(rig, trajectory) < 3e-4
    rig.run(0.3)
    np.testing.assert_allclose(rig.plant.q, trajectory.end, atol=2e-4)
    assert rig.servo.is_silent


@pytest.mark.parametrize("output", OUTPUTS)
def test_the_speed_scale_slows_stops_and_resumes_it_on_its_path(output):
    rig = ready(output=output)
    follower = rig.servo.follow(trajectory := curve(rig), rig.now)
    for scale, duration in ((1, 0.8), (0.25, 0.6), (0, 3.0), (1, 1.5)):
        rig.servo.speed_scale = scale
        status = rig.run(duration)
        assert off_path(rig, trajectory) < 1e-3
        if scale < 1:
            np.testing.assert_allclose(rig.plant.v, scale * trajectory.velocities(follower.time), atol=5e-3)
            assert (str(status), follower.ending) == (f"slowed: speed_scale ({scale:g})", None)
    assert follower.ending == "arrived"


def test_the_speed_scale_slows_a_twist():
    rig = ready()
    rig.servo.speed_scale = 0.5
    rig.twist([0, 0.1, 0, 0, 0, 0], 0.3)
    np.testing.assert_allclose(rig.arm.jacobian(rig.plant.q) @ rig.plant.v, [0, 0.05, 0, 0, 0, 0], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "duration", "message"),
    [
        ({}, 0.4, "acceleration"),
        ({"workspace": [-1, -0.2, -1, 1, 0.2, 1]}, 2, "leaves the workspace"),
    ],
)
def test_one_that_breaks_a_limit_is_refused(options, duration, message):
    rig = ready(**options, max_linear_speed=9, max_angular_speed=9)
    with pytest.raises(InputError, match=message):
        rig.servo.follow(curve(rig, duration), rig.now)
    rig.run(0.1)
    assert not any(rig.commands)


def test_one_that_starts_elsewhere_or_passes_a_joints_end_is_refused_and_one_past_a_torque_is_slowed():
    rig, (weak, home) = ready(), preset_arm("panda", max_torque=[0.5] + [87] * 6)
    with pytest.raises(InputError, match=r"starts 0\.900 rad from where shoulder_pan_joint is"):
        rig.servo.follow(curve(rig).reversed(), rig.now)
    with pytest.raises(InputError, match="elbow_joint passes its position limit"):
        rig.servo.follow(Trajectory([0, 9], rig.plant.q + np.outer([0, 2], np.eye(6)[2])), rig.now)
    admitted = admit(Trajectory([0, 2], [home, home + np.eye(7)[0]]), home, weak, rig.servo.options, None)
    assert admitted.top_rate < 0.9 and admitted.limit == "panda_joint1's torque"


def test_one_that_is_too_fast_is_slowed_to_the_tools_limit():
    rig = ready(max_linear_speed=0.2)
    admitted = admit(curve(rig), rig.plant.q, rig.arm, rig.servo.options, None)
    follower = rig.servo.follow(admitted, rig.now)
    rig.run(7.0)
    assert follower.ending == "arrived" and "for the limit of max_linear_speed" in follower.message
    assert 0.19 < np.linalg.norm(np.diff(rig.points, axis=0), axis=1).max() / rig.dt < 0.201


def test_a_wire_across_the_path_refuses_it_or_stops_it_in_time():
    rig = ready()
    trajectory, wire, collision = curve(rig), post_in_the_way(rig), rig.servo.collision
    follower = rig.servo.follow(trajectory, rig.now)
    rig.run(0.6)
    collision.set_world(collision.world.adding(wire))
    rig.run(1.0)
    assert follower.is_done and "would hit wire" in follower.message
    assert min(collision.nearest(q).distance for q in rig.path) > 0 and off_path(rig, trajectory) < 1e-3
    with pytest.raises(InputError, match="would hit wire"):
        rig.servo.follow(trajectory.resumed(follower.time), rig.now)


def test_a_held_object_may_touch_what_it_is_set_on_but_may_graze_nothing_on_the_way():
    rig, down = ready(), np.array([0, 0, -0.1])
    collision, X_BT = rig.servo.collision, rig.tool
    lowering = timed(straight_path(rig.arm, rig.plant.q, spatial.pose(down) @ X_BT), 2.0)
    collision.set_world(World([Body("part", Box([0.02] * 3), spatial.pose([0, 0, 0.2]), BodyState.HELD)]))
    p_BO = X_BT[:3, 3] + 2 * down
    collision.set_world(
        collision.world.adding(Obstacle("stand", Box([0.02] * 3), spatial.pose(p_BO + down - [0, 0, 0.019])))
    )
    admit(lowering, rig.plant.q, rig.arm, rig.servo.options, collision)
    collision.set_world(
        collision.world.adding(
            Obstacle("ledge", Sphere(0.005), spatial.pose(p_BO + down / 2 + 0.014 * X_BT[:3, 0]))
        )
    )
    with pytest.raises(InputError, match="would hit ledge"):
        admit(lowering, rig.plant.q, rig.arm, rig.servo.options, collision)


def test_one_sender_has_the_arm_and_the_other_is_told():
    rig = ready()
    rig.twist([0.05, 0, 0, 0, 0, 0], 0.1)
    with pytest.raises(InputError, match="another sender"):
        rig.servo.follow(curve(rig), rig.now)
    rig.run(0.3)
    follower = rig.servo.follow(trajectory := curve(rig), rig.now)
    assert Reason.OTHER_SENDER in rig.twist([0, 0, -0.3, 0, 0, np.nan], 1.0).reasons
    assert off_path(rig, trajectory) < 3e-4 and follower.ending is None


@pytest.mark.parametrize("fault", ["paused", "stale_joint_states"])
def test_a_fault_stops_it_on_its_path_for_good(fault):
    rig = ready()
    follower, report = rig.servo.follow(trajectory := curve(rig), rig.now), rig.report
    rig.run(0.8)
    rig.servo.hold(Reason.PAUSED, fault == "paused")
    rig.report = report if fault == "paused" else lambda: None
    rig.run(0.8)
    assert follower.is_done and fault in follower.message and off_path(rig, trajectory) < 1e-3
    rig.servo.hold(Reason.PAUSED, False)
    rig.report = report
    assert rig.run(0.2).state == "idle"


@pytest.mark.parametrize("output", OUTPUTS)
def test_it_waits_for_a_slow_arm_and_gives_up_on_a_stuck_one(output):
    rig = ready(output=output)
    rig.plant.speed_cap = 0.2
    follower = rig.servo.follow(trajectory := curve(rig), rig.now)
    rig.run(8.0)
    bound = 0.01 if output == "velocity" else rig.servo.options.max_tracking_error
    assert follower.ending == "arrived" and off_path(rig, trajectory) < bound
    rig.plant.speed_cap = 0.0
    follower = rig.servo.follow(trajectory.reversed(), rig.now)
    rig.run(2.0)
    assert follower.is_done and "following" in follower.message


def test_a_continuous_joint_that_is_given_a_turn_away_does_not_spin():
    start = np.array([3.0, 0.5, 0.1, 0.5])
    rig = Rig(Arm(MIXED_URDF), start, axes=("x", "y", "z"), output="position")
    rig.run(0.02)
    rig.servo.follow(Trajectory([0, 1], start - [[2 * np.pi, 0, 0, 0], [2 * np.pi - 0.3, 0, 0, 0]]), rig.now)
    rig.run(1.2)
    np.testing.assert_allclose(rig.plant.q, [3.3, 0.5, 0.1, 0.5], atol=1e-3)


def test_uneven_steps_leave_the_reference_where_a_velocity_controller_has_put_the_arm():
    rig, rng, dt = ready(), np.random.default_rng(0), 0.01
    follower = rig.servo.follow(trajectory := curve(rig), rig.now)
    while not follower.is_done:
        rig.now += dt
        rig.report()
        command = rig.servo.step(rig.now)
        np.testing.assert_allclose(command.position - command.velocity * dt, rig.plant.q, atol=1e-9)
        rig.plant.receive(command.velocity, rig.now)
        rig.plant.advance(rig.now, dt := rng.choice([0.004, 0.004, 0.02]))
    np.testing.assert_allclose(rig.plant.q, trajectory.end, atol=5e-4)

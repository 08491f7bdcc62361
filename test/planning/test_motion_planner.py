"""Paths, judged by coal, and their timing, judged by closed forms and by the servo's own admission."""

import functools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.arms import MIXED_URDF
from support.dense_check import DenseCheck
from support.shapes import open_bin

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud, Sphere
from grasp_planner.motion import DiffIKOptions, Trajectory
from grasp_planner.motion.following.validation import admit
from grasp_planner.motion.kinematics.line import ToolMotion
from grasp_planner.motion.move import MoveLimits
from grasp_planner.planning import MotionOptions, MotionPlanner
from grasp_planner.planning.smoothing import are_free
from grasp_planner.robot import Arm, CollisionModel, load_robot
from grasp_planner.world import Body, BodyState, World

ROBOT = load_robot("panda")
LEFT, RIGHT = (ROBOT.home + np.array([side, 0.7, 0, 0.3, 0, 0.4, 0]) for side in (0.9, -0.9))
TABLE = Obstacle("table", Box([2, 2, 0.1]), spatial.pose([0, 0, -0.051]))
SHEET = Obstacle("sheet", Box([0.6, 1e-5, 0.7]), spatial.pose([0.6, 0, 0.35]))
NO_TOOL_LIMITS = DiffIKOptions(max_linear_speed=np.inf, max_angular_speed=np.inf)


@functools.cache
def collision():
    return MotionPlanner(ROBOT).collision.in_world(World(), ROBOT.gripper.posture(0.08))


@functools.cache
def dense():
    return DenseCheck(ROBOT, {"panda_finger_joint1": 0.04, "panda_finger_joint2": 0.04})


def plan(obstacles, start=LEFT, goal=RIGHT, seed=0, **options):
    return MotionPlanner(collision(), MotionOptions(time_limit=np.inf, **options)).plan(
        World(obstacles), start, goal, seed=seed
    )


def test_the_dense_check_sees_the_sheet():
    assert dense().collides([SHEET], Trajectory([0, 1], [LEFT, RIGHT]))


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_it_goes_round_a_sheet_and_wires_within_every_limit_and_the_same_way_each_time(seed):
    rng = np.random.default_rng(seed)
    wires = [
        Obstacle(
            f"wire {n}",
            Box([1e-4, 1e-4, 0.5]),
            spatial.pose(rng.uniform([0.3, -0.15, 0.7], [0.6, 0.15, 1.0])),
        )
        for n in range(4)
    ]
    result = plan(obstacles := [TABLE, SHEET, *wires], seed=seed)
    assert result.solved and not dense().collides(obstacles, result.trajectory)
    np.testing.assert_allclose([result.trajectory.start, result.trajectory.end], [LEFT, RIGHT], atol=1e-9)
    assert admit(result.trajectory, LEFT, collision().arm, NO_TOOL_LIMITS, None).top_rate > 0.98
    assert np.array_equal(result.path, plan(obstacles, seed=seed).path)


@pytest.mark.parametrize("form", ["sheets", "cloud"])
def test_it_reaches_into_a_bin_that_is_one_shape(form):
    X_BT = collision().arm.tool_pose(RIGHT)
    bin_ = Obstacle("bin", open_bin(form, [0.4, 0.4, 0.2]), spatial.pose(X_BT[:3, 3] - [0, 0, 0.05]))
    result = plan([bin_], goal=[spatial.pose([2, 0, 0]), X_BT])
    np.testing.assert_allclose(collision().arm.tool_pose(result.trajectory.end), X_BT, atol=1e-3)
    check, times = collision().in_world(World([bin_])), np.linspace(0, result.trajectory.duration, 400)
    assert not any(check.nearest(q, 0.0005) for q in result.trajectory.positions(times))


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_a_line_past_specks_of_cloud_is_free_only_if_exact_distances_say_so(seed):
    rng = np.random.default_rng(seed)
    clusters = rng.uniform([0.3, -0.4, 0.1], [0.9, 0.4, 0.9], (2, 1, 3)) + rng.normal(0, 0.01, (2, 300, 3))
    model = collision().in_world(World([Obstacle("specks", PointCloud(clusters.reshape(-1, 3)))]))
    line = np.linspace(LEFT, RIGHT, 300)
    least = min(near.distance if (near := model.nearest(q, 0.012)) else 0.012 for q in line)
    is_free = are_free(
        model.checker(0.004, 0.002, [np.array([3, -1, 0, -2, 0, 2, 0.0])]), line[[0, -1]], line[150:151]
    )
    assert is_free if least > 0.008 else not is_free or least > 0.003


def test_a_held_object_keeps_clear_and_stays_upright():
    cup, arm = Body("cup", Box([0.06, 0.06, 0.2]), spatial.pose([0, 0, 0.1]), BodyState.HELD), collision().arm
    trajectory = plan([TABLE, SHEET, cup], max_tilt=0.15).trajectory
    path, check = trajectory.positions(trajectory.sample_times()), collision().in_world(World([SHEET, cup]))
    up = arm.tool_pose(LEFT)[2, :3]
    assert min(arm.tool_pose(q)[2, :3] @ up for q in path) > np.cos(0.15)
    assert not any(check.nearest(q, 0.0005) for q in path)


def ball_at(q, depth):
    """It is `depth` into the wrist."""
    X_BT = collision().arm.tool_pose(q)
    far = Obstacle("ball", Sphere(0.02), X_BT @ spatial.pose([0.1, 0, -0.07]))
    gap = collision().in_world(World([far])).near(q, 0.2, 0.0).spare.min() + 0.2
    return Obstacle("ball", Sphere(0.02 + gap + depth), far.X_WO)


def test_each_failure_says_why():
    cage = Obstacle("wall", Box([3, 0.01, 3]), spatial.pose([1.75, 0, 1.5]))
    for result, outcome, words in (
        (plan([ball_at(LEFT, 0.01)]), "start_collides", "at the start, panda_link7 collides with ball"),
        (plan([ball_at(RIGHT, 0.001)]), "goal_collides", "at the goal, panda_link7 collides with ball"),
        (plan([], goal=spatial.pose([2, 0, 0])), "out_of_reach", "out of reach"),
        (plan([], goal={"panda_joint6": 3.0}, max_tilt=0.1), "out_of_reach", "past max_tilt"),
        (plan([cage, TABLE], max_samples=0, max_tilt=0.02), "out_of_time", "0 samples"),
        (
            MotionPlanner(collision()).plan(World([SHEET]), LEFT, RIGHT, should_stop=lambda: True),
            "canceled",
            "",
        ),
    ):
        assert (result.solved, result.outcome, result.trajectory) == (
            False,
            outcome,
            None,
        ) and words in result.reason


def test_a_start_in_light_contact_or_past_a_limit_is_recovered_from():
    ball = ball_at(LEFT, 0.002)
    trajectory, check = plan([ball]).trajectory, collision().in_world(World([ball]))
    gaps = [check.nearest(q).distance for q in trajectory.positions(trajectory.sample_times())]
    assert min(gaps) > -0.0021 and min(gaps[np.argmax(np.greater(gaps, 0)) :]) > 0
    outside = np.append(LEFT[:6], collision().arm.limits.upper[6] + 0.05)
    trajectory = plan([SHEET], start=outside).trajectory
    assert trajectory.positions(trajectory.sample_times())[:, 6].max() <= outside[6] + 1e-9


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        (RIGHT * np.nan, "the goal must be finite"),
        (RIGHT[:5], "the goal must be 7 numbers"),
        ({"joint1": 0.0}, "did you mean 'panda_joint1'"),
        ({"panda_joint4": 1.0}, "panda_joint4 must be from"),
        (np.zeros((4, 4)), "rigid pose"),
        ("home", "joint positions or poses"),
        ([], "1 to 1,000 goals"),
    ],
)
def test_a_bad_goal_is_named(goal, message):
    with pytest.raises(InputError, match=message):
        plan([], goal=goal)


def test_a_goal_at_the_start_takes_no_time_to_speak_of():
    assert plan([SHEET], goal=LEFT).trajectory.duration <= 0.01


def test_the_tools_limits_hold_when_they_are_given():
    planner = MotionPlanner(collision(), tool_limits=MoveLimits())
    trajectory = planner.plan(World([SHEET]), LEFT, RIGHT).trajectory
    motion, limits = ToolMotion(planner.arm, trajectory), MoveLimits()
    rates = np.array([[*motion.velocity(t), *motion.acceleration(t)] for t in trajectory.sample_times()])
    bounds = [
        limits.linear_speed,
        limits.angular_speed,
        limits.linear_acceleration,
        limits.angular_acceleration,
    ]
    assert (np.linalg.norm(rates.reshape(-1, 4, 3), axis=2) / bounds).max() == pytest.approx(1, abs=0.06)


def test_slides_mimics_and_continuous_joints_are_planned_for_the_short_way_round():
    urdf = MIXED_URDF.replace(
        '<link name="l6">',
        '<link name="l6"><collision><geometry><sphere radius="0.02"/></geometry></collision>',
    )
    planner, start, goal = MotionPlanner(CollisionModel(Arm(urdf))), [2.8, 0, 0.2, 0], [-2.8, 0, 0.2, 0]
    world = World([Obstacle("ball", Sphere(0.05), planner.arm.tool_pose([np.pi, 0, 0.2, 0]))])
    result, check = planner.plan(world, start, goal), planner.collision.in_world(world)
    assert len(result.path) > 2 and result.trajectory.end[0] == pytest.approx(2 * np.pi - 2.8)
    assert not any(check.nearest(q, 0.0005) for q in result.trajectory.positions(np.linspace(0, 3, 600)))


def test_a_goal_by_name_is_planned_from_just_past_another_joints_limit():
    robot = load_robot("panda")
    assert MotionPlanner(robot).plan(World(), [*robot.home[:6], 2.8973 + 1e-6], {"panda_joint1": 0.5}).solved


def test_a_small_arm_goes_the_long_way_round_and_takes_four_postures_and_a_rounded_pose():
    arm = Arm((Path(__file__).parents[2] / "examples/four_joint_arm.urdf").read_text(), "base_link", "tool0")
    planner, q = MotionPlanner(CollisionModel(arm)), np.array([0, 1.2, 0.6, 0])
    X_WF = spatial.pose(rotation=spatial.rotation_from_rpy([0, 0, 0.8])) @ spatial.pose([0.6, 0, 0.5])
    roof = Obstacle("roof", Box([2, 2, 0.02]), spatial.pose([0, 0, 0.42]))
    assert planner.plan(World([Obstacle("fin", Box([1, 0.02, 2]), X_WF), roof]), q, {"waist": 1.6}).solved
    assert planner.plan(World(), q, q + np.outer([0.2, 0.4, 0.6, 0.8], [1, 0, 0, 0])).solved
    X_WG = arm.tool_pose(q + np.array([0.5, 0.1, 0.1, 0]))
    assert planner.plan(World(), q, spatial.pose(X_WG[:3, 3].round(4), X_WG[:3, :3])).solved

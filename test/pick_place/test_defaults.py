"""Situations that users of other planners report, under default settings."""

import dataclasses

import numpy as np
import pinocchio as pin
import pytest
from support.default_cases import down, joint_travel, sequence_of_places, travel_ratio
from support.felt_cases import TABLE
from support.pick_cell import Cell, planner

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.pick_place import MoveTo, Outcome, Pick, PickGoal, Stop
from grasp_planner.world import World


@pytest.mark.parametrize("arm", ["panda", "ur5e"])
def test_a_pose_behind_a_wall_takes_about_the_travel_of_its_best_posture(arm):
    assert all(travel_ratio(arm, seed) < 1.5 for seed in range(3))


def test_a_held_object_stays_near_upright_on_the_way_past_a_wall():
    chosen = planner("ur5e")
    wall = Obstacle("wall", Box([0.4, 0.01, 0.4]), spatial.pose([0.55, 0, 0.2]))
    poses = {"X_WO": spatial.pose([0.45, -0.3, 0.04]), "X_WO_placed": spatial.pose([0.45, 0.3, 0.04])}
    plan = chosen.plan_goal(
        World([TABLE, wall]), chosen.robot.home, PickGoal(shape=Box([0.04, 0.04, 0.08]), **poses)
    )
    assert plan.tilt < 0.55 and joint_travel(plan) < 9


@pytest.mark.parametrize(("joint", "position"), [(5, 6.0), (0, -6.0)])
def test_a_pose_just_past_a_joints_end_takes_no_needless_turn(joint, position):
    chosen, step = planner("ur5e"), np.eye(6)[joint]
    q = chosen.robot.home * (1 - step) + position * step
    plan = chosen.plan_goal(
        World([TABLE]), q, MoveTo(X_WG=chosen.arm.tool_pose(q + 0.5 * np.sign(position) * step))
    )
    path = np.vstack([each.trajectory.positions(each.trajectory.sample_times()) for each in plan.motions])
    assert np.abs(np.diff(path, axis=0)).sum(axis=0).max() < 5.79


@pytest.mark.parametrize("way", ["shape", "clear_bin"])
def test_no_object_of_a_sequence_falls_or_is_pressed_on(way):
    placed, fall, shift, collisions = sequence_of_places("panda", 0, way, count=3)
    assert (placed, collisions) == (3, 0) and max(fall, shift) < 0.002


def test_a_pick_and_place_to_a_pose_in_the_air_is_refused():
    cell = Cell()
    goal = cell.pick_place()
    result = cell.run(dataclasses.replace(goal, X_WO_placed=spatial.pose([0, 0, 0.3]) @ goal.X_WO_placed))
    assert (result.outcome, cell.sim.time) == (Outcome.INVALID_GOAL, 0) and "allow_drop" in result.message


@pytest.mark.parametrize(("name", "mass"), [("panda", 0.1), ("panda", 2.2), ("ur5e", 2.0), ("ur5e", 4.0)])
def test_a_carry_keeps_the_torque_limits_with_its_load(name, mass):
    chosen = planner(name, full_speed=True)
    poses = {"X_WO": spatial.pose([0.68, -0.3, 0.03]), "X_WO_placed": spatial.pose([0.5, 0.5, 0.03])}
    goal = PickGoal(shape=Box([0.06, 0.05, 0.06]), mass=mass, friction=1.0, **poses)
    plan = chosen.plan_goal(World([TABLE]), chosen.robot.home, goal)
    model = pin.buildModelFromXML(chosen.urdf)
    others = [row for row, joint in enumerate(model.names) if row and joint not in chosen.arm.joint_names]
    model = pin.buildReducedModel(model, others, pin.neutral(model))
    frame = model.frames[model.getFrameId("grasp_frame")]
    X_JO = frame.placement * pin.SE3(plan.grips[0].held.X_WO)
    model.appendBodyToJoint(frame.parentJoint, pin.Inertia.FromBox(mass, 0.06, 0.05, 0.06), X_JO)
    carry, data = plan.motions[1].trajectory, model.createData()
    times = np.linspace(0, carry.duration, 200)
    rows = zip(carry.positions(times), carry.velocities(times), carry.accelerations(times), strict=True)
    assert (np.abs([pin.rnea(model, data, *row).copy() for row in rows]) <= model.effortLimit).all()


@pytest.mark.parametrize(("name", "mass"), [("panda", 6), ("ur5e", 20)])
def test_a_load_over_the_arms_rating_is_refused(name, mass):
    goal = Pick(shape=Box([0.05] * 3), X_WO=spatial.pose([0.5, 0, 0.025]), mass=mass, friction=2.0)
    with pytest.raises(Stop, match="rated"):
        planner(name).plan_goal(World([TABLE]), planner(name).robot.home, goal)


def test_the_fingers_do_not_pass_between_the_points_of_a_sparse_cloud():
    x, y = np.meshgrid(np.arange(0.2, 0.8, 0.05), np.arange(-0.3, 0.3, 0.05))
    sheet = Obstacle("sheet", PointCloud(np.column_stack([x.ravel(), y.ravel(), 0.1 + 0 * x.ravel()])))
    with pytest.raises((Stop, InputError), match="sheet"):
        planner().plan_goal(World([sheet]), planner().robot.home, MoveTo(X_WG=down([0.475, 0.0, 0.085])))


def test_a_pad_that_swings_on_an_arc_does_not_open_through_a_rim():
    """Fully open, this Robotiq's pad would be above the rim. At 72 mm it would be in the wall."""
    placed, _, _, collisions = sequence_of_places("ur5e", 1040, "shape")
    assert (placed, collisions) == (5, 0)


def test_a_spot_by_a_rim_leaves_the_hand_room_to_feel_the_touch():
    placed, _, _, collisions = sequence_of_places("panda", 4004, "clear_bin")
    assert (placed, collisions) == (5, 0)

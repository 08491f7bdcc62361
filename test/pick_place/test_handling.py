"""Regrasping, pushing and packing, judged by the simulator."""

import dataclasses
import itertools

import numpy as np
import pytest
from support.felt_cases import TABLE
from support.handling_cases import LOW_TOTE, cornered, pack
from support.pick_cell import planner
from support.pushed_blocks import pushed_block
from support.recorded_goals import save

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.mechanics.pushing import Pushed, drag_from_top, push_from_side
from grasp_planner.pick_place import Outcome, PalletPattern, Pick, Place, Stop
from grasp_planner.pick_place.placement.resting import stable_downs
from grasp_planner.pick_place.records import read_record
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import exact_model, run_trial
from grasp_planner.world import World

TURN_OVER = load_scene("turn_over")


def test_a_box_is_turned_over_with_one_set_down_and_the_plan_replays(tmp_path):
    sim = Simulator(planner("ur5e").robot, TURN_OVER)
    trial = run_trial(sim, planner("ur5e"), allow_regrasp=True)
    assert trial.success and len(trial.result.plan.releases) == 2 and sim.object_pose("box")[2, 2] < -0.999
    record = read_record(save(planner("ur5e"), trial.result.planning, tmp_path), tmp_path)
    assert record.plan_again().result == trial.result.planning.result


def test_without_the_flag_the_refusal_says_that_a_regrasp_would_do_it():
    goal = exact_model(Simulator(planner().robot, TURN_OVER), TURN_OVER.objects[0])
    with pytest.raises(Stop, match="a regrasp would do it"):
        planner().plan_goal(World(), planner().robot.home, goal)


def test_a_place_that_the_present_grasp_cannot_make_regrasps():
    box = TURN_OVER.objects[0]
    held = planner().plan_goal(World([TABLE]), planner().robot.home, Pick(shape=box.shape, X_WO=box.X_WO)).end
    plan = planner().plan_from(held, Place(X_WO=box.X_WO_placed, allow_regrasp=True))
    assert plan.grips and plan.X_WO_placed == pytest.approx(box.X_WO_placed, abs=1e-6)


def test_a_plank_rests_on_its_four_long_sides_and_not_on_its_ends():
    downs = stable_downs(Box([0.3, 0.025, 0.02]).hull_points(), np.zeros(3))
    assert np.abs(downs).sum(axis=0) == pytest.approx([0, 2, 2])


@pytest.mark.parametrize(("arm", "seed"), [("panda", 0), ("ur5e", 4), ("panda", 5)])
def test_an_object_in_a_corner_or_at_a_wall_is_pushed_free_and_picked(arm, seed):
    trial = cornered(arm, seed)
    assert trial.success and "after a push" in trial.message, trial.message


def test_without_the_flag_nothing_is_pushed():
    trial = cornered("panda", 0, allow_push=False)
    assert (trial.outcome, trial.duration) == ("no_grasp", 0)


def test_an_object_is_not_pushed_off_its_support_nor_the_way_that_failed():
    shelf = Obstacle("shelf", Box([0.2, 0.09, 0.02]), spatial.pose([0.5, 0, 0.09]))
    wall = Obstacle("wall", Box([0.02, 0.3, 0.2]), spatial.pose([0.61, 0, 0.1]))
    goal = Pick(shape=Box([0.05, 0.088, 0.04]), X_WO=spatial.pose([0.574, 0, 0.12]), mass=0.1)
    state = planner().state(World([TABLE, shelf, wall]), planner().robot.home, least_force=3.0)
    travels = [travel for _, travel in planner().push(state, goal).pushes()]
    assert travels and all(abs(y) < 0.001 and -0.149 < x < 0 for x, y, _ in travels)
    failed = dataclasses.replace(goal, failed_pushes=[np.array([-1.0, 0, 0])])
    assert not list(planner().push(state, failed).pushes())


@pytest.mark.parametrize("is_seen", [False, True])
def test_the_palm_keeps_10_mm_from_a_wall_only_when_it_pushes_a_seen_object(is_seen):
    wall, box = Obstacle("wall", Box([0.02, 0.4, 0.2]), spatial.pose([0.61, 0, 0.1])), Box([0.05, 0.1, 0.04])
    shape = PointCloud(*box.sample(0.003)[:2]) if is_seen else box
    goal = Pick(shape=shape, X_WO=spatial.pose([0.574, 0, 0.02]), mass=0.1)
    state = planner().state(World([TABLE, wall]), planner().robot.home, least_force=3.0)
    plan = next(planner().push(state, goal).pushes()).plan
    corners = np.array(list(itertools.product(*planner().gripper.rigid_boxes(0.0)[0].T)))
    poses = [planner().arm.tool_pose(step.trajectory.end) for step in plan.motions]
    gap = min(0.6 - spatial.transform_points(X_WG, corners)[:, 0].max() for X_WG in poses)
    assert (gap > 0.0095) == is_seen


def test_the_forces_of_a_push_are_coulombs():
    block = Pushed(1.0, -0.02, 0.02, 0.5)
    assert push_from_side(block, -0.02, 0.01, 0.0, 40) == ("slides", pytest.approx(0.5 * 9.81, rel=1e-3))
    assert push_from_side(block, -0.02, 0.1, 0.0, 40) == ("tips", pytest.approx(0.2 * 9.81, rel=1e-3))
    assert push_from_side(block, -0.02, 0.01, 0.0, 4) == ("sticks", 4)
    assert drag_from_top(block, 0, 0.01, 0.9, 20) == ("slides", pytest.approx(0.5 * 29.81, rel=1e-2))
    assert drag_from_top(block, 0, 0.01, 0.6, 20) == ("sticks", pytest.approx(12))


def test_physics_agrees_on_what_sticks_slides_and_tips():
    found = [pushed_block(seed) for seed in range(30)]
    assert sum(a == b for a, b in found) >= 26 and {seen for _, seen in found} == {"sticks", "slides", "tips"}


def test_six_cartons_that_fit_are_packed_square_and_the_seventh_is_not_lifted():
    packed = pack("ur5e+suction_cup", [[0.138, 0.122, 0.08]] * 7, 0, tote=LOW_TOTE)
    assert (len(packed.placed), packed.last.outcome, packed.last.holding) == (
        6,
        Outcome.CONTAINER_FULL,
        False,
    )
    assert packed.worst_shift < 0.003 and not packed.sim.collisions
    assert all(np.abs(X[:2, :2]).max() > 0.9999 for X in packed.placed.values())


def test_a_pallet_pattern_is_filled_by_layers_and_every_second_is_turned():
    chosen, pattern = planner("ur5e+suction_cup"), PalletPattern(2, 1, 2, gap=0.01, alternate=True)
    pallet = Obstacle("pallet", Box([0.3, 0.3, 0.02]), spatial.pose([0.5, 0.25, 0.01]))
    state, poses = chosen.state(World([TABLE, pallet]), chosen.robot.home), []
    place = Place(surface="pallet", pattern=pattern)
    pick = Pick(
        shape=Box([0.13, 0.06, 0.05]), X_WO=spatial.pose([0.5, -0.25, 0.025]), mass=0.1, place_hint=place
    )
    for _ in range(4):
        plan = chosen.plan_from(chosen.plan_from(state, pick).end, place)
        state, poses = plan.end, [*poses, plan.X_WO_placed[:3, 3] - pallet.X_WO[:3, 3]]
    expected = [[0, -0.035, 0.035], [0, 0.035, 0.035], [-0.035, 0, 0.085], [0.035, 0, 0.085]]
    assert np.array(poses) == pytest.approx(np.array(expected), abs=0.001)
    assert chosen.attempt(state, pick).refusal.outcome is Outcome.CONTAINER_FULL

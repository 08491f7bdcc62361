"""Arms on a rail, a wall or beside another, judged by the simulator."""

import numpy as np
import pytest
from support import two_arms
from support.mounts import mounted
from support.pick_cell import planner

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.motion import Servo
from grasp_planner.motion.trajectory import Trajectory
from grasp_planner.pick_place import MoveTo, Outcome, PickPlanner, Place
from grasp_planner.robot import load_cell, load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import run_trial
from grasp_planner.world import World
from grasp_planner.world.traffic import LEASE, Traffic, Turn, cells_of


def planner_on(folder, mount):
    robot = load_robot(mounted(folder, mount))
    return PickPlanner(robot, robot.description())


def descent(chosen):
    down = MoveTo(X_WG=spatial.pose([0, 0, -0.1]) @ chosen.arm.tool_pose(chosen.robot.home))
    return chosen.plan_goal(World(), chosen.robot.home, down).duration


@pytest.mark.parametrize("mount", ["rail", "wall", "ceiling"])
def test_the_brick_is_placed(tmp_path, mount):
    chosen = planner_on(tmp_path, mount)
    trial = run_trial(Simulator(chosen.robot, load_scene(), 1), chosen)
    assert trial.outcome == "placed", trial.message


@pytest.mark.parametrize("mount", ["rail", "lift"])
def test_a_slow_axis_does_not_slow_a_short_move(tmp_path, mount):
    assert descent(planner_on(tmp_path, mount)) < 1.02 * descent(planner("ur5e"))


def test_a_rail_carries_the_arm_past_its_own_reach(tmp_path):
    chosen = planner_on(tmp_path, "rail")
    X_WG = spatial.pose([0, 1.2, 0]) @ chosen.arm.tool_pose(chosen.robot.home)
    plan = chosen.plan_goal(World(load_scene().obstacles), chosen.robot.home, MoveTo(X_WG=X_WG))
    np.testing.assert_allclose(chosen.arm.tool_pose(plan.motions[-1].trajectory.end), X_WG, atol=1e-3)


def test_a_rails_tolerance_is_in_metres(tmp_path):
    chosen = planner_on(tmp_path, "rail")
    servo, q = Servo(chosen.arm), chosen.robot.home
    servo.update_joints(chosen.robot.joints, q, 0.0)
    with pytest.raises(InputError, match=r"0\.010 m from where slide is"):
        servo.follow(Trajectory([0, 1], [q + 0.01, q + 0.02]), 0.0)


def test_two_arms_share_a_bin_without_touching():
    pair = two_arms.empty_the_bin(0, count=3)
    assert (pair.placed, pair.collisions, pair.failures) == (3, [], [])


def test_an_arm_plans_round_the_other_and_what_that_holds():
    sim, cell = two_arms.shared_cell(0)
    brick = sim.scene.objects[0]
    above = spatial.pose([0.47, 0.48, 0.3], np.diag([1.0, -1, -1]))
    cell.run({"right": lambda arm: arm.run(MoveTo(X_WG=spatial.pose([-0.94, -0.96, 0]) @ above))})
    assert cell.run({"left": lambda arm: arm.run(two_arms.pick_of(sim, brick))})["left"].holding
    into_it = MoveTo(X_WG=spatial.pose(sim.object_pose("brick")[:3, 3], np.diag([1.0, -1, -1])))
    refused = cell.run({"right": lambda arm: arm.run(into_it)})["right"]
    assert (refused.outcome, refused.holding) == (Outcome.NO_MOTION, False)
    assert "left_panda" in refused.message or "brick" in refused.message
    assert (
        cell.run({"left": lambda arm: arm.run(Place(surface="left_bin"))})["left"].outcome
        is Outcome.SUCCEEDED
    )
    assert not sim.collisions


def test_the_referee_sees_two_hands_meet():
    sim, _ = two_arms.shared_cell(0)
    for arm, chosen in two_arms.planners().items():
        X_WG = spatial.pose([0, 0, 0.3], chosen.arm.tool_pose(chosen.robot.home)[:3, :3])
        end = chosen.plan_goal(World(), chosen.robot.home, MoveTo(X_WG=X_WG)).motions[-1].trajectory.end
        sim.for_arm(arm).command_trajectory([1.5], [end])
    sim.step(1.5)
    assert {hit.link.partition("_")[0] for hit in sim.collisions} | {
        hit.other.partition("_")[0] for hit in sim.collisions
    } == {"left", "right"}


def test_the_later_arm_waits_and_a_dead_one_is_forgotten():
    now, here, there = [0.0], cells_of(np.zeros((1, 3))), cells_of(np.ones((1, 3)))
    traffic = Traffic(lambda: now[0])
    traffic.reserve("a", np.vstack([here, there]), {"a1": 1.0})
    traffic.reserve("b", here, {"b1": 2.0})
    assert [traffic.advance(arm, None, here) for arm in "ab"] == [Turn.GO, Turn.WAIT]
    assert [traffic.look(arm).ends for arm in "ab"] == [{}, {"a1": 1.0}]
    traffic.advance("a", there)
    assert [traffic.advance("b", None, cells) for cells in (here, there)] == [Turn.GO, Turn.WAIT]
    for now[0] in (LEASE / 2, 1.1 * LEASE):
        turn = traffic.advance("b", None, there)
    assert (turn, traffic.advance("a")) == (Turn.GO, Turn.REPLAN)


@pytest.mark.parametrize(
    ("arms", "words"),
    [
        ("{a: {robot: panda}, b: {robot: panda}}", "belongs to two arms"),
        ("{a: {robot: panda}, b: {robot: ur5e}}", "one base_frame"),
        ("{a: {robot: panda, position: [0, 1, 0]}, b: {robot: panda}}", "every arm a position"),
        ("{a: {robot: panda}}", "2 to 4 arms"),
    ],
)
def test_a_bad_cell_names_its_fault(tmp_path, arms, words):
    (path := tmp_path / "cell.yaml").write_text(f"arms: {arms}")
    with pytest.raises(InputError, match=words):
        load_cell(path)

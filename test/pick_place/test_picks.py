"""The planner and the executor against physics, with faults put in on purpose."""

import dataclasses

import numpy as np
import pytest
from support.pick_cell import Cell, duration, ends, planner

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, Sphere
from grasp_planner.grasping import plan_grasps
from grasp_planner.pick_place import Outcome
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import depth_views, exact_model, run_trial
from grasp_planner.world import World


def simulator(name="panda", seed=0, **changes):
    scene = load_scene()
    return Simulator(
        load_robot(name), scene.with_objects(dataclasses.replace(scene.objects[0], **changes)), seed
    )


@pytest.mark.parametrize(("name", "seed"), [("panda", 1), ("panda", 2), ("ur5e", 3)])
def test_the_brick_is_placed_within_5_mm_and_the_joints_limits(name, seed):
    samples = []
    trial = run_trial(simulator(name, seed), planner(name), watch=samples.append)
    assert trial.success
    assert trial.placement_error < 0.005
    assert (np.abs([s.joint_velocity for s in samples]) < 0.9 * planner(name).arm.limits.velocity).all()


def test_depth_views_are_enough():
    assert run_trial(simulator(seed=4), planner(), depth_views).success


def test_the_grip_is_the_safety_factor_times_the_force_that_the_lift_needs():
    samples = []
    plan = run_trial(
        simulator(mass=1.5), planner(center_of_mass_error=0.01), watch=samples.append
    ).result.plan
    assert plan.required_force == pytest.approx(1.5 * (9.81 + 2.0) / (2 * 0.6), rel=0.1)
    assert plan.grip_force == pytest.approx(2.5 * plan.required_force)
    carried = [s.pad_force for s in samples if s.progress.phase == "clearance"]
    assert np.median(carried) == pytest.approx(plan.grip_force, rel=0.05)


def test_small_pads_at_the_center_of_mass_grip_hard_enough_for_an_error_in_it():
    plan = run_trial(simulator(shape=Sphere(0.03), mass=1.0), planner()).result.plan
    assert plan.grip_force > max(2.5 * plan.required_force, 30)


def test_a_fragile_object_caps_the_force_and_slows_the_carry():
    free, capped = (run_trial(simulator(mass=1.9), planner(), max_grip_force=cap) for cap in (None, 32.0))
    assert capped.success
    assert capped.result.plan.grip_force == 32
    assert duration(capped.result.plan, "post_pick") > 1.5 * duration(free.result.plan, "post_pick")


def test_a_heavy_slippery_object_needs_the_grasp_aware_timing():
    def outcome(slow_for_grasp):
        scene = load_scene().with_objects(SceneObject("ingot", Box([0.09, 0.05, 0.03]), 2.0, 0.154))
        brisk = planner(
            linear_speed=1.0,
            linear_acceleration=5.0,
            lift_height=0.2,
            max_attempts=1,
            slow_for_grasp=slow_for_grasp,
        )
        return run_trial(Simulator(load_robot("panda"), scene, force_sensor=None), brisk).outcome

    assert (outcome(False), outcome(True)) == ("dropped", "placed")


def test_a_miss_is_noticed_and_tried_again():
    looks = iter([spatial.pose([0, 0, 0.06]), np.eye(4)])

    def too_high_at_first(sim, item):
        goal = exact_model(sim, item)
        return dataclasses.replace(goal, X_WO=next(looks) @ goal.X_WO)

    trial = run_trial(simulator(), planner(), too_high_at_first)
    assert (trial.success, trial.result.attempts) == (True, 2)


def test_the_carry_rises_over_a_wall():
    sim = simulator()
    wall = Obstacle("wall", Box([0.3, 0.01, 0.16]), spatial.pose([0.5, 0, 0.08]))
    sim = Simulator(sim.robot, dataclasses.replace(sim.scene, fixtures=(*sim.scene.fixtures, wall)))
    trial = run_trial(sim, planner())
    assert trial.success
    assert max(X[2, 3] for X in ends(trial.result.plan, "pre_place", planner().arm)) > 0.12


def test_a_grasp_that_would_mostly_fail_is_not_tried(monkeypatch):
    def doubted(*given, **named):
        plan = plan_grasps(*given, **named)
        return dataclasses.replace(plan, grasps=[dataclasses.replace(g, robustness=0.2) for g in plan.grasps])

    monkeypatch.setattr("grasp_planner.pick_place.grasp_search.plan_grasps", doubted)
    cell = Cell()
    cell.ports.surroundings.world = World()
    result = cell.run(exact_model(cell.sim, cell.item))
    assert (result.outcome, cell.sim.time) == (Outcome.NO_GRASP, 0)
    assert "too likely to fail" in result.message


@pytest.mark.parametrize(
    ("changes", "outcome", "reason"),
    [
        ({"mass": 30.0}, Outcome.NO_GRASP, "more than the force limit"),
        ({"max_grip_force": 5.0}, Outcome.NO_GRASP, "the gripper's least is 30 N"),
        ({"X_WO": spatial.pose([2, 0, 0.3])}, Outcome.NO_GRASP, "out of the arm's reach"),
        (
            {"X_WO_placed": spatial.pose([0.45, 0.2, 0.01])},
            Outcome.NO_MOTION,
            "the object would hit target/floor",
        ),
    ],
)
def test_a_refusal_gives_its_reason_and_the_arm_never_moves(changes, outcome, reason):
    cell = Cell()
    cell.ports.surroundings.world = World()
    result = cell.run(dataclasses.replace(exact_model(cell.sim, cell.item), **changes))
    assert (result.outcome, result.attempts, cell.sim.time) == (outcome, 0, 0)
    assert reason in result.message

"""Whole picks by suction cup, against physics."""

import dataclasses
import functools

import pytest

from grasp_planner.geometry import Box, Cylinder, Sphere
from grasp_planner.pick_place import Executor, Hooks, Outcome, PickOptions, PickPlanner
from grasp_planner.pick_place.outcome import Stop
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import SimulatedCell, depth_views, exact_model, run_trial

CARTON = SceneObject("carton", Box([0.16, 0.12, 0.04]), 0.4)


@functools.cache
def planner(arm, **options):
    robot = load_robot(f"{arm}+suction_cup")
    return PickPlanner(robot, robot.description(), PickOptions(**options))


def simulator(arm, item, **more):
    return Simulator(load_robot(f"{arm}+suction_cup"), load_scene().with_objects(item), seed=1, **more)


@pytest.mark.parametrize(
    ("arm", "item", "perceive"),
    [("panda", CARTON, depth_views), ("ur5e", SceneObject("bottle", Cylinder(0.03, 0.18), 0.3), exact_model)],
)
def test_what_no_jaw_spans_is_placed(arm, item, perceive):
    trial = run_trial(simulator(arm, item), planner(arm), perceive)
    assert trial.success, trial.message


def test_at_full_speed_the_timing_keeps_the_load_within_the_cups_limit():
    samples, fast = [], planner("ur5e", full_speed=True)
    sim = simulator("ur5e", dataclasses.replace(CARTON, mass=0.8), force_sensor=None)
    assert run_trial(sim, fast, watch=samples.append).success
    greatest = max(sample.required_force for sample in samples if sample.required_force > 0)
    assert greatest == pytest.approx(fast.gripper.max_force / fast.options.safety_factor, rel=0.1)


def test_a_ball_too_small_for_the_lip_is_refused_before_the_arm_moves():
    sim = simulator("panda", SceneObject("marble", Sphere(0.011), 0.02))
    trial = run_trial(sim, planner("panda"))
    assert trial.outcome == "no_grasp" and "too curved" in trial.message
    assert sim.joint_state().position == pytest.approx(sim.robot.home, abs=1e-4)


def test_a_lost_seal_is_a_drop():
    sim = simulator("panda", CARTON)

    def knock_off(sample):
        sim.data.xfrc_applied[-1, 2] = -40.0 * (sample.progress.phase == "clearance" and sim.pad_force > 0)

    result = run_trial(sim, planner("panda", max_attempts=1), watch=knock_off).result
    assert (result.outcome.value, result.holding) == ("dropped", False)


@pytest.mark.parametrize("is_canceled", [False, True])
def test_the_vacuum_is_drawn_on_the_way_in_and_vented_if_the_pick_ends_there(is_canceled):
    sim, widths = simulator("panda", CARTON), {}
    command, cell = sim.command_gripper, SimulatedCell(sim, planner("panda"), watch=lambda: cancel())
    sim.command_gripper = lambda width, force: widths.update({sim.time: width}) or command(width, force)
    phases = {}

    def cancel():
        if is_canceled and "pick" in phases and "canceled" not in phases:
            phases["canceled"] = sim.time
            raise Stop(Outcome.CANCELED, "canceled")

    hooks = Hooks(report=lambda progress: phases.setdefault(progress.phase, sim.time))
    Executor(planner("panda"), cell.ports()).run(exact_model(sim, CARTON), hooks)
    assert widths[phases["pick"]] == 0
    assert widths[max(widths)] > 0 and ("grasp" in phases) != is_canceled

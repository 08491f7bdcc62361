"""Cells in which no route of straight moves is free, against physics and with no settings."""

from pathlib import Path

import numpy as np
import pytest

from grasp_planner import spatial
from grasp_planner.geometry import Box, Cylinder, Obstacle
from grasp_planner.pick_place import Pick, PickOptions, PickPlanner, Stop
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import run_trial
from grasp_planner.world import World

SCENES = Path(__file__).with_name("scenes")


def trial(name, scene, **options):
    robot = load_robot(name)
    planner = PickPlanner(robot, robot.description(), PickOptions(**options))
    return run_trial(Simulator(robot, load_scene(scene)), planner)


@pytest.mark.parametrize(
    ("name", "scene"),
    [("panda", "post"), ("ur5e", "wall"), ("panda", "tote"), ("ur5e", "from_shelf"), ("panda", "into_shelf")],
)
def test_the_part_is_placed_and_nothing_is_hit(name, scene):
    result = trial(name, SCENES / f"{scene}.yaml")
    assert result.success, result.message


def test_the_shipped_shelf_takes_a_grasp_from_the_side_unless_motion_is_straight():
    result = trial("panda", "shelf")
    assert result.success and abs(result.result.plan.X_WG[2, 2]) < 0.6
    assert trial("panda", "shelf", motion="straight").outcome in ("no_grasp", "no_motion")


def test_a_can_on_nothing_that_is_known_gets_no_grasp_from_the_side():
    robot, can = load_robot("panda"), Cylinder(0.03, 0.14)
    planner, X_WO = PickPlanner(robot, robot.description()), spatial.pose([0.65, 0, 0.4])
    lid = Obstacle("lid", Box([0.36, 0.6, 0.01]), spatial.pose([0.67, 0, 0.52]))
    stand = Obstacle("stand", Box([0.1, 0.1, 0.1]), spatial.pose([0.65, 0, 0.28]))
    goal = Pick(shape=can, X_WO=X_WO, mass=0.2)
    assert planner.plan_goal(World([lid, stand]), robot.home, goal).grasp
    with pytest.raises(Stop):
        planner.plan_goal(World([lid]), robot.home, goal)


def test_a_carton_is_laid_down_with_a_grasp_that_suits_both_ends(tmp_path):
    scene = (SCENES / "wall.yaml").read_text().partition("objects:")[0]
    (file := tmp_path / "lying.yaml").write_text(
        scene.replace("  - {name: wall", "#") + "objects:\n"
        "  - {name: carton, box: [0.045, 0.045, 0.14], mass: 0.2, position: [0.423, -0.42, 0.0801],\n"
        "     place: {position: [0.414, 0.42, 0.0326], rpy: [0, 1.5708, 0]}}"
    )
    robot = load_robot("panda")
    simulator = Simulator(robot, load_scene(file))
    result = run_trial(simulator, PickPlanner(robot, robot.description()))
    assert result.success, result.message
    assert simulator.object_pose("carton")[:3, 2] == pytest.approx([1, 0, 0], abs=0.05)


def test_at_full_speed_the_arm_stops_only_to_grip_and_to_let_go():
    usual, quick = (trial("panda", "two_bins", full_speed=is_full) for is_full in (False, True))
    assert quick.success and quick.duration < 0.8 * usual.duration
    for step in (motions := [step for step in quick.result.plan.motions if not step.by_touch]):
        inner = np.linspace(0.15, 0.85, 50) * step.trajectory.duration
        assert np.abs(step.trajectory.velocities(inner)).max(axis=1).min() > 0.05
    assert len(motions) == 3

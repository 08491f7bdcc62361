"""Cells in which no route of straight moves is free, against physics and with no settings."""

from pathlib import Path

import pytest

from grasp_planner.pick_place import PickOptions, PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import run_trial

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

"""Each of these ends with the brick in the second bin, and none is a success."""

import dataclasses

import pytest

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.pick_place import PickPlanner
from grasp_planner.robot import load_robot
from grasp_planner.sim import SceneObject, Simulator, load_scene
from grasp_planner.trials import exact_model, run_trial

ROBOT, SCENE = load_robot("panda"), load_scene()
TALL = dataclasses.replace(
    SCENE.objects[0], shape=Box([0.05, 0.05, 0.16]), X_WO=spatial.pose([0.45, -0.2, 0.09])
)


def trial(scene, **changes):
    """The planner is told only of the usual table and bins."""

    def perceive(sim, item):
        goal = exact_model(sim, item)
        placed = spatial.pose([0, 0, changes.get("above", 0)]) @ goal.X_WO_placed
        return dataclasses.replace(goal, obstacles=SCENE.obstacles, X_WO_placed=placed, allow_drop=True)

    sim = Simulator(ROBOT, scene, force_sensor=None)
    return run_trial(sim, PickPlanner(ROBOT, ROBOT.description()), perceive), sim


def test_an_object_that_falls_into_the_bin_was_dropped():
    result, sim = trial(SCENE, above=0.03)
    assert sim.is_at_rest_in("brick", "target") and result.outcome == "dropped"


def test_a_held_object_that_brushes_a_fixture_collided():
    rail = Obstacle("rail", Box([0.4, 0.01, 0.135]), spatial.pose([0.45, 0, 0.0675]))
    result, sim = trial(dataclasses.replace(SCENE.with_objects(TALL), fixtures=(*SCENE.fixtures, rail)))
    assert not sim.collisions and (result.outcome, "held object hit rail" in result.message) == (
        "collision",
        True,
    )


@pytest.mark.parametrize(("y", "outcome"), [(-0.35, "placed"), (None, "disturbed")])
def test_another_object_must_stay_where_it_is(y, outcome):
    """One rests on the brick, and slides off as it is lifted."""
    brick = dataclasses.replace(SCENE.objects[0], X_WO=spatial.pose([0.45, -0.2, 0.035]))
    pea = SceneObject(
        "pea", Box([0.008] * 3), 0.002, X_WO=spatial.pose([0.3, y, 0.014] if y else [0.48, -0.2, 0.064])
    )
    assert trial(SCENE.with_objects(brick, pea))[0].outcome == outcome

"""Goals in which the world is not as it was told, judged by the simulator."""

import numpy as np
import pytest
from support.default_cases import down
from support.felt_cases import TABLE, insertion, lifted, run, set_down, weighed
from support.pick_cell import Cell

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.pick_place import MoveTo, Outcome, Straight
from grasp_planner.pick_place.execution.motion import Mover
from grasp_planner.sim import ForceSensor, Scene, SceneObject
from grasp_planner.world.overlay import Overlay

CRATE = Obstacle("crate", Box([0.3, 0.3, 0.2]), spatial.pose([0.45, 0, 0.1]))
OVER_A_CRATE = Scene(
    (TABLE, CRATE), objects=(SceneObject("part", Box([0.04] * 3), 0.1, X_WO=spatial.pose([0, 0.4, 0.02])),)
)


@pytest.mark.parametrize(("arm", "error"), [("panda", 0.005), ("ur5e", -0.005)])
def test_a_block_is_set_down_gently_on_a_surface_that_is_not_where_it_was_told(arm, error):
    ran, fall = set_down(arm, 0, error)
    assert ran.succeeded and ran.peak("place") < 30 and fall < 0.001


def test_with_nothing_where_the_surface_should_be_the_block_stays_held():
    result = set_down("panda", 0, -0.03)[0].result
    assert (result.outcome, result.holding) == (Outcome.NOT_SEATED, True)


def test_with_no_sensor_a_place_says_that_it_was_not_felt():
    ran, _ = set_down("panda", 0, 0.0, sensor=None)
    assert ran.succeeded and "not felt" in ran.result.message and ran.result.measured_mass == 0


@pytest.mark.parametrize(
    ("arm", "sensor", "outcome"),
    [("panda", ForceSensor(), "contact"), ("panda", None, "arm_blocked"), ("ur5e", None, "arm_blocked")],
)
def test_a_move_on_to_an_unknown_crate_gives_up_and_leaves_it_unpressed(arm, sensor, outcome):
    ran = run(arm, OVER_A_CRATE, [TABLE], MoveTo(X_WG=down([0.45, 0, 0.1]), speed=0.1), 0, sensor)
    assert ran.result.outcome == outcome and ran.forces[-1] < 5 and 0.01 * (ran.forces > 10).sum() < 4


@pytest.mark.parametrize(("height", "outcome"), [(0.19, "succeeded"), (0.25, "not_seated")])
def test_a_move_until_contact_succeeds_only_by_touching(height, outcome):
    goal = MoveTo(X_WG=down([0.45, 0, height]), approach=Straight(distance=0.04), until_contact=True)
    ran = run("panda", OVER_A_CRATE, [TABLE], goal, 0)
    assert ran.result.outcome == outcome and ran.forces.max() < 30


@pytest.mark.parametrize("field", [{"insert": True}, {"max_force": 20}])
def test_a_goal_that_needs_touch_is_refused_by_name_with_no_sensor(field):
    cell = Cell(force_sensor=None)
    result = cell.run(cell.pick_place(**field))
    assert result.outcome is Outcome.SENSOR_UNAVAILABLE and next(iter(field)) in result.message


def test_a_pick_weighs_the_object_and_finds_its_centre():
    ran, held = lifted("ur5e", 0, 0.6, offset=0.008)
    assert ran.result.measured_mass == pytest.approx(0.6, abs=0.015)
    assert np.linalg.norm(held.holding.p_OM[:2]) < 0.002


@pytest.mark.parametrize(("arm", "outcome"), [("ur5e", "succeeded"), ("panda", "no_grasp")])
def test_steel_with_no_mass_given_is_carried_or_put_back_and_never_dropped(arm, outcome):
    ran, goal = weighed(arm, 0, 2.5)
    assert (ran.result.outcome, ran.result.holding) == (outcome, False), ran.result.message
    end = goal.X_WO_placed if ran.succeeded else goal.X_WO
    assert np.linalg.norm((ran.poses[-1] - end)[:3, 3]) < 0.005


@pytest.mark.parametrize(("arm", "clearance", "is_square"), [("ur5e", 2e-4, False), ("panda", 1e-3, True)])
def test_a_peg_is_seated_from_a_wrong_pose(arm, clearance, is_square):
    ran, is_seated = insertion(arm, 0, clearance, is_square)
    assert ran.succeeded and is_seated and ran.peak("insert") < 70


@pytest.mark.parametrize("flaw", ["blocked", "solid", "missing"])
def test_a_peg_that_cannot_be_seated_is_not_reported_as_seated(flaw):
    result = insertion("panda", 0, 5e-4, flaw=flaw)[0].result
    assert (result.outcome, result.holding) == (Outcome.NOT_SEATED, True), result.message


def test_a_sensor_that_fails_in_an_insertion_ends_it_with_the_peg_held():
    def fail(sim, phase):
        if phase == "insert":
            sim.sensor_fault = "stale"

    result = insertion("panda", 0, 5e-4, at_each_step=fail)[0].result
    assert (result.outcome, result.holding) == (Outcome.SENSOR_UNAVAILABLE, True)


@pytest.mark.parametrize(
    ("kind", "gap", "widest"), [("wall", 0.012, 0.04), ("seen", 0.012, 0.04), ("seen", -0.006, 0.08)]
)
def test_a_jaw_opens_short_of_a_wall_but_not_of_seen_points_that_it_is_already_among(kind, gap, widest):
    cell = Cell()
    finger = cell.planner.gripper.rigid_boxes(0.03)
    face = finger[finger[:, 1, 2] > 0, 1, 1].max() + gap
    slab = Box([0.04, 0.002, 0.01])
    shape = slab if kind == "wall" else PointCloud(slab.sample(0.002).points)
    cell.add(Obstacle(kind, shape, cell.sim.link_pose() @ spatial.pose([0, face, 0])))
    mover = Mover(cell.planner, cell.ports)
    assert mover.widest_opening(Overlay(), 0.03, [0.08, 0.06, 0.04, 0.033]) == widest

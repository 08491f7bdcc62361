"""Goals with a hand that has fingers, judged by the simulator."""

import numpy as np
import pytest
from support.pick_cell import Cell, planner
from support.recorded_goals import save

from grasp_planner import spatial
from grasp_planner.pick_place import CloseHand, MoveTo, OpenHand, Outcome, Place
from grasp_planner.pick_place.records import read_record
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.trials import depth_views, exact_model, run_trial

PANDA = "panda+allegro_hand"


@pytest.mark.parametrize(("robot", "seen_by"), [(PANDA, depth_views), ("ur5e+allegro_hand", exact_model)])
def test_the_brick_is_placed(robot, seen_by):
    trial = run_trial(Simulator(planner(robot).robot, load_scene(), 1), planner(robot), seen_by)
    assert trial.outcome == "placed", trial.message


def test_a_miss_is_told_from_the_joints():
    cell = Cell(PANDA)
    goal = cell.pick()
    cell.sim.feed("brick", spatial.pose([0.45, 0.225, 0.036]))
    result = cell.run(goal)
    assert (result.outcome, result.holding) == (Outcome.MISSED, False)


def test_a_drop_is_told_from_the_joints():
    cell = Cell(PANDA)
    cell.do(cell.pick())

    def knock_out():
        cell.sim.data.xfrc_applied[-1, 2] = -60.0

    cell.once_in("pre_place", knock_out)
    result = cell.run(Place(surface="target"))
    assert (result.outcome, result.holding) == (Outcome.DROPPED, False)


def test_it_keeps_holding_between_goals_and_refuses_to_open_over_a_drop():
    cell = Cell(PANDA)
    cell.do(cell.pick())
    cell.do(MoveTo(named="home"))
    assert cell.run(OpenHand()).outcome is Outcome.INVALID_GOAL
    assert cell.run(cell.pick()).outcome is Outcome.STILL_HOLDING
    assert cell.sim.is_in_hand("brick")
    cell.do(Place(surface="target"))
    assert cell.sim.is_at_rest_in("brick", "target")


def test_an_empty_hand_closes_and_opens():
    cell = Cell(PANDA)
    assert not cell.do(CloseHand()).holding
    cell.do(OpenHand())
    assert cell.sim.gripper_width == pytest.approx(cell.planner.gripper.max_opening, abs=0.005)


def test_a_record_keeps_the_hand_and_its_grip(tmp_path):
    cell = Cell(PANDA)
    cell.do(cell.pick())
    attempt = cell.run(Place(surface="target"), plan_only=True).planning
    again = read_record(save(cell.planner, attempt, tmp_path), tmp_path).plan_again()
    np.testing.assert_allclose(again.plan.X_WO_placed, attempt.plan.X_WO_placed)
    assert again.plan.required_force == pytest.approx(attempt.plan.required_force)

"""Arms and hands that misbehave, against physics."""

import collections
import dataclasses

import numpy as np
import pytest
from support.pick_cell import Cell

from grasp_planner.geometry import Box
from grasp_planner.pick_place import Outcome, PickPlanner, Stop


def fumble(sim):
    """Lets the object slide out."""
    sim.command_gripper(0.08)
    sim.command_velocity(np.zeros(7))
    sim.step(0.6)
    sim.command_gripper(0.0)


def test_a_drop_ends_the_goal_unless_the_object_can_be_found_again():
    cell = Cell()
    cell.once_in("post_pick", lambda: cell.once(lambda: cell.brick[2, 3] > 0.12, lambda: fumble(cell.sim)))
    result = cell.run(cell.pick_place())
    assert (result.outcome, result.holding) == (Outcome.DROPPED, False), result.message

    cell = Cell()
    cell.once_in("post_pick", lambda: cell.once(lambda: cell.brick[2, 3] > 0.12, lambda: fumble(cell.sim)))
    result = cell.run(cell.pick_place(), observe=lambda _: cell.pick_place())
    assert (result.outcome, result.attempts) == (Outcome.SUCCEEDED, 2), result.message
    cell.sim.step(0.5)
    assert cell.sim.is_at_rest_in("brick", "target")


def test_a_cancel_in_mid_carry_stops_the_arm_and_keeps_hold():
    def cancel():
        raise Stop(Outcome.CANCELED, "canceled")

    cell = Cell()
    cell.once(lambda: cell.brick[2, 3] > 0.12 and np.abs(cell.sim.joint_state().velocity).max() > 0.3, cancel)
    result = cell.run(cell.pick_place())
    cell.sim.step(1.0)
    assert (result.outcome, result.holding) == (Outcome.CANCELED, True)
    assert np.abs(cell.sim.joint_state().velocity).max() < 1e-3
    assert cell.brick[2, 3] > 0.1


def test_a_dead_gripper_and_a_stuck_arm_have_their_own_outcomes():
    cell = Cell()
    cell.sim.command_gripper = lambda width, force: None
    assert cell.run(cell.pick_place()).outcome is Outcome.GRIPPER_UNAVAILABLE
    cell = Cell()
    cell.sim.command_velocity = lambda velocity: None
    assert cell.run(cell.pick_place()).outcome is Outcome.ARM_BLOCKED


def late(cell, drive):
    """Acts on each command 0.06 s after it is sent."""
    under_way = collections.deque([np.zeros(7)] * 6)
    return lambda velocity: under_way.append(np.array(velocity)) or drive(under_way.popleft())


def slow(cell, drive):
    """Has its speed slider at a third for the approach."""
    return lambda velocity: drive(np.array(velocity) / (3 if cell.phases[-1] == "pick" else 1))


@pytest.mark.parametrize("flaw", [late, slow])
def test_an_arm_that_is_late_or_slow_places_a_low_object_and_keeps_off_the_floor(flaw):
    cell = Cell(force_sensor=None, shape=Box([0.04, 0.04, 0.02]))
    cell.sim.command_velocity = flaw(cell, cell.sim.command_velocity)
    assert cell.do(cell.pick_place()).attempts == 1


def test_a_gripper_that_shuts_on_any_narrowing_is_opened_again():
    cell = Cell(shape=Box([0.03] * 3))
    sim, command = cell.sim, cell.sim.command_gripper
    sim.command_gripper = lambda width, force: command(width if width >= sim.gripper_width else 0.0, force)
    cell.do(cell.pick_place())


def test_a_gripper_whose_calibrated_stroke_is_a_little_short_still_lets_go():
    cell = Cell(shape=Box([0.06] * 3))
    command = cell.sim.command_gripper
    cell.sim.command_gripper = lambda width, force: command(width, force) if width <= 0.0795 else None
    assert cell.do(cell.pick_place()).plan.grasp.opening == 0.08


def test_an_object_that_fills_the_opening_is_not_taken_for_a_dead_gripper():
    class Snug(PickPlanner):
        def propose(self, goal, seed):
            found = super().propose(goal, seed)
            grasp = dataclasses.replace(found.grasps[0], opening=found.grasps[0].width + 0.002)
            return dataclasses.replace(found, grasps=[grasp])

    cell = Cell()
    cell.planner, read = Snug(cell.sim.robot, cell.sim.robot.description()), cell.ports.hand.read

    def unmoved():
        return read()._replace(width=read().width + 0.002) if cell.phases[-1:] == ["grasp"] else read()

    cell.ports.hand.read = unmoved
    assert cell.do(cell.pick()).holding


def test_an_object_that_slips_out_in_the_lift_stops_the_arm_there():
    cell = Cell(force_sensor=None)
    pull = cell.sim.data.xfrc_applied[cell.sim.model.body("object:brick").id]
    cell.once_in("post_pick", lambda: pull.__setitem__(2, -60.0))
    result = cell.run(cell.pick_place())
    assert (result.outcome, result.message.partition(",")[0]) == (
        Outcome.DROPPED,
        "the object fell during post_pick",
    )
    assert cell.sim.link_pose()[:2, 3] == pytest.approx(result.plan.X_WG[:2, 3], abs=0.005)


@pytest.mark.parametrize(("robustness", "force"), [(1.0, 30.0), (0.7, 70.0)])
def test_a_doubtful_grasp_is_gripped_with_the_force_that_its_robustness_assumes(robustness, force):
    class Judging(PickPlanner):
        def propose(self, goal, seed):
            found = super().propose(goal, seed)
            grasp = dataclasses.replace(found.grasps[0], robustness=robustness)
            return dataclasses.replace(found, grasps=[grasp])

    cell = Cell(mass=0.05)
    cell.planner = Judging(cell.sim.robot, cell.sim.robot.description())
    assert cell.run(cell.pick_place(), plan_only=True).plan.grips[0].force == force


@pytest.mark.parametrize(
    ("room", "outcome"), [(0.008, Outcome.SUCCEEDED), (0.0, Outcome.GRIPPER_UNAVAILABLE)]
)
def test_a_jaw_that_cannot_open_fully_has_released_only_if_it_opened_a_little(room, outcome):
    cell = Cell()
    command = cell.sim.command_gripper

    def hem_in():
        widest = cell.sim.gripper_width + room
        cell.sim.command_gripper = lambda width, force: command(min(width, widest) if room else 0.0, force)

    cell.once_in("place", hem_in)
    result = cell.run(cell.pick_place())
    assert (result.outcome, result.holding) == (outcome, cell.sim.is_in_hand("brick")), result.message

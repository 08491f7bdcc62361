"""The servo's sense of touch, against physics."""

import itertools

import numpy as np
import pytest
from support.touch_cell import DOWN, TouchCell, block_scene, press, slab

from grasp_planner.errors import InputError
from grasp_planner.motion.touch.admittance import Compliance
from grasp_planner.motion.touch.contact import ContactPolicy, approach_speed
from grasp_planner.sim import Scene

PRESSING = {"axes": "z", "wrench": [0, 0, -10, 0, 0, 0]}


def over_a_slab(name, **more):
    return TouchCell(name, Scene((slab(name, {"panda": 0.015, "ur5e": 0.04}[name]),)), **more)


@pytest.mark.parametrize(
    ("name", "source", "peak"),
    [
        ("panda", "sensor", 110),
        ("ur5e", "sensor", 110),
        ("panda", "joint_torques", 110),
        ("ur5e", "joint_currents", 160),
    ],
)
def test_a_trajectory_that_meets_something_stops_and_backs_off(name, source, peak):
    cell = over_a_slab(name, wrench_source=source)
    assert cell.follow(cell.line(0.06 * DOWN, 0.02)).ending == "contact"
    assert cell.touch.contact_force < max(cell.forces) < peak and cell.forces[-1] < cell.touch.least_force


@pytest.mark.parametrize("output", ["velocity", "position"])
def test_a_twist_that_meets_something_is_halted_until_it_ends(output):
    cell = over_a_slab("panda", output=output)
    status = cell.run(1.5, lambda now: cell.servo.command_twist([0, 0, -0.02, 0, 0, 0], now))
    assert status.state == "halted" and "contact" in status.reasons and cell.forces[-1] < 3
    cell.run(0.5)
    assert cell.run(0.3, lambda now: cell.servo.command_twist([0, 0, 0.02, 0, 0, 0], now)).state == "tracking"


def test_a_touch_at_the_speed_for_a_force_keeps_below_it():
    cell = over_a_slab("ur5e")
    assert (
        cell.follow(cell.line(0.03 * DOWN, approach_speed(40)), ContactPolicy(stop_at=3)).ending == "touched"
    )
    assert 3 < max(cell.forces) < 40


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("stale", "stale_wrench"),
        ("frozen", "frozen_wrench"),
        ("nan", "invalid_wrench"),
        ("saturated", "saturated_wrench"),
    ],
)
def test_a_faulty_sensor_stops_a_move_with_its_own_reason(fault, reason):
    cell = TouchCell("panda", Scene())
    start = cell.point

    def fail(now):
        if now > 0.5 and not cell.sim.sensor_fault:
            cell.sim.sensor_fault = fault

    running = cell.follow(cell.line(0.2 * DOWN, 0.05), each=fail)
    assert (running.ending, running.reason) == ("sensor_fault", reason)
    assert start[2] - cell.point[2] < 0.04


@pytest.mark.parametrize("stiffness", [3e3, np.inf])
def test_it_presses_with_a_force_whatever_the_stiffness(stiffness):
    settled, peak = press("panda", 0, stiffness, Compliance(**PRESSING))
    assert settled < 0.5 and peak < 13


def test_it_follows_a_guiding_hand_along_the_axes_that_yield_and_only_those():
    cell = TouchCell("panda", Scene())
    start, hand = cell.point, cell.sim.data.xfrc_applied[cell.sim.model.body("grasp_frame").id]
    cell.run(0.2, lambda now: cell.servo.command_compliant(Compliance(axes="y"), now))
    hand[:2] = 8.0
    cell.run(1.0, lambda now: cell.servo.command_compliant(Compliance(axes="y"), now))
    x, y, _ = cell.point - start
    assert y > 0.02 and abs(x) < 0.001


def test_a_lift_weighs_what_is_held_and_finds_its_centre():
    cell = TouchCell("panda", block_scene("panda", 0.8, offset=0.01), width=0.08)
    cell.touch.start_weighing()
    cell.grip()
    assert cell.follow(cell.line(-0.1 * DOWN, 0.15)).ending == "arrived"
    assert cell.touch.weight.mass == pytest.approx(0.8, abs=0.015)
    assert cell.touch.weight.p_TC[:2] == pytest.approx([0.01, 0], abs=0.002)


def test_a_contact_is_not_tared_away():
    cell = over_a_slab("panda")
    cell.touch.tare()
    cell.run(4.0, lambda now: cell.servo.command_compliant(Compliance(**PRESSING), now))
    cell.run(0.5)
    with pytest.raises(InputError, match="may be a contact"):
        cell.touch.tare()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"axes": "q"}, "axis"),
        ({"axes": "x", "wrench": [0, 0, 5, 0, 0, 0]}, "part on z"),
        (PRESSING | {"max_force": 9}, "below max_force"),
    ],
)
def test_a_bad_compliant_command_is_refused_by_name(fields, words):
    with pytest.raises(InputError, match=words):
        Compliance(**fields)


@pytest.mark.parametrize("seed", range(3))
def test_uneven_steps_do_not_change_a_weight(seed):
    cell = TouchCell("panda", block_scene("panda", 0.2), seed, width=0.08)
    cell.touch.start_weighing()
    cell.grip()
    periods = itertools.cycle([0.004, 0.004, 0.02, 0.004, 0.012])
    cell.follow(cell.line(-0.1 * DOWN, 0.3, ramp=0.2), each=lambda now: setattr(cell, "dt", next(periods)))
    cell.run(0.25)
    assert cell.touch.weight.mass == pytest.approx(0.2, abs=0.01)

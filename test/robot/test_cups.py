"""A cup's file, and its control against a scripted driver."""

import math

import pytest

from grasp_planner.errors import InputError
from grasp_planner.robot import load_gripper, load_robot
from grasp_planner.robot.hands import HandError, HandOptions, HandReading
from grasp_planner.robot.hands.cup import Signal

FILE = "diameter: 0.04\nvacuum: 50000\nlength: 0.1\n"
CUP = load_gripper("suction_cup")


def written(tmp_path, text):
    (path := tmp_path / "cup.yaml").write_text(text)
    return path


def test_three_numbers_make_a_cup_that_any_arm_can_carry(tmp_path):
    robot = load_robot(f"ur5e+{written(tmp_path, FILE)}")
    assert robot.gripper.max_force == pytest.approx(50000 * math.pi * 0.02**2)
    assert robot.X_FG[:3, 3] == pytest.approx([0, 0, 0.1])
    assert "suction_cup" in robot.description() and "robotiq" not in robot.description()


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [
        ("diameter: 0.04\n", "", "diameter"),
        ("vacuum: 50000\n", "", "vacuum"),
        ("0.04", "40", "diameter"),
        ("0.04", "-0.04", "diameter"),
        ("50000", "50", "vacuum"),
        ("50000", "-50000", "vacuum"),
        ("50000", "150000", "vacuum"),
        ("50000", ".nan", "vacuum"),
        ("0.1\n", "100\n", "length"),
        ("0.1\n", "0.1\nstroke: 0\n", "stroke"),
        ("0.1\n", "0.1\nbody: [{diameter: 0.03, length: 0.2}]\n", "body"),
        ("0.1\n", "0.1\nvalve: {type: set_io, name: io/set_io}\n", "pin"),
        ("0.1\n", "0.1\nkind: magnet\n", "kind"),
    ],
)
def test_a_missing_or_impossible_field_is_named(tmp_path, old, new, field):
    with pytest.raises(InputError, match=field):
        load_gripper(written(tmp_path, FILE.replace(old, new)))


def test_a_preset_wires_the_cup_to_its_own_driver_and_takes_no_key_of_a_jaw(tmp_path):
    arm = "joints: [a]\nbase_frame: b\nflange_frame: f\nhome: [0]\ndriver: {output: velocity}\n"
    wired = "gripper: {name: suction_cup, valve: {type: set_io, name: io/set_io, pin: 16}}"
    cup = load_robot(written(tmp_path, arm + wired)).gripper
    assert (cup.valve, cup.part_present) == (Signal("set_io", "io/set_io", 16), None)
    with pytest.raises(InputError, match="fixed_force"):
        load_robot(written(tmp_path, arm + "gripper: {name: suction_cup, fixed_force: 3}"))


class Port:
    width = opening = CUP.max_opening  # so that it is its own `Fit`

    def __init__(self, has_part, is_busy=False):
        self.time, self.has_part, self.is_busy = 0.0, has_part, is_busy
        self.control = CUP.control(self, HandOptions())

    def command(self, width, force):
        pass

    def read(self):
        return HandReading(self.time, self.width * self.has_part(self.time), self.is_busy)

    def wait(self):
        self.time += 0.01


def test_a_grip_waits_for_the_whole_vacuum_and_gives_up_on_a_leak():
    quick, leaking = Port(lambda time: True), Port(lambda time: False)
    assert quick.control.grip(quick, 1) == quick.width and quick.time >= CUP.response_time
    assert leaking.control.grip(leaking, 1) is None


def test_a_flicker_is_no_drop_but_a_lost_seal_is():
    port = Port(lambda time: not (0.1 < time < 0.2 or time > 1))
    while not port.control.has_lost():
        port.wait()
    assert 1 < port.time < 1.3


def test_a_dead_valve_and_a_part_that_sticks_are_errors():
    dead, stuck = Port(lambda time: False, is_busy=True), Port(lambda time: True)
    with pytest.raises(HandError, match="did not switch"):
        dead.control.grip(dead, 1)
    with pytest.raises(HandError, match="still reports a part"):
        stuck.control.finish_opening(stuck, 1)

"""The grippers against Coulomb's law: two pads hold a weight when each presses with mg / 2μ."""

import numpy as np
import pytest

from grasp_planner import spatial
from grasp_planner.geometry import Box
from grasp_planner.robot import load_robot
from grasp_planner.sim import Scene, SceneObject, Simulator

ROBOTS = ["panda", "ur5e"]


def holding(name, mass, friction, force, width=0.04):
    """A block squeezed in mid-air. Gravity is off until the pads have closed on it."""
    robot = load_robot(name)
    X_WO = Simulator(robot, Scene()).link_pose() @ spatial.pose([0, 0, robot.gripper.pad_advance(width)])
    block = SceneObject("block", Box([0.03, width, 0.03]), mass, friction, X_WO=X_WO)
    sim = Simulator(robot, Scene(objects=(block,)))
    sim.model.opt.gravity[2] = 0
    sim.command_gripper(0.0, force)
    sim.step(1.0 if force > 1 else 2.0)  # a very light grip takes a while to settle on the rubber
    for gravity in np.linspace(0, -9.81, 11):  # as a lift takes the weight
        sim.model.opt.gravity[2] = gravity
        sim.step(0.02)
    return sim


def slip(sim, duration=0.5):
    def offset():
        return (spatial.invert(sim.link_pose()) @ sim.object_pose("block"))[:3, 3]

    before = offset()
    sim.step(duration)
    return np.linalg.norm(offset() - before)


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize(("mass", "friction"), [(0.005, 0.5), (0.2, 0.25), (0.2, 1.0), (0.9, 0.5)])
def test_a_block_slips_within_three_percent_of_the_force_that_coulomb_gives(robot, mass, friction):
    needed = mass * 9.81 / (2 * friction)
    assert slip(holding(robot, mass, friction, 1.03 * needed)) < 0.0005
    assert slip(holding(robot, mass, friction, 0.97 * needed)) > 0.005


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("mass", [0.005, 0.9])
@pytest.mark.parametrize("width", [0.003, 0.04, 0.075])
def test_at_full_force_the_pads_press_steadily_and_stay_parallel(robot, mass, width):
    gripper = load_robot(robot).gripper
    sim = holding(robot, mass, 0.5, gripper.max_force, width)
    assert slip(sim) < 0.0002
    for _ in range(10):
        sim.step()
        assert sim.pad_force == pytest.approx(gripper.max_force, rel=0.02)
    assert sim.gripper_width == pytest.approx(width, abs=0.0005)
    left, right = (sim.link_pose(gripper.model.prefix + pad) for pad in gripper.model.pads)
    assert np.linalg.norm(np.cross(left[:3, 1], right[:3, 1])) < np.radians(0.1)
    assert not sim.collisions


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_new_force_takes_effect_while_holding(robot):
    sim = holding(robot, 0.5, 0.5, 20.0)
    for force in (60.0, 10.0):
        sim.command_gripper(0.0, force)
        assert slip(sim, 0.1) < 0.0002
        assert sim.pad_force == pytest.approx(force, rel=0.02)
    sim.command_gripper(0.0, 4.0)
    assert slip(sim) > 0.01


@pytest.mark.parametrize("robot", ROBOTS)
def test_a_held_block_rides_along_with_a_moving_arm(robot):
    sim = holding(robot, 0.9, 0.5, 30.0)
    goal = sim.robot.home + 0.4
    sim.command_trajectory([1.0], [goal], [0 * goal])
    assert slip(sim, 1.2) < 0.001
    assert sim.joint_state().position == pytest.approx(goal, abs=0.002)


@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.parametrize("force", [5.0, 70.0])
def test_empty_fingers_move_at_their_speed_and_stop_at_the_width_asked_for(robot, force):
    sim = Simulator(load_robot(robot), Scene())
    sim.command_gripper(0.02, force)
    sim.step(0.2)
    assert sim.gripper_speed == pytest.approx(-sim.robot.gripper.speed, rel=0.15)
    sim.step(0.6)
    assert sim.gripper_width == pytest.approx(0.02, abs=1e-4)
    assert sim.pad_force == 0

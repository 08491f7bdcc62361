"""The simulated pads and lip against closed forms, none of which the simulator knows."""

import mujoco
import numpy as np
import pytest
from support.hanging import hanging, load_at_letting_go

from grasp_planner import spatial
from grasp_planner.geometry import Box, Sphere
from grasp_planner.robot import load_gripper, load_robot
from grasp_planner.sim import Simulator, load_scene
from grasp_planner.sim.pad_rubber import DECAY
from grasp_planner.sim.springs import remake_constraints

MU, SQUEEZE = 0.5, 40.0
CUP = load_gripper("suction_cup")
SCALES = np.r_[np.linspace(0.1, 0.85, 8), np.arange(0.88, 1.2, 0.02)]
SLAB, FROM_ABOVE = Box([0.08, 0.08, 0.02]), spatial.rotation_from_rpy([np.pi, 0, 0])


@pytest.mark.parametrize(
    ("shape", "lever"),
    [
        (Sphere(0.03), np.sqrt(0.03 * DECAY * np.pi / 2)),  # Gaussian pressure
        (Sphere(0.012), np.sqrt(0.012 * DECAY * np.pi / 2)),
        (Box([0.04] * 3), 0.01775 * (np.sqrt(2) + np.arcsinh(1)) / 6),  # even, over the nearly square pad
    ],
    ids=["ball", "small ball", "block"],
)
def test_the_torque_that_spins_a_pinch_follows_from_the_patch(shape, lever):
    sim, torque = hanging("panda", shape, np.eye(4), SQUEEZE), [0, 0, 0, 0, 2 * MU * SQUEEZE * lever, 0]
    assert load_at_letting_go(sim, np.zeros(3), torque, SCALES, spin_axis=1) == pytest.approx(1.02, abs=0.07)


@pytest.mark.parametrize(
    "wrench",
    [
        [0, 0, -1, 0, 0, 0],
        [MU, 0, 0, 0, 0, 0],
        [0, 0, 0, CUP.radius / 2, 0, 0],
        [0, 0, 0, 0, 0, MU * CUP.radius],
    ],
    ids=["pull", "shear", "peel", "twist"],
)
def test_a_cup_lets_go_of_a_flat_face_at_each_limit_of_a_ring(wrench):
    sim = hanging("panda+suction_cup", SLAB, spatial.pose([0, 0, 0.006], FROM_ABOVE))
    found = load_at_letting_go(sim, np.array([0, 0, 0.01]), CUP.max_force * np.array(wrench), SCALES)
    assert found == pytest.approx(1.04, abs=0.07)


def test_a_cup_half_off_an_edge_draws_no_vacuum():
    sim = hanging("panda+suction_cup", SLAB, spatial.pose([0.032, 0, 0.006], FROM_ABOVE))
    assert sim.pad_force == sim.gripper_width == 0


def test_a_contact_that_is_replaced_by_no_spring_bears_nothing():
    sim, force = Simulator(load_robot("ur5e+suction_cup"), load_scene()), np.ones(6)
    mujoco.mj_step1(sim.model, sim.data)
    sim.data.contact.exclude[0] = 1
    remake_constraints(sim.model, sim.data)
    mujoco.mj_step2(sim.model, sim.data)
    mujoco.mj_contactForce(sim.model, sim.data, 0, force)
    assert sim.data.ncon > 1 and not force.any()

"""Each term of the cost decides a case that no other does, and robustness is the chance that it claims."""

import numpy as np
import pytest
import trimesh
from scipy.stats import norm
from support.shapes import as_mesh, pebble

from grasp_planner import spatial
from grasp_planner.geometry import Box, Obstacle, PointCloud
from grasp_planner.grasping import HandPose, PlanOptions, evaluate_grasps, plan_grasps, selection
from grasp_planner.grasping.jaw import ranking as jaw
from grasp_planner.grasping.suction import on_surface as cup
from grasp_planner.robot import load_gripper

PANDA, CUP = load_gripper("panda"), load_gripper("suction_cup")
BAR = Box([0.2, 0.04, 0.04])
NOISES = ("position_noise", "rotation_noise", "friction_noise", "mass_noise", "center_of_mass_noise")


def exactly(**options):
    return PlanOptions(**dict.fromkeys(NOISES, 0.0) | options)


def down(x=0.0, z=0.0, pitch=0.0, yaw=0.0):
    return HandPose(spatial.pose([x, 0, z], spatial.rotation_from_rpy([np.pi, pitch, yaw])))


def two_blocks(first, second):
    """Of those widths, at x = -0.05 and 0.05."""
    parts = [
        trimesh.creation.box([0.06, w, 0.04], spatial.pose([x, 0, 0]))
        for x, w in ((-0.05, first), (0.05, second))
    ]
    return as_mesh(trimesh.util.concatenate(parts))


POST = Obstacle("post", Box([0.01] * 3), spatial.pose([0.072, 0.045, 0]))
CASES = {  # the better pose, the worse, and what differs from a weightless bar in a Panda's hand
    "force": (down(), down(x=0.03), {"mass": 0.2}),
    "near_obstacles": (down(x=-0.05), down(x=0.05), {"obstacles": [POST]}),
    "off_axis": (down(z=0.01), down(z=0.01, pitch=0.3), {}),
    "turning": (down(), down(yaw=0.03), {}),
    "near_pad_edge": (down(), down(z=0.026), {}),
    "cramped": (down(x=-0.05), down(x=0.05), {"surface": two_blocks(0.04, 0.074)}),
    "single_sheet": (
        down(x=-0.05),
        down(x=0.05),
        {"surface": PointCloud(two_blocks(0.04, 0.01).sample(0.002).points)},
    ),
    "near_edge": (down(z=0.02), down(x=0.085, z=0.02), {"gripper": CUP, "surface": Box([0.2, 0.1, 0.04])}),
}
TERMS = [(table, name) for table in (selection.TERMS, jaw.TERMS, cup.TERMS) for name in table]


@pytest.mark.parametrize(("table", "name"), TERMS, ids=[name for _, name in TERMS])
def test_a_term_alone_tells_a_better_grasp_from_a_worse(table, name, monkeypatch):
    *poses, changes = CASES[name]

    def lead():
        given = {"surface": BAR, "gripper": PANDA, "mass": 0.0} | changes
        better, worse = evaluate_grasps(grasps=poses, options=exactly(trials=1, approach_angle=1), **given)
        return better.grasp.quality - worse.grasp.quality

    with_it = lead()
    monkeypatch.setitem(table, name, table[name]._replace(weight=0.0))
    assert with_it > 0.01 and lead() < with_it / 5


def robustness(pose, mass=0.2, gripper=PANDA, shape=BAR, **options):
    options = exactly(trials=400, friction=0.5, **options)
    return evaluate_grasps(shape, gripper, mass, [pose], options=options)[0].grasp.robustness


def test_robustness_under_errors_of_mass_and_friction_is_log_normal():
    needed = 9.81 / (2 * 0.5)
    found = robustness(down(), 1.0, max_force=1.2 * needed, mass_noise=0.3, friction_noise=0.2)
    assert found == pytest.approx(norm.cdf(np.log(1.2) / np.hypot(0.3, 0.2)), abs=0.04)


def test_robustness_under_an_error_of_position_is_the_chance_that_the_fingers_clear_the_object():
    found = robustness(down(z=0.012), shape=Box([0.2, 0.07, 0.04]), position_noise=0.004)
    least, most = 2 * norm.cdf(np.array([0.005, 0.0065]) / 0.004) - 1  # the last sample is short of the edge
    assert least < found < most


def test_robustness_of_a_cup_under_an_error_in_the_centre_of_mass_is_the_chance_that_it_does_not_peel():
    arm = (CUP.max_force / 9.81 - 1) * CUP.radius / 2
    found = robustness(down(z=0.02), 1.0, CUP, Box([0.2, 0.1, 0.04]), center_of_mass_noise=0.01)
    assert found == pytest.approx(1 - np.exp(-(arm**2) / (2 * 0.01**2)), abs=0.04)


@pytest.mark.parametrize(("hand", "shape"), [(PANDA, as_mesh(pebble())), (CUP, Box([0.04, 0.05, 0.06]))])
def test_a_plan_is_sorted_by_robustness(hand, shape):
    plan = plan_grasps(shape, hand, 0.5, options=PlanOptions(search_points=120, position_noise=0.005))
    found = [grasp.robustness for grasp in plan.grasps]
    assert found == sorted(found, reverse=True) and found[0] > found[-1]

"""Grasps that come from elsewhere."""

import numpy as np
import pytest
from support.shapes import FLOOR, as_mesh, open_bin, tumbler

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.geometry import Box, Obstacle
from grasp_planner.grasping import HandPose, PlanOptions, evaluate_grasps, plan_grasps
from grasp_planner.mechanics import Candidate, Contact
from grasp_planner.robot import load_gripper

PANDA = load_gripper("panda")
BLOCK, ON_FLOOR = Box([0.12, 0.05, 0.06]), spatial.pose([0, 0, 0.03])


def from_above(position=(0, 0, 0), yaw=0.0):
    return HandPose(spatial.pose(position, spatial.rotation_from_rpy([np.pi, 0, yaw])))


def check(grasp, mass=0.5, obstacles=(), **more):
    return evaluate_grasps(BLOCK, PANDA, mass, [grasp], ON_FLOOR, [FLOOR, *obstacles], **more)[0]


def test_a_centred_pinch_needs_the_weight_over_twice_the_friction():
    found = check(from_above([0, 0.006, 0]), options=PlanOptions(friction=0.5))
    assert found.grasp.required_force == pytest.approx(0.5 * 9.81 / (2 * 0.5), rel=0.02)
    assert (found.feasible, found.grasp.width) == (True, pytest.approx(0.05))
    np.testing.assert_allclose(found.grasp.X_OG, from_above().X_OG, atol=1e-6)


@pytest.mark.parametrize(
    ("grasp", "more", "rejection"),
    [
        (from_above(yaw=np.pi / 2), {}, "too_wide"),
        (from_above([0, 0.02, 0]), {}, "hits_object"),
        (from_above([0, 0, -0.015]), {}, "hits_object"),
        (from_above([0, 0, 0.1]), {}, "no_contact"),
        (
            from_above(),
            {"obstacles": [Obstacle("post", Box([0.02] * 3), spatial.pose([0, 0.04, 0.04]))]},
            "hits_obstacle",
        ),
        (from_above(), {"mass": 20}, "too_heavy"),
        (from_above(), {"reachable": lambda _: False}, "unreachable"),
        (Candidate("one", [Contact([0, 0, 0.03], [0, 0, -1])]), {}, "not_a_pair"),
    ],
)
def test_each_fault_has_its_reason(grasp, more, rejection):
    found = check(grasp, **more)
    assert (found.feasible, found.rejection) == (False, rejection)
    assert ("N on each pad" in found.reason) == (rejection in ("too_heavy", "unreachable"))


def test_a_scored_pair_of_contacts_becomes_a_hand_that_closes_on_them():
    pair = Candidate("pinch", [Contact([0.01, y * 0.025, 0.01], [0, -y, 0], "soft") for y in (1, -1)])
    grasp = check(pair).grasp
    np.testing.assert_allclose(grasp.X_OG[:3, 2:], [[0, 0.01], [0, 0], [-1, 0.01]], atol=1e-6)


@pytest.mark.parametrize("gripper", ["panda", "robotiq_2f85"])
@pytest.mark.parametrize("shape", [BLOCK, as_mesh(tumbler())], ids=["block", "tumbler"])
def test_the_planners_own_grasps_pass_with_the_same_force(gripper, shape):
    X_WO, hand = spatial.pose([0, 0, -shape.bounds[0, 2]]), load_gripper(gripper)
    planned = plan_grasps(shape, hand, 0.2, X_WO, [FLOOR]).grasps
    checks = evaluate_grasps(shape, hand, 0.2, planned, X_WO, [FLOOR])
    assert len(planned) > 10 and [check.rejection for check in checks] == [None] * len(planned)
    assert [c.grasp.required_force for c in checks] == pytest.approx(
        [g.required_force for g in planned], rel=0.1
    )


@pytest.mark.parametrize("form", ["sheets", "solid", "cloud"])
def test_a_hand_reaches_into_a_bin_in_any_form(form):
    assert check(from_above(), obstacles=[Obstacle("bin", open_bin(form, [0.4, 0.4, 0.12]))]).feasible


def test_a_pose_that_is_not_rigid_is_named():
    with pytest.raises(InputError, match="the pose of grasp 0"):
        check(HandPose(2 * np.eye(4)))

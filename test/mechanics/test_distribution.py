import numpy as np
import pytest
from pytest import approx
from support.known_grasps import WEIGHT, pinch
from support.random_grasps import degenerate_grasp, mixed_grasp

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics import Contact, Load, ScoreOptions, required_force
from grasp_planner.mechanics.distribution import Share, distribute

SOLE = np.array([(x, y, 0) for x in (-0.1, 0.1) for y in (-0.04, 0.04)])
FEET = [Contact(vertices=SOLE + np.array([0, y, 0]), normal=(0, 0, 1)) for y in (0.1, -0.1)]


def standing(x=0.0, y=0.0):
    return Load(40, (x, y, 0.8), gravity=(0, 0, -10))


def test_where_no_bound_binds_it_is_the_weighted_pseudoinverse():
    load, weights, scale = standing(0.02, 0.01), np.repeat([1.0, 1.5], 6), 0.1
    preferred = np.array([[0, 5, 150, 0, 0, 0], [0, 0, 200, 0, 1, 0]])
    shares = [Share(preferred=wrench, weight=w) for wrench, w in zip(preferred, weights[::6], strict=True)]
    G = np.hstack(
        [spatial.adjoint_inverse(spatial.pose(foot.position - load.center_of_mass)).T for foot in FEET]
    )
    spread = np.diag(np.tile(np.repeat([1, scale**2], 3), 2) / weights)
    correction = spread @ G.T @ np.linalg.solve(G @ spread @ G.T, -load.cases()[0] - G @ preferred.ravel())
    found = distribute(FEET, load, shares, ScoreOptions(torque_scale=scale))
    assert found.contact_wrenches.ravel() == approx(preferred.ravel() + correction, abs=1e-3)
    assert found.normal_forces @ found.centers_of_pressure / 400 == approx([0.02, 0.01, 0], abs=1e-6)


def test_a_carry_squeezes_no_more_than_friction_or_its_bounds_ask():
    def squeeze(**share):
        return distribute(pinch(), Load(0.5), [Share(**share), Share()]).normal_forces

    assert squeeze() == approx([WEIGHT] * 2, rel=1e-5)
    assert squeeze(min_normal_force=12) == approx([12, 12], rel=1e-5)
    assert squeeze(preferred=(30, 0, 0, 0, 0, 0)) == approx([15, 15], rel=1e-5)
    assert squeeze(preferred=(30, 0, 0, 0, 0, 0), max_normal_force=9) == approx([9, 9], rel=1e-5)


def test_torsion_bounds_the_distribution():
    assert distribute(pinch(), Load(0.5, (0, 0.02, 0))).normal_forces == approx([9.81, 9.81], rel=1e-5)


def test_a_foot_never_pulls_and_keeps_its_pressure_inside_the_margin():
    found = distribute(FEET, standing(y=0.129), [Share(pressure_margin=0.01)] * 2)
    assert found.normal_forces == approx([398, 2], abs=1e-2)
    assert found.centers_of_pressure[:, 1] == approx([0.13, -0.07], abs=1e-4)
    assert "margins forbid" in distribute(FEET, standing(y=0.135), [Share(pressure_margin=0.01)] * 2).reason
    assert distribute(FEET, standing(y=0.135)).feasible


def test_a_lines_pressure_keeps_its_margin_from_the_ends():
    blade = [Contact(vertices=[(-0.1, 0, 0), (0.1, 0, 0)], normal=(0, 0, 1))]
    held = [distribute(blade, standing(x), [Share(pressure_margin=0.03)]).feasible for x in (0.069, 0.071)]
    assert held == [True, False]


def test_an_impossible_load_says_why():
    assert distribute(FEET, standing(x=0.2)).reason == "no force holds it"
    assert "needs 200 N" in distribute(FEET, standing(), options=ScoreOptions(max_normal_force=150)).reason


@pytest.mark.parametrize("make", [mixed_grasp, degenerate_grasp])
def test_it_is_feasible_just_when_the_required_force_is_within_the_limit(make):
    rng, load = np.random.default_rng(0), Load(1)
    for contacts in (make(rng) for _ in range(40)):
        if any(contact.model == "suction" for contact in contacts):
            continue
        force = required_force(contacts, load.cases())
        limits = (0.98 * force, 1.02 * force) if force < 1e3 else (500,)
        found = [distribute(contacts, load, (), ScoreOptions(max_normal_force=each)) for each in limits]
        assert [each.feasible for each in found] == [each > force for each in limits]


def test_bad_input_is_named():
    with pytest.raises(InputError, match="a share for each"):
        distribute(FEET, standing(), [Share()])
    with pytest.raises(InputError, match="not for a point"):
        distribute(pinch(), Load(1), [Share(pressure_margin=0.01)] * 2)
    with pytest.raises(InputError, match="one load"):
        distribute(FEET, Load(1, accelerations=[(1, 0, 0)]))
    with pytest.raises(InputError, match="must not be above"):
        Share(min_normal_force=2, max_normal_force=1)

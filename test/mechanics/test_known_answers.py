"""Answers that follow from closed forms, or that were published. docs/mechanics.md lists them."""

import math

import numpy as np
import pytest
from pytest import approx
from support.known_grasps import WEIGHT, pinch, tripod, verdict_on

from grasp_planner.mechanics import (
    Contact,
    ForceOutcome,
    GraspBatch,
    Load,
    grasp_map,
    grasp_rank,
    has_force_closure,
    has_form_closure,
    internal_forces,
    metrics,
    planar,
    score_batch,
    wrench_space,
)
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.reference import conic_force, linear_force, solve_linear


def planar_pinch(friction):
    return [planar.Contact2D((0.05 * side, 0), (-side, 0), friction) for side in (-1, 1)]


def test_a_planar_pinch_needs_the_weight_over_twice_the_friction():
    force, forces = planar.equilibrium(planar_pinch(0.8), (0, -WEIGHT, 0))
    assert force == approx(3.065625)
    assert forces == approx(np.array([[3.065625, WEIGHT / 2], [-3.065625, WEIGHT / 2]]))
    assert planar.equilibrium(planar_pinch(0.0), (0, -WEIGHT, 0))[0] == math.inf


def test_a_hard_pinch_holds_without_closure():
    contacts = pinch("frictional")
    verdict = verdict_on(contacts, metrics=["min_weight", "volume", "least_singular_value"])
    assert grasp_rank(grasp_map(contacts)) == 5
    assert (verdict.force_closure, verdict.epsilon, has_force_closure(contacts)) == (False, 0, False)
    assert set(verdict.metrics.values()) == {0}
    assert verdict.required_force == approx(4.905)
    assert [verdict_on(contacts, max_normal_force=f).feasible for f in (4.9, 4.905, 5)] == [False, True, True]
    assert verdict_on(contacts, require_force_closure=True).outcome is ForceOutcome.NO_CLOSURE


def test_a_hard_pinch_holds_on_the_library_solvers_too():
    cones, load = Cones.of_contacts(pinch("frictional")), Load(0.5).cases()[0]
    assert conic_force(cones, load).force == approx(4.905)
    assert linear_force(cones.edges(8), load)[0] == approx(4.905)
    assert metrics.epsilon_l1(wrench_space(pinch("frictional"))) == 0


@pytest.mark.parametrize("contacts", [pinch("frictionless"), pinch("frictional", friction=0)])
def test_without_friction_the_object_falls_straight_down(contacts):
    verdict = verdict_on(contacts)
    assert (verdict.outcome, verdict.required_force, verdict.max_mass) == (ForceOutcome.ESCAPES, math.inf, 0)
    assert verdict.escape_twist[0] == approx(0) and verdict.escape_twist[2] < -0.01
    assert "no force holds it" in verdict.reason


@pytest.mark.parametrize("edges", [4, 8, 16])
def test_a_soft_pinch_has_closure(edges):
    G = grasp_map(pinch())
    assert (G.shape, grasp_rank(G), internal_forces(G).shape) == ((6, 8), 6, (8, 2))
    assert G @ internal_forces(G) == approx(np.zeros((6, 2)))
    assert verdict_on(pinch(), cone_edges=edges).epsilon == approx(0.1)


@pytest.mark.parametrize(
    ("model", "offset", "force"),
    [
        ("soft", 0.005, 4.905),
        ("soft", 0.02, 9.81),
        ("soft_elliptic", 0.02, 10.968),
        ("frictional", 0.005, math.inf),
        ("frictional", 0.02, math.inf),
    ],
)
def test_an_offset_centre_of_mass_needs_torsion(model, offset, force):
    assert verdict_on(pinch(model), Load(0.5, (0, offset, 0))).required_force == approx(force, rel=1e-5)


@pytest.mark.parametrize("friction", [0.1, 0.5, 0.9])
def test_epsilon_of_a_planar_pinch(friction):
    space = planar.wrench_space(planar_pinch(friction), torque_scale=0.05)
    assert metrics.epsilon_l1(space) == approx(friction / math.sqrt(2 + friction**2))
    assert planar.has_force_closure(planar_pinch(friction))


def test_linf_epsilon_of_a_planar_pinch():
    assert metrics.epsilon_linf(planar.wrench_space(planar_pinch(0.5))) == approx(0.577350, abs=1e-6)


@pytest.mark.parametrize("turn", [0.0, 0.3])  # about x, so that no edge of a polyhedral cone helps
@pytest.mark.parametrize(("friction", "closes"), [(0.399, False), (0.401, True)])
def test_closure_needs_each_finger_inside_the_others_cone(friction, closes, turn):
    offset = np.array([0.025, 0.01 * math.sin(turn), 0.01 * math.cos(turn)])
    contacts = [Contact(side * offset, (-side, 0, 0), "soft", friction) for side in (-1, 1)]
    assert has_force_closure(contacts) is closes


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize(("edges", "epsilon"), [(4, 0.257904), (8, 0.275925), (16, 0.284907)])
def test_epsilon_of_a_tripod_in_any_unit(edges, epsilon, unit):
    verdict = verdict_on(tripod(radius=0.05 * unit), cone_edges=edges, torque_scale=0.05 * unit)
    assert verdict.epsilon == approx(epsilon, abs=1e-6)


@pytest.mark.parametrize(("friction", "closes"), [(0.57, False), (0.585, True)])
def test_a_raised_tripod_needs_friction_past_its_slope(friction, closes):
    contacts = tripod(friction, math.radians(30))
    assert verdict_on(contacts).force_closure is has_force_closure(contacts) is closes


def test_frictionless_face_centres_cannot_stop_a_turn():
    contacts = [Contact(0.05 * out, -out, "frictionless") for out in np.vstack([np.eye(3), -np.eye(3)])]
    assert grasp_rank(grasp_map(contacts)) == 3
    assert not verdict_on(contacts).force_closure and not has_form_closure(contacts)


def test_pairs_on_each_face_give_form_closure_and_a_soft_pinch_does_not():
    faces = [(out, np.roll(out, 1)) for out in np.vstack([np.eye(3), -np.eye(3)])]
    assert has_form_closure([Contact(out + 0.5 * k * along, -out) for out, along in faces for k in (-1, 1)])
    assert has_force_closure(pinch()) and not has_form_closure(pinch())


def test_four_planar_wrenches_give_form_closure():
    wrenches = [(0, -1, 0), (0, 0, -1), (-1, 1, 0), (2, 0, 1)]
    assert planar.closure_weights(wrenches) == approx([2, 1, 2, 1])
    assert planar.closure_weights(wrenches[:3]) is None
    assert planar.closure_weights([(1, 0, 0), (-1, 0, 0)]) is None


@pytest.mark.parametrize(
    ("others", "extremes"), [((0, 0, 0, 0), (-0.15, 0.15)), ((2, 1, 0.03, -0.05), (-0.10, 0.11))]
)
def test_the_yaw_torque_of_a_rectangular_patch(others, extremes):
    # A square pyramid of half-width μ is four edges at μ√2, along the patch's diagonal directions.
    R = np.array([[1, -1, 0], [1, 1, 0], [0, 0, math.sqrt(2)]]) / math.sqrt(2)
    corners = np.array([(x, y, 0) for x in (-0.02, 0.02) for y in (-0.01, 0.01)])
    patch = Contact(vertices=corners @ R.T, normal=(0, 0, 1), friction=0.5 * math.sqrt(2))
    edges = (Cones.of_contacts([patch]).edges(4)[0].reshape(-1, 3) @ R).reshape(-1, 6)
    given = {"A_eq": edges.T[:5], "b_eq": (*others[:2], 10, *others[2:])}
    assert [solve_linear(c=sign * edges[:, 5], **given) @ edges[:, 5] for sign in (1, -1)] == approx(extremes)


def test_reversed_normals_still_close_and_are_warned_of():
    grasps = [pinch(), pinch(flipped=(True, True)), pinch(flipped=(True, False))]
    scores = score_batch(GraspBatch.from_contacts(grasps), Load(0.5))
    assert (scores.epsilon > 0).tolist() == [True, True, False]
    (warning,) = scores.warnings(["outside", "cup", "push"])
    assert warning.startswith("cup: ") and "reversed" in warning


def test_a_cones_angles():
    contact = Contact((0, 0, 0), (0, 0, 1), friction=1.0)
    assert (contact.half_angle, contact.solid_angle) == approx((math.pi / 4, math.pi * (2 - math.sqrt(2))))
    assert Contact((0, 0, 0), (0, 0, 1), "frictionless").solid_angle == 0

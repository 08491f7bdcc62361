"""What must be true of every grasp. Each entry of MODELS and METRICS is tested here without being named."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from support.known_grasps import tripod, verdict_on
from support.random_grasps import RADIUS, contact_of, degenerate_grasp, mixed_grasp, unit

from grasp_planner import spatial
from grasp_planner.mechanics import Contact, Load, ScoreOptions, grasp_map, required_force, wrench_space
from grasp_planner.mechanics.cones import Cones
from grasp_planner.mechanics.metrics import METRICS, epsilon_l1
from grasp_planner.mechanics.models import COMPONENTS, MODELS
from grasp_planner.mechanics.reference import conic_force, linear_force

generators = st.integers(0, 2**32).map(np.random.default_rng)
makers = st.sampled_from([mixed_grasp, degenerate_grasp])
every_model = pytest.mark.parametrize("model", MODELS)
every_finger = pytest.mark.parametrize("model", [name for name in MODELS if not MODELS[name].is_cup])


def random_load(rng):
    return Load(rng.uniform(0.1, 2), 0.01 * rng.normal(size=3), wrench=rng.normal(size=6) * 0.05)


def grasp_of(model, rng):
    """Eight fingers, so that even frictionless ones often hold."""
    outward = unit(rng.normal(size=(8, 3)))
    return [contact_of(model, RADIUS * out, 0.5 * rng.normal(size=3) - out) for out in outward]


def remade(contact, **changes):
    return Contact(**vars(contact) | changes)


@given(generators, makers)
def test_contact_order_changes_nothing(rng, make):
    contacts, load = make(rng), random_load(rng)
    first, second = (verdict_on(order, load) for order in (contacts, list(rng.permutation(contacts))))
    assert second.required_force == approx(first.required_force, rel=1e-4)
    assert second.epsilon == approx(first.epsilon, abs=1e-7)


@given(generators, makers)
def test_more_friction_or_another_contact_never_hurts(rng, make):
    contacts, load = make(rng), random_load(rng)
    before = verdict_on(contacts, load)
    for better in ([remade(c, friction=1.3 * c.friction) for c in contacts], [*contacts, make(rng)[0]]):
        after = verdict_on(better, load)
        assert after.epsilon >= before.epsilon - 1e-7
        assert after.required_force <= before.required_force * (1 + 1e-4)


@given(generators, makers, st.floats(1e-6, 1e6))
def test_required_force_is_linear_in_the_load(rng, make, factor):
    contacts, wrench = make(rng), random_load(rng).cases()[0]
    expected = factor * required_force(contacts, wrench)
    assert required_force(contacts, factor * wrench) == approx(expected, rel=1e-4)


@given(generators)
def test_required_force_does_not_depend_on_the_objects_frame(rng):
    contacts, load = mixed_grasp(rng), random_load(rng)
    X = spatial.pose(rng.normal(size=3), spatial.rotation_from_rotvec(rng.normal(size=3)))
    R = X[:3, :3]
    moved = [
        remade(c, vertices=spatial.transform_points(X, c.vertices), normal=R @ c.normal) for c in contacts
    ]
    same = Load(load.mass, spatial.transform_points(X, load.center_of_mass), R.T, wrench=load.wrench)
    expected = verdict_on(contacts, load).required_force
    assert verdict_on(moved, same).required_force == approx(expected, rel=1e-4)


@every_finger
@settings(max_examples=20)
@given(generators)
def test_the_answer_is_in_the_true_cones_and_balances_the_load_or_else_escapes(model, rng):
    contacts, load = grasp_of(model, rng)[: rng.integers(2, 9)], random_load(rng)
    verdict, wrench = verdict_on(contacts, load, cone_edges=3), load.cases()[0]
    if not verdict.feasible:
        edges = np.concatenate(Cones.of_contacts(contacts, load.center_of_mass).edges(64))
        assert verdict.escape_twist @ wrench > 0
        assert (edges @ verdict.escape_twist).min() > -1e-5  # no contact force can slow it
        return
    pressed = []
    for contact, own in zip(contacts, verdict.contact_wrenches, strict=True):
        wrench = wrench + spatial.shift_wrench(own, load.center_of_mass - contact.position)
        pressed.append(own[:3] @ contact.normal)
        assert_in_cone(contact, own, tolerance=1e-9 * verdict.required_force)
    assert wrench == approx(np.zeros(6), abs=1e-6 * verdict.required_force)
    assert max(pressed) == approx(verdict.required_force)


def assert_in_cone(contact, wrench, tolerance):
    fx, fy, fn, mx, my, mz = spatial.reexpress(contact.frame[:3, :3].T, wrench)
    model = MODELS[contact.model]
    used = {"fx": fx / contact.friction, "fy": fy / contact.friction, "mz": mz / contact.torsion}
    assert math.hypot(*(used[name] for name in model.coupled)) <= fn + tolerance
    assert all(abs(used[name]) <= fn + tolerance for name in model.independent)
    if len(contact.vertices) == 1:
        unused = [used[name] for name in COMPONENTS if name not in model.coupled + model.independent]
        assert np.abs([mx, my, *unused]).max() <= tolerance
    else:  # the centre of pressure is no farther out, in its own direction, than some vertex
        flat, moment = (contact.vertices - contact.position) @ contact.frame[:3, :2], np.array([-my, mx])
        assert moment @ moment <= fn * (flat @ moment).max() + tolerance


@every_model
@settings(max_examples=5)
@given(generators)
def test_every_model_agrees_with_the_libraries(model, rng):
    contacts, wrench = grasp_of(model, rng), random_load(rng).cases()[0]
    cones, force = Cones.of_contacts(contacts), required_force(contacts, wrench)
    assert force == approx(conic_force(cones, wrench).force, rel=1e-4)
    if not MODELS[model].is_cup:  # a cup's edges count its lip's force, and not only its vacuum
        assert_edges_approach(force, cones, wrench)
    space = wrench_space(contacts[:4], options=ScoreOptions(torque_scale=0.05, cone_edges=4))
    assert verdict_on(contacts[:4], cone_edges=4).epsilon == approx(epsilon_l1(space), abs=1e-7)


def assert_edges_approach(force, cones, wrench):
    coarse, fine = (linear_force(cones.edges(edges), wrench)[0] for edges in (4, 64))
    assert force * (1 - 1e-5) <= fine <= min(coarse * (1 + 1e-5), force * 1.1)


@every_model
def test_the_cones_span_what_the_grasp_map_does(model):
    contacts = grasp_of(model, np.random.default_rng(0))[:1]
    G, edges = grasp_map(contacts), wrench_space(contacts, options=ScoreOptions(torque_scale=1)).edges
    ranks = [np.linalg.matrix_rank(each, tol=1e-9) for each in (G, edges, np.hstack([G, edges.T]))]
    assert len(set(ranks)) == 1


@pytest.mark.parametrize("name", METRICS)
def test_every_metric_is_positive_in_closure_and_ignores_order_and_units(name):
    def measure(contacts):
        return METRICS[name](wrench_space(contacts, options=ScoreOptions(cone_edges=4)))

    first, *others = tripod()
    contacts = [remade(first, model="soft"), *others]
    in_millimetres = [remade(c, vertices=1000 * c.vertices, torsion=1000 * c.torsion) for c in contacts]
    assert measure(contacts) > 0
    assert [measure(contacts[::-1]), measure(in_millimetres)] == approx([measure(contacts)] * 2)
    assert measure(others[:1]) == 0

import math

import numpy as np
import pytest
from pytest import approx
from support.known_grasps import WEIGHT, pinch, tripod, verdict_on
from support.random_grasps import mixed_grasp

from grasp_planner import spatial
from grasp_planner.errors import InputError
from grasp_planner.mechanics import (
    Candidate,
    Contact,
    ForceOutcome,
    GraspBatch,
    Load,
    ScoreOptions,
    metrics,
    planar,
    required_force,
    score_grasps,
)
from grasp_planner.mechanics.score_options import RANKINGS


def test_the_objects_rotation_turns_gravity():
    on_one_finger = Load(0.5, R_WO=spatial.rotation_from_rpy((0, math.pi / 2, 0)))
    verdict = verdict_on(pinch("frictionless"), on_one_finger)
    assert verdict.contact_wrenches[:, 0] == approx([0, -WEIGHT], abs=1e-6)


def test_the_worst_case_sets_the_force():
    lifted = Load(0.5, accelerations=[(0, 0, -2), (0, 0, 3)])
    pulled = Load(0.5, wrench=(0, 0, -1, 0, 0, 0), task_wrenches=[(0, 0, 2, 0, 0, 0), (0, 0, -2, 0, 0, 0)])
    assert verdict_on(pinch(), lifted).required_force == approx(0.5 * 12.81)
    assert verdict_on(pinch(), pulled).contact_wrenches[:, 2].sum() == approx(WEIGHT + 3)
    assert verdict_on(pinch(), Load(0.5, task_wrenches=[(0, 0, 2, 0, 0, 0)])).required_force == approx(WEIGHT)


def test_a_grasp_that_is_too_heavy_says_what_it_would_need():
    verdict = verdict_on(pinch(), max_normal_force=2)
    assert verdict.outcome is ForceOutcome.TOO_HEAVY and "4.905 N" in verdict.reason
    assert verdict.max_mass == approx(2 / 9.81)


@pytest.mark.parametrize("extra", [(0, 0, 0, 0, 0, 0), (2, -1, 1, 0.01, 0, 0.02)])
def test_the_greatest_mass_needs_exactly_the_limit(extra):
    rng = np.random.default_rng(0)
    grasps = [mixed_grasp(rng) for _ in range(30)]
    masses = [verdict_on(grasp, Load(1, wrench=extra), max_normal_force=30).max_mass for grasp in grasps]
    assert np.count_nonzero(masses) > 15
    for grasp, mass in zip(grasps, masses, strict=True):
        assert required_force(grasp, Load(mass * 1.01 + 0.01, wrench=extra).cases()) > 30
        assert mass == 0 or required_force(grasp, Load(mass, wrench=extra).cases()) <= 30.001


@pytest.mark.parametrize(
    ("fidelity", "model"), [("low", "frictionless"), ("medium", "frictional"), ("high", "soft")]
)
def test_fidelity_picks_the_model_only_where_none_is_named(fidelity, model):
    line = Contact(vertices=[(0, 0, 0), (0, 1, 0)], normal=(1, 0, 0))
    batch = GraspBatch.from_contacts([[pinch(None)[0], pinch("soft_elliptic")[0], line]], fidelity)
    assert [contact.model for contact in batch.contacts(0)] == [model, "soft_elliptic", "line"]


@pytest.mark.parametrize("ranking", RANKINGS)
def test_any_metric_ranks_the_feasible_grasps(ranking):
    grasps = [
        pinch("frictionless"),
        tripod(0.3),
        pinch(),
        tripod(0.9),
        tripod(0.8, 0.4),
        pinch(friction=0.01),
    ]
    options = ScoreOptions(max_normal_force=10, cone_edges=4, rank_by=ranking, metrics=[ranking])
    verdicts = score_grasps([Candidate(str(i), g) for i, g in enumerate(grasps)], Load(0.5), options)
    assert [verdict.feasible for verdict in verdicts] == [True] * 4 + [False] * 2
    found = [verdict.metrics.get(ranking, verdict.epsilon) for verdict in verdicts[:4]]
    assert found == sorted(found, reverse=True) and found[0] > found[-1]


def test_metrics_of_a_planar_pinch_match_their_closed_forms():
    space = planar.wrench_space([planar.Contact2D((side, 0), (-side, 0), 0.5) for side in (-1, 1)])
    assert metrics.volume(space) == approx(8 * 0.5**2 / 3)  # a tetrahedron in a box of 2 by 2μ by 2μ
    assert (metrics.min_weight(space), metrics.isotropy(space)) == approx((1, 1))
    assert metrics.least_singular_value(space) == approx(math.sqrt(2))
    lopsided = metrics.WrenchSpace(np.eye(1), [np.array([[3.0], [-1.0]])])
    assert metrics.min_weight(lopsided) == approx(0.5)


def test_linf_epsilon_refuses_many_contacts():
    with pytest.raises(InputError, match="epsilon_linf is limited"):
        verdict_on(tripod() + tripod(), metrics=["epsilon_linf"])


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Contact((0, 0, math.nan), (0, 0, 1)), "position must be finite"),
        (lambda: Contact((0, 0, 0), (0, 0, 0)), "normal must not be zero"),
        (lambda: Contact((0, 0, 0), (0, 0, 1), friction=-1), "friction: must be at least 0"),
        (lambda: Contact((0, 0, 0), (0, 0, 1), "sofft"), "did you mean 'soft'"),
        (lambda: Contact((0, 0, 0), (0, 0, 1), "planar"), "takes 3 to 64 vertices"),
        (lambda: GraspBatch(np.eye(3), [0, 0, 1], 1, vertex_counts=3), "right angles"),
        (lambda: GraspBatch(np.eye(3), np.eye(3), 2), "add up to 2, but there are 3"),
        (
            lambda: GraspBatch(np.eye(3), np.eye(3), 1, friction=[1, -1, 1]),
            "candidate 1, contact 0: friction",
        ),
        (lambda: GraspBatch(np.zeros((65, 3)), np.ones((65, 3)), 65), "from 1 to 64"),
        (lambda: score_grasps([], Load(1)), "no candidates"),
        (lambda: Load(-1), "mass: must be at least 0"),
        (lambda: Load(1, R_WO=2 * np.eye(3)), "rigid"),
        (lambda: required_force(pinch(), [1, 2, 3]), "wrenches must be 6"),
    ],
)
def test_bad_input_is_named(make, complaint):
    with pytest.raises(InputError, match=complaint):
        make()
